"""Writes a translation as SQL that runs by itself, for users to read and to paste."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from acorn_db.datatypes.classes import DataType
from acorn_db.ir.udf import NativeSql
from acorn_db.sqlgen import spark as spark_text
from acorn_db.sqlgen.duckdb import fill, holes, quote_name
from acorn_db.verifier.syntax.duckdb import query

_LONGEST_INLINED = 600


def as_query(native: NativeSql, outputs: str, names: Sequence[str], source: str | None) -> str:
    """A query for `outputs` over the rows of `source`, whose columns `names` are the arguments."""
    values = list(names)
    for layer in native.bindings:
        added = [f"v{len(values) + offset + 1}" for offset in range(len(layer))]
        computed = ", ".join(f"{fill(text, values)} AS {name}" for text, name in zip(layer, added, strict=True))
        source = f"(SELECT *, {computed} FROM {source})" if source else f"(SELECT {computed})"
        values += added
    return f"SELECT {fill(outputs, values)} FROM {source}"


def as_expression(native: NativeSql, text: str, columns: Sequence[tuple[str, DataType]], gives: DataType) -> str:
    """The guard or the value as one expression over `columns`."""
    if native.language == "duckdb":
        names = [name if _is_plain_name(name) else quote_name(name) for name, _ in columns]
        return _inlined(native, text, names) or f"({as_query(native, text, names, None)})"
    held = spark_text.by_position
    names = [spark_text.converted(spark_text.quote_name(name), kind, held(kind)) for name, kind in columns]
    return spark_text.converted(_inlined(native, text, names) or _in_lambdas(native, text, names), held(gives), gives)


def _inlined(native: NativeSql, text: str, names: Sequence[str]) -> str | None:
    """`text` with each binding written out where it is used. None if the bindings are too long to repeat."""
    values = list(names)
    for binding in (binding for layer in native.bindings for binding in layer):
        values.append(fill(binding, values))
        if len(values[-1]) > _LONGEST_INLINED and max(holes(text), default=0) >= len(names):
            return None
        values[-1] = values[-1][: _LONGEST_INLINED + 1]
    return fill(text, values)


def _in_lambdas(native: NativeSql, text: str, names: Sequence[str]) -> str:
    """`text` as Spark SQL in which a struct gains each layer's bindings in turn.

    The lambdas are chained and not nested, since Catalyst takes exponential time over nested ones.
    """
    fields: list[str] = []
    rows = "array(0)"
    for layer in native.bindings:
        known = [f"_s.{field}" for field in fields]
        values = [*known, *(fill(binding, [*names, *known]) for binding in layer)]
        fields = [f"f{at}" for at in range(len(values))]
        members = ", ".join(f"'{field}', {value}" for field, value in zip(fields, values, strict=True))
        rows = f"transform({rows}, _s -> named_struct({members}))"
    return f"get(transform({rows}, _s -> {fill(text, [*names, *(f'_s.{field}' for field in fields)])}), 0)"


def _is_plain_name(name: str) -> bool:
    """Whether DuckDB takes the name without quotes."""
    return name.isascii() and name.isidentifier() and name.lower() not in _keywords()


@lru_cache(maxsize=1)
def _keywords() -> frozenset[str]:
    return frozenset(
        word for (word,) in query("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")
    )
