"""Intrinsics for NumPy's scalars and one-dimensional arrays: construction, and element-wise operations.

An array is an `Items` around the list of its elements. A scalar is an `Items` around a Python number. They hold
float64, int64 or bool. Everything is registered by name, so NumPy is imported only if the user's code has imported it.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from types import NoneType
from typing import Any

from acorn_db.datatypes import classes as t
from acorn_db.translators.intrinsics.datetime.durations import COMPARISONS
from acorn_db.translators.intrinsics.numeric.algebra import Number
from acorn_db.translators.intrinsics.numeric.numbers import NUMBERS, as_float, is_nan
from acorn_db.translators.intrinsics.registry import Primitive, attribute, constant, function, method, operator
from acorn_db.translators.refusal import Untranslatable
from acorn_db.translators.symbolic.loops import concatenated, filtered, mapped
from acorn_db.translators.symbolic.merging import merged
from acorn_db.translators.symbolic.packing import as_items
from acorn_db.translators.symbolic.path import DeadEnd, Path
from acorn_db.translators.symbolic.terms import either, op
from acorn_db.translators.symbolic.values import NONE, Items, Known, Symbolic, Value, boolean, cases_of, is_none, scalar

ARRAY = "numpy.ndarray"
_DTYPES = {float: "float64", int: "int64", bool: "bool"}
SCALARS = tuple(f"numpy.{name}" for name in _DTYPES.values())
_ALL = (ARRAY, *SCALARS)
_LONGEST_CONSTANT = 256
_ZERO = Known(0)


def _whole_on_spark(name: str) -> str:
    """Spark SQL for `floor`, `ceil` or `rint` as a double.

    Spark's own floor and ceil give a BIGINT, which has no -0.0.
    """
    if name == "rint":
        return "rint($1)"
    return f"CASE WHEN abs($1) < {2**52}D THEN CASE WHEN {name}($1) = 0 THEN 0D * $1 ELSE {name}($1) END ELSE $1 END"


SQRT = Primitive(
    "numpy.sqrt",
    (t.DOUBLE,),
    float,
    "sqrt($1)",
    lambda x: math.nan if x < 0 else math.sqrt(x),
    total=True,
    spark="sqrt($1)",
)
_WHOLE = {
    name: Primitive(
        f"numpy.{name}",
        (t.DOUBLE,),
        float,
        sql,
        partial(lambda name, x: float(_numpy(name)(x)), name),
        total=True,
        spark=_whole_on_spark(name),
    )
    for name, sql in [("floor", "floor($1)"), ("ceil", "ceil($1)"), ("rint", "round_even($1, 0)")]
}


def _numpy(name: str) -> Any:
    return getattr(sys.modules["numpy"], name)


def _is_numpys(value: Value) -> bool:
    return value.cls.__module__ == "numpy"


def is_array(value: Value) -> bool:
    """Whether NumPy would take the value as an array: a list, a tuple or an ndarray."""
    return value.cls in (list, tuple) or value.cls is _numpy("ndarray")


def as_array(elements: Value) -> Value:
    """Wrap a list of numbers as an ndarray."""
    return Items(_numpy("ndarray"), (elements,))


def as_scalar(number: Value) -> Value:
    """Wrap a Python number as a NumPy scalar."""
    return Items(_numpy("dtype")(_DTYPES[number.cls]).type, (number,))


def _content(value: Value) -> Value:
    """The list inside an array, or the Python number inside a scalar."""
    if isinstance(value, Known):
        if value.obj.dtype.name == "object":
            raise DeadEnd  # The result of `numpy.array(None)`. Its rows go to Python, and no blocker is reported.
        if value.obj.dtype.name not in _DTYPES.values() or value.obj.size > _LONGEST_CONSTANT:
            raise Untranslatable(f"only up to {_LONGEST_CONSTANT} of float64, int64 or bool translate")
        if value.obj.ndim != is_array(value):
            raise Untranslatable("only arrays of one dimension translate")
        return as_items(Known(value.obj.tolist()))
    if not (isinstance(value, Items) and len(cases_of(value.values[0])) == 1):
        raise Untranslatable("the dtype of this array differs from row to row")
    return value.values[0]


def number_of(path: Path, value: Value) -> Value:
    """The Python number for a NumPy scalar or a number. Rows on which an int exceeds 64 bits go to Python."""
    if _is_numpys(value) and not is_array(value):
        return _content(value)
    if value.cls not in NUMBERS:
        raise Untranslatable(f"only numbers translate here, not {value.cls.__name__}")
    if value.cls is int:
        path.require(Number(path, value).between(-(2**63), 2**63 - 1))
    return value


def dtype_of(elements: Value) -> type:
    """The Python class of an array's elements."""
    if isinstance(elements, Symbolic):
        return elements.shape.parts[0].cls
    assert isinstance(elements, Items)
    return _widest([element.cls for element in elements.values] or [float])


def _widest(classes: Sequence[type]) -> type:
    return next(cls for cls in _DTYPES if cls in classes)


def cast(path: Path, cls: type, number: Value) -> Value:
    """Convert a number to the class `cls`."""
    return number if number.cls is cls else path.operate("truth" if cls is bool else cls.__name__, number)


def elements_of(path: Path, value: Value, dtype: type | None = None) -> Value:
    """The list of elements that `numpy.array(value, dtype)` holds."""

    def checked(element: Value) -> Value:
        if is_none(element):
            if dtype is float:
                return Known(math.nan)
            raise DeadEnd  # It would be an array of objects.
        return cast(path, dtype or number_of(path, element).cls, number_of(path, element))

    if not is_array(value):
        raise Untranslatable(f"only a list or a tuple translates as an array, not {value.cls.__name__}")
    if _is_numpys(value) and dtype is None:
        return _content(value)
    source = _content(value) if _is_numpys(value) else value
    elements = mapped(path, source, lambda element: path.each_case([element], checked))
    if isinstance(elements, Items):
        certain = _widest([bool, *(_narrowest(element) for element in elements.values)])
        if certain is not _widest([bool, *(case.cls for element in elements.values for _, case in cases_of(element))]):
            raise Untranslatable("the dtype of this array differs from row to row")
        return Items(list, tuple(path.each_case([one], partial(cast, path, certain)) for one in elements.values))
    if dtype is None and dtype_of(elements) is not float:
        path.require(path.truth(elements))  # An empty list makes an array of floats.
    return elements


def _narrowest(element: Value) -> type:
    return next(cls for cls in reversed(_DTYPES) if any(case.cls is cls for _, case in cases_of(element)))


def element_wise(path: Path, compute: Callable[..., Value], *operands: Value) -> Value:
    """Apply `compute` to the elements at each position of the arrays among `operands`, or once if there is no array.

    The arrays must be of one length. Rows on which NumPy would broadcast one, or raise, go to Python.
    """
    inner = [elements_of(path, each) if is_array(each) else number_of(path, each) for each in operands]
    columns = {position: each for position, each in enumerate(inner) if each.cls is list}
    if not columns:
        return as_scalar(compute(*inner))
    first, *others = columns.values()
    if any(isinstance(column, Items) and not column.values for column in columns.values()):
        raise Untranslatable("the array is always empty")
    for other in others:
        path.require(path.holds("eq", path.operate("len", first), path.operate("len", other)))

    def at_one_place(element: Value) -> Value:
        found = [path.operate("getitem", element, Known(n)) for n in range(len(columns))] if others else [element]
        here = dict(enumerate(inner)) | dict(zip(columns, found, strict=True))
        return path.each_case(list(here.values()), compute)

    return as_array(mapped(path, path.call(Known(zip), *columns.values()) if others else first, at_one_place))


def _dtype(dtype: Value) -> type | None:
    wanted = constant(dtype, "the dtype")
    for cls, name in _DTYPES.items():
        if wanted in (cls, name, cls.__name__, _numpy("dtype")(name).type):
            return cls
    if wanted is not None:
        raise Untranslatable("only the dtypes float64, int64 and bool translate")
    return None


# Making and taking apart


@function("numpy.array", "numpy.asarray")
@method(ARRAY, "astype", "copy")
def array(path: Path, values: Value, /, dtype: Value = NONE) -> Value:
    cls = _dtype(dtype)
    # Floats that no int holds are cast to whatever the processor makes of them.
    with path.raising_goes_to_python():
        return as_array(elements_of(path, values, cls))


@function("numpy.float64")
def float64(path: Path, value: Value, /) -> Value:
    return as_scalar(cast(path, float, number_of(path, value)))


@function("numpy.concatenate", "numpy.hstack")
def concatenate(path: Path, arrays: Value, /) -> Value:
    def of_parts(*parts: Value) -> Value:
        lists = [elements_of(path, part) for part in parts]
        cls = _widest([dtype_of(elements) for elements in lists])
        same = [each if dtype_of(each) is cls else mapped(path, each, partial(cast, path, cls)) for each in lists]
        return as_array(reduce(partial(concatenated, path), same))

    parts = as_items(arrays)
    if not (isinstance(parts, Items) and parts.cls in (list, tuple) and parts.values):
        raise Untranslatable("the number of arrays differs from row to row")
    return path.each_case(parts.values, of_parts)


@function("numpy.append")
def append(path: Path, arr: Value, values: Value) -> Value:
    return concatenate(path, Items(tuple, (arr, values if is_array(values) else Items(list, (values,)))))


@method(ARRAY, "tolist")
def to_list(path: Path, values: Value) -> Value:
    return path.fresh(_content(values))


@method(SCALARS, "item", "tolist")
def item(path: Path, number: Value) -> Value:
    return _content(number)


@operator("arrow", _ALL)
def as_arrow_reads_it(path: Path, value: Value) -> Value:
    """The plain list or number that Arrow takes a NumPy result for."""
    return _content(value)


@operator("iter", ARRAY)
def scalars(path: Path, values: Value) -> Value:
    return mapped(path, _content(values), as_scalar)


@operator("len", ARRAY)
@attribute(ARRAY, "size")
def size(path: Path, values: Value) -> Value:
    return path.operate("len", _content(values))


@attribute(ARRAY, "shape")
def shape(path: Path, values: Value) -> Value:
    return Items(tuple, (size(path, values),))


@operator("getitem", ARRAY, (int, "numpy.int64"))
def element_at(path: Path, values: Value, index: Value) -> Value:
    return path.each_case([path.operate("getitem", _content(values), number_of(path, index))], as_scalar)


@operator("getitem", ARRAY, slice)
def sliced(path: Path, values: Value, bounds: Value) -> Value:
    return _nonempty_or_typed(path.each_case([path.operate("getitem", _content(values), bounds)], as_items))


@operator("getitem", ARRAY, ARRAY)
def masked(path: Path, values: Value, mask: Value) -> Value:
    """`values[mask]`, for an array of bools of the same length."""
    elements, flags = _content(values), _content(mask)
    if dtype_of(flags) is not bool:
        raise Untranslatable("only an array of bools translates as an index")
    path.require(path.holds("eq", size(path, values), size(path, mask)))
    pairs = path.call(Known(zip), elements, flags)
    kept = filtered(path, pairs, lambda pair: path.truth(path.operate("getitem", pair, Known(1))))
    return _nonempty_or_typed(mapped(path, kept, lambda pair: path.operate("getitem", pair, _ZERO)))


def _nonempty_or_typed(elements: Value) -> Value:
    if isinstance(elements, Items) and not elements.values:
        raise Untranslatable("the array is always empty")
    return as_array(elements)


def _as_pythons(name: str, path: Path, *operands: Value) -> Value:
    return path.operate(name, *(_content(each) if _is_numpys(each) else each for each in operands))


for _name in ("float", "int", "truth"):
    operator(_name, SCALARS)(partial(_as_pythons, _name))
for _name in ("round", "floor", "ceil"):
    operator(_name, SCALARS[:2])(partial(_as_pythons, _name))
operator("getitem", (list, tuple, str), "numpy.int64")(partial(_as_pythons, "getitem"))
operator("format", SCALARS[:2], str)(partial(_as_pythons, "format"))
operator("str", SCALARS)(partial(_as_pythons, "str"))


# Element by element


def _promoted(path: Path, *numbers: Value) -> list[Value]:
    cls = _widest([number.cls for number in numbers])
    return [cast(path, cls, number) for number in numbers]


def _operation(name: str, path: Path, *numbers: Value) -> Value:
    if name == "truediv":
        return scalar(op("float.div", *map(as_float, numbers)), float)
    operands = _promoted(path, *numbers)
    is_logical = name in ("and_", "or_", "invert")
    if name not in (*COMPARISONS, "ne") and is_logical != (operands[0].cls is bool):
        raise Untranslatable(f"NumPy's `{name.rstrip('_')}` on {operands[0].cls.__name__} has no SQL form")
    # An int64 wraps around where a BIGINT would overflow, and NumPy only warns of a division by zero.
    with path.raising_goes_to_python():
        return number_of(path, path.operate("not_" if name == "invert" else name, *operands))


def _extreme(beats: str, path: Path, *numbers: Value) -> Value:
    a, b = _promoted(path, *numbers)
    if a.cls is not float:
        return merged(path.holds(beats, b, a), b, a)
    # Which of two zeros wins depends on the processor.
    signs = [Number(path, scalar(op("float.div", as_float(Known(1.0)), as_float(x)), float)) > 0.0 for x in (a, b)]
    path.require(either(path.holds("ne", a, b), path.holds("eq", *map(boolean, signs))))
    return merged(either(path.holds(beats, b, a), is_nan(as_float(b))), b, a)


def _clipped(path: Path, number: Value, low: Value, high: Value) -> Value:
    return _extreme("lt", path, _extreme("gt", path, number, low), high)


def _of_a_float(compute: Callable[[Path, Value], Value], path: Path, number: Value) -> Value:
    if number.cls is bool:
        raise Untranslatable("NumPy would make a float16 of a bool")
    return compute(path, cast(path, float, number))


def _whole(name: str, path: Path, number: Value) -> Value:
    if number.cls is not float:
        raise Untranslatable("its result for an int depends on NumPy's version")
    return _WHOLE[name](path, number)


def _chosen(path: Path, condition: Value, then: Value, otherwise: Value) -> Value:
    return merged(path.truth(condition), *_promoted(path, then, otherwise))


def _is(question: Callable[[float], bool], path: Path, number: Value) -> Value:
    return path.call(Known(question), number)


def _ufunc(compute: Callable[..., Value], arity: int, path: Path, /, *operands: Value) -> Value:
    """Apply `compute` as a NumPy function of `arity` operands."""
    if len(operands) != arity:
        raise Untranslatable("it does not translate with these arguments")
    if any(map(is_none, operands)):
        raise DeadEnd
    return element_wise(path, partial(compute, path), *operands)


_OPERANDS: tuple[type | str, ...] = (*_ALL, *NUMBERS, list, tuple, NoneType)
for _name in (*COMPARISONS, "ne", "add", "sub", "mul", "truediv", "floordiv", "mod", "and_", "or_"):
    operator(_name, ARRAY, _OPERANDS)(partial(_ufunc, partial(_operation, _name), 2))
    operator(_name, _OPERANDS[1:], ARRAY)(partial(_ufunc, partial(_operation, _name), 2))
    operator(_name, SCALARS, (*SCALARS, *NUMBERS))(partial(_ufunc, partial(_operation, _name), 2))
    operator(_name, (int, bool), SCALARS)(partial(_ufunc, partial(_operation, _name), 2))
    operator(_name, float, "numpy.float64")(partial(_ufunc, partial(_operation, _name), 2))
for _name in ("add", "sub", "truediv"):
    operator(_name, list, SCALARS)(partial(_ufunc, partial(_operation, _name), 2))
for _name in ("neg", "abs", "invert"):
    operator(_name, _ALL)(partial(_ufunc, partial(_operation, _name), 1))

_UFUNCS: dict[str, tuple[Callable[..., Value], int]] = {
    "add": (partial(_operation, "add"), 2),
    "subtract": (partial(_operation, "sub"), 2),
    "multiply": (partial(_operation, "mul"), 2),
    "divide": (partial(_operation, "truediv"), 2),
    "negative": (partial(_operation, "neg"), 1),
    "absolute": (partial(_operation, "abs"), 1),
    "square": (lambda path, number: _operation("mul", path, number, number), 1),
    "sqrt": (partial(_of_a_float, SQRT), 1),
    "maximum": (partial(_extreme, "gt"), 2),
    "minimum": (partial(_extreme, "lt"), 2),
    "clip": (_clipped, 3),
    **{name: (partial(_whole, name), 1) for name in _WHOLE},
    **{name: (partial(_is, getattr(math, name)), 1) for name in ("isnan", "isinf", "isfinite")},
}
for _name, (_compute, _arity) in _UFUNCS.items():
    function(f"numpy.{_name}")(partial(_ufunc, _compute, _arity))
method(ARRAY, "clip")(partial(_ufunc, _clipped, 3))


@function("numpy.where")
def where(path: Path, condition: Value, then: Value, otherwise: Value, /) -> Value:
    if not any(map(is_array, (condition, then, otherwise))):
        raise Untranslatable("only arrays of one dimension translate")
    return _ufunc(_chosen, 3, path, condition, then, otherwise)


@operator("pow", ARRAY, int)
def squared(path: Path, values: Value, exponent: Value) -> Value:
    """`values ** 2`. Any other exponent is refused."""
    if constant(exponent, "the exponent") != 2:
        raise Untranslatable("NumPy's powers, other than squares, depend on the processor")
    return _ufunc(*_UFUNCS["square"], path, values)


@function("numpy.round", "numpy.around")
@method((ARRAY, *SCALARS[:2]), "round")
@operator("round", SCALARS[:2], int)
def rounded(path: Path, values: Value, /, decimals: Value = _ZERO) -> Value:
    """`numpy.round`. Unlike Python's `round`, it scales, rounds and scales back."""
    if type(digits := constant(decimals, "the number of digits")) is not int or not 0 <= digits <= 15:
        raise Untranslatable("only rounding to between 0 and 15 digits translates")

    def one(path: Path, number: Value) -> Value:
        if number.cls is int:
            return number
        scaled = Number(path, _of_a_float(lambda path, same: same, path, number)) * 10.0**digits
        path.require(either(abs(scaled) < 1e15, is_nan(as_float(number))))
        return (Number(path, _WHOLE["rint"](path, scaled.value)) / 10.0**digits).value

    return _ufunc(one, 1, path, values)


@function("numpy.zeros", "numpy.ones", "numpy.arange", "numpy.linspace")
def only_of_constants(path: Path, /, *args: Value, **keywords: Value) -> Value:
    """Refuse a symbolic argument. Registering these functions lets calls on constants be folded."""
    raise Untranslatable("it translates only on constants")
