"""PySpark's Row: a tuple whose values may have names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, Self

from acorn_db import errors


class Row(tuple[Any, ...]):
    """A record. `Row(name="Ann", age=3)` has named values; `Row("name", "age")` is a factory for such rows."""

    __fields__: list[str]

    def __new__(cls, /, *args: Any, **kwargs: Any) -> Self:
        if not kwargs:
            return tuple.__new__(cls, args)
        if args:
            raise errors.PySparkValueError(
                "A Row takes values by position or by name, not both.", "CANNOT_SET_TOGETHER"
            )
        row = tuple.__new__(cls, kwargs.values())
        row.__dict__["__fields__"] = list(kwargs)
        return row

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """The values by name. With `recursive`, rows nested in them become dicts too."""
        names = self.__dict__.get("__fields__")
        if names is None:
            raise errors.PySparkTypeError("A Row without field names cannot become a dict.", "CANNOT_CONVERT_TYPE")
        return dict(zip(names, map(_without_rows, self) if recursive else self, strict=False))

    def __call__(self, *args: Any) -> Row:
        if len(args) > len(self):
            raise errors.PySparkValueError(f"Expected {len(self)} values for {self}, got {args}.", "TOO_MANY_VALUES")
        return make_row(self, args)

    def __contains__(self, item: object) -> bool:
        names = self.__dict__.get("__fields__")
        return tuple.__contains__(self, item) if names is None else item in names

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, int | slice):
            return tuple.__getitem__(self, item)
        try:
            return tuple.__getitem__(self, self.__fields__.index(item))
        except IndexError:
            raise errors.PySparkKeyError(str(item)) from None
        except ValueError:
            raise errors.PySparkValueError(str(item)) from None

    def __getattr__(self, item: str) -> Any:
        if not item.startswith("__"):
            try:
                return tuple.__getitem__(self, self.__dict__["__fields__"].index(item))
            except (KeyError, IndexError, ValueError):
                pass
        raise errors.PySparkAttributeError(f"Attribute `{item}` is not supported.", "ATTRIBUTE_NOT_SUPPORTED")

    def __setattr__(self, key: str, value: Any) -> None:
        if key != "__fields__":
            raise errors.PySparkRuntimeError("Row is read-only.", "READ_ONLY")
        # A new dict, because the rows of one result share theirs.
        _set_attributes(self, {key: value})

    def __reduce__(self) -> tuple[Any, ...]:
        names = self.__dict__.get("__fields__")
        return (type(self), tuple(self)) if names is None else (make_row, (names, tuple(self)))

    def __repr__(self) -> str:
        names = self.__dict__.get("__fields__")
        if names is None:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(names, self, strict=False))})"


_set_attributes = vars(Row)["__dict__"].__set__


def make_row(names: Sequence[str], values: Iterable[Any]) -> Row:
    """Return a row with the given names, which need not be distinct or be identifiers."""
    row = tuple.__new__(Row, values)
    _set_attributes(row, {"__fields__": names})
    return row


def make_rows(names: Sequence[str], records: Iterable[Iterable[Any]]) -> list[Row]:
    """Return many rows with the same names. They share one attribute dict, and no Python code runs per row."""
    rows = list(map(tuple.__new__, repeat(Row), records))
    any(map(_set_attributes, rows, repeat({"__fields__": names})))
    return rows


def field_values(record: Any, names: Sequence[str]) -> Sequence[Any]:
    """Return a record's values as Spark reads them: a tuple or list by position, a dict or object by name."""
    if isinstance(record, tuple | list):
        return record
    if isinstance(record, dict):
        return list(map(record.get, names))
    if hasattr(record, "__dict__"):
        return list(map(vars(record).get, names))
    raise errors.PySparkValueError(f"{record!r} cannot be read as a struct.", "UNEXPECTED_TUPLE_WITH_STRUCT")


def _without_rows(value: Any) -> Any:
    """Return `value` with every row nested in it turned into a dict."""
    match value:
        case Row():
            return value.asDict(recursive=True)
        case list():
            return [_without_rows(element) for element in value]
        case dict():
            return {key: _without_rows(element) for key, element in value.items()}
    return value
