"""Record real Spark's answers, so that the tests need no JVM. Needs PySpark 4.3 and Java 17.

python tests/recorded/record.py [FAMILY ...] [--new]
"""

import argparse
import json
import os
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=harness.families())
    parser.add_argument("--new", action="store_true", help="keep the answers that are there already")
    args = parser.parse_args()
    os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    time.tzset()
    with tempfile.TemporaryDirectory() as warehouse:
        spark = SparkSession.builder.config(map=SETTINGS | {"spark.sql.warehouse.dir": warehouse}).getOrCreate()
        for family in args.families:
            record(spark, family, args.new)
        names = sorted(name for (name,) in spark.sql("SHOW SYSTEM FUNCTIONS").collect())
        harness.FUNCTION_NAMES.write_text("".join(f"{name}\n" for name in names))


if __name__ == "__main__":
    main()
