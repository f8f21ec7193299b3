"""How a Spark function is defined: its signature, type rule and SQL for each engine, in one place.

    @scalar(takes=(STRING,), returns=INT, duckdb="CAST(length($1) AS INTEGER)")
    def length(col: ColumnOrName) -> Column:
        return call("length", col)

`scalar`, `aggregate` and `composite` build a `Definition`. The analyser, the optimiser and the cache read a function's
properties from it, so the fields of `Definition` are where each property is described.

A form is the SQL of a function on one engine. It is a template, or a function that returns the template for a typed
call. In a template, `$n` is argument n and `$*` is all of them.

- The DuckDB form must have exactly the DuckDB type of the Spark result. An argument that appears twice is computed
  once.
- The Spark form is by default the call itself, which is right if Spark has a function of that name with those
  arguments. With None, the function is refused on that engine.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias, TypeVar

from acorn_db.datatypes.classes import DataType
from acorn_db.functions.signature import Invocation, Takes, fitted
from acorn_db.ir.expr import AggregateCall, Call, EvalMode, Expr, Nulls, Trait

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class InPython:
    """A form that calls Python, where no SQL gives Spark's result. Values are passed as `collect()` returns them."""

    function: Callable[..., Any]


ScalarForm: TypeAlias = str | Callable[[Call], str | InPython]
MeasureForm: TypeAlias = str | Callable[[AggregateCall], str]
"""The form of an aggregate. After each aggregate call, `@` marks the place of FILTER and OVER. `$D` marks DISTINCT."""


class AnyMode(str):
    """A Spark template that means the same with ANSI mode on and off, so it fits in a statement of either mode."""


@dataclass(frozen=True)
class Reassembled:
    """A Spark template with arguments of its own. It restores a Spark function that binding split into parts."""

    template: str
    args: tuple[Expr, ...]


SparkText: TypeAlias = str | Reassembled | InPython | None
SparkForm: TypeAlias = str | Callable[[Any], SparkText] | None
"""A function here takes a `Call` or an `AggregateCall`. Spark computes an argument as often as the template has it."""

Returns: TypeAlias = DataType | Callable[[Invocation], DataType]
Label: TypeAlias = str | Callable[[Invocation], str]
LambdaRule: TypeAlias = Callable[[Invocation, int], Sequence[tuple[DataType, bool]]]
"""Returns the type and nullability of each parameter that the lambda at a position may have.

In the call that it receives, later lambdas are still NULL.
"""


@dataclass(frozen=True)
class Monotonic:
    """Says that a call never decreases as `operand` grows, and is NULL exactly when `operand` is."""

    operand: Expr
    compute: Callable[[Any], int | float]
    """Computes the call from the operand. Both are doubles, or the integers in which dates and times are stored."""


MonotonicRule: TypeAlias = Callable[[Call], Monotonic | None]


class EmptyResult(Enum):
    """What an aggregate returns for no rows."""

    NULL = auto()
    ZERO = auto()


class Evaluation(Enum):
    """Which arguments of a scalar function Spark evaluates, and in which order."""

    IN_ORDER = auto()
    """From left to right. A function that returns NULL for any NULL argument stops at the first."""
    DIVISOR_FIRST = auto()
    """As `IN_ORDER`, but from right to left."""
    UNTIL_NOT_NULL = auto()
    """From left to right, up to the first that is not NULL."""
    SHORT_CIRCUIT = auto()
    """From left to right, until the result of an AND or an OR is known."""
    ONE_BRANCH = auto()
    """The first, then the second if the function's condition holds, or else the third."""


def same_call(call: Call | AggregateCall) -> str:
    """The default Spark form: a call of Spark's function with the same name and arguments."""
    return f"{call.name}($D $*)@" if isinstance(call, AggregateCall) else f"{call.name}($*)"


def same_python(call: Call) -> InPython:
    """A Spark form that runs the DuckDB form's Python function on the executors."""
    form = DEFINITIONS[call.name].scalar_form
    in_python = form(call) if callable(form) else form
    assert type(in_python) is InPython
    return in_python


def spark_text_of(call: Call | AggregateCall) -> SparkText:
    """Evaluate the Spark form of the function for this call."""
    form = DEFINITIONS[call.name].spark_form
    return form(call) if callable(form) else form


@dataclass(frozen=True)
class Definition:
    """All that is known of one function. As a decorator, it registers itself and returns the function unchanged.

    The default of each property is the safe one: leaving a property out costs an optimisation or a piece of syntax.
    """

    bind: Callable[[Invocation], Expr]
    """Checks and casts the arguments, and returns the typed expression."""
    scalar_form: ScalarForm | None = None
    """DuckDB's SQL for a scalar function."""
    measure_form: MeasureForm | None = None
    """DuckDB's SQL for an aggregate."""
    window_form: MeasureForm | None = None
    """Takes the place of `measure_form` over a window."""
    spark_form: SparkForm = same_call
    """Spark's SQL."""
    name: str = ""
    """The name in typed calls. `register` sets it."""

    # Properties that the analyser reads.

    aliases: tuple[str, ...] = ()
    """Other names in Spark SQL."""
    label: Label | None = None
    """The generated column name, as a template over the arguments' labels; by default `name($*)`."""
    lambdas: LambdaRule | None = None
    """Types the lambdas of a higher-order function."""
    of_group: bool = False
    """It is an aggregate or a window function: its arguments are read for each row of a group or a window."""
    needs_window: bool = False
    """It can only be called with OVER. Unless it `accepts_frame`, it needs an ordered window and has a fixed frame."""
    accepts_frame: bool = False
    """Although it `needs_window`, it takes any frame, as `nth_value` does."""
    accepts_ignore_nulls: bool = False
    """A call may say IGNORE NULLS, which `bind` finds in `Invocation.ignore_nulls`."""
    brackets_optional: bool = False
    """SQL may call it without `()`, as in `SELECT current_date`. This does not extend to its aliases."""
    evaluation: Evaluation = Evaluation.IN_ORDER
    """Which arguments Spark skips. A `rand()` in a skipped argument does not advance its generator."""

    # Properties of scalar functions that the cache and the back ends read.

    zoned: bool = False
    """Its result depends on the session's time zone."""
    monotonic: MonotonicRule | None = None
    """Tells for a call whether it is `Monotonic`. The cache then reads `year(day) >= 2024` as a bound on `day`."""
    python_operations: tuple[str, ...] = ()
    """The operations of translated UDFs that it equals, such as `int.add`. The cache then matches one with the other.

    The verifier still has to prove each match.
    """

    # Properties of aggregates that the optimiser and the cache read.

    merged_by: str | None = None
    """The aggregate that computes its result for a group from its results for the parts: `sum` for `count`.

    The cache then rolls it up from finer groups. Both must skip NULL arguments, and the merging one takes one argument.
    If the aggregate is not nullable, its result for no rows must be zero.
    """
    duplicate_insensitive: bool = False
    """Repeating a row does not change its result. The cache then computes it from the keys of stored groups."""
    order_insensitive: bool = False
    """The order of the rows does not change its result. The optimiser then drops a sort below it."""
    empty_result: EmptyResult | None = None
    """Its result for no rows. If that is known, a correlated subquery that calls it can become a join."""
    picks_by_comparison: bool = False
    """It picks a row by comparing values, as `min_by` does. A window's order then does not break its ties."""
    engine_specific: bool = False
    """Each engine gives its value in a form of its own. A cache entry on disk then serves only its writer's engine."""

    def __call__(self, function: F) -> F:
        self.register(function.__name__)
        return function

    def register(self, name: str) -> None:
        """Register this under a name in Spark SQL. Call it directly for an operator, or a function PySpark lacks."""
        for spelling in (name, *self.aliases):
            assert spelling not in DEFINITIONS, f"{spelling} is defined twice"
            DEFINITIONS[spelling] = dataclasses.replace(self, name=name)
        for operation in self.python_operations:
            assert operation not in BY_PYTHON_OPERATION, f"two functions equal {operation}"
            BY_PYTHON_OPERATION[operation] = name


DEFINITIONS: dict[str, Definition] = {}
"""Every function, by its name and by each alias. Importing `functions.load` fills it."""
BY_PYTHON_OPERATION: dict[str, str] = {}
"""For each of the `python_operations`, the name of its function."""


def apply(name: str, eval_mode: EvalMode, *args: Expr) -> Expr:
    """Build a typed call of a function. Definitions and rules use it to write one function in terms of others."""
    return DEFINITIONS[name].bind(Invocation(name, args, eval_mode, ("?",) * len(args), (None,) * len(args)))


def apply_to_group(name: str, call: Invocation, *args: Expr) -> Expr:
    """Build a typed call of an aggregate that keeps the DISTINCT of `call`."""
    return DEFINITIONS[name].bind(dataclasses.replace(call, name=name, args=args))


def _typed(call: Invocation, takes: Takes, returns: Returns) -> tuple[Invocation, DataType]:
    """The call with its arguments checked and cast, and its result type."""
    call = _with_fitted_arguments(call, takes)
    return call, returns if isinstance(returns, DataType) else returns(call)


def _with_fitted_arguments(call: Invocation, takes: Takes) -> Invocation:
    return dataclasses.replace(call, args=takes(call) if callable(takes) else fitted(call, takes))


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
    brackets_optional: bool = False,
    evaluation: Evaluation = Evaluation.IN_ORDER,
    monotonic: MonotonicRule | None = None,
    python_operations: tuple[str, ...] = (),
) -> Definition:
    """Define a function of one row.

    `takes` is its signature and `returns` its type. `nulls` says when the result is NULL, `fails` whether the SQL can
    ever raise, and `traits` holds any other `Trait`. The remaining arguments are described in `Definition`.
    """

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
        bind,
        scalar_form=duckdb,
        spark_form=spark,
        zoned=zoned,
        label=label,
        lambdas=lambdas,
        aliases=aliases,
        brackets_optional=brackets_optional,
        evaluation=evaluation,
        monotonic=monotonic,
        python_operations=python_operations,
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
    label: Label | None = None,
    aliases: tuple[str, ...] = (),
    needs_window: bool = False,
    accepts_frame: bool = False,
    accepts_ignore_nulls: bool = False,
    merged_by: str | None = None,
    duplicate_insensitive: bool = False,
    order_insensitive: bool = False,
    empty_result: EmptyResult | None = None,
    picks_by_comparison: bool = False,
    engine_specific: bool = False,
) -> Definition:
    """Define a function of a group or a window.

    `windowed` is DuckDB's form over a window, if that differs. `nullable` says whether the result can be NULL. The
    remaining arguments are described in `scalar` and in `Definition`.
    """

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
        of_group=True,
        needs_window=needs_window,
        accepts_frame=accepts_frame,
        accepts_ignore_nulls=accepts_ignore_nulls,
        merged_by=merged_by,
        duplicate_insensitive=duplicate_insensitive,
        order_insensitive=order_insensitive,
        empty_result=empty_result,
        picks_by_comparison=picks_by_comparison,
        engine_specific=engine_specific,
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
    brackets_optional: bool = False,
    evaluation: Evaluation = Evaluation.IN_ORDER,
) -> Definition:
    """Define a function that `bind` expands into other expressions, so that the cache matches it with them.

    If the expansion holds a `Call` with the function's own name, `duckdb` and `spark` are the forms of that call.
    """

    def fit_then_bind(call: Invocation) -> Expr:
        if takes is not None:
            call = _with_fitted_arguments(call, takes)
        return bind(call)

    return Definition(
        fit_then_bind,
        duckdb,
        spark_form=spark,
        label=label,
        lambdas=lambdas,
        aliases=aliases,
        brackets_optional=brackets_optional,
        evaluation=evaluation,
    )


def composite_aggregate(
    bind: Callable[[Invocation], Expr],
    *,
    takes: Takes | None = None,
    spark: SparkForm = same_call,
    label: Label | None = None,
    aliases: tuple[str, ...] = (),
) -> Definition:
    """Define an aggregate as an expression over other aggregates. Pass `spark=None` if Spark refuses one of them."""
    return dataclasses.replace(composite(bind, takes=takes, spark=spark, label=label, aliases=aliases), of_group=True)
