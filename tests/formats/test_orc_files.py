"""ORC files too large for a recorded case."""

import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.orc
import pytest


@pytest.mark.parametrize("codec", ["uncompressed", "zlib", "snappy", "zstd", "lz4"])
def test_far_timestamps_in_some_of_many_stripes(spark, tmp_path, codec):
    draw = random.Random(1)
    times = [datetime(2000, 1, 1) + timedelta(microseconds=draw.randrange(10**14)) for _ in range(9000)]
    times[10], times[11], times[-1] = datetime.max, None, datetime(1600, 2, 29)
    columns = {f"a column with a long name {number}": range(len(times)) for number in range(20)}
    table = pa.table({"n": range(len(times)), "t": times, "all": [[time] * 2 for time in times], **columns})
    path = str(tmp_path / "a.orc")
    pyarrow.orc.write_table(table, path, compression=codec, stripe_size=1)
    # A compressed stripe ends only once a block is full, which takes more rows.
    assert codec != "uncompressed" or pyarrow.orc.ORCFile(path).nstripes > 2
    rows = spark.read.orc(path).orderBy("n").select("t", "all").collect()
    assert list(map(tuple, rows)) == [(time, [time] * 2) for time in times]
