import pytest

from acorn_db.datatypes.convert.python import storage_type, to_python
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import PySparkException
from acorn_db.udf_runtime.results import converter
from tests.support import value_cases as cases

BATCHES = [(declared, source) for declared, sources in cases.UDF_RESULTS.items() for source in sources]


@pytest.mark.parametrize("rules", ["arrow", "pickle"])
@pytest.mark.parametrize(("declared", "source"), BATCHES)
def test_results_follow_sparks_rules(declared, source, rules):
    t, values = parse_type(declared), cases.evaluate(source, "acorn_db.sql.types")
    convert, expected = converter(t, arrow=rules == "arrow"), cases.answers()[rules][f"{declared} {source}"]
    with cases.process_zone():
        if cases.raised(expected):
            with pytest.raises(PySparkException):
                convert(values)
        else:
            array = convert(values)
            assert array.type == storage_type(t)
            assert repr(to_python(array, t)) == expected


def test_text_that_depends_on_the_jvm_is_refused():
    with pytest.raises(NotImplementedError, match="tuple"):
        converter(parse_type("string"), arrow=False)([(1, 2)])
