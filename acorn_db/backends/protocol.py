"""The interface of a back end, and the record of what it ran."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from acorn_db.datatypes.classes import StructType
from acorn_db.ir.expr import EvalMode
from acorn_db.ir.plan import Plan, Scan, Stored
from acorn_db.ir.stages import Stages, StatementLimits
from acorn_db.ir.udf import Language, Udf
from acorn_db.sources.files.source import files_of

if TYPE_CHECKING:
    from pathlib import Path

    import pyarrow as pa

    from acorn_db.sources.files.write.target import Target


class OperatorUsage(NamedTuple):
    """One of the engine's own operators, as its profile reports it."""

    statement: int
    depth: int
    kind: str
    rows: int
    seconds: float
    """Summed over threads."""


@dataclass
class Usage:
    """What really ran during one action."""

    statements: list[str] = field(default_factory=list)
    """The SQL as it ran, but without the rows of local frames. All SQL that is shown or logged comes from here."""
    files_read: dict[str, None] = field(default_factory=dict)
    python_rows: Counter[Udf | str] = field(default_factory=Counter)
    """The rows that went to Python, by UDF or by the name of a user-defined operator."""
    native_rows: dict[Udf, int | None] = field(default_factory=dict)
    """The rows that each translation answered. None if some statement's could not be counted."""
    python_seconds: defaultdict[Udf | str, float] = field(default_factory=lambda: defaultdict(float))
    """The time in Python, keyed like `python_rows`. It includes converting values to Python's and back."""
    seconds: float = 0.0
    profiled: bool = False
    operators: list[OperatorUsage] = field(default_factory=list)
    """Filled in only if `profiled`."""

    @property
    def sql(self) -> str:
        """All the statements, as one text."""
        return ";\n".join(self.statements)

    def add_files_of(self, plan: Plan) -> None:
        """Note that the files of the plan's scans were read."""
        self.files_read |= dict.fromkeys(sorted(file.path for file in files_of(plan.scans)))


@dataclass(frozen=True)
class BackendCapabilities:
    """What the layers above must know of an engine to plan for it."""

    language: Language
    statement_limits: StatementLimits
    has_row_identity: bool
    """Whether ties are broken by row identity. If not, `rand()` also depends on how its input was partitioned."""
    overhead: float = 1
    """What one more statement costs, however few its rows, as a multiple of that cost on DuckDB."""
    seconds_to_reach_python: float = 0.0
    """What a query pays for having a Python function in it at all."""


class TableStore(Protocol):
    """The tables that an engine holds for the cache."""

    capabilities: BackendCapabilities

    def save(self, table: Plan, file: Path) -> None:
        """Write a stored table, or local rows, to one Parquet file with the columns c0..cn."""

    def load(self, table: Stored, file: Path) -> None:
        """Make `table` from a file that `save` wrote."""

    def size_of(self, table: Stored) -> int:
        """Return the bytes that a stored table takes."""

    def drop(self, name: str) -> None:
        """Drop a stored table."""


class Executor(TableStore, Protocol):
    """Runs canonical plans. The engine gives one to the cache."""

    def collect(self, plan: Plan) -> pa.Table:
        """Run `plan`, and return its rows in storage form."""

    def store(self, plan: Plan) -> Stored:
        """Run `plan` into a table, which keeps the rows in their order until `drop`."""


class Backend(TableStore, Protocol):
    """Runs the statements that it is given. It is not thread-safe, so callers hold the engine's lock.

    A method that takes `Stages` may raise `StageFailed`, before it has had any effect.
    """

    def action(self, *, profiled: bool = False) -> AbstractContextManager[Usage]:
        """Record what runs in the block, and drop the tables of its stages afterwards.

        If `profiled`, the usage also lists the engine's own operators.
        """

    def collect(self, stages: Stages) -> pa.Table:
        """Run the stages, and return the rows in storage form."""

    def write(self, stages: Stages, target: Target) -> None:
        """Run the stages, and write the rows to files."""

    def store(self, stages: Stages) -> Stored:
        """Run the stages into a table, which keeps the rows in their order until `drop`."""

    def text(self, stages: Stages) -> str:
        """Return the statements that `collect` would run, as `Usage.sql` would then have them. None is run."""

    def evaluate(self, local: Plan) -> list[int]:
        """Return the one column of a small plan over local rows. It is not the user's query, so is not recorded."""

    def pages(self, table: Stored) -> Iterator[pa.Table]:
        """Yield a stored table in pieces. Other calls may come between two pieces."""

    def describe(
        self,
        format: str,
        paths: Sequence[str],
        schema: StructType | None,
        options: Mapping[str, str],
        eval_mode: EvalMode,
    ) -> Scan:
        """List files, find or check their schema, and return a scan of them."""

    def memory_limit(self) -> int:
        """Return the bytes of memory that the engine may use."""

    def close(self) -> None:
        """Release the engine, with all its tables."""
