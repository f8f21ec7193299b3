"""A standalone master, two workers and a Spark Connect server, all on 127.0.0.1."""

import os
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import ExitStack
from importlib.metadata import distribution

LOOPBACK = "127.0.0.1"
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.extraJavaOptions": SMALL_JVM,
    "spark.executor.extraJavaOptions": SMALL_JVM,
    "spark.executor.memory": "700m",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "4",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._home = folder, distribution("pyspark").locate_file("pyspark")
        # Without `site`, this Python has the libraries but not Acorn DB, which is installed as a link.
        python = folder / "python"
        libraries = sysconfig.get_path("purelib")
        python.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{libraries}" exec "{sys.executable}" -S "$@"\n')
        python.chmod(0o755)
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
            "PYSPARK_PYTHON": str(python),
            "SPARK_DAEMON_JAVA_OPTS": f"{SMALL_JVM} -Dspark.master.rest.enabled=false",
            "SPARK_DAEMON_MEMORY": "600m",
            "SPARK_HOME": str(self._home),
            "SPARK_LOCAL_IP": LOOPBACK,
        }

    def start(self):
        port = free_port()
        self.url = f"spark://{LOOPBACK}:{port}"
        self._daemon("master.Master", port)
        self.workers = [
            self._daemon("worker.Worker", free_port(), "-c", 1, "-m", "1g", "-d", self._folder / f"work{n}", self.url)
            for n in range(2)
        ]

    def connect_server(self):
        port = free_port()
        address = {"spark.connect.grpc.binding.address": LOOPBACK, "spark.connect.grpc.binding.port": port}
        server = "org.apache.spark.sql.connect.service.SparkConnectServer"
        flags = as_flags(SETTINGS | address)
        self._serve(port, "spark-submit", "--class", server, "--master", self.url, *flags, "spark-internal")
        return f"sc://{LOOPBACK}:{port}"

    def _daemon(self, kind, port, *more):
        address = ["--host", LOOPBACK, "--port", port, "--webui-port", free_port()]
        return self._serve(port, "spark-class", f"org.apache.spark.deploy.{kind}", *address, *more)

    def _serve(self, port, program, *words):
        log = self._folder / f"{port}.log"
        with log.open("w") as output:
            command = ["bash", self._home / "bin" / program, *map(str, words)]
            process = subprocess.Popen(command, env=self.environment, cwd=self._folder, stdout=output, stderr=output)
        self.callback(process.wait)
        self.callback(process.terminate)
        deadline = time.monotonic() + 180
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, port)) == 0:
                    return process
            time.sleep(0.2)
        raise AssertionError(f"{program} did not start:\n{log.read_text()}")
