"""The model of CPython's operations. It is independent of any SQL."""

from __future__ import annotations

from collections.abc import Sequence

from acorn_db.ir.program import Argument, Constant, LoopBody, LoopVariable, Operation, Term
from acorn_db.ir.walk import postorder
from acorn_db.verifier import encoding as enc
from acorn_db.verifier.encoding import EXACT_IN_A_DOUBLE, NAN, sort_of
from acorn_db.verifier.smt import BOOL, FALSE, INT, TRUE, NoModel, Prover, all_, any_, between, ite, not_, number

_RELATIONS = {"eq": "=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class PythonModel:
    """Gives each term of a `Program` its Z3 term, as `model[term]`."""

    def __init__(self, prover: Prover, *, detailed: bool = False) -> None:
        """With `detailed`, a paired operation that declares a `meaning` is modelled by it and not left uninterpreted.

        That is slower, so only the proofs of users' rewrites ask for it.
        """
        self._prover = prover
        self._detailed = detailed
        self._terms: dict[Term, str] = {}
        self.assumed: dict[str, None] = {}
        """The names of the paired operations that were left uninterpreted. The proof assumes their pairings."""

    def __getitem__(self, root: Term) -> str:
        if root not in self._terms:
            for term in postorder([root], lambda term: () if term in self._terms else term.children):
                if term not in self._terms:
                    self._terms[term] = self._prover.define(sort_of(term.type), self._meaning(term))
        return self._terms[root]

    def is_none(self, slot: Argument | LoopVariable) -> str:
        """The formula for "this argument or loop variable is None"."""
        return self._prover.unknown(f"{_slot_name(slot)} is none", BOOL) if slot.nullable else FALSE

    def result_of(self, operation: Operation, args: Sequence[str]) -> str:
        """A paired operation's result for the operands `args`. Nothing is known of it where its SQL would be NULL."""
        self.assumed[operation.name] = None
        return enc.any_value(self._prover, _identity(operation), operation.type, _with_sorts(operation, args))

    def property_of(self, operation: Operation, args: Sequence[str], name: str) -> str:
        """An uninterpreted predicate called `name`, such as "completes", of a paired operation's operands."""
        return self._prover.unknown(f"{name} {_identity(operation)}", BOOL, _with_sorts(operation, args))

    def _meaning(self, term: Term) -> str:
        """The Z3 term for `term`, whose children already have theirs."""
        match term:
            case Constant(value, data_type):
                return enc.encoded(self._prover, value, data_type)
            case Argument() | LoopVariable():
                return enc.any_stored_value(self._prover, _slot_name(term), term.type)
            case LoopBody():
                return self._terms[term.value]
        assert isinstance(term, Operation)
        args = [self._terms[arg] for arg in term.args]
        if term.pairing is not None:
            if self._detailed and (meaning := term.pairing.meaning):
                return self._operation(meaning.name, [*args, *map(number, meaning.constants)])
            return self.result_of(term, args)
        match term.name, term.args:
            case "is_none", (Argument() | LoopVariable() as slot,):
                return self.is_none(slot)
            case "completes", (Operation() as operation,):
                return self._completes(operation)
            case name, (left, right) if name.startswith("float.") and name[6:] in _RELATIONS:
                return self._float_comparison(_RELATIONS[name[6:]], left, right)
        return self._operation(term.name, args)

    def _completes(self, operation: Operation) -> str:
        """The formula for "Python computes this operation without raising"."""
        args = [self._terms[arg] for arg in operation.args]
        if operation.pairing is not None:
            return TRUE if is_total(operation) else self.property_of(operation, args, "completes")
        # Turning an int into a float raises only for one of over 300 digits.
        small = all_(*(between(arg, -(2**64), 2**64) for arg in args))
        return any_(small, self.property_of(operation, args, "completes"))

    def _float_comparison(self, relation: str, left: Term, right: Term) -> str:
        """Compare floats as Python does: false with NaN, and exactly where one side is an int."""
        keys, exact = [], []
        for side, other in ((left, right), (right, left)):
            match side:
                # An int past 2^53 may lie between two doubles, where no key is. Far from it, rounding does no harm.
                case Operation("int.exact_float", (integer,)):
                    keys.append(enc.from_int(self._prover, self._terms[integer]))
                    if not (isinstance(other, Constant) and abs(other.value) < EXACT_IN_A_DOUBLE[1]):
                        exact.append(between(self._terms[integer], *EXACT_IN_A_DOUBLE))
                case _:
                    keys.append(self._terms[side])
        a, b = keys
        ordered = f"({relation} {enc.float_rank(a)} {enc.float_rank(b)})"
        if exact:
            sides = [(self._terms[side], INT) for side in (left, right)]
            unrounded = self._prover.unknown(f"{relation} {left.digest} {right.digest}", BOOL, sides)
            ordered = ite(all_(*exact), ordered, unrounded)
        return all_(f"(distinct {a} {NAN})", f"(distinct {b} {NAN})", ordered)

    def _operation(self, name: str, args: Sequence[str]) -> str:
        """The term for a built-in operation, such as "int.add". Raises `NoModel` for any other."""
        prover = self._prover
        match name.split("."), args:
            case ["and"], _:
                return all_(*args)
            case ["or"], _:
                return any_(*args)
            case ["not"], [a]:
                return not_(a)
            case ["if"], [condition, a, b]:
                return ite(condition, a, b)
            case ["widen"] | ["int", "narrow"], [a]:
                return a
            case [relation], [a, b] if relation in _RELATIONS:
                return f"({_RELATIONS[relation]} {a} {b})"
            case ["int", "add" | "sub" | "mul" as operator], [a, b]:
                return f"({ {'add': '+', 'sub': '-', 'mul': '*'}[operator] } {a} {b})"
            case ["int", "neg"], [a]:
                return f"(- {a})"
            case ["int", "abs"], [a]:
                return f"(abs {a})"
            case ["int", "floordiv"], [a, b]:
                return enc.floored_quotient(a, b)
            # Python's remainder has the divisor's sign; SMT-LIB's is never negative.
            case ["int", "mod"], [a, b]:
                return f"(ite (or (> {b} 0) (= (mod {a} {b}) 0)) (mod {a} {b}) (+ (mod {a} {b}) {b}))"
            case ["int", "to_float"], [a]:
                return enc.from_int(prover, a)
            # Python compares and divides ints without rounding them first.
            case ["int", "exact_float"], [a]:
                return ite(between(a, *EXACT_IN_A_DOUBLE), enc.from_int(prover, a), enc.ieee(prover, "unrounded", a))
            case ["int", "truediv"], [a, b]:
                rounded = enc.ieee(prover, "/", enc.from_int(prover, a), enc.from_int(prover, b))
                exact = all_(between(a, *EXACT_IN_A_DOUBLE), between(b, *EXACT_IN_A_DOUBLE))
                return ite(exact, rounded, enc.ieee(prover, "unrounded /", a, b))
            case ["float", "add" | "sub" | "mul" | "div" as operator], [a, b]:
                return enc.ieee(prover, {"add": "+", "sub": "-", "mul": "*", "div": "/"}[operator], a, b)
            case ["float", "neg"], [a]:
                return enc.float_negated(a)
            case ["float", "abs"], [a]:
                return enc.float_abs(a)
            case ["float", "floor" | "ceil" | "trunc" as rounding], [a]:
                return enc.to_int(prover, rounding, a)
            case ["float", "is_nan"], [a]:
                return f"(= {a} {NAN})"
            case ["str", "concat"], [a, b]:
                return f"(str.++ {a} {b})"
            case ["str", "len"], [a]:
                return enc.length(prover, a)
            case ["str", "contains"], [a, b]:
                return f"(str.contains {a} {b})"
            case ["str", "startswith" | "endswith" as test], [a, b] if self._detailed:
                return enc.affix(prover, "prefix" if test == "startswith" else "suffix", a, b)
            case ["str", "startswith"], [a, b]:
                return f"(str.prefixof {b} {a})"
            case ["str", "endswith"], [a, b]:
                return f"(str.suffixof {b} {a})"
            case ["str", "slice"], [text, start, stop]:
                return enc.substring(prover, text, _position(text, start), _position(text, stop))
            case ["str", "slice_from"], [text, start]:
                return enc.substring(prover, text, _position(text, start), f"(str.len {text})")
            case ["str", "slice_to"], [text, stop]:
                return enc.substring(prover, text, "0", _position(text, stop))
            case ["str", "index"], [text, index]:
                return enc.substring(prover, text, _position(text, index), f"(+ {_position(text, index)} 1)")
        raise NoModel(f"Python's {name}")


def _position(text: str, index: str) -> str:
    """A Python index, which may be negative, as an offset from the start of `text`."""
    return index if index.isdigit() else f"(ite (>= {index} 0) {index} (+ (str.len {text}) {index}))"


def is_total(operation: Operation) -> bool:
    """Whether a paired operation's SQL is NULL only if an operand is. A loop is not: any iteration may give NULL."""
    assert operation.pairing is not None
    return operation.pairing.total and not any(isinstance(arg, LoopBody) for arg in operation.args)


def _slot_name(slot: Argument | LoopVariable) -> str:
    return f"argument {slot.index}" if isinstance(slot, Argument) else f"element {slot.digest}"


def _identity(operation: Operation) -> str:
    """The name of the uninterpreted function for an operation.

    Operations share it if they differ only in their operands. A loop's body is part of the function, not an operand.
    """
    bodies = [arg.digest for arg in operation.args if isinstance(arg, LoopBody)]
    return f"{operation.name} {operation.pairing} {[arg.type for arg in operation.args]} {bodies}"


def _with_sorts(operation: Operation, args: Sequence[str]) -> list[tuple[str, str]]:
    """Pair each operand with its SMT-LIB sort, leaving out loop bodies."""
    pairs = zip(args, operation.args, strict=True)
    return [(text, sort_of(arg.type)) for text, arg in pairs if not isinstance(arg, LoopBody)]
