"""What can be told of the Spark forms without a JVM. `--on-spark` checks their values."""

import re

import acorn_db.sql  # noqa: F401  (some definitions live in the layers above)
from acorn_db.functions.registry import DEFINITIONS, same_call
from tests.recorded import harness

SPARK_HAS = set(harness.FUNCTION_NAMES.read_text().split())


def test_a_call_is_written_as_it_is_only_if_spark_has_its_name():
    calls = [each for each in DEFINITIONS.values() if each.scalar_form or each.measure_form]
    names = {each.name for each in calls if each.spark_form is same_call}
    assert "length" in names
    assert {name for name in names if name not in SPARK_HAS or not name.isidentifier()} == set()


def test_templates_call_only_functions_that_spark_has():
    templates = [each.spark_form for each in DEFINITIONS.values() if isinstance(each.spark_form, str)]
    called = {name for template in templates for name in re.findall(r"\b([a-z_0-9]+)\(", template)}
    assert "transform" in called
    assert called - SPARK_HAS <= {"timestampadd"}  # which is syntax, and so not listed
