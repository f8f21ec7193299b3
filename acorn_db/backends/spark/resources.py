"""The views and functions that stand for a plan's leaves and UDFs in Spark's session."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from functools import partial

from acorn_db.backends.protocol import Usage
from acorn_db.backends.spark import arrow_conversion, executor_udfs, files
from acorn_db.backends.spark.driver_client import DriverClient
from acorn_db.backends.spark.lineage import versions_of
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
    """Return a name that no other view or function in this process has."""
    return f"{prefix}_on_spark_{next(_numbers)}"


def estimated_bytes(table: Stored) -> int:
    """Estimate a table's size from its rows and types.

    Spark reports the sizes of blocks late, and over Spark Connect not at all.
    """

    def width(data_type: t.DataType) -> int:
        fields = data_type.fields if isinstance(data_type, t.StructType) else ()
        return _BYTES.get(type(data_type), 8) + sum(width(field.dataType) for field in fields)

    return 1024 + table.rows * (8 + sum(width(column.type) for column in table.columns))


class Resources:
    """Defines views and functions in Spark's session as queries need them, and drops them again."""

    def __init__(self, driver: DriverClient) -> None:
        self.broadcast_bytes = 0
        self._driver = driver
        self._views: dict[Plan, tuple[str, list[object]]] = {}
        """Each leaf's view and the versions of its parts, with the one used last at the end."""
        self._checked: dict[Scan, list[object]] = {}
        self._functions: dict[object, str] = {}
        self._counted: dict[str, Udf | str] = {}
        self._has_shipped = False

    def table(self, leaf: Plan) -> str:
        """Return the name of a leaf's view, defining it if it is new or its files may have changed."""
        if isinstance(leaf, Stored):
            return leaf.name
        name, earlier = self._views.pop(leaf, (new_name("view"), None))
        now = self.versions(leaf) if isinstance(leaf, Scan) else []
        # Spark remembers a file's length, so a view is made again when its files change.
        if now is not earlier and (now != earlier or None in now):
            self._define(name, leaf)
        self._views[leaf] = name, now
        return name

    def versions(self, scan: Scan) -> list[object]:
        """Return the versions of a scan's parts. They are read once in an action, as each file may cost a request."""
        if scan not in self._checked:
            self._checked[scan] = versions_of(scan)
        return self._checked[scan]

    def _define(self, name: str, leaf: Plan) -> None:
        if isinstance(leaf, Values):
            rows = arrow_conversion.table_for_spark(leaf.table.value, leaf.columns)
            schema = arrow_conversion.wire_schema(leaf.columns).json()
            columns = arrow_conversion.select_list(leaf.columns, arrow_conversion.incoming)
            self._driver.call("define_rows", name, columns, rows, schema)
        elif not (isinstance(leaf, Scan) and self._define_scan(name, leaf)):
            nulls = arrow_conversion.select_list(leaf.columns, lambda _, data_type: literal(None, data_type))
            self._driver.call("define_view", name, f"SELECT {', '.join(nulls)} LIMIT 0")

    def _define_scan(self, name: str, scan: Scan) -> bool:
        reader = READERS.get(type(scan.source))
        if reader is None:
            raise unsupported(f"reading {scan.source.summary()} on the Spark engine")
        return reader(self._driver, name, scan)

    def python_udf(self, call: UdfCall | TranslatedCall) -> str:
        """Return the name of the SQL function that calls a user's function during this action."""
        udf, types = call.udf, tuple(arg.type for arg in call.args)
        if (key := (udf, types, call.keywords)) not in self._functions:
            name = new_name("python")
            work = self._ship(name, udf, partial(executor_udfs.Function, udf, types, call.keywords))
            self._driver.call(
                "define_function", name, work, arrow_conversion.wire_type(udf.returns).json(), udf.deterministic
            )
            self._functions[key] = name
        return self._functions[key]

    def define_operator(self, view: str, plan: MapBatches, source_sql: str) -> None:
        """Make a view of what a user-defined operator gives for the rows of `source_sql`."""
        work = partial(executor_udfs.Operator, plan.function.value, plan.name, plan.child.columns, plan.columns)
        pickled = self._ship(view, plan.name, work)
        keys = None if plan.group_by is None else [f"c{at}" for at in plan.group_by]
        columns = arrow_conversion.select_list(plan.columns, arrow_conversion.incoming)
        schema = arrow_conversion.wire_schema(plan.columns).json()
        self._driver.call("define_operator", view, columns, source_sql, pickled, schema, keys)

    def _ship(self, name: str, counted_as: Udf | str, work: object) -> bytes:
        """Return `work` pickled for the executors, after sending them this package if they lack it.

        The counts that it reports under `name` will be added to those of `counted_as`.
        """
        if not self._has_shipped:
            self._driver.call("ship", executor_udfs.archive())
            self._has_shipped = True
        self._counted[name] = counted_as
        return executor_udfs.pickled(work)

    def expected_size(self, plan: Plan) -> int:
        """Return the estimated rows of the plan's largest leaf."""
        return max(rows_of_leaves(plan))

    def fits_in_a_broadcast(self, plan: Plan) -> bool:
        """Whether `plan` reads only one stored table, and that is known to be within the broadcast threshold."""
        width = len(plan.columns)
        while isinstance(plan, Select) and len(plan.inputs) == 1:
            plan = plan.inputs[0]
        if not isinstance(plan, Stored) or not plan.rows:
            return False
        # The sizes of other values are only guessed, and a broadcast that is too large fails.
        is_known = all(isinstance(c.type, t.NumericType | t.DatetimeType | t.BooleanType) for c in plan.columns)
        return is_known and plan.rows * 8 * (width + 1) <= self.broadcast_bytes

    def count(self, usage: Usage) -> None:
        """Add to `usage` the rows and seconds that functions have reported from the executors."""
        counts: Mapping[tuple[str, str], float] = self._driver.call("take_counts") if self._counted else {}
        for (name, what), count in counts.items():
            function = self._counted.get(name, _UNNAMED)
            if what == "rows":
                usage.python_rows[function] += int(count)
            elif what == "seconds":
                usage.python_seconds[function] += count

    def end_action(self) -> None:
        """Drop the action's functions, and all but the `MOST_VIEWS` views that were used last."""
        self._checked.clear()
        functions, old = list(self._functions.values()), list(self._views)[:-MOST_VIEWS]
        self._functions.clear()
        self._counted.clear()
        if functions:
            self._driver.call("forget_functions", functions)
        if old:
            self._driver.call("drop", [self._views.pop(leaf)[0] for leaf in old])
