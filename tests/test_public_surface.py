"""What Acorn DB adds to PySpark's names. A change here is one that users will notice."""

import dataclasses
import inspect
import re

import pytest

import acorn_db
from acorn_db.cli import main
from acorn_db.engine import settings
from acorn_db.engine.history.records import CacheHit, CacheMiss, Obstacle, QueryRecord, Translation
from acorn_db.engine.verify.rewrite import Verification
from acorn_db.sql.acorn import CacheEntry

RECORDS = {
    QueryRecord: "sql cache_hits cache_misses udfs files_read python_rows planning_seconds execution_seconds",
    Translation: "name file line inputs returns proved sql guard assumptions reason blockers obstacles smtlib "
    "python_rows native_rows decision",
    Obstacle: "detail hint call file line",
    Verification: "status counterexample assumptions reason",
    CacheHit: "entries kind replaced applied seconds_saved",
    CacheMiss: "entry reason",
    CacheEntry: "name plan rows bytes seconds hits files",
}
USAGE = {
    "": "[-h] [--version] COMMAND ...",
    "run": "run [-h] [--conf KEY=VALUE] [--report FILE] script ...",
    "scan": "scan [-h] [--json] path",
    "profile": "profile [-h] [--json | --html [FILE]] DIR",
    "cache": "cache [-h] {ls,clear} DIR",
}


def public(names):
    return {name for name in names if not name.startswith("_")}


def surface(owner, names):
    """Each name, with its parameters if it is a function."""

    def described(name):
        if not callable(member := getattr(owner, name)):
            return name
        bare = [one.replace(annotation=one.empty) for one in inspect.signature(member).parameters.values()]
        return f"{name}{inspect.Signature(bare)}"

    return set(map(described, public(names)))


def test_the_package():
    assert surface(acorn_db, acorn_db.__all__) == {
        "activate()",
        "pure(function)",
        "translate(fn, inputs, returns, engine='duckdb')",
        "verify(fn, spark_sql, inputs, returns)",
    }


def test_what_a_session_adds(spark):
    assert surface(spark.acorn, dir(spark.acorn)) == {"cache", "history", "last_query", "report(path)"}
    assert surface(spark.acorn.cache, dir(spark.acorn.cache)) == {"clear()", "entries()"}


@pytest.mark.parametrize("record", RECORDS)
def test_the_fields_of_records(record):
    assert public([*dir(record), *(field.name for field in dataclasses.fields(record))]) == set(RECORDS[record].split())


def test_the_settings_and_their_defaults():
    ours = [key for key in settings._KNOWN if key.startswith("spark.acorn.")]
    assert {key.removeprefix("spark.acorn."): settings.Settings().get(key) for key in ours} == {
        "udf.translate": "auto",
        "cache.admission": "auto",
        "cache.maxBytes": None,
        "cache.check": "false",
        "cache.dir": None,
        "cache.maxDiskBytes": "10g",
        "eventLog.dir": None,
        "engine": "duckdb",
    }


def printed(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("command", USAGE)
def test_the_commands(capsys, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("PYTHON_COLORS", "0")
    assert printed(capsys, *command.split(), "--help").splitlines()[0] == f"usage: acorn-db {USAGE[command]}"


def test_help_lists_the_commands_and_version_gives_a_version(capsys):
    assert re.findall(r"^ {4}(\w+) ", printed(capsys, "--help"), re.MULTILINE) == list(USAGE)[1:]
    assert re.fullmatch(r"acorn-db \d+\.\d+\.\d+\n", printed(capsys, "--version"))
