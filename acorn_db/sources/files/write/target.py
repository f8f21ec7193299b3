"""Where and how a frame is to be written."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from acorn_db.datatypes.classes import AtomicType, StructType
from acorn_db.errors import AnalysisException, unsupported
from acorn_db.functions.common.nested_types import holds_variant
from acorn_db.ir.expr import EvalMode
from acorn_db.sources.files.schemas import check_names


class Mode(enum.StrEnum):
    """What a write does if its path exists."""

    ERROR = "error"
    IGNORE = "ignore"
    APPEND = "append"
    OVERWRITE = "overwrite"

    def allows_existing(self, path: str, *, is_folder: bool) -> bool:
        """Whether to write although `path` exists. Raise if this mode makes that an error."""
        if self is Mode.OVERWRITE or (self is Mode.APPEND and is_folder):
            return True
        if self is Mode.IGNORE:
            return False
        raise AnalysisException(
            f'Path {path} already exists. Use mode("overwrite") to replace it.', "PATH_ALREADY_EXISTS"
        )


@dataclass(frozen=True)
class Target:
    """The destination of a write, with its format, mode and options."""

    format: str
    path: str
    mode: Mode
    schema: StructType
    """All the frame's columns, those of `partition_by` among them."""
    partition_by: tuple[str, ...]
    options: Mapping[str, str] = field(repr=False)
    """The writer's options. They may hold credentials, so `repr` leaves them out."""
    eval_mode: EvalMode
    ordered: bool = False
    """Whether each file must keep the order of the rows."""
    most_files: int | None = None
    """The greatest number of files to write in each folder, if there is a limit."""

    def __post_init__(self) -> None:
        if holds_variant(self.schema) and self.format == "csv":
            raise AnalysisException("CSV cannot hold a variant.", "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE")
        if holds_variant(self.schema):
            raise unsupported("writing variants to files", "Pass them through to_json() first.")

    def partition_columns(self) -> list[int]:
        """Return the position in the schema of each name in `partition_by`. Raise if one cannot be used."""
        names = [name.lower() for name in self.schema.names]
        for name in self.partition_by:
            if name.lower() not in names:
                raise AnalysisException(
                    f"Cannot partition by `{name}`: the columns are {', '.join(self.schema.names)}.",
                    "_LEGACY_ERROR_TEMP_1155",
                )
        positions = [names.index(name.lower()) for name in self.partition_by]
        fields = [self.schema.fields[position] for position in positions]
        check_names(StructType(fields))
        for column in fields:
            if not isinstance(column.dataType, AtomicType):
                raise AnalysisException(
                    f"Cannot partition by `{column.name}`, of the type {column.dataType.simpleString()}.",
                    "INVALID_PARTITION_COLUMN_DATA_TYPE",
                )
        if positions and len(positions) == len(names):
            raise AnalysisException(
                "Partitioning by every column leaves nothing for the files.", "ALL_PARTITION_COLUMNS_NOT_ALLOWED"
            )
        return positions
