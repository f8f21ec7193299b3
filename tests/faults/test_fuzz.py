"""Each parser of ours gives a result that its consumer accepts, or one of our errors."""

import json
import random
from contextlib import suppress

import pytest

from acorn_db.cache.store.directory import _checksum
from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import PySparkException
from acorn_db.sql import functions as F
from tests.support.texts import SCALE, draws

DDL = [
    *(f"{word} " for word in "a int string collate utf8_lcase interval day to second year month not null".split()),
    *"array< map< struct< > > , : decimal( char( varchar( ) 0 39 9999999999 ² İ ` `b` comment 'c' ' /* -- \0".split(),
]


def test_ddl():
    parsed = 0
    for text in draws(3000, DDL, longest=7) + draws(300):
        with suppress(PySparkException):
            parsed += bool(parse_type(text).json())
    assert parsed > 20


ODD_VALUES = [None, True, -1, 0, 1, 10**30, 1e308, float("nan"), "", "error('x')", [], [[]], {}, {"node": 0}]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.filterwarnings("ignore:The cache entry")
@pytest.mark.parametrize("part", ["plan", "the rest"])
def test_entry_descriptions(session, tmp_path, part):
    """Even with a checksum that fits, a description with one odd value neither fails a query nor changes its rows."""
    session().range(50).write.parquet(str(tmp_path / "data"))

    def ask(least):
        spark = session(admission="always", dir=str(tmp_path / "cache"), maxDiskBytes="1" if least else "1g")
        frame = spark.read.parquet(str(tmp_path / "data")).filter(F.col("id") >= least)
        rows = frame.select("id", F.col("id").cast("string").alias("text")).filter("id % 2 = 0").collect()
        is_served = not spark.acorn.last_query.files_read
        spark.stop()
        return sorted(rows), is_served

    expected = [(46, "46"), (48, "48")]
    ask(0)
    (entry,) = (tmp_path / "cache").iterdir()
    original, rng = {file: file.read_bytes() for file in entry.iterdir()}, random.Random(0)
    assert ask(45) == (expected, True)
    rejected = 0
    for _ in range(15 * SCALE):
        entry.mkdir(exist_ok=True)
        for file, content in original.items():
            file.write_bytes(content)
        written = json.loads(original[entry / "description.json"])
        in_plan = list(places_in(written["entry"]["plan"]))
        others = [(written["entry"], key) for key in written["entry"]] + list(places_in(written["entry"]["files"]))
        holder, key = rng.choice(in_plan if part == "plan" else others)
        holder[key] = rng.choice(ODD_VALUES)
        (entry / "description.json").write_text(json.dumps(written | {"sha256": _checksum(written["entry"])}))
        rows, is_served = ask(45)
        assert rows == expected, (key, holder[key])
        rejected += not is_served
    assert rejected > 0
