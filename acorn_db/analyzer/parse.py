"""The entry points for SQL text. The parser is imported on first use, since sqlglot is slow to import."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from acorn_db.analyzer.relation import Relation
from acorn_db.analyzer.scope import Context, Deferred
from acorn_db.analyzer.sql import special_forms  # noqa: F401  (registers the functions that parsed SQL calls)
from acorn_db.errors import unsupported
from acorn_db.ir.unresolved import Syntax
from acorn_db.parser.commands import Command

MAX_SQL_LENGTH = 20_000_000


def _check_length(text: str) -> None:
    if len(text) > MAX_SQL_LENGTH:
        raise unsupported(
            f"SQL text of over {MAX_SQL_LENGTH:,} characters", "Put its values in a frame, and join with that."
        )


def parse_expression(text: str) -> Syntax:
    """Parse the text of one expression."""
    from acorn_db.parser import expressions

    _check_length(text)
    return expressions.parse_expression(text)


def parse_query(text: str) -> object:
    """Parse the text of a query, for `analyse_query`."""
    from acorn_db.analyzer.sql import queries

    return queries.parse_query(text)


def analyse_sql(context: Context, text: str, run: Callable[[Command, Context], Relation]) -> Relation:
    """Analyse `text` if it is a query. Any other statement is passed to `run`, whose result is returned."""
    from acorn_db.analyzer.sql import queries, table_functions
    from acorn_db.parser import statements

    _check_length(text)
    command = statements.parse_command(text, partial(table_functions.constant_text, context))
    return queries.analyse_query(context, queries.parse_query(text)) if command is None else run(command, context)


def analyse_query(context: Context, query: object) -> Relation:
    """The relation of `query`, which may be parsed SQL, a deferred frame, or a relation already."""
    if isinstance(query, Relation):
        return query
    if isinstance(query, Deferred):
        return query.analyse(context)
    from acorn_db.analyzer.sql import queries

    return queries.analyse_query(context, query)
