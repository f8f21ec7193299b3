"""Says where a step of a recorded case differs from Spark's answer. Steps are in the form that the harness gives."""

import itertools
import json

MOST_LINES = 8


def differences(got, wanted):
    """A line for each difference, with both values. There are none if the two steps are equal."""
    if _text(got) == _text(wanted):
        return []
    if not (_is_frame(got) and _is_frame(wanted)):
        return [_both("the result", got, wanted)]
    lines = list(_of_frames(got, wanted))
    if len(lines) > MOST_LINES:
        return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more"]
    return lines


def _of_frames(got, wanted):
    columns = list(itertools.zip_longest(got["columns"], wanted["columns"]))
    for number, (ours, sparks) in enumerate(columns, 1):
        if ours != sparks:
            yield _both(f"column {number} `{(sparks or ours)[0]}`, its name, type and nullability", ours, sparks)
    if len(got["columns"]) != len(wanted["columns"]):
        return

    # A wrong value can move its row in the sorted list, so rows that both sides have are left out before pairing.
    extra, missing = _without(got["rows"], wanted["rows"]), _without(wanted["rows"], got["rows"])
    if not extra and not missing and _text(got["rows"]) != _text(wanted["rows"]):
        yield _both("the order of the rows", got["rows"], wanted["rows"])
    for sparks_row in missing:
        if not extra:
            yield f"a row is missing: {_text(sparks_row)}"
            continue
        unequal = [_unequal_cells(row, sparks_row) for row in extra]
        nearest = min(range(len(extra)), key=lambda at: len(unequal[at]))
        row = extra.pop(nearest)
        for at in unequal[nearest]:
            yield _both(f"column {at + 1} `{wanted['columns'][at][0]}`", row[at], sparks_row[at])
    for row in extra:
        yield f"a row that Spark does not have: {_text(row)}"


def _without(rows, others):
    """`rows` less `others`, as multisets."""
    left = list(map(_text, rows))
    for other in map(_text, others):
        if other in left:
            left.remove(other)
    return list(map(json.loads, left))


def _unequal_cells(row, other):
    return [at for at, (a, b) in enumerate(zip(row, other, strict=True)) if _text(a) != _text(b)]


def _is_frame(step):
    return isinstance(step, dict) and "columns" in step


def _both(what, got, wanted):
    return f"{what}: got {_text(got)}, Spark gives {_text(wanted)}"


def _text(value):
    """Values are compared as JSON text, in which 1, 1.0 and true differ, and so do the two zeros."""
    return json.dumps(value, ensure_ascii=False)
