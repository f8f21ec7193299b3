"""Parses SQL expressions with DuckDB's own parser, so that what is proved is what will run."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

import duckdb

from acorn_db.verifier.smt import NoModel
from acorn_db.verifier.syntax.tree import Sql

_lock = threading.Lock()
_IGNORED_FIELDS = frozenset(
    {"query_location", "query_location_length", "class", "qualified_name", "is_operator", "alias"}
)
_BARE_SELECT = {"SELECT_NODE", "EMPTY", "STANDARD_HANDLING"}


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoload_known_extensions": False, "threads": 1})


def query(sql: str) -> list[tuple[Any, ...]]:
    """Run `sql` on the verifier's private connection, and return its rows."""
    with _lock:
        return _connection().execute(sql).fetchall()


def bound_types(sql: str) -> list[str]:
    """Bind a query and return the types of its columns. DuckDB finds some errors only when it binds."""
    with _lock:
        try:
            return [str(found) for found in _connection().sql(sql).types]
        except duckdb.Error as error:
            raise NoModel(f"SQL that DuckDB refuses ({str(error).splitlines()[0]})") from None


@lru_cache(maxsize=4096)
def parse_one(text: str) -> Sql:
    """Parse one expression. Results are cached."""
    return parse([text])[0]


def parse(texts: Sequence[str]) -> list[Sql]:
    """Parse several expressions in one call to DuckDB. Raises `NoModel` unless each text is exactly one expression."""
    statement = "SELECT " + ", ".join(f"({text})" for text in texts)
    ((serialised,),) = query("SELECT json_serialize_sql('" + statement.replace("'", "''") + "')")
    tree = json.loads(serialised, object_hook=_expression)
    if tree["error"]:
        raise NoModel(f"SQL that DuckDB cannot parse ({tree.get('error_message')})")
    select = tree["statements"][0]["node"]
    expressions = select.pop("select_list", ())
    if len(expressions) != len(texts) or len(tree["statements"]) > 1 or set(_flattened(select)) != _BARE_SELECT:
        raise NoModel("SQL that is more than an expression")
    return list(expressions)


def _expression(fields: dict[str, Any]) -> Any:
    """Convert one object of DuckDB's JSON syntax tree to a `Sql` node.

    An object that is no expression stays a dict.
    """
    if "class" not in fields:
        return {name: value for name, value in fields.items() if not name.startswith("query_location")}
    kind = fields.pop("type")
    match kind:
        case "VALUE_CONSTANT":
            return Sql(fields["literal"]["kind"], fields["literal"].get("text", ""), ())
        case "VALUE_PARAMETER":
            return Sql("PARAMETER", fields["identifier"], ())
        case "COLUMN_REF":
            return Sql(kind, ".".join(fields["column_names"]).lower(), ())
        case "TYPE":
            # Structs are cast by the names of their fields, so those names go into the struct type's `detail`.
            members = [child.children[0] if child.kind == "FIELD" else child for child in fields["children"]]
            names = [child.detail for child in fields["children"] if child.kind == "FIELD"]
            written = Sql(kind, " ".join([fields["type_name"].upper(), *names]), tuple(members))
            return Sql("FIELD", fields["alias"], (written,)) if fields["alias"] else written
        case "OPERATOR_CAST":
            return Sql("TRY_CAST" if fields["try_cast"] else "CAST", "", (fields["child"], fields["type_expr"]))
    # Whatever else is set is kept, so that two expressions are equal only if nothing tells them apart.
    parts = list(_flattened({name: value for name, value in fields.items() if name not in _IGNORED_FIELDS}))
    details = [
        str(part) for part in parts if not isinstance(part, Sql) and part not in ("ORDER_MODIFIER", "LAMBDA_KEYWORD")
    ]
    return Sql(kind, " ".join(details), tuple(part for part in parts if isinstance(part, Sql)))


def _flattened(value: Any) -> Iterator[Any]:
    """The leaves of nested dicts and lists, without those that are empty or false."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _flattened(member)
    elif value:
        yield value
