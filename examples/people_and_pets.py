"""The two queries of the Acorn paper (SoCC 2019): a Python lambda's result serves a later join that has no lambda."""

import tempfile
from pathlib import Path

from acorn_db.sql import SparkSession

PEOPLE = [(1, "Ada", 36), (2, "Ben", 12), (3, "Cleo", 19), (4, "Dev", 18), (5, "Eve", 64), (6, "Finn", 7)]
PETS = [("Rex", 1), ("Tom", 2), ("Kiwi", 3), ("Moss", 5)]
SETTINGS = {"spark.acorn.udf.translate": "always", "spark.acorn.cache.admission": "always"}


def run(title, frame):
    ids = sorted(row.id for row in frame.collect())
    query = frame.sparkSession.acorn.last_query
    print(f"{title}: ids {ids}")
    print(f"  read    {', '.join(sorted({Path(file).parent.name for file in query.files_read})) or 'no file'}")
    for udf in query.udfs:
        print(f"  proved  {udf.sql}; {udf.python_rows} rows in Python" if udf.proved else f"  Python  {udf.reason}")
    for hit in query.cache_hits:
        print(f"  reused  {hit}")
    for miss in query.cache_misses:
        print(f"  missed  {miss}")


with tempfile.TemporaryDirectory() as folder, SparkSession.builder.config(map=SETTINGS).getOrCreate() as spark:
    spark.createDataFrame(PEOPLE, "id int, name string, age int").write.parquet(f"{folder}/people")
    spark.createDataFrame(PETS, "pet string, owner int").write.parquet(f"{folder}/pets")
    people = spark.read.parquet(f"{folder}/people")
    pets = spark.read.parquet(f"{folder}/pets")

    run("Adults", people.filter(lambda p: p.age > 18))
    run("Adults with pets", people.join(pets, people.id == pets.owner).filter(people.age > 18).select("id"))
    run("Over 30", people.filter(people.age > 30))
    run("Over 10", people.filter(people.age > 10))
