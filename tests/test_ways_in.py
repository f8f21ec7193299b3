"""`activate()`, `acorn-db run` and `python -m acorn_db`, each in a process of its own."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from textwrap import dedent

import pytest

COMMAND = [str(Path(sysconfig.get_path("scripts"), "acorn-db"))]
MODULE = [sys.executable, "-m", "acorn_db"]
ACTIVATE = "import acorn_db, runpy; acorn_db.activate(); runpy.run_path('job.py')"

JOB = """
    import pyspark.sql.functions as F
    from pyspark.sql import SparkSession
    from pyspark.sql.types import LongType

    spark = SparkSession.builder.master("local[*]").getOrCreate()
    double = F.udf(lambda n: n * 2, LongType())
    print(spark.range(10_000_000).agg(F.sum(double("id"))).first()[0], spark.acorn.last_query.python_rows)
"""


@pytest.fixture
def launch(tmp_path):
    """Runs a command in a folder where job.py holds `script`."""

    def launch(*command, script=JOB):
        (tmp_path / "job.py").write_text(dedent(script))
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return launch


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts another `pyspark` on the path."""
    package = tmp_path / "site" / "pyspark"
    package.mkdir(parents=True)
    for module in ("__init__", "sql", "ml"):
        (package / f"{module}.py").write_text("STAND_IN = True\n")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)


def printed(process):
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


@pytest.mark.parametrize("pyspark", ["absent", "installed"])
@pytest.mark.parametrize(
    "way",
    [[*COMMAND, "run", "job.py"], [*MODULE, "run", "job.py"], [sys.executable, "-c", ACTIVATE]],
    ids=["command", "module", "activate"],
)
def test_a_pyspark_script_runs_unchanged(launch, request, way, pyspark):
    if pyspark == "installed":
        request.getfixturevalue("stand_in")
    assert printed(launch(*way)) == ["99999990000000 0"]


def test_activate_replaces_a_pyspark_that_was_imported(launch, stand_in):
    before = "import pyspark.sql; assert pyspark.sql.STAND_IN; "
    assert printed(launch(sys.executable, "-c", before + ACTIVATE)) == ["99999990000000 0"]


def test_importing_acorn_db_leaves_pyspark_alone(launch, stand_in):
    script = "import acorn_db.sql, pyspark; print(pyspark.STAND_IN)"
    assert printed(launch(sys.executable, "job.py", script=script)) == ["True"]


def test_both_names_give_the_same_classes_however_often_it_is_activated(launch):
    script = """
        import acorn_db.sql
        acorn_db.activate()
        import pyspark.sql as first
        acorn_db.activate()
        import pyspark.sql as second
        print(first is second, first.DataFrame is acorn_db.sql.DataFrame, acorn_db.sql.__name__)
    """
    assert printed(launch(sys.executable, "job.py", script=script)) == ["True True acorn_db.sql"]


def test_a_job_can_import_the_errors_of_py4j_whether_or_not_it_is_installed(launch, tmp_path):
    script = "from py4j.protocol import Py4JJavaError; print(issubclass(Py4JJavaError, Exception))"
    assert launch(*COMMAND, "run", "job.py", script=script).stdout == "True\n"
    (tmp_path / "py4j.py").write_text("print('installed')")
    assert launch(*COMMAND, "run", "job.py", script="import py4j").stdout == "installed\n"


def test_an_unsupported_module_is_named_and_never_taken_from_pyspark(launch, stand_in):
    script = """
        try:
            import pyspark.ml
        except ImportError as error:
            print(error.name)
        from pyspark.ml import Pipeline
    """
    process = launch(*COMMAND, "run", "job.py", script=script)
    assert (process.returncode, process.stdout) == (1, "pyspark.ml\n")
    assert "the module pyspark.ml" in process.stderr.splitlines()[-1]


def test_the_script_is_main_and_gets_every_argument_after_its_name(launch, tmp_path):
    (tmp_path / "neighbour.py").write_text("WORD = 'found'\n")
    script = "import sys, neighbour; print(__name__, neighbour.WORD, *sys.argv, sep='\\n')"
    arguments = ["two words", "--conf", "mine", "--", "--help"]
    process = launch(*COMMAND, "run", "job.py", *arguments, script=script)
    assert printed(process) == ["__main__", "found", "job.py", *arguments]


def test_a_leading_double_dash_is_the_scripts_too(launch):
    process = launch(*COMMAND, "run", "job.py", "--", "-x", script="import sys; print(*sys.argv)")
    assert printed(process) == ["job.py -- -x"]


def test_conf_reaches_the_engine(launch):
    assert printed(launch(*COMMAND, "run", "--conf", "spark.acorn.udf.translate=never", "job.py")) == [
        "99999990000000 10000000"
    ]


def test_the_scripts_own_settings_win(launch):
    script = """
        from pyspark.sql import SparkSession
        spark = SparkSession.builder.config("spark.both", "script").getOrCreate()
        print(spark.conf.get("spark.both"), spark.conf.get("spark.given"))
    """
    settings = ["--conf", "spark.both=command", "--conf", "spark.given=a=b"]
    assert printed(launch(*COMMAND, "run", *settings, "job.py", script=script)) == ["script a=b"]


@pytest.mark.parametrize("way", [COMMAND, MODULE], ids=["command", "module"])
@pytest.mark.parametrize(
    ("script", "code", "message"),
    [("raise SystemExit(7)", 7, ""), ("raise SystemExit('no data')", 1, "no data"), ("1 / 0", 1, 'job.py", line 1')],
)
def test_the_exit_code_is_the_scripts(launch, way, script, code, message):
    process = launch(*way, "run", "job.py", script=script)
    assert process.returncode == code
    assert message in process.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --conf spark.app.name job.py", "KEY=VALUE"),
        ("run --conf spark.acorn.cache.admision=never job.py", "spark.acorn.cache.admission"),
        ("run --conf spark.acorn.udf.translate=nevr job.py", "never"),
        ("run missing.py", "there is no file missing.py"),
        ("run", "required: script"),
        ("", "required: COMMAND"),
    ],
)
def test_a_bad_command_line_is_explained_and_runs_nothing(launch, arguments, message):
    process = launch(*COMMAND, *arguments.split(), script="print('ran')")
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr.splitlines()[-1]
    assert "Traceback" not in process.stderr


def test_a_notebook_needs_no_ipywidgets(launch):
    # This is how DuckDB tells that it is in Jupyter, where it refuses some settings unless ipywidgets is there.
    notebook = """
        import sys, types
        kernel = types.SimpleNamespace(config={"IPKernelApp": {}})
        sys.modules.update(IPython=types.ModuleType("IPython"), ipywidgets=None)
        sys.modules["IPython"].get_ipython = lambda: kernel
    """
    assert printed(launch(sys.executable, "-c", dedent(notebook) + ACTIVATE)) == ["99999990000000 0"]


@pytest.mark.parametrize(
    ("mistake", "shows_library"),
    [
        ("spark.range(1).select('nope')", False),
        ("spark.range(1).filter(lambda row: 1 / row.id).collect()", False),
        ("import json; json.loads('')", True),
    ],
)
def test_a_traceback_shows_the_scripts_frames_and_not_ours(launch, mistake, shows_library):
    script = f"from pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()\n{mistake}"
    process = launch(*COMMAND, "run", "job.py", script=script)
    files = re.findall(r'File "(.*)", line (\d+)', process.stderr)
    assert process.returncode == 1 and ("job.py", "3") in files
    assert {Path(file).parent.name for file, _ in files} == ({"", "json"} if shows_library else {""})
