import pytest

from acorn_db.sql.frame.display import html_text, show_text
from acorn_db.sql.local.data import local_table
from tests.support import value_cases as cases


@pytest.mark.parametrize("source", cases.frames(accepted=True))
def test_frames_are_shown_as_spark_shows_them(source):
    expected, zone = cases.answers()["frames"][source], cases.SESSION_ZONE
    data, schema, verify = cases.create_arguments(source, "acorn_db.sql.types")
    with cases.process_zone():
        table, schema = local_table(data, schema, verify=verify, zone=zone)
    for name, options in cases.SHOWS.items():
        if not cases.raised(expected[name]):
            assert show_text(table, schema, zone=zone, **options) + "\n" == expected[name]
    assert html_text(table, schema, n=2, truncate=20, zone=zone) == expected["html"]
