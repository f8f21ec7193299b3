"""Records how each stored table was made, so that it can be made again after an executor is lost.

A local checkpoint has no lineage in Spark itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from acorn_db.errors import SparkRuntimeException
from acorn_db.ir.expr import Trait
from acorn_db.ir.plan import Plan, Scan, Stored, operators
from acorn_db.ir.stages import Stages
from acorn_db.ir.walk import postorder
from acorn_db.sources.source import source_of

BLOCK_LOST = "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND"


@dataclass(eq=False)
class Recipe:
    """How one stored table was made."""

    name: str
    stages: Stages
    versions: Mapping[Scan, list[object]]
    """The versions of each scan's parts when the table was made."""
    sources: list[Recipe]
    """The recipes of the tables that it read. They last as long as this one, even once their tables are dropped."""


def versions_of(scan: Scan) -> list[object]:
    """Return the present version of each part of a scan's source, or None for a part that has no version."""
    return [part.version() for part in source_of(scan).parts]


def sources_of(plan: Plan, recipes: Mapping[str, Recipe]) -> list[Recipe]:
    """Return the recipes of the stored tables that `plan` reads."""
    return [recipes[leaf.name] for leaf in operators(plan) if isinstance(leaf, Stored) and leaf.name in recipes]


def to_make_again(wanted: Iterable[Recipe]) -> Iterator[Recipe]:
    """Yield the recipes to run again, each after its sources. Raise at one that would now give other rows.

    An executor holds a part of nearly every table, so all are taken to be lost.
    """
    for recipe in postorder(wanted, lambda recipe: recipe.sources):
        if any(versions_of(scan) != earlier for scan, earlier in recipe.versions.items()):
            raise SparkRuntimeException(
                "An executor was lost with part of a checkpoint, and the files that it was made from have changed"
                " since. Make the frame again; to keep rows for good, write them to files.",
                BLOCK_LOST,
            )
        if recipe.stages.whole.traits & Trait.NONDETERMINISTIC:
            raise SparkRuntimeException(
                "An executor was lost with part of a checkpoint that holds random values or ids, which would come out"
                " otherwise a second time. Make the frame again; to keep rows for good, write them to files.",
                BLOCK_LOST,
            )
        yield recipe
