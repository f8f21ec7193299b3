"""`pytest --acorn-db` runs a PySpark test suite on Acorn DB. Without the option, this plugin does nothing."""

from __future__ import annotations

import pytest

from acorn_db._activation import activate


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--acorn-db", action="store_true", help="serve `import pyspark` from Acorn DB")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.acorn_db:
        activate()


def pytest_report_header(config: pytest.Config) -> list[str]:
    return ["pyspark: served by Acorn DB"] if config.getoption("acorn_db") else []
