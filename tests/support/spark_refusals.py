"""What the Spark engine is known to refuse. Under `--on-spark`, a refusal that is not listed here fails its test."""

import re

RECORDED_STEPS = {
    "hll_sketches-sketches": {"hll of values": {1, 2, 3, 4}},
    "hll_sketches-unions": {"hll of values": set(range(1, 13))},
    "more_aggregates-mode": {"mode candidates": {8}},
    "set_sketches-theta": {"theta of keys": {1, 2, 3, 4, 5, 6, 9}},
    "set_sketches-tuples": {"tuples of d": {1, 2, 3, 4, 9}, "tuples of i": {5, 6, 7, 8}},
    "set_sketches-kll": {
        "kll_items_sketch": {1, 2, 12, 13},
        "kll_floats_sketch": {3, 4},
        "kll_doubles_sketch": {5, 6, 7, 14, 15, 16},
    },
}
"""For a recorded case: from words of a refusal to the steps that meet it. The case's other steps are compared."""

RECORDED_CASES = {
    "rdd_partitions-failed_tasks_add_nothing": "accumulators",
    "table_functions-accumulators": "accumulators",
}
"""Recorded cases that a refusal ends between two steps, with words of that refusal."""

_INTERVAL = "a value of the type interval day to second"
_LONG_LOOP = "the body of a loop over a column is too long"
_ZONES = "(America/New_York|Australia/Lord_Howe)"

TRANSLATIONS = {
    r"test_large_tables\[line\d+\]": "picking one of 99 constants",
    r"test_timedeltas\[(fields|sum|ratio|divmod)\]": _INTERVAL,
    r"test_timedelta_of_a_float\[.*\]": _INTERVAL,
    r"test_arguments_come_back_as_results\[interval day to second-.*\]": _INTERVAL,
    rf"test_timestamps_in_and_out\[{_ZONES}-.*\]": "reading a timestamp in",
    rf"test_seconds_since_1970\[{_ZONES}\]": "reading a timestamp in",
    r"test_one_decimal\[(constants|negative zero)-decimal\(38,18\)\]": "Decimal * within 28 digits",
    r"test_two_numbers\[decimal\(8,2\)-decimal\(38,10\)\]": "Decimal + within 28 digits",
    r"test_two_numbers\[decimal\(38,18\)-.*\]": "Decimal + within 28 digits",
    r"test_properties_of_characters": "unicodedata.category",
    r"test_stripping_accents\[class\]": "unicodedata.combining",
    r"test_stripping_accents\[Mn\]": "unicodedata.category",
    r"test_branches_that_fold_to_zeros_stay_apart\[<lambda>[01]\]": "its constant -0.0",
    r"test_agrees_with_cpython\[(first_above|checks_only)-.*\]": _LONG_LOOP,
    r"test_a_list_of_ints_and_floats_is_right_or_stays_in_python\[sum\]": _LONG_LOOP,
    r"test_functions_of_one_float\[(exp|log|log2|log10|cbrt|a?(sin|cos|tan)h?)\]": "math.",
    r"test_functions_of_two_floats\[(atan2|log)\]": "math.",
    r"test_functions_of_two_floats\[pow\]": "float **",
    r"test_functions_of_ints_that_spark_lacks": "math.gcd",
    r"test_powers_of_floats\[<lambda>[01]\]": "float **",
    r"test_format_specs\[double-specs3\]": "format(float, 'e')",
}
"""From a pattern for the names of tests in `tests/translators` to words that their refusal holds."""


def listed_for_steps(test_id):
    """From the number of each step of this recorded case that must be refused to words of its refusal."""
    return {step: words for words, steps in RECORDED_STEPS.get(test_id, {}).items() for step in steps}


def listed_for_translation(test_name):
    """The words of the refusal that this test may meet, or None if its functions must translate."""
    return next((words for pattern, words in TRANSLATIONS.items() if re.fullmatch(pattern, test_name)), None)
