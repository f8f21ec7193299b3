"""Seeded random Python functions, each translated and compared with CPython on edge rows.

python -m tests.translators.random_functions FIRST_SEED COUNT [plain] [classes] [sets]
"""

import collections
import random
import re
import sys
import types
import warnings

from acorn_db.datatypes.ddl import parse_type
from acorn_db.errors import PySparkPicklingError
from acorn_db.translators.capture.capture import capture
from tests.support.differential import disagreements, edge_rows, translated
from tests.translators import random_objects

TYPES = {"int": ["int", "bigint"], "float": ["double"], "str": ["string"], "bool": ["boolean"]}
CONSTANTS = {
    "int": ["0", "1", "2", "3", "7", "10", "18", "100", "(-1)", "(-5)"],
    "float": ["0.0", "0.5", "1.0", "2.5", "100.25", "(-1.5)"],
    "str": ["''", "'a'", "'ab'", "','", "' '", "'12'", "'é'"],
    "bool": ["True", "False"],
}
COMMON = ["({same} if {bool} else {same})", "({same} or {same})"]
FORMS = {
    "int": [
        *(f"({{int}} {op} {{int}})" for op in ("+", "-", "*", "//", "%", "+", "-")),
        *("(-{int})", "abs({int})", "min({int}, {int})", "max({int}, {int})", "len({str})", "int({float})"),
        *("int({str})", "round({float})", "({int} + {bool})", "{str}.find({str})", "({int} & 7)"),
    ],
    "float": [
        *(f"({{float}} {op} {{float}})" for op in ("+", "-", "*", "/", "%")),
        *("({float} * {int})", "({int} / {int})", "abs({float})", "max({float}, {float})", "float({int})"),
        *("round({float}, 2)", "(-{float})", "float({str})"),
    ],
    "str": [
        *("({str} + {str})", "{str}.strip()", "{str}.lower()", "{str}.upper()", "{str}[1:]", "{str}[:2]", "{str}[-1]"),
        *("str({int})", "{str}.replace('a', {str}[:3])", "{str}.split(',')[0]", "'{{}}-{{}}'.format({str}, {int})"),
    ],
    "bool": [
        *(f"({{{kind}}} {op} {{{kind}}})" for op in ("<", "<=", ">", ">=", "==", "!=") for kind in ("int", "float")),
        *("({str} == {str})", "({str} < {str})", "({str} in {str})", "{str}.startswith({str})", "({int} < {float})"),
        *("(not {any})", "({any} is None)", "({any} is not None)", "({bool} and {bool})", "({bool} or {bool})"),
        *("({int} <= {int} < {int})", "({int} in (1, 2, 7))", "bool({any})", "({any} == {any})"),
    ],
}
HANDLED = ["TypeError", "ValueError", "ZeroDivisionError", "(TypeError, ValueError)", "Exception", "ArithmeticError"]
FAMILIES = {"plain": lambda chance: ("", {}), "classes": random_objects.classes, "sets": random_objects.sets}


class Writer:
    def __init__(self, seed, family):
        self.chance = random.Random(seed)
        self.definitions, self.special_forms = FAMILIES[family](self.chance)
        self.kinds = self.chance.choices(["int", "int", "float", "str"], k=self.chance.randint(1, 3))
        self.returns = self.chance.choice([*self.kinds, "bool"])
        self.variables = {f"a{position}": kind for position, kind in enumerate(self.kinds)}

    def function(self):
        header = f"def function({', '.join(self.variables)}):"
        if not self.special_forms:
            body = [*self.block(2, in_loop=False), f"return {self.expression(self.returns, 2)}"]
            return "\n".join([header, *indented(body)])
        # One refusal hides all else in a function, so these are short.
        self.returns = self.chance.choice([kind for kind in ("int", *TYPES) if kind in self.special_forms])
        body = self.block(0, in_loop=False) if self.chance.random() < 0.2 else []
        result = f"return {self.filled(self.chance.choice(self.special_forms[self.returns]), self.returns, 2)}"
        if self.chance.random() < 0.4:
            handler = [f"except {self.chance.choice([*HANDLED, 'AttributeError'])}:", "    return None"]
            body += ["try:", *indented([result]), *handler]
        else:
            body.append(result)
        return "\n".join([header, *indented(body)])

    def expression(self, kind, depth):
        if kind == "any":
            return self.chance.choice(list(self.variables))
        if kind not in TYPES:
            # A form with no hole for its own kind ends the nesting.
            forms = [form for form in self.special_forms[kind] if depth > 0 or f"{{{kind}}}" not in form]
            return self.filled(self.chance.choice(forms), kind, depth)
        if depth <= 0 or self.chance.random() < 0.25:
            named = [name for name, held in self.variables.items() if held == kind]
            return self.chance.choice(named if named and self.chance.random() < 0.75 else CONSTANTS[kind])
        is_special = kind in self.special_forms and self.chance.random() < 0.2
        return self.filled(
            self.chance.choice(self.special_forms[kind] if is_special else FORMS[kind] + COMMON), kind, depth
        )

    def filled(self, form, kind, depth):
        writer = self

        class Holes(dict):
            def __missing__(self, hole):
                return writer.expression(kind if hole == "same" else hole, depth - 1)

        return form.format_map(Holes())

    def block(self, depth, in_loop):
        return [line for _ in range(self.chance.randint(1, 2)) for line in self.statement(depth, in_loop)]

    def inner(self, header, depth, in_loop, **added):
        """Names that a nested block binds are not used after it."""
        outer, self.variables = self.variables, self.variables | added
        lines = [header, *indented(self.block(depth - 1, in_loop))]
        self.variables = outer
        return lines

    def statement(self, depth, in_loop):
        chance = self.chance
        kind = chance.choice(["assign", "update", "leave"] + ["if", "if", "for", "try"] * bool(depth))
        if kind == "assign":
            name, held = f"v{len(self.variables)}", chance.choice([*self.kinds, "int", "bool"])
            line = f"{name} = {self.expression(held, 2)}"
            self.variables = self.variables | {name: held}
            return [line]
        if kind == "update":
            name, held = chance.choice(list(self.variables.items()))
            return [f"{name} {'=' if held == 'bool' else chance.choice(['=', '+='])} {self.expression(held, 2)}"]
        if kind == "leave":
            ways = [f"return {self.expression(self.returns, 1)}"] * 3 + ["return None", "raise ValueError('no')"]
            return [
                f"if {self.expression('bool', 1)}:",
                "    " + chance.choice(ways + ["break", "continue"] * 2 * in_loop),
            ]
        if kind == "if":
            lines = self.inner(f"if {self.expression('bool', 2)}:", depth, in_loop)
            return lines + (self.inner("else:", depth, in_loop) if chance.random() < 0.5 else [])
        if kind == "for":
            texts = [name for name, held in self.variables.items() if held == "str"]
            if texts and not in_loop and chance.random() < 0.3:
                return self.inner(f"for c in {chance.choice(texts)}[:4]:", depth, True, c="str")
            return self.inner(
                f"for i in {chance.choice(['range(3)', '(1, 5)', 'range(2, 0, -1)'])}:", depth, True, i="int"
            )
        lines = self.inner("try:", depth, in_loop) + self.inner(f"except {chance.choice(HANDLED)}:", depth, in_loop)
        return lines + (self.inner(chance.choice(["else:", "finally:"]), 1, False) if chance.random() < 0.3 else [])


def indented(lines):
    return ["    " + line for line in lines]


def outcome(seed, family="plain"):
    """One of "native", "python", "wrong" and "invalid", and what to show for it."""
    writer = Writer(seed, family)
    inputs = [writer.chance.choice(TYPES[kind]) for kind in writer.kinds]
    source = f"{writer.definitions}\n{writer.function()}"
    # These two cannot be pickled, so Spark takes them only in a module that its workers import.
    module = types.ModuleType("random_module" if re.search("cached_property|singledispatch", source) else "__main__")
    sys.modules["random_module"], namespace = module, vars(module)
    returns = TYPES[writer.returns][-1]
    shown = f"{family} seed {seed}, {inputs} -> {returns}\n{source.removeprefix(random_objects.PREAMBLE)}"
    with warnings.catch_warnings(action="ignore"):
        code = compile(source, "<string>", "exec")
        try:
            exec(code, namespace)
        except Exception as error:
            return "invalid", f"{shown}\nPython refuses these classes: {error!r}"
    try:
        # A worker gets a copy, and copying an object runs some of its special methods.
        copy = capture(namespace["function"]).function
    except PySparkPicklingError as error:
        return "invalid", f"{shown}\nSpark could not send it: {error}"
    result = translated(namespace["function"], inputs, returns, skip=False)
    if result.reason is not None:
        return "python", f"{shown}\n{result.reason}"
    rows = edge_rows([parse_type(kind) for kind in inputs], limit=200)
    wrong, share = disagreements(copy, result.native, inputs, returns, rows)
    if wrong:
        return "wrong", f"{shown}\n{wrong[0]}"
    return ("native", shown) if share >= 0.5 else ("python", f"{shown}\nonly {share:.0%} of its rows ran natively")


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    families = sys.argv[3:] or list(FAMILIES)
    counts = {family: collections.Counter() for family in families}
    for seed in range(first, first + count):
        family = families[seed % len(families)]
        verdict, shown = outcome(seed, family)
        counts[family][verdict] += 1
        if verdict != "native":
            print(f"--- {verdict}: {shown}", flush=True)
    print({family: dict(verdicts) for family, verdicts in counts.items()})
    sys.exit(any(verdicts["wrong"] for verdicts in counts.values()))
