"""Record real Spark's answers, so that the tests need no JVM. Needs PySpark 4.3 and Java 17.

python tests/recorded/record.py [FAMILY ...] [--new]
"""

import argparse
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import harness
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "1",
}


def record(spark, family, only_new):
    file = harness.answers_file(family)
    known = json.loads(file.read_text()) if only_new and file.exists() else {}
    lines = []
    for name, case in harness.cases(family).items():
        with tempfile.TemporaryDirectory() as tmp:
            steps = known[name] if name in known else harness.observe(case, spark.newSession(), Path(tmp))
        lines.append(f'"{name}": [\n' + ",\n".join(f" {json.dumps(step)}" for step in steps) + "\n]")
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


OPTION_CLASSES = {
    "csv": "catalyst.csv.CSVOptions",
    "json": "catalyst.json.JSONOptions",
    "text": "execution.datasources.text.TextOptions",
    "parquet": "execution.datasources.parquet.ParquetOptions",
    "orc": "execution.datasources.orc.OrcOptions",
}


def record_options(jvm):
    def names_in(name):
        return getattr(jvm, f"org.apache.spark.sql.{name}").getAllOptions().mkString(" ").split()

    listing = names_in("execution.datasources.FileIndexOptions")
    names = {format: {*names_in(name), *listing} for format, name in OPTION_CLASSES.items()}
    names["orc"] |= {key.getAttribute() for key in jvm.org.apache.orc.OrcConf.values()}
    harness.OPTION_NAMES.write_text("".join(f"{format} {name}\n" for format in names for name in sorted(names[format])))


def record_settings(jvm):
    """The internal ones too, which SET -v leaves out. A default that is not a plain word is left blank."""
    jvm.org.apache.spark.sql.hive.HiveUtils.CONVERT_METASTORE_ORC()  # registers those of Hive
    conf = getattr(getattr(jvm.org.apache.spark.sql.internal, "SQLConf$"), "MODULE$")
    listing = next(each for each in conf.getClass().getDeclaredMethods() if each.getName().endswith("getConfigEntries"))
    listing.setAccessible(True)
    entries = listing.invoke(conf, None).toArray()
    defaults = {entry.key(): entry.defaultValueString() for entry in entries if entry.key().startswith("spark.sql.")}
    words = {key: value if re.fullmatch(r"[\w.-]{1,20}", value) else "" for key, value in defaults.items()}
    harness.SETTING_DEFAULTS.write_text("".join(f"{key}={words[key]}\n" for key in sorted(words)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=harness.families())
    parser.add_argument("--new", action="store_true", help="keep the answers that are there already")
    args = parser.parse_args()
    os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    time.tzset()
    sys.path.append(str(harness.FOLDER.parents[1]))  # the families import from tests.support
    with tempfile.TemporaryDirectory() as warehouse:
        spark = SparkSession.builder.config(map=SETTINGS | {"spark.sql.warehouse.dir": warehouse}).getOrCreate()
        for family in args.families:
            record(spark, family, args.new)
        names = sorted(name for (name,) in spark.sql("SHOW SYSTEM FUNCTIONS").collect())
        harness.FUNCTION_NAMES.write_text("".join(f"{name}\n" for name in names))
        record_options(spark._jvm)
        record_settings(spark._jvm)


if __name__ == "__main__":
    main()
