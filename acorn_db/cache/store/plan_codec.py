"""Encodes a plan as JSON for an entry on disk, and decodes it. docs/formats.md states the format.

The encoded plan is called a description. It holds no SQL and no code, and only refers to files, local rows and
functions. It is decoded against a query: each reference is resolved to the query's own object. If the query has no
such object, the description is of no use to it.
"""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from acorn_db.cache.matching.normal_form import anonymous, match_forms_in
from acorn_db.cache.store.field_checks import check_fields
from acorn_db.datatypes import classes as t
from acorn_db.datatypes.printing import from_json
from acorn_db.datatypes.time_zones import time_zone
from acorn_db.functions.registry import DEFINITIONS
from acorn_db.ir import expr as e
from acorn_db.ir import plan as p
from acorn_db.ir.node import Node
from acorn_db.ir.udf import TranslatedCall, Udf, UdfCall, udf_calls, with_udf_calls
from acorn_db.ir.walk import postorder
from acorn_db.sources.files.data_file import DataFile
from acorn_db.sources.files.source import FileSource, file_source_of, files_of

Json = Any
"""Parsed JSON, whose shape is not known until it has been checked."""

_NODES: dict[str, type[Node]] = {
    cls.tag: cls
    for cls in (
        *(p.Range, p.Select, p.Join, p.Aggregate, p.Window, p.Generate, p.Sort, p.Limit, p.Union, p.SetOperation),
        p.Numbered,
        *(e.Ref, e.Literal, e.Cast, e.Compare, e.And, e.Or, e.Not, e.IsNull, e.In, e.Case, e.GetField, e.Call),
        *(e.Variable, e.Lambda, e.RowPosition, e.AggregateCall, e.SortKey, e.Over, e.Parameter, p.Subquery),
    )
}
_ENUMS: dict[str, type[enum.Enum]] = {cls.__name__: cls for cls in (e.CastMode, e.Nulls, e.SubqueryKind, p.JoinKind)}
_RECORDS: dict[str, type] = {cls.tag: cls for cls in (e.EvalMode, e.WindowFrame)}
_DECODERS: dict[str, Callable[[Json], object]] = {
    "type": from_json,
    "bytes": bytes.fromhex,
    "float": float,
    "decimal": Decimal,
}
_STORED_NAMES = {"eval_mode": "dialect"}
"""The fields that have another name on disk."""
_FIELD_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}
_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=", "<=>")
_HIGHEST_COLUMN = 1 << 20
_MAX_LOCAL_BYTES = 1 << 20
_LITERALS: dict[type[t.DataType], type] = {
    t.StringType: str,
    t.BinaryType: bytes,
    t.BooleanType: bool,
    t.DecimalType: Decimal,
    t.FloatType: float,
    t.DoubleType: float,
}


class Foreign(Exception):
    """The description refers to something that the query does not read or call."""


def can_describe(plan: p.Plan) -> bool:
    """Whether every leaf of `plan` is a range, a few local rows or local files. The format can name no other."""

    def is_describable(leaf: p.Plan) -> bool:
        if isinstance(leaf, p.Scan):
            return isinstance(leaf.source, FileSource) and not any(file.store for file in leaf.source.files)
        return isinstance(leaf, p.Range) or (isinstance(leaf, p.Values) and leaf.table.value.nbytes <= _MAX_LOCAL_BYTES)

    return not plan.traits & e.Trait.UNCACHEABLE and all(is_describable(o) for o in p.operators(plan) if not o.inputs)


def describe(plan: p.Plan) -> list[Json]:
    """Encode `plan` as a list of its distinct nodes. Each comes after its parts, and refers to them by position."""
    root = with_udf_calls(plan, lambda call: match_forms_in([call], lambda guard: guard is e.TRUE)[0])
    numbers: dict[Node, int] = {}
    described = []
    start: Node = root
    for node in postorder([start], _parts):
        described.append(_encode_node(node, numbers))
        numbers[node] = len(numbers)
    return described


def function_key(udf: Udf) -> str:
    """A hash that identifies a UDF across processes: its code, what it captured, and how it is called."""
    rules = udf.returns.json(), udf.convention.name, udf.zone, udf.row_fields, udf.in_arrow, udf.deterministic
    return _digest(udf.function.key, *rules)


def _rows_key(values: p.Values) -> str:
    """A hash that identifies a local frame across processes."""
    return _digest(values.table.key, values.schema.json(), values.in_order)


def _reader_key(scan: p.Scan) -> str:
    """A hash of how a scan reads its files: the format, the schema and the options."""
    return _digest(*file_source_of(scan).reader, scan.validated_columns)


def _file_key(file: DataFile) -> tuple[str, str]:
    return file.path, repr(file.partition)


def _digest(*parts: Json) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _parts(node: Node) -> Sequence[Node]:
    """The nodes that are encoded before `node`. For a UDF call these are only its arguments."""
    return node.args if isinstance(node, UdfCall | TranslatedCall) else node.parts(Node)


def _encode_node(node: Node, numbers: Mapping[Node, int]) -> Json:
    match node:
        case p.Scan():
            return {"is": "Scan", "reader": _reader_key(node), "files": [_file_key(f) for f in files_of([node])]}
        case p.Values():
            return {"is": "Values", "rows": _rows_key(node)}
        case UdfCall(udf, args, keywords) | TranslatedCall(udf, args, keywords):
            return {
                "is": "UdfCall",
                "function": function_key(udf),
                "args": _encode_value(args, numbers),
                "named": keywords,
            }
    fields = {
        _STORED_NAMES.get(name, name): _encode_value(vars(node)[name], numbers) for name in node.__dataclass_fields__
    }
    return {"is": node.tag, **fields}


def _encode_value(value: object, numbers: Mapping[Node, int]) -> Json:
    match value:
        case Node():
            return {"node": numbers[value]}
        case tuple():
            return [_encode_value(item, numbers) for item in value]
        case t.DataType():
            return {"type": value.jsonValue()}
        case enum.Enum():
            return {type(value).__name__: value.name}
        case e.EvalMode() | e.WindowFrame():
            return {value.tag: dataclasses.asdict(value)}
        case bytes():
            return {"bytes": value.hex()}
        case float() | Decimal():
            return {"float" if isinstance(value, float) else "decimal": str(value)}
    return value


class Reader:
    """Decodes descriptions against one query."""

    def __init__(self, query: p.Plan) -> None:
        self._scans: dict[str, list[p.Scan]] = defaultdict(list)
        for scan in query.scans:
            if isinstance(scan.source, FileSource):
                self._scans[_reader_key(scan)].append(scan)
        self._rows = {_rows_key(o): o for o in p.operators(query) if isinstance(o, p.Values)}
        self._calls: dict[str, list[UdfCall | TranslatedCall]] = defaultdict(list)
        for call in udf_calls(query):
            self._calls[function_key(call.udf)].append(call)

    def plan(self, described: Sequence[Json]) -> p.Plan:
        """Decode a description.

        Raises `Foreign` if it refers to something that the query lacks, and any other error if it is malformed.
        """
        nodes: list[Node] = []
        for fields in described:
            nodes.append(self._node(dict(fields), nodes))
        root = nodes[-1]
        if not isinstance(root, p.Plan) or root.traits & e.Trait.UNCACHEABLE:
            raise ValueError("it is no plan that can be kept")
        return root

    def _node(self, fields: dict[str, Json], earlier: Sequence[Node]) -> Node:
        """Decode one node, whose parts are among the `earlier` ones."""
        match fields.pop("is"):
            case "Scan":
                return self._scan(fields["reader"], [tuple(file) for file in fields["files"]])
            case "Values" if fields["rows"] in self._rows:
                return self._rows[fields["rows"]]
            case "UdfCall" if fields["function"] in self._calls:
                args, keywords = _decode_value(fields["args"], earlier), tuple(fields["named"])
                check_fields(UdfCall, {"args": args, "keywords": keywords})
                return self._call(fields["function"], args, keywords)
            case "Values" | "UdfCall":
                raise Foreign
            case kind:
                values = {_FIELD_NAMES.get(name, name): _decode_value(value, earlier) for name, value in fields.items()}
                _check(_NODES[kind], values)
                return _NODES[kind](**values)

    def _scan(self, reader: str, keys: Sequence[tuple[str, str]]) -> p.Scan:
        """A scan of the files `keys`, made from a scan of the query that reads at least those, in the same way."""
        for scan in sorted(self._scans.get(reader, ()), key=lambda scan: len(file_source_of(scan).files)):
            source = file_source_of(scan)
            files = {_file_key(file): file for file in source.files if not file.store}
            if files.keys() >= set(keys):
                chosen = tuple(files[key] for key in keys)
                return scan if chosen == source.files else scan.replace(source=source.with_files(chosen))
        raise Foreign

    def _call(self, function: str, args: tuple[e.Expr, ...], keywords: tuple[str, ...]) -> e.Expr:
        """A call of `function` in the query's own form, translated or not: both give the same values."""
        calls = self._calls[function]
        for call in calls:
            alike = [(a.type, a.nullable) for a in call.args] == [(a.type, a.nullable) for a in args]
            if alike and call.keywords == keywords:
                return call.replace(udf=anonymous(call.udf), args=args)
        return UdfCall(anonymous(calls[0].udf), args, keywords)


def _decode_value(value: Json, earlier: Sequence[Node]) -> Any:
    if isinstance(value, list):
        return tuple(_decode_value(item, earlier) for item in value)
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in _RECORDS:
        _check(_RECORDS[kind], content)
        return _RECORDS[kind](**content)
    if kind in _ENUMS:
        return _ENUMS[kind][content]
    if kind == "node":
        return earlier[content]
    return _DECODERS[kind](content)


def _check(cls: type, fields: Mapping[str, Any]) -> None:
    """Raise `ValueError` unless every field has a valid type and value.

    Parts of a stored plan may be run on top of its rows, so no text in it may be able to pass for SQL.
    """
    check_fields(cls, fields)
    for name, value in fields.items():
        if name == "value":
            fits = value is None or type(value) is _LITERALS.get(type(fields["type"]), int)
        elif name in ("index", "number"):
            fits = type(value) is int and 0 <= value < _HIGHEST_COLUMN
        elif name == "zone":
            fits = value is None or bool(time_zone(value))
        else:
            allowed = {"op": _COMPARISONS, "name": DEFINITIONS}.get(name, ())
            fits = not isinstance(value, str) or name == "corrupt_column" or value in allowed
        if not fits:
            raise ValueError(f"its field {name} is out of range")
