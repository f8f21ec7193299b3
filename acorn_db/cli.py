"""The `acorn-db` command."""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import linecache
import os
import runpy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import TracebackType

from acorn_db._activation import activate
from acorn_db.errors import PySparkException, PythonException


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    words = sys.argv[1:] if argv is None else argv
    options = parser.parse_args(words)
    # argparse swallows a `--` that comes right after the script's name, but it is the script's.
    if options.command is _run and words[-len(options.args) - 1] == "--":
        options.args.insert(0, "--")
    try:
        options.command(options)
    except (PySparkException, OSError) as error:
        if options.command is _run:
            raise
        parser.exit(2, f"acorn-db: {error}\n")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="acorn-db",
        description="Run PySpark programs unchanged, on DuckDB.",
        epilog="`acorn-db COMMAND --help` describes a command. `pytest --acorn-db` runs a PySpark test suite.",
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"acorn-db {importlib.metadata.version('acorn-db')}",
        help="print the version and exit",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    run = commands.add_parser(
        "run",
        help="run a PySpark script",
        description="Run an unchanged PySpark script, and exit with its code. Options come before the script's name.",
    )
    run.add_argument(
        "--conf",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="a session setting, such as spark.acorn.udf.translate=always; repeat it for more. The script's own win",
    )
    run.add_argument(
        "--report", type=_report, metavar="FILE", help="write a report of UDFs and queries there, as .html or .json"
    )
    run.add_argument("script", type=_script, help="the script's file")
    run.add_argument("args", nargs=argparse.REMAINDER, help="the script's own arguments")
    run.set_defaults(command=_run)

    scan = commands.add_parser(
        "scan", help="judge the UDFs of a codebase", description="Find and judge UDFs, without running any code."
    )
    scan.add_argument("path", type=_existing, help="a .py file, a notebook or a folder")
    scan.add_argument("--json", action="store_true", help="print JSON")
    scan.set_defaults(command=_scan)

    profile = commands.add_parser(
        "profile", help="sum up event logs", description="Show where finished jobs spent their time in Python."
    )
    profile.add_argument("folder", type=Path, metavar="DIR", help="the folder that spark.acorn.eventLog.dir named")
    form = profile.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--html", nargs="?", const="-", metavar="FILE", help="write a page with charts, or print it")
    profile.set_defaults(command=_profile)

    cache = commands.add_parser(
        "cache", help="list or clear a cache folder", description="List or remove the entries of a cache folder."
    )
    cache.add_argument(
        "action", choices=["ls", "clear"], help="ls lists the entries; clear removes them, and no other file"
    )
    cache.add_argument("folder", type=_folder, metavar="DIR", help="the folder that spark.acorn.cache.dir named")
    cache.set_defaults(command=_cache)
    return parser


def _setting(text: str) -> tuple[str, str]:
    from acorn_db.engine.settings import Settings

    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    try:
        Settings().set(key, value)
    except PySparkException as error:
        raise argparse.ArgumentTypeError(error.args[0]) from None
    return key, value


def _script(path: str) -> str:
    if not os.path.isfile(path):
        raise argparse.ArgumentTypeError(f"there is no file {path}")
    return path


def _existing(path: str) -> Path:
    if not os.path.exists(path):
        raise argparse.ArgumentTypeError(f"there is no file or folder {path}")
    return Path(path)


def _folder(path: str) -> Path:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"there is no folder {path}")
    return Path(path)


def _report(path: str) -> Path:
    from acorn_db.reports.report import destination

    try:
        return destination(path)
    except PySparkException as error:
        raise argparse.ArgumentTypeError(error.args[0]) from None


@contextmanager
def _reporting(path: Path, script: str) -> Iterator[None]:
    """Report on every session made inside, however that ends."""
    from acorn_db.reports.report import write_report
    from acorn_db.sql.acorn import collecting_engines

    # The script's code knows its file by a relative name, and may change the working folder.
    linecache.getlines(script)
    with collecting_engines() as engines:
        try:
            yield
        finally:
            # Raised from here, a failure to write is shown after the script's own, and not instead of it.
            write_report(engines, path, title=os.path.basename(script))
            print(f"acorn-db: the report is in {path}", file=sys.stderr)


def _show_error(script: str, kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
    """Leave out the frames that launched the script, and those in which Acorn DB found the script's mistake."""
    launch = frames
    while frames and frames.tb_frame.f_code.co_filename != script:
        frames = frames.tb_next
    if frames is None and not isinstance(error, SyntaxError):
        frames = launch
    if frames and isinstance(error, PySparkException):
        last, each = frames, frames.tb_next
        while each:
            if not each.tb_frame.f_globals.get("__name__", "").startswith(("acorn_db.", "contextlib")):
                last = each
            each = each.tb_next
        last.tb_next = None
    if isinstance(error, PythonException):
        error.__cause__ = None  # its message has that traceback too
    sys.__excepthook__(kind, error.with_traceback(frames), frames)


def _run(options: argparse.Namespace) -> None:
    from acorn_db.sql.session import SparkSession

    activate()
    SparkSession._launch_options = dict(options.conf)
    sys.excepthook = partial(_show_error, options.script)
    sys.argv = [options.script, *options.args]
    sys.path.insert(0, os.path.dirname(os.path.abspath(options.script)))
    with _reporting(options.report, options.script) if options.report else nullcontext():
        runpy.run_path(options.script, run_name="__main__")


def _scan(options: argparse.Namespace) -> None:
    from acorn_db.scanner.findings import findings, lines_of

    found = findings(options.path)
    print(json.dumps(found, indent=2) if options.json else "\n".join(lines_of(found)))


def _cache(options: argparse.Namespace) -> None:
    from acorn_db.cache.store.directory import Folder
    from acorn_db.reports.cache_listing import listing
    from acorn_db.reports.html import count

    folder = Folder(options.folder)
    print(listing(folder) if options.action == "ls" else f"Removed {count(folder.clear(), 'entry', 'entries')}.")


def _profile(options: argparse.Namespace) -> None:
    from acorn_db.reports.html import page
    from acorn_db.reports.profile import profile
    from acorn_db.reports.profile_text import print_profile

    found = profile(options.folder)
    if options.json:
        print(json.dumps(found, indent=2))
    elif options.html == "-":
        print(page("profile.html", found))
    elif options.html:
        Path(options.html).write_text(page("profile.html", found), encoding="utf-8")
    else:
        print_profile(found)
