"""How a Spark function is defined: its signature, type rule and SQL for each engine, in one place.

    @scalar(takes=(STRING,), returns=INT, duckdb="CAST(length($1) AS INTEGER)")
    def length(col: ColumnOrName) -> Column:
        return call("length", col)

A DuckDB form is a template, or a function from the typed call to one. `$n` is argument n and `$*` all of them. An
argument that appears twice is computed once. The form must have exactly the DuckDB type of the Spark result.

A Spark form is a template too. By default it is the call itself, which is right where Spark has a function of that
name, with those arguments. With None, the function is refused on that engine.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from acorn_db.datatypes.classes import DataType
from acorn_db.functions.signature import Invocation, Takes, fitted
from acorn_db.ir.expr import AggregateCall, Call, EvalMode, Expr, Nulls, Trait

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class InPython:
    """A form for calls to which no SQL gives Spark's value. It takes and gives values as `collect()` does."""

    function: Callable[..., Any]


ScalarForm: TypeAlias = str | Callable[[Call], str | InPython]
MeasureForm: TypeAlias = str | Callable[[AggregateCall], str]
"""`@` follows each of DuckDB's aggregate calls, where FILTER and OVER belong; `$D` is where DISTINCT does."""


class AnyMode(str):
    """A Spark template that means the same with ANSI mode on and off, so that it can stand beside calls of either."""


@dataclass(frozen=True)
class Reassembled:
    """A Spark template over other expressions than the call's arguments, where binding took Spark's function apart."""

    template: str
    args: tuple[Expr, ...]


SparkText: TypeAlias = str | Reassembled | InPython | None
SparkForm: TypeAlias = str | Callable[[Any], SparkText] | None
"""Over a `Call` or an `AggregateCall`. An argument is computed as often as it appears, which may be never."""

Returns: TypeAlias = DataType | Callable[[Invocation], DataType]
Label: TypeAlias = str | Callable[[Invocation], str]
LambdaRule: TypeAlias = Callable[[Invocation, int], Sequence[tuple[DataType, bool]]]
"""The type and nullability of each parameter that the lambda at a position may have. Later lambdas are NULL here."""


def same_call(call: Call | AggregateCall) -> str:
    return f"{call.name}($D $*)@" if isinstance(call, AggregateCall) else f"{call.name}($*)"


def same_python(call: Call) -> InPython:
    """The Spark form that runs the Python of the DuckDB form on the executors."""
    form = DEFINITIONS[call.name].scalar_form
    in_python = form(call) if callable(form) else form
    assert type(in_python) is InPython
    return in_python


def spark_text_of(call: Call | AggregateCall) -> SparkText:
    form = DEFINITIONS[call.name].spark_form
    return form(call) if callable(form) else form


@dataclass(frozen=True)
class Definition:
    """As a decorator, it is filed under the function's name, and returns the function untouched."""

    bind: Callable[[Invocation], Expr]
    scalar_form: ScalarForm | None = None
    measure_form: MeasureForm | None = None
    label: Label | None = None
    """The generated column name, as a template over the arguments' labels; by default `name($*)`."""
    lambdas: LambdaRule | None = None
    aliases: tuple[str, ...] = ()
    needs_window: bool = False
    window_form: MeasureForm | None = None
    """Takes the place of `measure_form` over a window."""
    of_group: bool = False
    """Whether its arguments are read for each row of a group or a window."""
    spark_form: SparkForm = same_call
    zoned: bool = False
    name: str = ""

    def __call__(self, function: F) -> F:
        self.register(function.__name__)
        return function

    def register(self, name: str) -> None:
        """File this under a name in Spark SQL. Operators, and functions that PySpark lacks, call it directly."""
        for spelling in (name, *self.aliases):
            assert spelling not in DEFINITIONS, f"{spelling} is defined twice"
            DEFINITIONS[spelling] = dataclasses.replace(self, name=name)


DEFINITIONS: dict[str, Definition] = {}


def apply(name: str, eval_mode: EvalMode, *args: Expr) -> Expr:
    """A typed call of a function, for definitions and rules that are written in terms of others."""
    return DEFINITIONS[name].bind(Invocation(name, args, eval_mode, ("?",) * len(args), (None,) * len(args)))


def apply_to_group(name: str, call: Invocation, *args: Expr) -> Expr:
    """As `apply`, for an aggregate that takes over the DISTINCT of `call`."""
    return DEFINITIONS[name].bind(dataclasses.replace(call, name=name, args=args))


def _typed(call: Invocation, takes: Takes, returns: Returns) -> tuple[Invocation, DataType]:
    call = dataclasses.replace(call, args=takes(call) if callable(takes) else fitted(call, takes))
    return call, returns if isinstance(returns, DataType) else returns(call)


def scalar(
    *,
    takes: Takes,
    returns: Returns,
    duckdb: ScalarForm,
    spark: SparkForm = same_call,
    nulls: Nulls | Callable[[Invocation], Nulls] = Nulls.STRICT,
    fails: bool | Callable[[Invocation], bool] = False,
    zoned: bool = False,
    traits: int = 0,
    label: Label | None = None,
    lambdas: LambdaRule | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """A function of one row. Say `fails` if its SQL can ever raise, and `zoned` if it reads the time zone."""

    def bind(call: Invocation) -> Expr:
        call, result = _typed(call, takes, returns)
        return Call(
            DEFINITIONS[call.name].name,
            call.args,
            result,
            nulls(call) if callable(nulls) else nulls,
            traits | (Trait.FALLIBLE if (fails(call) if callable(fails) else fails) else 0),
            EvalMode(
                call.eval_mode.ansi, call.eval_mode.zone if zoned else EvalMode.zone, call.eval_mode.last_key_wins
            ),
        )

    return Definition(
        bind, scalar_form=duckdb, spark_form=spark, zoned=zoned, label=label, lambdas=lambdas, aliases=aliases
    )


def aggregate(
    *,
    takes: Takes,
    returns: Returns,
    duckdb: MeasureForm,
    spark: SparkForm = same_call,
    windowed: MeasureForm | None = None,
    nullable: bool | Callable[[Invocation], bool] = True,
    fails: bool | Callable[[Invocation], bool] = False,
    traits: int = 0,
    needs_window: bool = False,
    label: Label | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """A function of a group or a window. One with `needs_window`, such as `rank`, takes only an ordered window."""

    def bind(call: Invocation) -> Expr:
        call, result = _typed(call, takes, returns)
        return AggregateCall(
            DEFINITIONS[call.name].name,
            call.args,
            result,
            nullable(call) if callable(nullable) else nullable,
            call.distinct,
            None,
            traits | (Trait.FALLIBLE if (fails(call) if callable(fails) else fails) else 0),
            EvalMode(call.eval_mode.ansi),
        )

    return Definition(
        bind,
        measure_form=duckdb,
        window_form=windowed,
        spark_form=spark,
        label=label,
        aliases=aliases,
        needs_window=needs_window,
        of_group=True,
    )


def composite(
    bind: Callable[[Invocation], Expr],
    *,
    takes: Takes | None = None,
    duckdb: ScalarForm | None = None,
    spark: SparkForm = same_call,
    label: Label | None = None,
    lambdas: LambdaRule | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """A function that is other expressions in disguise, so that the cache sees through it.

    If one of them is a `Call` under the function's own name, `duckdb` and `spark` are its forms.
    """

    def fit_then_bind(call: Invocation) -> Expr:
        if takes is not None:
            call = dataclasses.replace(call, args=takes(call) if callable(takes) else fitted(call, takes))
        return bind(call)

    return Definition(fit_then_bind, duckdb, spark_form=spark, label=label, lambdas=lambdas, aliases=aliases)


def composite_aggregate(
    bind: Callable[[Invocation], Expr],
    *,
    takes: Takes | None = None,
    spark: SparkForm = same_call,
    label: Label | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """An aggregate that is an expression over other aggregates. Say `spark=None` if one of its parts does."""
    return dataclasses.replace(composite(bind, takes=takes, spark=spark, label=label, aliases=aliases), of_group=True)
