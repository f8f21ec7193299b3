import subprocess
import sys
from pathlib import Path

import pytest

from tests.spark.cluster import SETTINGS, Cluster, as_flags


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start()
        yield cluster


def run_job(cluster, settings, *args):
    flags = as_flags({"spark.acorn.engine": "spark"} | settings)
    command = [sys.executable, "-m", "acorn_db", "run", *flags, Path(__file__).with_name("cluster_job.py"), *args]
    done = subprocess.run(command, env=cluster.environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]


def test_a_cluster_runs_the_main_job_and_a_loop_that_loses_an_executor(cluster, tmp_path):
    # Tasks wait for both executors, so that each holds a part of every table.
    both = {
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.sql.adaptive.enabled": "false",
    }
    run_job(cluster, SETTINGS | both | {"spark.master": cluster.url}, tmp_path, str(cluster.workers[0].pid))


def test_spark_connect_runs_the_main_job(cluster, tmp_path):
    run_job(cluster, {"spark.remote": cluster.connect_server()}, tmp_path)
