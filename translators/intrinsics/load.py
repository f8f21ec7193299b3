"""Importing this module registers every intrinsic."""

# ruff: noqa: F401
from acorn_db.translators.intrinsics.containers import bisection, dicts, iterators, records, reductions, sequences, sets
from acorn_db.translators.intrinsics.datetime import calendars, instants, parsing
from acorn_db.translators.intrinsics.numeric import decimals, math, ndarray_reductions, numbers, rounding
from acorn_db.translators.intrinsics.stdlib import builtins, file_paths, hashing, json, urls
from acorn_db.translators.intrinsics.text import (
    basic,
    bytes,
    case,
    printing,
    regex,
    search,
    splitting,
    templates,
    unicode,
)
from acorn_db.translators.intrinsics.text import parsing as text_parsing
