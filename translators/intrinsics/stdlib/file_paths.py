"""Intrinsics for the functions of `os.path` that split a path, as they work everywhere but on Windows."""

from __future__ import annotations

import posixpath

from acorn_db.translators.codegen import spark_sql
from acorn_db.translators.intrinsics.registry import expect, function
from acorn_db.translators.intrinsics.text.basic import on_text
from acorn_db.translators.symbolic.path import Path
from acorn_db.translators.symbolic.values import Items, Method, Value

_NAME = "split_part($1, '/', -1)"
_FOLDER = f"left($1, length($1) - length({_NAME}))"
_SPARK_FOLDER = spark_sql.extracted("$1", "(?s)^(?:.*[^/](?=/)|/*)")
_SPARK_NAME = "substring_index($1, '/', -1)"

BASENAME = on_text("os.path.basename", str, _NAME, posixpath.basename, total=True, spark=_SPARK_NAME)
DIRNAME = on_text(
    "os.path.dirname",
    str,
    # The slashes that end it are dropped, unless there is nothing else.
    f"invoke(lambda _d: coalesce(nullif(rtrim(_d, '/'), ''), _d), {_FOLDER})",
    posixpath.dirname,
    total=True,
    spark=_SPARK_FOLDER,
)
EXTENSION = on_text(
    "the extension that os.path.splitext finds",
    str,
    r"CASE WHEN regexp_matches($1, '[^./]\.+[^./]*$') THEN '.' || split_part($1, '.', -1) ELSE left($1, 0) END",
    lambda name: posixpath.splitext(name)[1],
    total=True,
    spark=spark_sql.extracted(_SPARK_NAME, r"(?s)^\.*[^.].*(\.[^.]*)\z", 1),
)


@function(posixpath.basename)
def basename(path: Path, p: Value) -> Value:
    return BASENAME(path, expect(path, p, str))


@function(posixpath.dirname)
def dirname(path: Path, p: Value) -> Value:
    return DIRNAME(path, expect(path, p, str))


@function(posixpath.split)
def split(path: Path, p: Value) -> Value:
    return Items(tuple, (dirname(path, p), basename(path, p)))


@function(posixpath.splitext)
def split_extension(path: Path, p: Value) -> Value:
    extension = EXTENSION(path, expect(path, p, str))
    return Items(tuple, (path.call(Method(p, "removesuffix"), extension), extension))
