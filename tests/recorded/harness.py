"""Runs small PySpark programs and writes down what they yield, on Spark and on Acorn DB alike.

A family is a module in a subfolder of this one. Its name is the module's, without the subfolder.
A case is a generator `case_*(spark, tmp)` in a family. It yields frames, plain values, or functions of no arguments
for steps that may raise. Rows are compared as a multiset unless the docstring ends in "[ordered]".
"""

import contextlib
import importlib.util
import io
import json
import math
from pathlib import Path

FOLDER = Path(__file__).parent
FUNCTION_NAMES = FOLDER / "answers" / "function_names.txt"
OPTION_NAMES = FOLDER / "answers" / "option_names.txt"
SETTING_DEFAULTS = FOLDER / "answers" / "setting_defaults.txt"


def families():
    return sorted(path.stem for path in FOLDER.glob("*/*.py"))


def cases(family):
    (file,) = FOLDER.glob(f"*/{family}.py")
    spec = importlib.util.spec_from_file_location(f"recorded_{family}", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {name: case for name, case in vars(module).items() if name.startswith("case_")}


def answers_file(family):
    return FOLDER / "answers" / f"{family}.json"


def observe(case, spark, tmp, errors=None):
    """`errors` receives what was raised, by the number of the step."""
    errors = {} if errors is None else errors
    ordered = (case.__doc__ or "").rstrip().endswith("[ordered]")
    return json.loads(
        json.dumps([_observe(step, ordered, errors, number) for number, step in enumerate(case(spark, tmp), 1)])
    )


def _observe(step, ordered, errors, number):
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            result = step() if callable(step) else step
        if not hasattr(result, "collect"):
            return {"printed": printed.getvalue()} if printed.getvalue() else _plain(result)
        rows = _plain(result.collect())
    except Exception as error:
        errors[number] = error
        condition = error.getCondition() if hasattr(error, "getCondition") else None
        kind = type(error).__name__
        return {"raises": kind if kind == "PythonException" else (condition or kind).split(".")[0]}
    columns = [[field.name, _type(field.dataType), field.nullable] for field in result.schema]
    return {"columns": columns, "rows": rows if ordered else sorted(rows, key=repr)}


def _type(data_type):
    return data_type.jsonValue() if "<" in data_type.simpleString() else data_type.simpleString()


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {"map": sorted(([_plain(k), _plain(v)] for k, v in value.items()), key=repr)}
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.13g}")  # the order of a sum is the engine's own
    if value is None or isinstance(value, bool | int | str):
        return value
    return {"repr": repr(value)}
