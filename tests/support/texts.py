"""Seeded text that is likely to be taken for syntax. `ACORN_DB_FUZZ=30` draws 30 times as much."""

import os
import random

SCALE = int(os.environ.get("ACORN_DB_FUZZ", "1"))
PIECES = [
    *"'\"`\\%_$*?[]{}()<>;,.:=#&|^+- \n\r\t\0aZ0é😀\u2028",
    *("''", "--", "/*", "*/", "$1", "$$", "${a}", "{0}", "%s", "%Y", "%2F", "\\'", "\\E", "\\1", "c0", "NULL", "rowid"),
    *("'); SELECT error('x'); --", "' || 'a", "</script>", "{{7*7}}", "[/bold]"),
]


def draws(count, pieces=PIECES, longest=5, without=""):
    rng = random.Random(count)
    allowed = [piece for piece in pieces if set(piece).isdisjoint(without)]
    return ["".join(rng.choices(allowed, k=rng.randint(1, longest))) for _ in range(count * SCALE)]
