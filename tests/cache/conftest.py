import time
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cache.recorded import tables

AGES = [12, 18, 19, 25, 30, 31, 50, 64]
OWNERS = [1, 2, 2, 4, 7, 9]


def bucket(text):
    """Pure, and with no translation."""
    return zlib.crc32((text or "").encode()) % 4


def wait_for_the_file_clock():
    """Let file times move on. Until then, `admission=auto` keeps nothing of a file that was just written."""
    time.sleep(0.02)


@pytest.fixture
def people_file(tmp_path):
    path = tmp_path / "people.parquet"
    pq.write_table(pa.table({"id": range(len(AGES)), "age": pa.array(AGES, pa.int32())}), path)
    return str(path)


@pytest.fixture
def pets_file(tmp_path):
    path = tmp_path / "pets.parquet"
    pq.write_table(pa.table({"owner": OWNERS, "pet": [f"pet {n}" for n in range(len(OWNERS))]}), path)
    return str(path)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A folder with people, pets, orders and items."""
    folder = tables.make(tmp_path_factory.mktemp("shop"))
    wait_for_the_file_clock()
    return folder


@pytest.fixture
def open_shop(session, shop):
    """Makes sessions in which the shop's tables are views."""

    def make(admission):
        spark = session(admission=admission, translate="always")
        for file in shop.iterdir():
            spark.read.parquet(str(file)).createOrReplaceTempView(file.stem)
        spark.udf.register("grown", lambda age: age is not None and age > 18, "boolean")
        spark.udf.register("bucket", bucket, "int")
        return spark

    return make
