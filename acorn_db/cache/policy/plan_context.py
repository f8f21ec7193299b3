"""What an operator's position in its plan says about how it may be served and whether it should be stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from acorn_db.cache.matching.lookup import Order
from acorn_db.ir.expr import Trait, traits_of
from acorn_db.ir.order import is_grand_total, read_in_order, streaming_into
from acorn_db.ir.plan import Aggregate, Limit, Plan, Select, Sort, Window, operators, subqueries_in
from acorn_db.ir.walk import postorder


class PlanContext:
    """Facts about the operators of one plan that depend on what is above them. Each is computed on first use."""

    def __init__(self, root: Plan, root_order: Order) -> None:
        self._root = root
        self._root_order = Order.EXACT if root.ordered else root_order

    def order_of(self, operator: Plan) -> Order:
        """The order in which the rows of `operator` must come."""
        if is_grand_total(operator):
            return Order.ANY
        if operator.ordered or operator in self._read_in_order:
            return Order.EXACT
        return self._root_order if operator in self._streaming_into_root else Order.ANY

    @cached_property
    def _streaming_into_root(self) -> set[Plan]:
        return streaming_into([self._root])

    @cached_property
    def _read_in_order(self) -> set[Plan]:
        """The operators whose order of rows decides a value, or which rows a limit keeps."""
        # On Spark no row identity is computed, so ties fall by the order in which rows arrive.
        traits = Trait.POSITIONAL | Trait.ORDER_DEPENDENT
        order_dependent = [
            operator
            for operator in operators(self._root, traits)
            if isinstance(operator, Aggregate | Window) and traits_of(operator.expressions) & traits
        ]
        return read_in_order(self._root) | streaming_into(operator.inputs[0] for operator in order_dependent)

    @cached_property
    def under_random_values(self) -> set[Plan]:
        """The operators below a call such as `rand()`. On Spark they decide the partitions, and so the values."""
        randomized = (
            operator
            for operator in operators(self._root, Trait.NONDETERMINISTIC)
            if traits_of(operator.expressions) & Trait.IMMOVABLE == Trait.IMMOVABLE
        )
        return _down_from([source for operator in randomized for source in operator.inputs], lambda _: True)

    @cached_property
    def cut_short(self) -> set[Plan]:
        """Operators that a limit may stop early. Storing one would run it to its end."""
        limited = [operator.child for operator in operators(self._root) if isinstance(operator, Limit)]
        return {plan for plan in streaming_into(limited) if not isinstance(plan, Aggregate | Sort | Window)}

    @cached_property
    def shared(self) -> set[Plan]:
        """The operators that the plan reads more than once."""
        readers = Counter(source for operator in operators(self._root) for source in operator.children)
        return {source for source, count in readers.items() if count > 1} | self._compared_with_their_total

    @cached_property
    def _compared_with_their_total(self) -> set[Plan]:
        """The aggregates that a scalar subquery summarises and that the outer query reads too.

        The outer query's copy has its filters pushed into it, so the two are recognised by their scans and types.
        """

        def signature(groups: Aggregate) -> object:
            return groups.scans, tuple(column.type for column in groups.columns)

        if not self._scalar_subqueries:
            return set()
        signatures = Counter(signature(o) for o in operators(self._root) if isinstance(o, Aggregate) and o.keys)
        in_subqueries = _down_from(self._scalar_subqueries, lambda o: len(o.inputs) == 1 and not _has_keys(o))
        return {o for o in in_subqueries if isinstance(o, Aggregate) and signatures[signature(o)] > 1}

    @cached_property
    def _scalar_subqueries(self) -> list[Plan]:
        expressions = (expr for operator in operators(self._root, Trait.SUBQUERY) for expr in operator.expressions)
        return [subquery.plan for subquery in subqueries_in(expressions) if subquery.is_one_value]

    @cached_property
    def near_root(self) -> set[Plan]:
        """Operators with only projections, filters, sorts and limits above them, in the query or a scalar subquery."""
        roots = [self._root, *self._scalar_subqueries]
        return _down_from(roots, lambda o: isinstance(o, Select | Sort | Limit) and len(o.inputs) == 1)

    @cached_property
    def shown_whole(self) -> set[Plan]:
        """Operators all of whose rows are in the result."""
        return _down_from(
            [self._root],
            lambda o: isinstance(o, Sort) or (isinstance(o, Select) and len(o.inputs) == 1 and not o.predicates),
        )


def _has_keys(operator: Plan) -> bool:
    return isinstance(operator, Aggregate) and bool(operator.keys)


def _down_from(roots: Iterable[Plan], through: Callable[[Plan], bool]) -> set[Plan]:
    """`roots`, and the operators below them that are reached by passing only through those that `through` takes."""

    def inputs(operator: Plan) -> Sequence[Plan]:
        return operator.inputs if through(operator) else ()

    return set(postorder(roots, inputs))
