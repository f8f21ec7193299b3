"""Connects a `Path` to the modules that execute calls, operators and attribute access."""

import acorn_db.translators.intrinsics.load  # noqa: F401  (fills the registry)
from acorn_db.translators.symbolic import attributes, calls, operators


class Python:
    """The implementation of `Semantics`."""

    call = staticmethod(calls.call)
    operate = staticmethod(operators.operate)
    attribute = staticmethod(attributes.attribute)
