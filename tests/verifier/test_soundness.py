"""What is proved is true: wrong SQL is never proved, proofs replay on the real engines, and Z3 alone re-checks them."""

import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from acorn_db.datatypes import classes as t
from acorn_db.datatypes.ddl import parse_type
from acorn_db.engine.udfs.translation import attempt
from acorn_db.engine.verify.samples import rows_to_try
from acorn_db.ir.program import Argument, Constant, Lowered, Operation, Pairing, Program, subterms
from acorn_db.ir.udf import Convention, NativeSql
from acorn_db.sql.udf import captured
from acorn_db.translators.codegen.lowering import lower
from acorn_db.translators.intrinsics.registry import OPERATORS
from acorn_db.translators.program import execute
from acorn_db.translators.symbolic.terms import NO, YES
from acorn_db.verifier import encoding as enc
from acorn_db.verifier import equivalence, smt
from acorn_db.verifier.equivalence import Proved, Refuted, check
from acorn_db.verifier.models.python import PythonModel
from acorn_db.verifier.syntax.duckdb import parse_one
from tests.support.differential import disagreements, edge_rows, translated


def bucket(age):
    if age is None:
        return "unknown"
    if age < 13:
        return "child"
    return "teen" if age <= 19 else "adult" if age != 65 else "retiring"


def discounted(price, rate):
    if not 0.05 <= rate < 0.07 or price > 100.0:
        return None
    return price * (1 - rate)


def hashed(x):
    h = 7
    for i in range(2):
        h = (h * 31 + x + i) % 1009
    return h


def ratio(a, b):
    try:
        return a // b + a % b
    except ZeroDivisionError:
        return -1


def labelled(s):
    return s + "!" if s.startswith("ab") and len(s) > 3 else s[1:]


def total_above(xs, floor):
    total = 0
    for x in xs:
        if x is not None and x > floor:
            total += x
    return total


def scaled(xs):
    return [x * 3 - 1 for x in xs if x != 2]


UDFS = [
    pytest.param(function, inputs, returns, id=function.__name__)
    for function, inputs, returns in [
        (bucket, ["int"], "string"),
        (discounted, ["double", "double"], "double"),
        (hashed, ["bigint"], "int"),
        (ratio, ["int", "int"], "int"),
        (labelled, ["string"], "string"),
        (total_above, ["array<bigint>", "int"], "bigint"),
        (scaled, ["array<bigint>"], "array<bigint>"),
        (lambda n, x: n > x or n / 4 < 2.5, ["bigint", "double"], "boolean"),
    ]
]
MUTATIONS_EACH = 40
OPERATOR_SWAPS = "< <=, <= <, > >=, >= >, = <>, <> =, + -, - +, * +, / *, // %, % //, OR AND"
SWAPS = [
    *((f" {re.escape(old)} ", f" {new} ") for old, new in map(str.split, OPERATOR_SWAPS.split(","))),
    (r"(?<=\)) AND ", " OR "),
    (r"\bNOT ", ""),
    (" IS NULL", " IS NOT NULL"),
    ("TRY_CAST", "CAST"),
    ("BIGINT", "INTEGER"),
    ("starts_with", "contains"),
    (r"(?<![\w$.'])\d+(?![\w.])", lambda found: str(int(found[0]) + 1)),
    (r"\d\.\d+e0", lambda found: f"{float(found[0]) * 2}e0"),
    (r"'[a-z!]+'", "'other'"),
    (r"\$1\b", "$2"),
    (r"\$2\b", "$1"),
    (r"BETWEEN -?\d+ AND \d+", "IS NOT NULL"),
    (r" AND NOT isnan\([^()]*\)", ""),
    ("WHEN ", "WHEN NOT "),
    ("WHEN ", "WHEN true OR "),
    ("THEN ", "THEN NULL WHEN false THEN "),
    (r"THEN (\S+) ELSE (\S+) END", lambda found: f"THEN {found[2]} ELSE {found[1]} END"),
    (r"(?s)^.+$", "true"),
]


def program_of(function, inputs, returns):
    arguments = [Argument(index, parse_type(kind), True) for index, kind in enumerate(inputs)]
    return execute(captured(function, parse_type(returns), Convention.ARROW), arguments).program


def parts_of(program):
    return list(subterms([program.returns, program.is_none, program.value]))


def telling_rows(function, program):
    """A row that Z3 found for each path, and each constant with its neighbours."""
    types = [argument.type for argument in program.arguments]
    # Those of the source too: a decoder's mistake must not choose its own test.
    constants = [*function.__code__.co_consts, *(t.value for t in parts_of(program) if isinstance(t, Constant))]
    rows = rows_to_try(types, constants, None, 2**63)
    tests = [
        term
        for term in parts_of(program)
        if isinstance(term, Operation) and term.type == t.BOOLEAN and term.name not in ("and", "or", "not")
    ]
    with smt.conversation(60) as prover:
        python = PythonModel(prover)
        wanted = [term for argument in program.arguments for term in (python.is_none(argument), python[argument])]
        branches = [python[term] for term in tests if not term.free]
        unseen = python[program.returns]
        while not any(isinstance(kind, t.ArrayType) for kind in types):
            if not (values := prover.example(unseen, "Another path?", [*wanted, *branches])[1]):
                break
            found = zip(types, values[::2], values[1::2], strict=False)
            rows.append(tuple(None if none else enc.decoded(value, kind) for kind, none, value in found))
            taken = zip(branches, values[len(wanted) :], strict=True)
            unseen = smt.all_(unseen, smt.any_(*(smt.not_(test) if held else test for test, held in taken)))
    return rows


def mutants(sql):
    texts = [*(text for layer in sql.bindings for text in layer), sql.guard, sql.value]
    for position, text in enumerate(texts):
        for pattern, replacement in SWAPS:
            for found in re.finditer(pattern, text):
                new = replacement(found) if callable(replacement) else replacement
                changed = iter(
                    [*texts[:position], text[: found.start()] + new + text[found.end() :], *texts[position + 1 :]]
                )
                bindings = tuple(tuple(next(changed) for _ in layer) for layer in sql.bindings)
                yield NativeSql(sql.arity, bindings, *changed)


@pytest.mark.parametrize(("function", "inputs", "returns"), UDFS)
def test_each_path_and_boundary_replays(function, inputs, returns):
    result = translated(function, inputs, returns)
    assert result.reason is None
    rows = telling_rows(function, program_of(function, inputs, returns))
    wrong, share = disagreements(function, result.native, inputs, returns, rows)
    assert not wrong
    assert share > 0.5


def test_replay_catches_a_mistake_that_both_sides_of_a_proof_share(monkeypatch):
    monkeypatch.setitem(OPERATORS["lt"], (int, int), OPERATORS["le"][int, int])
    attempt.cache_clear()
    result = translated(bucket, ["int"], "string")
    attempt.cache_clear()
    assert result.reason is None
    rows = telling_rows(bucket, program_of(bucket, ["int"], "string"))
    assert disagreements(bucket, result.native, ["int"], "string", rows)[0] == [
        "(13,): SQL gives 'child', Python 'teen'"
    ]


@pytest.mark.parametrize(("function", "inputs", "returns"), UDFS)
def test_no_wrong_mutant_is_proved(monkeypatch, function, inputs, returns):
    monkeypatch.setattr(equivalence, "SECONDS", 0.3)
    program = program_of(function, inputs, returns)
    lowered = lower(program)
    rows = [*telling_rows(function, program), *edge_rows([argument.type for argument in program.arguments], 300)]
    chosen = list(mutants(lowered.sql))
    chosen = random.Random(0).sample(chosen, min(MUTATIONS_EACH, len(chosen)))
    verdicts = {sql: check(program, replace(lowered, sql=sql)) for sql in chosen}
    # Mutants that merely fail to parse would test nothing.
    assert sum(isinstance(verdict, Refuted) for verdict in verdicts.values()) > len(chosen) / 3
    proved = [sql for sql, verdict in verdicts.items() if isinstance(verdict, Proved)]
    for sql in proved:
        assert not disagreements(function, sql, inputs, returns, rows)[0], sql


@pytest.mark.parametrize(("function", "inputs", "returns"), UDFS)
def test_the_z3_program_gives_a_saved_proof_the_same_answers(function, inputs, returns):
    script = translated(function, inputs, returns).script
    recorded = re.findall(r"\(check-sat\) \(pop\) ; (\w+)", script)
    z3 = Path(sys.executable).with_name("z3")
    answers = subprocess.run([z3, "-T:60", "-in"], input=script, capture_output=True, text=True, check=True).stdout
    assert answers.split() == recorded
    assert "unsat" in recorded


def is_proved(function, inputs, returns, change):
    """Whether the function's own SQL is proved once `change` has rewritten it. As it is, it must be."""
    program = program_of(function, inputs, returns)
    lowered = lower(program)
    assert isinstance(check(program, lowered), Proved)
    return isinstance(check(program, change(lowered)), Proved)


def giving(value):
    return lambda lowered: replace(lowered, sql=replace(lowered.sql, value=value))


def test_a_pairings_bounds_say_nothing_of_rows_where_its_sql_is_null():
    def small(n):
        return (n * n | 1) < 2**63

    assert not small(2**40)
    program = program_of(small, ["bigint"], "boolean")
    (term,) = [term for term in parts_of(program) if isinstance(term, Operation) and term.pairing]
    paired = lower(Program(program.arguments, YES, NO, NO, term))
    sql = replace(paired.sql, guard="$1 IS NOT NULL", value="true")
    assert not isinstance(check(program, replace(paired, sql=sql)), Proved)


def test_an_int_may_lie_between_two_doubles():
    def between(n):
        return 2.0**53 < n < 2.0**53 + 2

    assert between(2**53 + 1)
    wrong = Lowered(NativeSql(1, (), "$1 IS NOT NULL", "false"), (), {})
    assert not isinstance(check(program_of(between, ["bigint"], "boolean"), wrong), Proved)


def test_a_long_string_on_one_branch_rules_out_no_row_on_the_other(monkeypatch):
    monkeypatch.setattr(enc, "MAX_LENGTH", 2)
    program = program_of(lambda s, flag: len(s + "ab") if flag else len(s), ["string", "boolean"], "bigint")
    wrong = NativeSql(2, (), "$1 IS NOT NULL AND NOT $2", "0::BIGINT")
    assert not isinstance(check(program, Lowered(wrong, (), {})), Proved)


@pytest.mark.parametrize(
    ("function", "kind", "returns", "wrong"),
    [
        (lambda n: n + 1, "tinyint", "bigint", "CAST($1 + 1 AS BIGINT)"),
        (lambda n: n + 0.0, "bigint", "double", "CAST(CAST($1 AS HUGEINT) AS DOUBLE) + 0e0"),
        (
            lambda n: n,
            "bigint",
            "bigint",
            "CAST(CASE WHEN true THEN $1 ELSE CAST(NULL AS DECIMAL(38,30)) END AS BIGINT)",
        ),
        (lambda n: n, "bigint", "bigint", "invoke(lambda a: invoke(lambda A: a, 0), $1)"),
        (lambda n: n, "bigint", "bigint", "$1) FROM range(2) WHERE (true"),
        (lambda n: n, "bigint", "bigint", "invoke(lambda a, b: a, $1)"),
        (lambda n: n, "bigint", "bigint", f"$1 + {2**128} - {2**128}"),
        (lambda n: n + 0.0, "bigint", "double", "CAST('x' AS DOUBLE)"),
    ],
)
def test_sql_that_duckdb_reads_otherwise_is_not_proved(function, kind, returns, wrong):
    assert not is_proved(function, [kind], returns, giving(wrong))


def test_the_widest_decimal_is_not_an_integer():
    number = Argument(0, t.DecimalType(38, 0), False)
    wrong = NativeSql(1, (), "$1 BETWEEN 1 AND 9", "$1 // 1")
    assert not isinstance(check(Program((number,), YES, NO, NO, number), Lowered(wrong, (), {})), Proved)


def test_an_operand_cannot_read_a_parameter_of_the_pattern_around_it():
    x = Argument(0, t.LONG, False)
    pairing = Pairing("invoke(lambda _k: $1 + _k, 0)", total=True)
    program = Program((x,), YES, NO, NO, Operation("int +0", (x,), t.LONG, pairing))

    def proves(sql):
        return isinstance(check(program, Lowered(NativeSql(1, (), "true", sql), (), {})), Proved)

    assert proves("invoke(lambda _j: invoke(lambda _k: _j + _k, 0), $1)")
    assert not proves("invoke(lambda _k: invoke(lambda _k: _k + _k, 0), $1)")


def test_two_lambdas_for_one_loop_may_give_up_on_different_rows():
    def with_a_lambda_that_gives_up(lowered):
        ((loop,),) = lowered.sql.bindings
        hopeless = re.sub(r"(lambda x\w+): .*\)\)\)$", r"\1: CAST(NULL AS DOUBLE))))", loop)
        assert hopeless != loop
        return giving(hopeless)(lowered)

    assert not is_proved(lambda xs: [-x for x in xs], ["array<double>"], "array<double>", with_a_lambda_that_gives_up)


def test_an_inner_loop_cannot_pass_the_outer_element_off_as_its_own():
    def function(xs):
        negated = [-x for x in xs]
        return [negated for _ in xs]

    def nested(lowered):
        (inner,), (outer,), *rest = lowered.sql.bindings
        own, enclosing = (re.search(r"lambda (x\w+):", text)[1] for text in (inner, outer))
        confused = re.sub(rf"(?<!lambda ){own}", enclosing, inner)
        bindings = ((inner,), (outer.replace("$2", confused),), *rest)
        return replace(lowered, sql=replace(lowered.sql, bindings=bindings))

    assert not is_proved(function, ["array<double>"], "array<array<double>>", nested)


def test_the_names_of_a_structs_fields_tell_casts_apart():
    assert parse_one("CAST($1 AS STRUCT(f0 INT, f1 INT))") != parse_one("CAST($1 AS STRUCT(f1 INT, f0 INT))")
