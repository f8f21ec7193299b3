"""Python's ways of using a value, as a `Path` needs them."""

import acorn_db.translators.intrinsics.load  # noqa: F401  (fills the registry)
from acorn_db.translators.symbolic import attributes, calls, operators


class Python:
    call = staticmethod(calls.call)
    operate = staticmethod(operators.operate)
    attribute = staticmethod(attributes.attribute)
