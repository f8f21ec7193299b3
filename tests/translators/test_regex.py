import random
import re
import sys

import pytest

from acorn_db.translators.intrinsics.text.character_classes import COMMON, characters
from tests.support.differential import assert_translates, disagreements, translated

SAMPLES = [
    "ab12 cd",
    "Café 250 ML",
    "v1.22.333",
    "a@b.example, c_d@e.org",
    "x\ny\n",
    "привет, мир 42",
    "東京 2020",
    "aK",
]
SAMPLES += ["a\u1680b\x85c\x0bd", "\u212a ſ ı", "a\uffffb,c", "#one #two2", "a1b2", "k=v; x=", "abcdefghijkl"]
ROWS = [(text,) for text in SAMPLES]
SIZE = re.compile(r"(?P<amount>\d+)\s?(?P<unit>kg|ml)?", re.IGNORECASE)
SEPARATOR = re.compile(r"\s*[,;]\s*")


def version(text):
    try:
        major, minor, patch = re.search(r"(\d+)\.(\d+)\.(\d+)", text).groups()
    except (AttributeError, TypeError):
        return "none"
    return patch + minor + major


def chosen_pattern(text):
    found = re.match("[a-z]+" if len(text) > 3 else "[^a]", text) or re.search(r"[0-9]", text)
    return None if found is None else found[0]


def missing_group(text):
    try:
        return re.search("a", text).group(1)
    except IndexError:
        return "no group"


USES = {
    "search": (lambda s: bool(re.search(r"\bcd\b|^\d+$", s)), "boolean"),
    "match": (lambda s: re.match(r"a | [A-Z] # comment", s, re.VERBOSE | re.I) is not None, "boolean"),
    "fullmatch": (lambda s: (m := re.fullmatch(r"(a|ab)(.*?)", s, flags=re.S)) and m.group(2), "string"),
    "like": (lambda s: [bool(re.search(pattern, s)) for pattern in ("a(?:)", "b|b", "^", "0%_")], "array<boolean>"),
    "compile": (lambda s: re.compile(r"^y$", re.M).search(s) is None, "boolean"),
    "unset groups": (lambda s: (m := SIZE.search(s)) and [*m.group("unit", 1, 0)], "array<string>"),
    "default": (lambda s: (m := SIZE.search(s)) and [*m.groups("-")], "array<string>"),
    "groupdict": (lambda s: (m := SIZE.search(s)) and m.groupdict(), "struct<amount:string,unit:string>"),
    "empty group": (lambda s: (m := re.match("a(x*)?(y)?", s)) and [*m.groups()], "array<string>"),
    "many groups": (lambda s: (m := re.match("(.)" * 11, s)) and m[11], "string"),
    "span": (lambda s: (m := re.search("[0-9]+", s)) and m.span(), "array<bigint>"),
    "groups": (version, "string"),
    "finditer": (lambda s: [m.group() for m in re.finditer(r"(?a)^.|\b[a-z]", s)], "array<string>"),
    "finditer's groups": (lambda s: [m["unit"] or m[1] for m in SIZE.finditer(s)], "array<string>"),
    "finditer's choices": (lambda s: [m[1] + "|" + m[2] for m in re.finditer("(a|ab)(b?.??)", s)], "array<string>"),
    "sub by a function": (lambda s: re.sub(r"^a|[0-9]+", lambda m: "#" * len(m[0]), s), "string"),
    "sub by groups": (lambda s: re.sub(r"([ _])([a-z])", lambda m: m.group(2).upper(), s), "string"),
    "sub by None": (lambda s: SEPARATOR.sub(lambda m: None if m[0] == "," else "+", s), "string"),
    "split at anchors": (lambda s: re.split(r"(?a)^.|\b[a-z]", s), "array<string>"),
    "chosen": (chosen_pattern, "string"),
    "sub": (lambda s: re.sub(r"[^\w ]+", "", s), "string"),
    "references": (lambda s: re.sub(r"(?P<a>[a-z])([0-9])?", r"\2\\'$1\n\g<a>\g<0>\.", s), "string"),
    "sub once": (lambda s: SEPARATOR.sub("|", s, count=1), "string"),
    "sub of nothing": (lambda s: re.sub(r"^\s*", "", s), "string"),
    "sub by a column": (lambda s: re.sub("[ab]", s, "a-b" + s), "string"),
    "split": (lambda s: SEPARATOR.split(s), "array<string>"),
    "split once": (lambda s: re.split(",", s, maxsplit=1), "array<string>"),
    "split keeping": (lambda s: re.split("([,0-9])", s), "array<string>"),
    "findall": (lambda s: re.findall(r"#?(\w+)", s), "array<string>"),
    "findall tuples": (lambda s: [b + a for a, b in SIZE.findall(s)], "array<string>"),
    "in a loop": (lambda s: [m[1] for part in SEPARATOR.split(s) if (m := re.search("(.)@", part))], "array<string>"),
}


@pytest.mark.parametrize("name", USES)
def test_uses_of_patterns(name):
    function, returns = USES[name]
    assert_translates(function, ["string"], returns, ROWS, share=0.6 if name == "search" else 0.8)


def test_a_missing_group_raises():
    assert_translates(missing_group, ["string"], "string")


def test_a_final_dollar_sees_past_a_line_break():
    assert_translates(lambda s: (m := re.search("[xy]$", s)) and m.span(), ["string"], "array<bigint>", ROWS, share=1)


def test_escape():
    assert_translates(lambda s: re.escape(s), ["string"], "string", [(chr(code),) for code in range(256)], share=1)


@pytest.mark.parametrize("pattern", [r"[^a-zé]+", r"\s+", r"[^\S\n]", r"(?a)\w\b", r"(?m)^.|.$"])
def test_a_pattern_without_tables_runs_on_any_text(pattern):
    spaces = [(chr(code),) for code in range(0x3100) if chr(code).isspace()]
    rows = [*ROWS, *spaces, (chr(sys.maxunicode),)]
    assert_translates(lambda s: re.sub(pattern, "_", s), ["string"], "string", rows, share=1)


@pytest.mark.parametrize("pattern", [r"\w", r"[\W\d]", r"\D", r"(?i)[a-zσß]", r"(?i)[^k]", r"(?ai)[k-s]"])
def test_sets_agree_on_every_common_character(pattern):
    rows = [(characters([block]),) for block in COMMON]
    assert_translates(lambda s: re.sub(pattern, "", s), ["string"], "string", rows, share=1, edges=False)


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"a(?=b)", "lookahead"),
        (r"(a)\1", "back references"),
        (r"(a*)*b", "can be empty"),
        (r"a*", "empty text"),
        (r"a{1001}", "at most 1,000"),
        (r"(?:(a)|(b))+", "some turns"),
    ],
)
def test_refusals(pattern, reason):
    assert (
        reason
        in translated(
            lambda s: re.sub(pattern, r"<\g<0>\1>" if "|" in pattern else "-", s), ["string"], "string"
        ).reason
    )


ATOMS = [*"aaabbAk1 é.", r"\n", r"\d", r"\w", r"\s", r"\W", r"\S", "[ab]", "[^a]", "[Aa]", r"[^\d\s]", "[b-é]"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{,2}", "{1,2}?", "{2,}"]


def random_pattern(chance, depth=2):
    def item():
        roll = chance.random()
        if roll < 0.1:
            return chance.choice(ANCHORS)
        opening = chance.choice(["(", "(", "(", "(?:", "(?i:", "(?-i:", "(?s:"])
        atom = f"{opening}{random_pattern(chance, depth - 1)})" if depth and roll < 0.4 else chance.choice(ATOMS)
        return atom + (chance.choice(REPEATS) if chance.random() < 0.4 else "")

    lengths = chance.choices([0, 1, 2, 3], [1, 8, 8, 4], k=chance.choice([1, 1, 2, 3]))
    return "|".join("".join(item() for _ in range(length)) for length in lengths)


def random_use(chance):
    flags = chance.choice([0, 0, 0, re.I, re.M, re.S, re.A, re.A | re.I])
    pattern = re.compile(random_pattern(chance) + chance.choice(["", "", "", "$"]), flags)
    find = getattr(pattern, chance.choice(["search", "search", "match", "fullmatch"]))
    template = chance.choice(["", "-", r"<\g<0>>", rf"<\g<{pattern.groups}>>"])
    count = chance.choice([0, 0, 1])
    record = f"struct<{', '.join(f'g{number}:string' for number in range(pattern.groups))}>"
    uses = [
        (lambda s: (m := find(s)) and [m[0], *m.groups()], "array<string>"),
        (lambda s: (m := find(s)) and m.span(), "array<bigint>"),
        (lambda s: pattern.sub(template, s, count), "string"),
        (lambda s: pattern.split(s, count), "array<string>"),
        (lambda s: pattern.findall(s), f"array<{record if pattern.groups > 1 else 'string'}>"),
    ]
    return pattern, *chance.choices(uses, [3, 1, 3, 1, 2])[0]


def fuzz(seed, count):
    """How many of `count` random uses of random patterns translate. None may differ from CPython."""
    chance, native = random.Random(seed), 0
    for _ in range(count):
        pattern, function, returns = random_use(chance)
        rows = [("".join(chance.choices("aaaabbbAAB1  \n\néÉ_k\u212a٤", k=n % 7)),) for n in range(80)]
        result = translated(function, ["string"], returns, skip=False)
        if result.reason is None:
            native += 1
            wrong, _ = disagreements(function, result.native, ["string"], returns, rows)
            assert not wrong, (pattern, result.native, wrong[:3])
    return native


def test_random_patterns():
    assert fuzz(seed=0, count=50) >= 25


def test_a_dear_value_is_computed_only_for_the_branch_that_reads_it():
    def one_branch(kind, text):
        return re.sub("a+", "", text).upper() if kind == 1 else text

    def either_branch(kind, text):
        return re.sub("a+", "", text).upper() + ("!" if kind == 1 else "?")

    for function, waits in [(one_branch, True), (either_branch, False)]:
        native = assert_translates(function, ["bigint", "string"], "string").native
        (dear,) = (binding for layer in native.bindings for binding in layer if "regexp_replace" in binding)
        assert ("$1 = 1" in dear) == waits
