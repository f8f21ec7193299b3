"""Runs a scan, and gives its findings as JSON data and as text."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from acorn_db.scanner.constants import Values
from acorn_db.scanner.scopes import Codebase, Imported, Scope
from acorn_db.scanner.sources import Skipped
from acorn_db.scanner.translatability import assess
from acorn_db.scanner.udf_sites import Site, sites_in
from acorn_db.scanner.unsupported_api import lacking_in
from acorn_db.translators.refusal import Blocker

VERSION = 1
Json = dict[str, Any]


def findings(root: Path) -> Json:
    """Scan the code under `root`, and return its UDFs, the unsupported features it uses and the files skipped."""
    # Folding a constant may warn, as `numpy.mean([])` does.
    with warnings.catch_warnings(action="ignore"):
        return _findings(root)


def _findings(root: Path) -> Json:
    codebase = Codebase(root)
    values = Values(codebase)
    udfs: list[Json] = []
    lacking: list[Json] = []
    for file in codebase.files:
        module = codebase.module(file)
        has_star_import = any(
            b.source == Imported("pyspark.sql.functions", 0, "*") for b in module.bindings.get("*", ())
        )
        try:
            for scope in module.with_inner():
                udfs += [found for site in sites_in(scope, values) if (found := _udf(site, values)) not in udfs[-8:]]
                found_lacking = lacking_in(scope, values, has_star_import) if _may_use_spark(module) else ()
                lacking += [{"feature": feature, "file": str(file), "line": line} for feature, line in found_lacking]
        except (SyntaxError, RecursionError) as error:
            codebase.skipped.append(Skipped(str(file), f"a function in it does not compile: {error}"))
    return {
        "version": VERSION,
        "files": len(codebase.files),
        "udfs": sorted(udfs, key=_by_location),
        "lacking": sorted(lacking, key=_by_location),
        "skipped": list(map(asdict, codebase.skipped)),
    }


def _may_use_spark(module: Scope) -> bool:
    """Whether a module imports PySpark, Delta or AWS Glue, or uses the name `spark`."""
    sources = [binding.source for bindings in module.bindings.values() for binding in bindings]
    imports = [source.module for source in sources if isinstance(source, Imported)]
    names = (getattr(node, "id", None) for node in module.nodes)
    return any(name.startswith(("pyspark", "delta", "awsglue")) for name in imports) or "spark" in names


def _by_location(found: Json) -> tuple[str, int]:
    return found["file"], found["line"]


def _udf(site: Site, values: Values) -> Json:
    """Return the finding for one UDF: whether it would translate, what blocks it, and the assumed types."""
    assessment = assess(site, values)
    return {
        "name": site.name,
        "file": site.file,
        "line": site.line,
        "translatable": assessment.translatable,
        "blockers": list(dict.fromkeys(blocker.call or blocker.detail for blocker in assessment.blockers)),
        "obstacles": list(map(_obstacle, assessment.blockers)),
        "assumed": assessment.assumed,
    }


def _obstacle(blocker: Blocker) -> Json:
    place = asdict(blocker.at) if blocker.at else {"file": None, "line": None}
    return {"call": blocker.call, "detail": blocker.detail, "hint": blocker.reason.value} | place


def lines_of(found: Json) -> Iterator[str]:
    """Yield the lines of the text report for the result of `findings`."""
    for udf in found["udfs"]:
        if not udf["translatable"]:
            verdict = "stays in Python"
        elif udf["blockers"]:
            verdict = "would translate in part"
        else:
            verdict = "would translate"
        yield f"{udf['file']}:{udf['line']}: {udf['name']} {verdict}"
        if udf["assumed"]:
            yield f"    assuming {', '.join(f'{name}: {kind}' for name, kind in udf['assumed'].items())}"
        yield from (f"    {o['file']}:{o['line']}: {o['detail']}" for o in udf["obstacles"])
    yield from (f"{use['file']}:{use['line']}: Acorn DB lacks {use['feature']}" for use in found["lacking"])
    yield from (f"{skipped['file']}: skipped, {skipped['reason']}" for skipped in found["skipped"])
    translatable, features = sum(u["translatable"] for u in found["udfs"]), {use["feature"] for use in found["lacking"]}
    yield (
        f"Files: {found['files']:,}. UDFs: {len(found['udfs']):,}, of which {translatable:,} would translate. "
        f"Lacking features: {len(features):,}. Skipped: {len(found['skipped']):,}."
    )
