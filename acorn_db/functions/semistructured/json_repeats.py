"""Maps from JSON objects that repeat a key. Spark keeps every entry, which a DuckDB map cannot do.

If a parsed map is taken apart at once, repeated keys are made distinct by a marker that never reaches the result. If it
becomes a dict, only the last value is visible. Any other use of a map with a repeated key raises an error.
"""

from __future__ import annotations

from acorn_db.datatypes import classes as t
from acorn_db.formats.json.repeated_keys import MARK, Repeats
from acorn_db.functions.common.nested_types import holds_map
from acorn_db.functions.registry import Definition
from acorn_db.ir.expr import Call, Expr, GetField, IsNull, Literal, Trait

_KEY = f"split_part(e.key, chr({ord(MARK)}), 1)"
_PICKS_A_PART = frozenset({"map_item", "array_item", "array_element", "array_fields", "map_values"})
_SHOWS_KEYS = {
    "map_keys": f"list_transform(map_entries($1), lambda e: {_KEY})",
    "map_entries": f"list_transform(map_entries($1), lambda e: struct_pack(f0 := {_KEY}, f1 := e.value))",
}
_TAKES_APART = frozenset({*_PICKS_A_PART, *_SHOWS_KEYS, "size", "map_contains_key"})

for _name, _form in _SHOWS_KEYS.items():
    Definition(lambda call: call.args[0], scalar_form=_form, spark_form=f"{_name}($1)").register(f"unmarked {_name}")


def with_repeats(expr: Expr, repeats: Repeats) -> Expr:
    """If `expr` is a `from_json` that rejects repeated keys, return one that handles them as `repeats` says.

    Any other expression is returned unchanged.
    """
    match expr:
        case Call("from_json", (text, Call() as stage, options)) if stage.own_traits & Trait.FALLIBLE:
            lenient = stage.replace(args=(*stage.args[:-1], Literal(repeats.value, t.STRING)), own_traits=0)
            return expr.replace(args=(text, lenient, options))
    return expr


def keep_repeated_keys(use: Call | GetField | IsNull) -> Expr | None:
    """Rewrite `use` to keep repeated keys, if it only takes apart a map that was just parsed. Else return None."""
    if not use.traits & Trait.FALLIBLE or (isinstance(use, Call) and use.name not in _TAKES_APART):
        return None
    path: list[Expr] = [use]
    part = use.children[0]
    while isinstance(part, GetField) or (isinstance(part, Call) and part.name in _PICKS_A_PART):
        path.append(part)
        part = part.children[0]
    marked = with_repeats(part, Repeats.MARKED)
    if marked is part or holds_map(use.type):
        return None
    for step in reversed(path):
        marked = step.replace(args=(marked, *step.args[1:])) if isinstance(step, Call) else step.replace(child=marked)
    if isinstance(use, Call) and use.name in _SHOWS_KEYS:
        return marked.replace(name=f"unmarked {use.name}")
    return marked
