"""The signatures of functions, and the implicit casts that make arguments fit them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.common.coercion import folded, implicit_cast
from acorn_db.ir.expr import EvalMode, Expr, Literal


@dataclass(frozen=True)
class Invocation:
    """One call of a function, with its resolved arguments. A definition binds it to a typed expression."""

    name: str
    args: tuple[Expr, ...]
    eval_mode: EvalMode
    labels: tuple[str, ...] = ()
    """Each argument as it reads in a generated column name."""
    names: tuple[str | None, ...] = ()
    """Each argument's own name, if it is a column, a field or has an alias."""
    distinct: bool = False
    ignore_nulls: bool = False
    metadata: tuple[Mapping[str, Any] | None, ...] = ()
    """The metadata of each argument. It is given only for calls that the user wrote."""

    def mismatch(self, problem: str, kind: str = "UNEXPECTED_INPUT_TYPE") -> NoReturn:
        """Raise Spark's `DATATYPE_MISMATCH` error of the given kind for this call."""
        call = f"{self.name}({', '.join(self.labels)})"
        raise AnalysisException(f'Cannot resolve "{call}": {problem}.', f"DATATYPE_MISMATCH.{kind}")

    def constant(self, position: int) -> Any:
        """The value of an argument that must be a literal, or a plain cast of one."""
        arg = folded(self.args[position])
        if isinstance(arg, Literal):
            return arg.value
        raise unsupported(f"an expression as argument {position + 1} of {self.name}()", "Pass a literal.")


@dataclass(frozen=True)
class Kind:
    """A family of types that a parameter accepts. Other types are cast to `fallback`, where Spark would do so."""

    description: str
    classes: tuple[type[t.DataType], ...]
    fallback: t.DataType | None = None


ANY = Kind("any", (t.DataType,))
NUMERIC = Kind("NUMERIC", (t.NumericType,), t.DOUBLE)
INTEGRAL = Kind("INTEGRAL", (t.IntegralType,), t.LONG)
TEXT_OR_BYTES = Kind("STRING or BINARY", (t.StringType, t.BinaryType), t.STRING)
ANY_TIMESTAMP = Kind("TIMESTAMP", (t.TimestampType, t.TimestampNTZType), t.TIMESTAMP)
ARRAY = Kind("ARRAY", (t.ArrayType,))
MAP = Kind("MAP", (t.MapType,))


@dataclass(frozen=True)
class Optional:
    """A parameter that may be left out. It then gets `default`, or stays absent if there is none."""

    accepts: t.DataType | Kind
    default: Literal | None = None


@dataclass(frozen=True)
class Many:
    """Any number of further arguments."""

    accepts: t.DataType | Kind


Parameters: TypeAlias = tuple[t.DataType | Kind | Optional | Many, ...]
Takes: TypeAlias = Parameters | Callable[[Invocation], tuple[Expr, ...]]


def fitted(call: Invocation, parameters: Parameters) -> tuple[Expr, ...]:
    """Check the arguments of `call` against `parameters`. Return them with implicit casts and defaults added."""
    least = sum(not isinstance(parameter, Optional | Many) for parameter in parameters)
    open_ended = bool(parameters) and isinstance(parameters[-1], Many)
    if len(call.args) < least or (len(call.args) > len(parameters) and not open_ended):
        wanted = f"at least {least}" if open_ended else " to ".join(map(str, sorted({least, len(parameters)})))
        raise AnalysisException(
            f"`{call.name}` takes {wanted} arguments, but got {len(call.args)}.", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
        )
    args = []
    for position in range(len(call.args)):
        parameter = parameters[min(position, len(parameters) - 1)]
        args.append(_fit(call, position, parameter.accepts if isinstance(parameter, Optional | Many) else parameter))
    return (*args, *(p.default for p in parameters[len(args) :] if isinstance(p, Optional) and p.default is not None))


def _fit(call: Invocation, position: int, wanted: t.DataType | Kind) -> Expr:
    """The argument at `position`, implicitly cast to `wanted`. Raises if Spark does not accept it there."""
    arg = call.args[position]
    if isinstance(wanted, Kind) and isinstance(arg.type, wanted.classes):
        return arg
    target = wanted.fallback if isinstance(wanted, Kind) else wanted
    # A kind takes the numbers that it lists and no others: 1.5 is not INTEGRAL.
    narrows = isinstance(arg.type, t.NumericType) and isinstance(wanted, Kind) and isinstance(target, t.NumericType)
    if target is not None and not narrows and (cast := implicit_cast(arg, target, call.eval_mode)) is not None:
        return cast
    description = wanted.description if isinstance(wanted, Kind) else t.sql_name(wanted)
    call.mismatch(f'argument {position + 1} must be of the type "{description}", but is "{t.sql_name(arg.type)}"')
