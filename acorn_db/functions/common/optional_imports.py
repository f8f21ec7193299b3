"""Imports the libraries that only some functions need. Each is installed by an extra."""

from __future__ import annotations

import importlib
from typing import Any

from acorn_db.errors import PySparkImportError

_EXTRA_BY_PACKAGE = {"cryptography": "aes", "datasketches": "sketches", "lxml": "xpath"}


def library(module: str) -> Any:
    """Import a module, or raise an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise PySparkImportError(
            f"This function needs {package}: pip install 'acorn-db[{_EXTRA_BY_PACKAGE[package]}]'.",
            "PACKAGE_NOT_INSTALLED",
        ) from None
