"""Whatever a user's text holds, it comes back as it was given."""

import json
import re
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from acorn_db.sql import Window
from acorn_db.sql import functions as F
from tests.support.texts import draws


def backticked(name):
    return "`" + name.replace("`", "``") + "`"


@pytest.mark.parametrize("name", draws(12))
def test_column_names(eager, name):
    column = F.col(backticked(name))
    frame = eager.createDataFrame([(1, 2), (1, 3)], [name, "other"])
    frame = frame.withColumn("rank", F.rank().over(Window.partitionBy(column).orderBy("other")))
    (row,) = frame.filter(column == 1).groupBy(column).agg(F.sum("rank").alias("sum")).collect()
    assert row.asDict() == {name: 1, "sum": 3}
    nested = frame.select(F.struct(column).alias("s"))
    found = nested.select("s", F.col("s")[name], F.to_json("s")).first()
    assert (found[0].asDict(), found[1], json.loads(found[2])) == ({name: 1}, 1, {name: 1})


@pytest.mark.filterwarnings("ignore::acorn_db.backends.files.misreads.MisreadWarning")
@pytest.mark.parametrize("format", ["parquet", "json", "csv"])
@pytest.mark.parametrize("text", draws(5, without="\0\r\n"))
def test_names_and_values_in_files(spark, tmp_path, format, text):
    text = f"<{text}>"
    frame = spark.createDataFrame([(text, text)], [text, "part"])
    frame.write.format(format).option("header", True).partitionBy("part").save(str(tmp_path / "out"))
    found = spark.read.format(format).option("header", True).load(str(tmp_path / "out"))
    assert [row.asDict() for row in found.collect()] == [{text: text, "part": text}]


@pytest.mark.parametrize("name", draws(10, without="\0/"))
def test_paths(session, tmp_path, name):
    home = tmp_path / f"a{name}"
    for is_stored in (False, True):
        spark = session(admission="always", dir=str(home / "cache"))
        if not is_stored:
            spark.range(3).write.parquet(str(home / "out"))
            pq.write_table(pa.table({"id": [4]}), home / "out" / f"b{name}.parquet")
        unglobbed = re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", str(home / "out"))
        assert spark.read.parquet(unglobbed).agg(F.sum("id")).collect() == [(7,)]
        assert (not spark.acorn.last_query.files_read) == is_stored
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize("text", draws(16))
def test_literals(eager, text):
    frame = eager.createDataFrame([(text,), (text + "x",)], "s string")
    by_udf = F.udf(lambda s: s + text, "string")("s")
    found = frame.filter(F.col("s").isin(text, "other")).select(
        F.lit(text), F.concat_ws(text, "s", "s"), F.create_map(F.lit(text), "s")[text], by_udf
    )
    assert found.collect() == [(text, text * 3, text, text * 2)]
    assert eager.sql("SELECT :text", {"text": text}).collect() == [(text,)]


@pytest.mark.parametrize("text", draws(8, without='\0\r\n"\\,'))
def test_options(spark, tmp_path, text):
    text = f"<{text}>"
    (tmp_path / "null.csv").write_text(f"{text},b\n", encoding="utf-8")
    (tmp_path / "sep.csv").write_text(f"1{text}2\n", encoding="utf-8")
    assert spark.read.csv(str(tmp_path / "null.csv"), nullValue=text).collect() == [(None, "b")]
    assert spark.read.csv(str(tmp_path / "sep.csv"), sep=text).collect() == [("1", "2")]
    assert spark.read.text(str(tmp_path / "sep.csv"), lineSep=text).collect() == [("1",), ("2\n",)]
    spark.createDataFrame([(None, 1)], "a string, b int").write.csv(str(tmp_path / "out"), nullValue=text)
    assert [file.read_text("utf-8") for file in (tmp_path / "out").glob("*.csv")] == [f"{text},1\n"]


@pytest.mark.parametrize("text", draws(14))
def test_patterns(spark, text):
    text = f"<{text}>"
    like, regex, replacement = (re.sub(signs, r"\\\g<0>", text) for signs in (r"[\\%_]", r"[!-/:-@\[-`{-~]", r"[\\$]"))
    pattern, day = "yyyy'" + text.replace("'", "''") + "'MM", F.lit("2024-03-01").cast("date")
    s = F.col("s")
    found = spark.createDataFrame([(f"2024{text}03",)], "s string").select(
        s.like(f"2024{like}03") & s.rlike(f"4{regex}0") & s.contains(text) & (F.to_date(s, pattern) == day),
        F.split(s, regex),
        F.regexp_replace(s, "^2024", replacement),
        F.date_format(day, pattern),
    )
    assert found.collect() == [(True, ["2024", "03"], f"{text}{text}03", f"2024{text}03")]


def markup_of(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.extend([tag, *dict(attributes)])
    parser.feed(page)
    return set(found)


@pytest.mark.parametrize("text", draws(3))
def test_reports(eager, tmp_path, capsys, text):
    text = f"</script></pre>'\" odd=1><odd>{text}"

    def function(s):
        return s + text

    function.__name__ = function.__qualname__ = text
    eager.conf.set("spark.app.name", text)
    frame = eager.createDataFrame([(text,)], [text]).select(F.udf(function)(backticked(text)).alias(text), F.lit(text))
    frame.collect()
    frame.explain()
    for name in ("report.html", "report.json"):
        eager.acorn.report(str(tmp_path / name))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "odd" not in markup_of(page) and "&lt;odd&gt;" in page and "<odd>" in capsys.readouterr().out
    assert json.dumps(text) in json.dumps(json.loads((tmp_path / "report.json").read_text("utf-8")))
