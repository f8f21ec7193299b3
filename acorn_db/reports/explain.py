"""The text of `explain()`."""

from __future__ import annotations

import textwrap

from acorn_db.engine.history.records import QueryContext, Translation
from acorn_db.ir.printing import plan_text


def explanation(query: QueryContext, sql: str) -> str:
    """Return the text of `explain()`: the plan, the UDFs, the cache hits and misses, and the SQL."""
    record = query.record
    cache = [*(f"hit, {hit}" for hit in record.cache_hits), *(f"miss, {miss}" for miss in record.cache_misses)]
    sections = {
        "Plan": plan_text(query.plan),
        "UDFs": "\n".join(map(verdict_text, record.udfs)),
        "Cache": "\n".join(cache) or "no entry is over the same inputs",
        "SQL": sql,
    }
    return "\n\n".join(f"== {title} ==\n{body}" for title, body in sections.items() if body)


def verdict_text(udf: Translation) -> str:
    """Describe whether a UDF runs as SQL or in Python, and why."""
    heading = f"{udf.name}({', '.join(udf.inputs)})" + (f" at {udf.file}:{udf.line}" if udf.file else "")
    if not udf.proved:
        text = f"{heading} runs in Python\n  because: {udf.reason}"
        if udf.decision != udf.reason:
            text += f"\n  tried because: {udf.decision}"
        return text
    details = [
        f"translated because: {udf.decision}",
        f"SQL: {udf.sql}",
        f"guard: {udf.guard}; other rows run in Python" if udf.guard else "guard: none, every row runs as SQL",
    ]
    if udf.assumptions:
        details.append(f"assumed: {'; '.join(udf.assumptions)}")
    return f"{heading} is proved\n" + textwrap.indent("\n".join(details), "  ")
