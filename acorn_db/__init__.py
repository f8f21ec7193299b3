"""Run PySpark programs unchanged, in process, on DuckDB."""

import importlib
from typing import TYPE_CHECKING, Any

from acorn_db._activation import activate

if TYPE_CHECKING:
    from acorn_db.sql.proofs import translate, verify
    from acorn_db.translators.capture.origin import pure

__all__ = ["activate", "pure", "translate", "verify"]

# Loaded on first use, so that `import acorn_db` costs nothing.
_HOMES = {
    "pure": "acorn_db.translators.capture.origin",
    "translate": "acorn_db.sql.proofs",
    "verify": "acorn_db.sql.proofs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'acorn_db' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
