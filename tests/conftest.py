import os
import time
from pathlib import Path

import pytest

import acorn_db
from tests.support.network import confine_to_loopback

confine_to_loopback()
os.environ["TZ"] = "UTC"
time.tzset()
acorn_db.activate()

ON_SPARK = {
    "spark.acorn.engine": "spark",
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.driver.memory": "2g",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def pytest_addoption(parser):
    parser.addoption("--on-spark", action="store_true", help="run sessions on real Spark, and collect tests/spark")


def pytest_ignore_collect(collection_path, config):
    if collection_path == Path(__file__).with_name("spark") and not config.getoption("--on-spark"):
        return True


@pytest.fixture(scope="session")
def engine_settings(request):
    """On Spark, one session stays open throughout, so that the others share its context."""
    from acorn_db.sql import SparkSession

    if not request.config.getoption("--on-spark"):
        yield {}
        return
    first = SparkSession(_options=ON_SPARK)
    yield ON_SPARK
    first.stop()


@pytest.fixture
def session(engine_settings):
    """Makes sessions: `session(translate="never")`, with the last word of each `spark.acorn` setting."""
    from acorn_db.sql import SparkSession

    keys = {"translate": "udf.translate"}
    made = []

    def make(**settings):
        conf = {f"spark.acorn.{keys.get(name, f'cache.{name}')}": value for name, value in settings.items()}
        made.append(SparkSession.builder.config(map=engine_settings | conf).create())
        return made[-1]

    yield make
    for spark in made:
        spark.stop()


@pytest.fixture
def spark(session):
    return session()


@pytest.fixture
def eager(session):
    """A session that translates and keeps all that it can."""
    return session(translate="always", admission="always")
