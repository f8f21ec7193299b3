import random
import struct

import pytest

from acorn_db.datatypes.ddl import parse_type
from acorn_db.datatypes.value_printing import java_double, to_text
from tests.support.value_cases import SESSION_ZONE, TEXTS, answers


@pytest.mark.parametrize(("sql", "declared", "value"), TEXTS)
def test_text_is_sparks_cast_to_string(sql, declared, value):
    assert to_text(value, parse_type(declared), SESSION_ZONE) == answers()["texts"][sql]


def test_doubles_read_back():
    rng = random.Random(3)
    for _ in range(2000):
        (x,) = struct.unpack("d", rng.randbytes(8))
        assert repr(float(java_double(x))) == repr(x)
