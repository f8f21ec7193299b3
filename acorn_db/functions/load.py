"""Importing this module registers every function."""

# ruff: noqa: F401
from acorn_db.functions.aggregate import (
    approximate,
    basic,
    histograms,
    ordered,
    regression,
    statistics,
    window_functions,
)
from acorn_db.functions.collection import arrays, elements, generators, higher_order, maps, sequences, structs
from acorn_db.functions.common import draws
from acorn_db.functions.core import conditional, input_files, operators, session
from acorn_db.functions.datetime import fields, intervals, parse_format, timestamps, units
from acorn_db.functions.datetime import windows as time_windows
from acorn_db.functions.math import arithmetic, bits, poisson, random, real, rounding, vectors
from acorn_db.functions.semistructured import csv, json, json_paths, variant, variant_casts, variant_paths, xml, xpath
from acorn_db.functions.sketch import count_min, hll, kll, theta, tuple
from acorn_db.functions.string import basic as strings
from acorn_db.functions.string import ciphers, encoding, hashes, number_format, regex, urls, validation
