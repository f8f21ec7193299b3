"""What keeps Spark from starting is named, with the way out. None of this needs a JVM."""

import socket
import sys

import pytest

from acorn_db.backends.spark import backend, driver_client
from acorn_db.errors import AnalysisException, PySparkImportError, PySparkNotImplementedError, PySparkRuntimeError
from acorn_db.sql import SparkSession


def on_spark():
    return SparkSession.builder.config("spark.acorn.engine", "spark")


def test_no_java(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(PySparkRuntimeError, match="Install Java 17"):
        on_spark().create()


def test_no_pyspark(monkeypatch, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -E "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(driver_client, "_check_java", lambda: None)
    monkeypatch.setattr(driver_client, "_processes", {})
    with pytest.raises(PySparkImportError, match="its `spark` extra"):
        on_spark().create()


@pytest.mark.parametrize(("way", "scheme"), [("master", "spark"), ("remote", "sc")])
def test_nothing_at_the_address(way, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(PySparkRuntimeError, match=f"does not answer at {address}.*correct the address"):
            getattr(on_spark(), way)(f"{scheme}://{address}").create()


def test_remote_needs_the_spark_engine():
    with pytest.raises(PySparkNotImplementedError, match=r"Set spark\.acorn\.engine to spark"):
        SparkSession.builder.remote("sc://127.0.0.1").create()


def test_a_session_keeps_its_engine(spark):
    other = {"duckdb": "spark", "spark": "duckdb"}[spark.conf.get("spark.acorn.engine")]
    with pytest.raises(AnalysisException, match="Stop it"):
        spark.conf.set("spark.acorn.engine", other)


@pytest.mark.parametrize("counts", [[4, 4], [1, 1, 1], [9, 2, 5], [3, 14]])
def test_pages_are_full_and_cover_every_partition(monkeypatch, counts):
    monkeypatch.setattr(backend, "PAGE_ROWS", 4)
    ids = [(partition << 33) + row for partition, count in enumerate(counts) for row in range(count)]
    ends = list(backend._page_ends(range(len(counts)), counts))
    sizes = [sum(low <= n < high for n in ids) for low, high in zip([0, *ends], ends, strict=False)]
    assert sizes == [4] * (len(ids) // 4) + [len(ids) % 4]
