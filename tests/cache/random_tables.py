"""Small Parquet tables full of awkward values: NULL, NaN, -0.0, duplicated rows, and now and then no rows at all."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

NUMBERS = [-2, 0, 1, 2, 3, 4, 5, 7]
# Binary fractions, so that a sum does not depend on its order.
DOUBLES = [float("nan"), float("inf"), -0.0, -0.0, 0.0, -1.5, 0.5, 2.25, 4.0]
AMOUNTS = [Decimal(text) for text in ("-1.25", "0.00", "1.00", "1.01", "1.50", "2.00", "2.99", "3.00", "7.75")]
DAYS = [dt.date.fromisoformat(d) for d in ("2023-02-28", "2023-12-31", "2024-01-01", "2024-02-29", "2024-03-01")]
TIMES = [dt.datetime(2023, 12, 31, 3, tzinfo=dt.UTC) + dt.timedelta(hours=hours) for hours in (0, 7, 14, 20, 23)]
WORDS = ["", "a", "ab", "abc", "a_c", "Ab", "b", "é", "1", "12"]
GROUPS = ["p", "q", "r"]

COLUMNS = {
    "t": {
        "a": (pa.int32(), NUMBERS),
        "b": (pa.int64(), NUMBERS),
        "x": (pa.float64(), DOUBLES),
        "m": (pa.decimal128(8, 2), AMOUNTS),
        "d": (pa.date32(), DAYS),
        "ts": (pa.timestamp("us", tz="UTC"), TIMES),
        "s": (pa.string(), WORDS),
        "g": (pa.string(), GROUPS),
    },
    "u": {"k": (pa.int32(), NUMBERS), "v": (pa.int32(), NUMBERS), "y": (pa.float64(), DOUBLES)},
    "w": {"j": (pa.int32(), NUMBERS), "h": (pa.string(), GROUPS)},
}
FILES = ["t/0", "t/1", "t/2", "u/0", "w/0"]
SPARE_FILES = ["t/3", "u/1"]
"""These come and go."""


def path_of(folder, file):
    return folder / f"{file}.parquet"


def write(folder, file, seed):
    rng, columns = random.Random(seed), COLUMNS[file[0]]
    count, gaps = rng.choices([0, 1, 6, 10], [1, 1, 8, 8])[0], rng.choice([0, 0, 0.15, 0.3])
    rows = [
        {name: None if rng.random() < gaps else rng.choice(values) for name, (_, values) in columns.items()}
        for _ in range(count)
    ]
    schema = pa.schema({name: kind for name, (kind, _) in columns.items()})
    path_of(folder, file).parent.mkdir(exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows + rows[:1], schema), path_of(folder, file), compression="none")
