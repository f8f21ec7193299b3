import json
import sys
from textwrap import dedent

import pytest

from acorn_db.cli import main

HEADER = "from pyspark.sql import functions as F, types as T\n"


@pytest.fixture
def scan(tmp_path, capsys):
    """Writes files, and scans them. A bare text is the body of `job.py`."""

    def run(job=None, **files):
        for name, text in (files | ({"job.py": HEADER + dedent(job)} if job else {})).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        main(["scan", str(tmp_path), "--json"])
        found = json.loads(capsys.readouterr().out)
        return found | {"named": {udf["name"]: udf for udf in found["udfs"]}}

    return run


def verdicts(found):
    return {udf["name"]: udf["translatable"] for udf in found["udfs"]}


def test_every_spelling_is_found_once(scan):
    found = scan("""
        import functools
        import pyspark.sql.functions
        from pyspark.sql.functions import udf as make, pandas_udf

        @F.udf
        def bare(s): return s.strip()
        @make("int")
        def typed(s): return len(s)
        @F.udf(returnType=T.ArrayType(T.StringType()))
        def words(s): return s.split()
        @pandas_udf("double")
        def series(v): return v * 2
        def add(a, b): return a + b
        def plain(n): return n + 1
        def later(n): return n - 1
        def registered(n): return n * 2
        def once(n): return n * 3

        plain = pyspark.sql.functions.udf(plain, T.DoubleType())
        named = F.udf(f=lambda n: -n, returnType="double")
        curried = F.udf(returnType="double")(later)
        frame.select(F.udf(functools.partial(add, 1), "double")("n"))
        spark.udf.register("twice", registered, "double")
        spark.udf.register("again", typed)
        unsteady = F.udf(once, "double").asNondeterministic()
        people.filter(lambda p: p.age > 18 and p["name"].startswith("A"))
        people.rdd.filter(lambda row: row)
        table.map(lambda cell: cell)
    """)
    assert len(found["udfs"]) == 11
    assert [name for name, translates in verdicts(found).items() if not translates] == ["series", "once"]
    assert found["named"]["<lambda>"]["assumed"] == {"p.age": "double", "p.name": "string"}
    assert (found["named"]["typed"]["line"], found["named"]["typed"]["assumed"]) == (10, {"s": "string"})


def test_helpers_and_constants_are_followed_across_modules(scan):
    files = {
        "shop/__init__.py": "from .text import tidy",
        "shop/text.py": """
            import re
            from . import tables
            SPACES = re.compile(r" +")
            def tidy(s):
                return tables.NAMES.get(SPACES.sub(" ", s), s)
            def fuzzy(s):
                import difflib
                from rapidfuzz.distance import Levenshtein
                return difflib.SequenceMatcher(None, s, "a").ratio() + Levenshtein.distance(s.swapcase(), "b")
        """,
        "shop/tables.py": "NAMES = {'a b': 'AB'}",
    }
    found = scan("import shop.text\nfrom shop import tidy\nF.udf(tidy)\nF.udf(lambda s: shop.text.fuzzy(s))", **files)
    assert verdicts(found) == {"tidy": True, "<lambda>": False}
    blockers = {"difflib.SequenceMatcher", "rapidfuzz.distance.Levenshtein.distance", "str.swapcase"}
    assert set(found["named"]["<lambda>"]["blockers"]) == blockers
    assert found["named"]["tidy"]["file"].endswith("text.py")


def test_closures_objects_and_values_known_only_at_run_time(scan):
    found = scan("""
        import dataclasses, enum, functools, joblib

        def logged(inner):
            @functools.wraps(inner)
            def wrapper(*args):
                return None if args[0] is None else inner(*args)
            return wrapper

        @F.udf("int")
        @logged
        def year(day): return day.year

        class Size(enum.Enum):
            SMALL = 1
        @dataclasses.dataclass
        class Rate:
            share: float = 0.5
        class Scaler:
            def __init__(self, factor): self.factor = factor
            def __call__(self, x): return x * self.factor * Rate().share + Size.SMALL.value
            def halved(self, x): return x / self.factor
            def column(self): return F.udf(self.halved, "double")
        F.udf(Scaler(2.0), "double")

        def job(spark, threshold, path):
            rates = spark.sparkContext.broadcast(load(path))
            model = joblib.load(path)
            above = F.udf(lambda x: x > threshold + 1, "boolean")
            rate = F.udf(lambda code: rates.value.get(code, "none"))
            guess = F.udf(lambda x: model.predict(x), "double")
            return F.udf(path.chosen)
    """)
    assert verdicts(found) == dict.fromkeys(["year", "halved", "Scaler", "above", "rate"], True) | {
        "guess": False,
        "chosen": False,
    }
    assert found["named"]["above"]["assumed"] == {"x": "double", "threshold": "double"}
    assert found["named"]["guess"]["blockers"] == ["joblib.load().predict"]


def test_nothing_is_imported_or_run(scan, tmp_path):
    mark = f"open({str(tmp_path / 'ran')!r}, 'w')"
    found = scan(
        f"""
        import loud
        {mark}
        class Meta:
            def __init_subclass__(cls): {mark}
            def __init__(self): self.file = {mark}
            @property
            def size(self): return {mark}
        class Child(Meta): pass
        size, chosen = Child().size, sorted([2, 1], key=lambda n: {mark})
        def noisy(inner):
            {mark}
            return inner

        @F.udf
        @noisy
        def quiet(s, default={mark}):
            import louder
            return loud.shout(s) + louder.shout(s) + size + chosen + str({mark})
        """,
        **{f"{name}.py": f"{mark}\ndef shout(s): return s.upper()" for name in ("loud", "louder")},
    )
    assert "open" in found["named"]["quiet"]["blockers"]
    assert not (tmp_path / "ran").exists() and not {"loud", "louder"} & set(sys.modules)


def test_notebooks_odd_files_and_lacking_features(scan, tmp_path, capsys):
    cells = [
        "%pip install x\nfrom pyspark.sql.functions import *",
        "%%sql\nSELECT 1",
        "def (",
        "a = udf(lambda s: s[0])",
    ]
    files = {
        "book.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": [cell]} for cell in cells]}),
        "torn.ipynb": '{"cells": [',
        "old.py": "print 'hello'",
        "nul.py": b"\0",
        "deep.py": "x = " + "(" * 500 + ")" * 500,
        "latin.py": f"# coding: latin-1\r\n{HEADER}b = F.udf(lambda s: s + 'é')".encode("latin-1"),
        "bom.py": f"{HEADER}c = F.udf(lambda s: s)".encode("utf-8-sig"),
        ".venv/hidden.py": f"{HEADER}d = F.udf(lambda s: s)",
    }
    job = """
        from pyspark.ml import Pipeline
        spark.readStream.load()
        spark.read.format("delta").load(path).select(F.java_method("a"), F.col("b"))
    """
    found = scan(job, **files)
    assert verdicts(found) == {"a": True, "b": True, "c": True}
    assert found["named"]["a"]["line"] == 6
    assert {skipped["file"].rpartition("/")[2] for skipped in found["skipped"]} == set(list(files)[:5])
    lacking = {"pyspark.ml", "SparkSession.readStream", "the format delta", "functions.java_method"}
    assert {use["feature"] for use in found["lacking"]} == lacking
    main(["scan", str(tmp_path / "bom.py")])
    assert "bom.py:2: c would translate" in capsys.readouterr().out


def test_no_descriptor_or_borrowed_initialiser_is_run(scan, tmp_path):
    found = scan(f"""
        import dataclasses, functools
        def mark(*_): open({str(tmp_path / "ran")!r}, "w")
        class Rates:
            @classmethod
            @property
            def today(cls): mark()
        class Borrowed:
            __init__ = functools.partial(mark)
        @dataclasses.dataclass
        class Limits:
            most: int
        rate, borrowed, limits = Rates.today, Borrowed(), Limits(3)
        priced = F.udf(lambda n: (n, rate, borrowed))
        capped = F.udf(lambda n: min(n, limits.most), "double")
    """)
    assert not (tmp_path / "ran").exists()
    assert (found["named"]["capped"]["translatable"], found["named"]["capped"]["assumed"]) == (True, {"n": "double"})


def test_a_partial_of_udf_makes_udfs(scan):
    kinds = f"{HEADER}import functools\ntext_udf = functools.partial(F.udf, returnType='string')"
    job = """
        import kinds
        from kinds import text_udf
        called = kinds.text_udf(lambda s: s.strip())
        @text_udf
        def decorated(s): return s[1:]
        @F.pandas_udf("double")
        def mean(v): return v.mean()
    """
    assumed = {udf["name"]: udf["assumed"] for udf in scan(job, **{"kinds.py": kinds})["udfs"]}
    assert assumed == {"called": {"s": "string"}, "decorated": {"s": "string"}, "mean": {}}


@pytest.mark.parametrize(
    "cell",
    [
        "!ls \\\n  -l\n{}",
        "frame.show?\n\n{}",
        "%time x = 1\n!echo it's\n{}",
        "text = ('%s'\n  %name)\n{}",
        "if True:\n    files = !ls\n{}",
        "\n\n  {}",
        "\n%%time\n{}",
    ],
)
def test_a_cell_is_read_as_ipython_reads_it(scan, cell):
    cells = [{"cell_type": "code", "source": text} for text in (HEADER, cell.format("a = F.udf(lambda s: s[0])"))]
    found = scan(**{"book.ipynb": json.dumps({"cells": cells})})
    assert ([udf["line"] for udf in found["udfs"]], found["skipped"]) == ([4], [])


def test_lacking_features_in_other_spellings(scan):
    found = scan("""
        from pyspark import ml, sql
        spark.read.load(path, format="delta").write.save(path, format="csv")
    """)
    assert [use["feature"] for use in found["lacking"]] == ["pyspark.ml", "the format delta"]


def test_a_file_reached_by_an_import_is_named_as_the_others_are(scan, tmp_path, monkeypatch, capsys):
    scan("from text import tidy\nF.udf(tidy)", **{"text.py": "def tidy(s): return s.strip()"})
    monkeypatch.chdir(tmp_path)
    main(["scan", "."])
    assert capsys.readouterr().out.startswith("text.py:1: tidy")


def test_modules_may_import_everything_from_one_another(scan):
    found = scan(
        "from other import *\nsize = F.udf(lambda s: len(s) + STEP)", **{"other.py": "from job import *\nSTEP = 1"}
    )
    assert (list(verdicts(found).values()), found["skipped"]) == ([True], [])


@pytest.mark.parametrize("otherwise", ["s", "s or None"])
def test_a_type_on_which_it_only_raises_is_not_assumed(scan, otherwise):
    found = scan(f"mend = F.udf(lambda s: s.encode('latin1').decode('unicode-escape') if s else {otherwise})")
    assert list(verdicts(found).values()) == [False]
