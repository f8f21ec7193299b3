import functools
import random
import string
import sys

import pytest

from acorn_db.datatypes.ddl import parse_type
from tests.support.differential import assert_translates, edge_rows

S, SS, SN, SNN = ["string"], ["string", "string"], ["string", "bigint"], ["string", "bigint", "bigint"]
LIST = "array<string>"
PIECES = [*"aaabB ,,-\t\n\r'\"\\0_é😀\u0301\xa0\x85\x1c\x00", "  ", "::", ":", "\r\n", "ab", "long enough to spill"]


def texts(pieces=PIECES, count=400, longest=7, seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices(pieces, k=chance.randint(0, longest))) for _ in range(count)]


def rows_for(inputs):
    chance = random.Random(1)
    others = {"string": texts(longest=2, seed=2), "bigint": range(-9, 10)}
    return [(text, *(chance.choice(others[kind]) for kind in inputs[1:])) for text in texts()]


def check(source, inputs, returns, rows=None, *, share=0.5, spark_share=None, edges=True):
    function = eval(f"lambda {', '.join('stu'[: len(inputs)])}: {source}", {"string": string, "caught": caught})
    rows = rows_for(inputs) if rows is None else rows
    rows = [*rows, *(edge_rows(list(map(parse_type, inputs)), limit=300) if edges else ())]
    assert_translates(function, inputs, returns, rows, share=share, spark_share=spark_share, edges=False)


def caught(compute):
    try:
        return str(compute())
    except ValueError:
        return "ValueError"
    except IndexError:
        return "IndexError"
    except KeyError:
        return "KeyError"
    except TypeError:
        return "TypeError"


def cases(*groups):
    return pytest.mark.parametrize(
        ("source", "inputs", "returns"),
        [
            pytest.param(source, inputs, returns, id=source)
            for inputs, returns, *sources in groups
            for source in sources
        ],
    )


@cases(
    (SS, "array<boolean>", "[s < t, s <= t, s > t, s >= t, t in s]"),
    (SS, "array<boolean>", "[s.startswith(t), s.endswith((t, 'a')), s.startswith(()), s.startswith('a', 1)]"),
    (S, LIST, "[s[:2], s[2:], s[-3:], s[:-2], s[1:4], s[4:1], s[1:-1], s[-4:-2], s[-4:3], s[-2:0], s[:], s[:10**30]]"),
    (S, LIST, "[s[::-1], s[4:1:-1], s[-1:-4:-1], s[:-1:-1], s[-9::-1]]"),
    (S, LIST, "[caught(lambda: s[0]), caught(lambda: s[3]), caught(lambda: s[-1]), caught(lambda: s[-3])]"),
    (S, LIST, "[c + '.' for c in s]"),
    (SN, LIST, "[s[t:], s[:t], caught(lambda: s[t])]"),
    (SNN, "string", "s[t:u]", "s[t:u:-1]"),
    (S, LIST, "[s.ljust(5), s.rjust(5, '*'), s.center(5), s.center(6), s.zfill(5), s.zfill(-1)]"),
    (S, "string", "caught(lambda: chr(ord(s) + 1))", "caught(lambda: chr(len(s) - 2))"),
    (S, LIST, "[s.strip(), s.lstrip(), s.rstrip(), s.strip('a,'), s.lstrip('^-]\\\\'), s.rstrip('é\\n'), s.strip('')]"),
    (SS, LIST, "[s.strip(t), s.lstrip(t), s.rstrip(t), s.removeprefix(t), s.removesuffix(t)]"),
    (
        S,
        f"array<{LIST}>",
        "[s.split(), s.split(','), s.split('::'), s.rsplit(','), s.splitlines(), s.splitlines(True)]",
    ),
    (S, f"array<{LIST}>", "[s.split(',', 0), s.split(',', 1), s.split('aa', 2), s.rsplit('a', 0), s.rsplit('a', 2)]"),
    (S, f"array<{LIST}>", "[s.split(None, 0), s.split(maxsplit=2), s.rsplit(None, 0), s.rsplit(None, 1)]"),
    (S, LIST, "s.rsplit('::', 1)", "[*s.partition('a')]", "[*s.rpartition('::')]"),
    (SS, LIST, "s.split(t)", "s.split(t, 1)", "[*s.partition(t)]", "[*s.rpartition(t)]"),
    (SS, "string", "caught(lambda: len(s.split(t)))", "caught(lambda: s.index(t))", "s.replace(t, '<>')"),
    (S, "string", "s.split(',')[0]", "s.split()[-1]", "string.capwords(s)", "string.capwords(s, ',')"),
    (SS, "string", "t.join(s.split('a'))", "t.join(s)", "caught(lambda: '-'.join([s, t, 'x']))"),
    (S, "string", "''.join(c for c in s if c not in string.punctuation)"),
    (SS, "array<bigint>", "[s.find(t), s.rfind(t), s.count(t)]"),
    (S, "array<bigint>", "[s.rfind('a'), s.rfind('::'), s.rfind('é'), s.count('aa'), s.count('a', 2)]"),
    (SNN, "array<bigint>", "[s.find('a', t), s.rfind('a', t, u)]"),
    (SS, LIST, "[s.replace('a', t), s.replace('a', t, 1), s.replace('::', '', 2)]"),
    (S, "string", "s.translate(str.maketrans('', '', string.punctuation))", "s.translate({97: 'b', 98: 'c\\\\1'})"),
    (S, "string", "s.translate(str.maketrans('é,-', 'e\\\\\\\\', '\\\\'))", "repr(s)", "ascii(s[:1])"),
    (SN, "string", "str([s[:1], t, None, (1.5,), {'k': t > 0}])"),
)
def test_on_awkward_text(source, inputs, returns):
    check(source, inputs, returns)


def test_repeating_and_padding_to_a_column_of_widths():
    source = "[s * t, t * '-', s.ljust(t), s.rjust(t, '*'), s.zfill(t), s.center(t, 'é')]"
    # Python would fill the memory with the edge rows.
    check(source, SN, LIST, [*rows_for(SN), ("a", -(2**63)), ("a", 10**5)], share=0.99, edges=False)


@pytest.mark.parametrize("kind", [LIST, "array<bigint>"])
def test_joining_what_is_no_string_raises(kind):
    check("caught(lambda: ', '.join(s))", [kind], "string", [], share=1)
    check("str(s)", [kind], "string", [])


@functools.cache
def every_character():
    return [chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000]


@pytest.mark.parametrize("name", ["lower", "upper", "casefold", "capitalize", "title"])
def test_case(name):
    sample = [c for c in every_character() if c.lower() != c.upper() or c.islower() or c.isupper() or c < "\u3000"]
    check(f"s.{name}()", S, "string", [(f"{c}a{c} {c}",) for c in sample], share=0 if name == "title" else 0.3)
    words = texts([*"abAB  -'1éÉßжЖ日😀", "word"], longest=9)
    if name == "title":
        check("s.title()", S, "string", [(word,) for word in words], share=0.1)
        words = [word for word in texts([*"abAB  éÉ", "word", "- ", "1 ", "\0 "], longest=9) if word.count(" ") < 3]
    check(f"s.{name}()", S, "string", [(word,) for word in words], share=1, edges=False)


@pytest.mark.parametrize("name", [name for name in dir(str) if name.startswith("is")])
def test_character_tests(name):
    real, characters = getattr(str, name), [*every_character(), "\U00020000", "\U000e0100", chr(sys.maxunicode)]
    answers = list(map(real, characters))
    borders = [at for at in range(1, len(answers)) if answers[at] != answers[at - 1]]
    rows = [(characters[at - step],) for at in borders for step in (0, 1)]
    rows += [(text,) for text in texts([*"aAbB1 _ǅ"], longest=4)]
    check(f"s.{name}()", S, "boolean", rows, share=0.05 if name in ("istitle", "isidentifier") else 1)


def test_every_space_is_stripped_and_split_at():
    rows = [(f"{c}a{c}b{c}",) for c in every_character() if c.isspace() or c < "\xff" or "\u2000" < c < "\u2070"]
    check("[[s.strip()], s.split(), s.splitlines()]", S, f"array<{LIST}>", rows, share=1)


NUMERALS = [*"00112959..++--__ee  Ex,fb\t\x0b\x1c\x00\xa0٤é", "inf", "nan", "inity", "(1)", "0x", "9" * 17, "e400"]


@pytest.mark.parametrize("source", ["int(s)", "float(s)", "int(s, 16)", "int(s, 2)"])
def test_parsing_numbers(source):
    rows = [(text,) for text in [*texts(NUMERALS, 6000, 5), "0" * 5000, str(-(2**63)), str(2**63)]]
    check(f"caught(lambda: {source})", S, "string", rows, share=0.6 if "," in source else 0.95)


def numbers(kind):
    chance = random.Random(3)
    if kind == "bigint":
        return [(chance.randint(-(10**size), 10**size),) for size in range(19) for _ in range(10)]
    halves = [(chance.randint(-9999, 9999) / chance.choice([2, 8, 200, 1000]),) for _ in range(300)]
    nines = [(10.0**size * (1 - 10.0**-digits),) for size in range(-6, 8) for digits in range(1, 9)]
    return halves + nines + [(chance.uniform(-1, 1) * 10 ** chance.randint(-9, 16),) for _ in range(300)]


@pytest.mark.parametrize(
    ("kind", "specs"),
    [
        ("bigint", ["", "d", ",", "_d", "+,d", " d", "05d", "+06", "<6", "*^7", "x=+8", ".2f", "s", ".2"]),
        ("bigint", ["x", "04X", "#x", "#X", "+#b", "#o", "08b"]),
        (
            "double",
            ["f", ".0f", ".2f", ",.2f", ",.0f", "+_.1f", "010.3f", ">9.1F", ".12f", ".0%", ",.1%", "d"],
        ),
        ("double", ["", "e", ".0e", ".2E", ".12e", "g", ".0g", ".3g", ".12G", "+"]),
        ("boolean", ["", "d", ">5", ".1f"]),
        ("string", ["", "s", "5", ">5", "é^6", ".2", "05", "'<4.3s", "d"]),
    ],
)
def test_format_specs(kind, specs):
    source = ", ".join(f"caught(lambda: format(s, {spec!r}))" for spec in specs)
    check(
        f"[{source}]", [kind], LIST, numbers(kind) if kind in ("bigint", "double") else [], share=0.8, spark_share=0.5
    )


@pytest.mark.parametrize(
    "source",
    [
        "f'{s}: {t:03d} {u:.1f} {s!r:>8} {t=}'",
        "format(u, '.1f' if t > 2 else '.3f')",
        "'{} {{}} {:>{}} {name!s}'.format(s, t, 6, name=u)",
        "'{1[0]}{0}{1[1]:.2f}'.format(s, (t, u))",
        "('{a}' if t > 2 else '{b}' if t > 0 else '{}{0}').format(s, a=u)",
        "'%s|%5d|%-5d|%+.2f|%05.1f|%x|%%|%-4s|%4.1s|%i' % (s, t, t, u, u, t, s, s, t)",
        "'%s' % u + '%d' % s",
        "'%(a)s %(b)03d' % {'a': s, 'b': t}",
        "bin(t) + hex(t) + oct(t) + repr(u) + str(t > 0)",
    ],
)
def test_templates(source):
    check(f"caught(lambda: {source})", ["string", "bigint", "double"], "string", [], share=0.6)
