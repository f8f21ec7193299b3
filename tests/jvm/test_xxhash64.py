"""XXH64 of columns agrees with the `xxhash` package, which Spark's executors need not have."""

import subprocess
import sys

import numpy as np
import pytest
import xxhash

from acorn_db.jvm.xxhash64 import xxhash64_of_words


@pytest.mark.parametrize("size", [4, 8])
def test_columns_hash_as_the_package_does(size):
    random = np.random.default_rng(1)
    words = [0, 256**size - 1, *random.integers(256**size, size=200, dtype="u8").tolist()]
    seeds = [2**64 - 1, 0, *random.integers(2**64, size=200, dtype="u8").tolist()]
    pairs = zip(words, seeds, strict=True)
    expected = [xxhash.xxh64_intdigest(word.to_bytes(size, "little"), seed) for word, seed in pairs]
    assert xxhash64_of_words(np.array(words, "u8"), size, np.array(seeds, "u8")).tolist() == expected


def test_functions_load_without_the_package():
    code = "import sys; sys.modules['xxhash'] = None; import acorn_db.functions.load"
    subprocess.run([sys.executable, "-c", code], check=True)
