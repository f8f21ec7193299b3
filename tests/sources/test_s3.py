"""Reading and writing S3, against a server on this machine. boto3 is the witness of what the bucket holds."""

import gzip
import logging
import traceback
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from acorn_db.errors import AnalysisException, IllegalArgumentException, QueryExecutionException, SparkRuntimeException
from acorn_db.sources.files.s3 import Store
from acorn_db.sql import functions as F

KEYS = {"access.key": "dummy-access", "secret.key": "dummy-secret", "session.token": "dummy-token"}
ROWS = [(1, "a b"), (2, "a b"), (3, "c/d"), (4, None)]


@pytest.fixture(scope="module")
def endpoint():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(scope="module")
def client(endpoint):
    keys = {"aws_access_key_id": KEYS["access.key"], "aws_secret_access_key": KEYS["secret.key"]}
    return boto3.client("s3", endpoint_url=f"http://{endpoint}", region_name="us-east-1", **keys)


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, uuid.uuid4().hex
        self.url = f"s3a://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=key, Body=body)

    def contents(self):
        listed = self.client.list_objects_v2(Bucket=self.name).get("Contents", [])
        keys = [item["Key"] for item in listed if not item["Key"].endswith("/")]
        return {key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys}


@pytest.fixture
def bucket(client):
    return Bucket(client)


def settings(endpoint):
    plain = {"connection.ssl.enabled": "false", "path.style.access": "true", "attempts.maximum": "1"}
    return {"endpoint": endpoint, "endpoint.region": "us-east-1"} | plain | KEYS


@pytest.fixture
def spark(eager, endpoint):
    for key, value in settings(endpoint).items():
        eager.conf.set(f"spark.hadoop.fs.s3a.{key}", value)
    return eager


@pytest.fixture
def frame(spark):
    return spark.createDataFrame(ROWS, "n int, k string")


def rows(frame):
    return sorted(map(tuple, frame.collect()))


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_partitioned_table_comes_back(spark, frame, bucket, format):
    frame.write.partitionBy("k").save(f"{bucket.url}/t/", format, header=True)
    folders = {key.rpartition("/")[0] for key in bucket.contents()}
    assert folders == {"t", "t/k=a b", "t/k=c%2Fd", "t/k=__HIVE_DEFAULT_PARTITION__"}
    assert "t/_SUCCESS" in bucket.contents()
    assert rows(spark.read.load(f"s3://{bucket.name}/t", format, header=True, inferSchema=True)) == ROWS
    part = spark.read.load(f"{bucket.url}/t/k=a b", format, "n int", header=True, basePath=f"{bucket.url}/t")
    assert rows(part) == ROWS[:2]


def test_globs_hidden_files_and_compression(spark, bucket):
    for key, body in {"x/a.csv": b"1", "y/b.csv.gz": gzip.compress(b"2"), "y/_c.csv": b"3", "z/.d/e.csv": b"4"}.items():
        bucket.put(key, body)
    assert rows(spark.read.csv(f"{bucket.url}/*/*.csv*")) == [("1",), ("2",)]
    assert rows(spark.read.csv(bucket.url, recursiveFileLookup=True)) == [("1",), ("2",)]
    assert rows(spark.read.csv(f"{bucket.url}/{{x,w}}", modifiedAfter="2001-01-01T00:00:00")) == [("1",)]
    with pytest.raises(AnalysisException, match=f"Path does not exist: {bucket.url}/w"):
        spark.read.csv(f"{bucket.url}/w")


def test_settings_of_a_bucket_through_the_hadoop_configuration(session, endpoint, bucket):
    bucket.put("a.csv", b"1")
    spark = session()
    for key, value in settings(endpoint).items():
        spark.sparkContext._jsc.hadoopConfiguration().set(f"fs.s3a.{key}", value)
    spark.conf.set("fs.s3a.encryption.algorithm", "SSE-KMS")
    with pytest.raises(NotImplementedError, match=r"fs\.s3a\.encryption\.algorithm"):
        spark.read.csv(bucket.url)
    spark.conf.set(f"fs.s3a.bucket.{bucket.name}.encryption.algorithm", "")
    assert rows(spark.read.csv(bucket.url)) == [("1",)]


def test_save_modes(spark, frame, bucket):
    path = f"{bucket.url}/t"
    bucket.put("t2/neighbour", b"")
    frame.write.partitionBy("k").parquet(path)
    with pytest.raises(AnalysisException, match="PATH_ALREADY_EXISTS"):
        frame.write.parquet(path)
    frame.write.parquet(path, "ignore")
    frame.filter("n = 4").write.parquet(path, "append", "k")
    frame.filter("n = 1").write.option("partitionOverwriteMode", "dynamic").parquet(path, "overwrite", "k")
    assert [n for n, _ in rows(spark.read.parquet(path))] == [1, 3, 4, 4]
    frame.filter("n = 2").write.parquet(path, "overwrite")
    assert rows(spark.read.parquet(path)) == [ROWS[1]]
    assert len(bucket.contents()) == 3 and "t2/neighbour" in bucket.contents()


def test_overwrite_replaces_a_single_object(spark, frame, bucket):
    bucket.put("t", b"old")
    frame.write.parquet(f"{bucket.url}/t", "overwrite")
    assert rows(spark.read.parquet(f"{bucket.url}/t")) == ROWS
    assert all(key.startswith("t/") for key in bucket.contents())


def test_the_cache_serves_an_object_only_while_it_is_the_same(spark, bucket):
    bucket.put("a.csv", b"1\n2")
    spark.conf.set("spark.acorn.cache.admission", "always")
    total = spark.read.csv(f"{bucket.url}/a.csv", "n int").agg(F.sum("n"))
    assert rows(total) == rows(total) == [(3,)]
    assert spark.acorn.last_query.cache_hits and not spark.acorn.last_query.files_read
    bucket.put("a.csv", b"1\n7")  # the same size, and most likely the same second
    assert rows(total) == [(8,)]
    bucket.client.delete_object(Bucket=bucket.name, Key="a.csv")
    with pytest.raises(SparkRuntimeException, match=f"{bucket.url}/a.csv has gone"):
        total.collect()


def test_a_cached_frame_keeps_its_rows_until_a_write(spark, bucket):
    bucket.put("t/a.csv", b"1")
    frame = spark.read.csv(f"{bucket.url}/t/", "n int").cache()
    assert rows(frame) == [(1,)]
    bucket.put("t/a.csv", b"2")
    assert rows(frame) == [(1,)]
    frame.write.csv(f"{bucket.url}/t", "append")
    assert rows(frame) == [(1,), (2,)]


@pytest.mark.parametrize(("step", "call"), [("copy", 2), ("upload", 2), ("delete", 2)])
def test_a_write_that_fails_in_the_store_leaves_the_old_data(frame, bucket, monkeypatch, step, call):
    frame.write.partitionBy("k").parquet(f"{bucket.url}/t")
    before, real, calls = bucket.contents(), getattr(Store, step), []

    def failing_once(*args):
        calls.append(args)
        if len(calls) == call:
            raise QueryExecutionException("The line dropped.")
        real(*args)

    monkeypatch.setattr(Store, step, failing_once)
    with pytest.raises(QueryExecutionException, match="The line dropped"):
        frame.write.partitionBy("n").parquet(f"{bucket.url}/t", "overwrite")
    assert bucket.contents() == before


def test_a_query_that_fails_leaves_the_old_data(frame, bucket):
    frame.write.parquet(f"{bucket.url}/t")
    before = bucket.contents()
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        frame.selectExpr("1 / (n - 3) AS x").write.parquet(f"{bucket.url}/t", "overwrite")
    assert bucket.contents() == before


def test_credentials_appear_nowhere(spark, frame, bucket, tmp_path, capsys):
    frame.write.parquet(f"{bucket.url}/t")
    read = spark.read.parquet(f"{bucket.url}/t")
    read.groupBy("k").count().collect()
    read.explain()
    spark.acorn.report(tmp_path / "report.json")
    with pytest.raises(QueryExecutionException, match="Could not write s3a://no-such-bucket/t") as refused:
        frame.write.parquet("s3a://no-such-bucket/t")
    in_path = f"s3a://{KEYS['access.key']}:{KEYS['secret.key']}@{bucket.name}/t"
    with pytest.raises(IllegalArgumentException) as misplaced:
        spark.read.parquet(in_path)
    texts = [capsys.readouterr().out, (tmp_path / "report.json").read_text(), repr(spark.acorn.cache.entries())]
    texts += [f"{query!r} {query.sql}" for query in spark.acorn.history]
    texts += [*traceback.format_exception(refused.value), *traceback.format_exception(misplaced.value)]
    assert not [text for text in texts if "dummy" in text]
