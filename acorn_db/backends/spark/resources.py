"""The views and functions that stand for a plan's leaves and UDFs in Spark's session."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from functools import partial

from acorn_db.backends.protocol import Usage
from acorn_db.backends.spark import arrow_conversion, executor_udfs, files
from acorn_db.backends.spark.driver_client import DriverClient
from acorn_db.backends.spark.lineage import states
from acorn_db.datatypes import classes as t
from acorn_db.errors import unsupported
from acorn_db.ir.plan import MapBatches, Plan, Scan, Select, Stored, Values
from acorn_db.ir.udf import TranslatedCall, Udf, UdfCall
from acorn_db.sources.estimates import rows_of_leaves
from acorn_db.sources.files.source import FileSource
from acorn_db.sqlgen.spark import literal

READERS: dict[type, Callable[[DriverClient, str, Scan], bool]] = {FileSource: files.define_view}
"""For each class of source, the function that defines a named view of it, or returns False if it has no rows."""
MOST_VIEWS = 64
_UNNAMED = "Python functions"
_BYTES: dict[type, int] = {t.StringType: 32, t.BinaryType: 100, t.ArrayType: 100, t.MapType: 200}
_numbers = itertools.count(1)


def new_name(prefix: str) -> str:
    return f"{prefix}_on_spark_{next(_numbers)}"


def estimated_bytes(table: Stored) -> int:
    """Spark reports the sizes of blocks late, and over Spark Connect not at all."""

    def width(data_type: t.DataType) -> int:
        fields = data_type.fields if isinstance(data_type, t.StructType) else ()
        return _BYTES.get(type(data_type), 8) + sum(width(field.dataType) for field in fields)

    return 1024 + table.rows * (8 + sum(width(column.type) for column in table.columns))


class Resources:
    def __init__(self, link: DriverClient) -> None:
        self.broadcast_bytes = 0
        self._link = link
        self._views: dict[Plan, tuple[str, list[object]]] = {}
        """The latest last. Spark remembers a file's length, so a view is made again when its files change."""
        self._checked: dict[Scan, list[object]] = {}
        self._functions: dict[object, str] = {}
        self._counted: dict[str, Udf | str] = {}
        self._has_shipped = False

    def table(self, leaf: Plan) -> str:
        if isinstance(leaf, Stored):
            return leaf.name
        name, then = self._views.pop(leaf, (new_name("view"), None))
        now = self.states(leaf) if isinstance(leaf, Scan) else []
        if now is not then and (now != then or None in now):
            self._define(name, leaf)
        self._views[leaf] = name, now
        return name

    def states(self, scan: Scan) -> list[object]:
        """Asked for once in an action, since each file may cost a request."""
        if scan not in self._checked:
            self._checked[scan] = states(scan)
        return self._checked[scan]

    def _define(self, name: str, leaf: Plan) -> None:
        if isinstance(leaf, Values):
            rows, schema = (
                arrow_conversion.table_for_spark(leaf.table.value, leaf.columns),
                arrow_conversion.wire_schema(leaf.columns),
            )
            self._link.call(
                "define_rows",
                name,
                arrow_conversion.select_list(leaf.columns, arrow_conversion.incoming),
                rows,
                schema.json(),
            )
        elif not (isinstance(leaf, Scan) and self._define_scan(name, leaf)):
            nulls = arrow_conversion.select_list(leaf.columns, lambda _, data_type: literal(None, data_type))
            self._link.call("define_view", name, f"SELECT {', '.join(nulls)} LIMIT 0")

    def _define_scan(self, name: str, scan: Scan) -> bool:
        reader = READERS.get(type(scan.source))
        if reader is None:
            raise unsupported(f"reading {scan.source.summary()} on the Spark engine")
        return reader(self._link, name, scan)

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        udf, types = call.udf, tuple(arg.type for arg in call.args)
        if (key := (udf, types, call.keywords)) not in self._functions:
            name = new_name("python")
            work = self._ship(name, udf, partial(executor_udfs.Function, udf, types, call.keywords))
            self._link.call(
                "define_function", name, work, arrow_conversion.wire_type(udf.returns).json(), udf.deterministic
            )
            self._functions[key] = name
        return self._functions[key]

    def define_operator(self, view: str, plan: MapBatches, source_sql: str) -> None:
        """Make a view of what a user-defined operator gives for the rows of `source_sql`."""
        work = partial(executor_udfs.Operator, plan.function.value, plan.name, plan.child.columns, plan.columns)
        pickled = self._ship(view, plan.name, work)
        keys = None if plan.group_by is None else [f"c{at}" for at in plan.group_by]
        columns, schema = (
            arrow_conversion.select_list(plan.columns, arrow_conversion.incoming),
            arrow_conversion.wire_schema(plan.columns).json(),
        )
        self._link.call("define_operator", view, columns, source_sql, pickled, schema, keys)

    def _ship(self, name: str, counted_as: Udf | str, work: object) -> bytes:
        if not self._has_shipped:
            self._link.call("ship", executor_udfs.archive())
            self._has_shipped = True
        self._counted[name] = counted_as
        return executor_udfs.pickled(work)

    def expected_size(self, plan: Plan) -> int:
        """The rows of its largest leaf."""
        return max(rows_of_leaves(plan))

    def fits_in_a_broadcast(self, plan: Plan) -> bool:
        width = len(plan.columns)
        while isinstance(plan, Select) and len(plan.inputs) == 1:
            plan = plan.inputs[0]
        if not isinstance(plan, Stored) or not plan.rows:
            return False
        # The sizes of other values are only guessed, and a broadcast that is too large fails.
        is_known = all(isinstance(c.type, t.NumericType | t.DatetimeType | t.BooleanType) for c in plan.columns)
        return is_known and plan.rows * 8 * (width + 1) <= self.broadcast_bytes

    def count(self, usage: Usage) -> None:
        counts: Mapping[tuple[str, str], float] = self._link.call("take_counts") if self._counted else {}
        for (name, what), count in counts.items():
            function = self._counted.get(name, _UNNAMED)
            if what == "rows":
                usage.python_rows[function] += int(count)
            elif what == "seconds":
                usage.python_seconds[function] += count

    def end_action(self) -> None:
        self._checked.clear()
        functions, old = list(self._functions.values()), list(self._views)[:-MOST_VIEWS]
        self._functions.clear()
        self._counted.clear()
        if functions:
            self._link.call("forget_functions", functions)
        if old:
            self._link.call("drop", [self._views.pop(leaf)[0] for leaf in old])
