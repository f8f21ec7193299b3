"""The opening example of the SCOPE paper (ICSE-SEIP 2018): one filter, as columns and as a UDF that calls a helper."""

import tempfile
from pathlib import Path

from acorn_db.sql import SparkSession
from acorn_db.sql import functions as F

ROWS = [(a, b) for a in ("x", "y", "", None) for b in ("Key1", "Key2", "Key3")]
SETTINGS = {"spark.acorn.udf.translate": "always", "spark.acorn.cache.admission": "always"}


def is_null_or_empty(text):
    return text is None or text == ""


@F.udf("boolean")
def is_wanted(a, b):
    return not is_null_or_empty(a) and b == "Key1"


def run(title, frame):
    values = sorted(row.a for row in frame.collect())
    folders = sorted({Path(file).parent.name for file in frame.sparkSession.acorn.last_query.files_read})
    print(f"{title}: {values}, from {', '.join(folders) or 'the cache'}")


with tempfile.TemporaryDirectory() as folder, SparkSession.builder.config(map=SETTINGS).getOrCreate() as spark:
    spark.createDataFrame(ROWS, "a string, b string").write.partitionBy("b").parquet(f"{folder}/data")
    data = spark.read.parquet(f"{folder}/data")
    spellings = {
        "Columns": data.filter(data.a.isNotNull() & (data.a != "") & (data.b == "Key1")),
        "UDF": data.filter(is_wanted("a", "b")),
    }
    for order in (["Columns", "UDF"], ["UDF", "Columns"]):
        spark.acorn.cache.clear()
        for title in order:
            run(title, spellings[title])
