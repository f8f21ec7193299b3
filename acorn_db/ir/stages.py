"""A plan cut into the statements that an engine runs."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from acorn_db.ir.plan import MapBatches, Plan, Stored

StatementSettings: TypeAlias = Mapping[str, str]
"""The engine's settings that a statement must run under."""


class Cut(enum.Enum):
    """Why a stage is a statement of its own."""

    PYTHON = "its rows go to a user-defined operator"
    SETTINGS = "it needs other settings than the operator above it"
    DEPTH = "planning time grows faster than a statement's depth"
    FIRST_ROWS = "the first rows of a large input may be enough for a limit"
    NUMBERING = "a table numbers its rows in parallel, which a text file cannot"


OPTIONAL_CUTS = frozenset({Cut.DEPTH, Cut.FIRST_ROWS, Cut.NUMBERING})
"""The cuts that only save time."""


@dataclass(frozen=True)
class Stage:
    """A statement whose rows later ones read as `table`, which lasts until the action ends."""

    plan: Plan
    table: Stored
    cut: Cut
    settings: StatementSettings
    operator: MapBatches | None = None
    """If there is one, `table` holds what it makes of the rows."""


@dataclass(frozen=True)
class Stages:
    """What a back end runs: each of `earlier` in turn, and then `last`, which gives the result."""

    whole: Plan
    """The plan before it was cut."""
    last: Plan
    earlier: tuple[Stage, ...] = ()
    settings: StatementSettings = field(default_factory=dict)
    """Those of `last`."""

    @staticmethod
    def of(plan: Plan) -> Stages:
        """One statement, for a plan that needs no lowering."""
        return Stages(plan, plan)


@dataclass(frozen=True)
class StatementLimits:
    """What one statement of an engine can hold."""

    height: int
    operators: int | None = None
    """An operator counts once for each path to it."""
    settings_of: Callable[[Plan], StatementSettings] | None = None
    """The settings that an operator needs, on an engine that fixes them for a whole statement."""


class StageFailed(Exception):
    """An optional stage did not give its rows. The plan is to be lowered again without such cuts."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.cut.name)
        self.cut = stage.cut
