"""Reading and writing JSON, text and ORC."""

import bz2
import gzip
import re
from pathlib import Path

from pyspark.sql import functions as F


class Files:
    """`Files(spark, tmp)(text, **options)` is a step that reads a new file."""

    def __init__(self, spark, tmp, format="json"):
        self.spark, self.tmp, self.format, self.count = spark, tmp, format, 0

    def put(self, content, name=None):
        self.count += 1
        path = self.tmp / (name or f"{self.count}.{self.format}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def __call__(self, content, schema=None, **options):
        path = self.put(content)
        return lambda: self.spark.read.load(path, self.format, schema, **options)

    def written(self, frame, **options):
        """A step that gives the ending and the bytes of the one file that `frame` becomes."""

        def write():
            self.count += 1
            frame.coalesce(1).write.save(str(self.tmp / f"out{self.count}"), self.format, **options)
            (file,) = (self.tmp / f"out{self.count}").glob("part-*")
            data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            return file.name.partition(".")[2], data.decode("latin-1")

        return write


def condition(read):
    """The condition of a failure while reading, which PySpark gives only in the text of a Py4J error."""
    try:
        return read().collect()
    except Exception as error:
        found = re.search(r"\[([A-Z_]{8,})[.\]]", str(error))
        return found[1] if found else "fails"


def case_inference(spark, tmp):
    read = Files(spark, tmp)
    yield read('{"b":1,"a":"x","C":[1,-2],"d":{"z":true,"y":null},"é":1.5}\n\n {"b":2.5,"e":[],"f":{},"g":[{}]}\r\n')
    yield read('{"a":1,"b":1,"c":[1],"d":{"x":1},"e":true}\n{"a":"x","b":{"k": 1.50},"c":2,"d":[ 1 ],"e":1e2}')
    yield read('{"a":"","b":["",1],"c":""}\n{"a":1,"b":[2],"c":{"x":1}}')
    yield read(
        '{"a":9223372036854775807,"b":9223372036854775808,"c":1' + "0" * 40 + ',"d":-1}\n{"d":1' + "0" * 25 + "}"
    )
    yield read('{"a":[{"x":1},{"y":"b"},null],"b":[[1],[2.5],[]],"c":[1,"a",{"k":2}],"d":{}}\n{"d":1}')
    yield read('{"a":1,"b":2.50,"c":true,"d":[1],"e":null}', primitivesAsString=True)
    yield read('{"a":1.50,"b":"1,000.5","c":0.001,"e":1,"f":"x"}\n{"a":100.1,"e":0.5}', prefersDecimal=True)
    yield read('{"a":null,"b":[],"c":{"x":null},"d":1,"e":[null]}', dropFieldIfAllNull=True)
    yield read('{"a":"2024-01-02T03:04:05Z","b":"2024-01-02","c":"x","d":"2024-01-02 03:04"}', inferTimestamp=True)
    yield read('{"a":1,"A":2}')
    yield read('{"a":1,"a":2}', "a long")
    yield read('{"":1,"a.b":2,"file_index":3,"filename":"x","it\'s \\"q\\"":4}')
    yield read('{"file_index":3,"a":{"it\'s \\"q\\"":4}}')
    yield read("{}\n{}")
    yield read("\n")
    yield read("")
    yield read('\ufeff{"a":"\\ud83d\\ude00\\u0000\\/"}\r{"a":"\\ud83d"}')
    yield read('{"a":1}|{"a":\n2}|', lineSep="|")


def case_syntax(spark, tmp):
    read = Files(spark, tmp)
    lines = ['{"a":1}', "{'a':2}", "{a:3}", '{"a":/*c*/4}//d', '{"a":05}', '{"a":NaN}', '{"a":-Infinity}', '{"a":nan}']
    lines += [
        '{"a":6,}',
        '{"a":+7}',
        '{"a":.5}',
        '{"a":8}{"a":9}',
        '{"s":"\\q"}',
        '{"s":"\t"}',
        '{"a":1.}',
        '{"a":+INF}',
    ]
    lines += ["null", "12", '"x"', "[]", "[1]", '[{"a":10},null]', '[{"a":11},{"a":12}]', '{"a":13,"s":"x', '{"a":14']
    yield read("\n".join(lines))
    allowed = ["Comments", "UnquotedFieldNames", "NumericLeadingZeros", "BackslashEscapingAnyCharacter"]
    yield read("\n".join(lines), **{f"allow{name}": True for name in [*allowed, "UnquotedControlChars"]})
    yield read("\n".join(lines), allowSingleQuotes=False, allowNonNumericNumbers=False, mode="DROPMALFORMED")
    yield read('{"a":1,}\n{"a":2}')
    yield read('{"a":inf}\n{"a":2.5}', columnNameOfCorruptRecord="bad")
    yield read('null\n{"a":2}')
    yield condition(read('{"a":1}\n{"a"', mode="FAILFAST"))
    yield condition(read('{"a":1}\n{"a":"x"}', "a int", mode="FAILFAST"))
    yield read('{"a":1}', "a int, _corrupt_record int")


def case_given_types(spark, tmp):
    read = Files(spark, tmp)
    values = [
        "1",
        "200",
        "3000000000",
        "1.005",
        "1e2",
        '"7777"',
        '"NaN"',
        '""',
        "true",
        "null",
        '"YWI="',
        '"1,000.5"',
        "[1]",
    ]
    for kind in ["tinyint", "int", "float", "double", "decimal(6,2)", "boolean", "string", "binary"]:
        lines = (f'{{"n":{n},"v":{value}}}' for n, value in enumerate(values))
        yield read("\n".join(lines), f"n int, v {kind}, _corrupt_record string")
    yield read('{"a":1.005,"b":-2.675,"c":3,"d":0.1}', "a decimal(5,2), b decimal(5,2), c double, d float, A2 int")
    yield read('{"a":3000000000,"b":1}\n{"a":1,"B":2}', "a int, b int")
    nested = "n int, a array<int>, s struct<x:int,y:int>, m map<string,int>, r array<struct<x:int,y:int>>"
    lines = [
        '"a":[1,"x",3]',
        '"s":{"x":"x","y":2}',
        '"m":{"p":1,"q":"x"}',
        '"r":[{"x":"x","y":2},{"x":3}]',
        '"r":[{},4]',
    ]
    yield read("\n".join(f'{{{line},"n":{n}}}' for n, line in enumerate(lines)), f"{nested}, _corrupt_record string")
    yield read('{"a":[1,null],"s":{},"m":{"p":1,"q":null},"r":[null,{"y":2,"z":3}]}\n{"m":{}}', nested)
    yield read('[{"a":1},{"a":"x"}]\n{"a":2}', "a int, _corrupt_record string")


def case_times(spark, tmp):
    read = Files(spark, tmp)
    values = ["2024-01-02", "2024-1-2 3:04", "2024-01-02T03:04:05.678+02:00", "02/01/2024", "19", ""]
    lines = [f'{{"d":"{v}","t":"{v}","z":"{v}","a":[{{"d":"{v}"}}],"l":["{v}"]}}' for v in values]
    schema = "d date, t timestamp, z timestamp_ntz, a array<struct<d:date>>, l array<date>"
    yield read("\n".join(lines), schema)
    yield read("\n".join(lines), schema, mode="DROPMALFORMED")
    yield read("\n".join([*lines, '{"d":1,"t":1700000000,"z":1}']), f"{schema}, _corrupt_record string")
    yield read("\n".join(lines[3:4]), schema, dateFormat="dd/MM/yyyy", timestampFormat="MM/dd/yyyy", timeZone="+02:00")


def case_multi_line(spark, tmp):
    read = Files(spark, tmp)
    pretty = '[\n {\n  "a": 1,\n  "b": "é"\n },\n {"a": 2}\n]\n'
    yield read(pretty, multiLine=True)
    yield read(pretty)
    yield read('{\n "a": {"b": [1,\n 2]}\n}', multiLine=True)
    yield read('{\n "a": {"b": [1,\n 2]}\n}', "a string", multiLine=True)
    yield read('{"a":1}\n{"a":2,"b":3}\n', multiLine=True)
    yield read('[{"a":1},\n{"a":2},]', "a int, _corrupt_record string", multiLine=True)
    yield read('[{"a":1},\n{"a":"x"}]', "a int, _corrupt_record string", multiLine=True)
    yield read('[{"a":1},\n{"a":"x"}]', "a int", multiLine=True, mode="DROPMALFORMED")
    yield read("[]", "a int", multiLine=True)
    yield read(pretty.encode("utf-8-sig"), multiLine=True)
    yield read(pretty.encode("utf-16"), multiLine=True)
    yield read(pretty.encode("latin-1"), multiLine=True, encoding="ISO-8859-1")


def case_encodings_and_folders(spark, tmp):
    read = Files(spark, tmp)
    lines = '{"a":"été là.","n":1}\n{"a":"b","n":2}\n'
    yield read(lines.encode("latin-1"))
    yield read(lines.encode("latin-1"), encoding="UTF-8")
    yield read(lines.encode("latin-1"), encoding="ISO-8859-1", lineSep="\n")
    yield read(lines.encode("latin-1"), encoding="ISO-8859-1")
    yield read(lines.encode("utf-16-le"), encoding="UTF-16LE", lineSep="\n")
    yield read(lines.encode("utf-16-le"), encoding="UTF-16LE")
    yield read(lines.encode("utf-16"), encoding="UTF-16", lineSep="\n")
    yield read(lines.encode("utf-16"), "a string, n int")
    read.put(gzip.compress(b'{"a":1}'), "d/k=1/a.json.gz")
    read.put(bz2.compress(b'{"b":2}'), "d/k=2/a.json.bz2")
    read.put('{"a":1.5}', "d/k=3/a.json")
    read.put("{'a':3}\nbad", "d/k=4/a.json")
    read.put('{"a":4}', "d/k=5/a.json")
    yield spark.read.json(str(tmp / "d"))
    read.put("not packed", "d/k=6/a.json.gz")
    yield spark.read.option("ignoreCorruptFiles", True).json(str(tmp / "d"))
    yield lambda: spark.read.json(spark.sparkContext.parallelize(['{"a":1,\n"b":[ 1.50]}', "bad", '{"b":"x"}']))


def case_writing_json(spark, tmp):
    files = Files(spark, tmp)
    frame = spark.sql(
        """SELECT 1 AS `a"b`, CAST(NULL AS INT) AS n, concat('é"/\\\\', chr(10), chr(27)) AS s, 1e7 AS big, 0.1F AS f,
        double('nan') AS nan, 1.50 AS exact, true AS yes, X'00FF' AS bytes, DATE'2024-01-02' AS d,
        TIMESTAMP'2024-01-02 03:04:05.678901' AS t, TIMESTAMP_NTZ'2024-01-02 03:04:05' AS z, array(1, NULL) AS a,
        map(1, 'x', 2, NULL) AS m, named_struct('x', NULL, 'y', array(named_struct('z', 1))) AS r,
        INTERVAL '1' DAY AS i"""
    )
    yield files.written(frame)
    yield files.written(
        frame, ignoreNullFields=False, dateFormat="dd/MM/yy", timestampFormat="HH:mm", timeZone="+02:00"
    )
    yield files.written(frame.select("n"), lineSep="<>|", compression="gzip")
    yield files.written(frame.select("s"), encoding="UTF-16LE")
    yield files.written(frame.select("n").limit(0))
    frame.write.json(str(tmp / "all"))
    yield spark.read.json(str(tmp / "all"), frame.drop("m").schema)
    yield spark.read.json(str(tmp / "all"))


def case_text(spark, tmp):
    read = Files(spark, tmp, "text")
    content = '\ufeffa,"b\r\n\n c\rd\x00\n\n'
    yield read(content)
    yield read(content, wholetext=True)
    yield read(content, lineSep="\n")
    yield read("a--b---", "line string", lineSep="--")
    yield read(b"caf\xe9\n")
    yield read("", wholetext=True)
    yield read("a", "a int")
    yield read("a", "a string, b string")
    yield read("a", lineSep="")
    read.put(gzip.compress(b"x\ny"), "d/k=1/a.gz")
    yield spark.read.text([str(tmp / "d")])
    frame = spark.createDataFrame([('a,"b"\n', 1), (None, 1), ("", 2), (" é", 2)], "s string, k int")
    yield read.written(frame.select("s"))
    yield read.written(frame.select("s"), lineSep="|", compression="gzip")
    yield read.written(frame)
    yield read.written(frame.select("k"))
    frame.write.partitionBy("k").text(str(tmp / "parts"))
    yield spark.read.text(str(tmp / "parts"))


def case_orc(spark, tmp):
    frame = spark.sql(
        """SELECT id AS k, 1Y AS tiny, 'é' AS s, 0.1F AS f, 1.50 AS exact, X'00' AS bytes, DATE'2024-01-02' AS d,
        TIMESTAMP'2024-01-02 03:04:05.678901' AS t, TIMESTAMP_NTZ'2024-01-02 03:04:05' AS z, array(1, NULL) AS a,
        map('x', 1) AS m, named_struct('x', 1, 'y', 'b') AS r FROM range(2)"""
    )
    frame.write.orc(str(tmp / "a"), partitionBy="k")
    yield spark.read.orc(str(tmp / "a"))
    yield spark.read.schema("TINY bigint, absent string, r struct<y:string>").orc(str(tmp / "a"))
    yield sorted({file.name.partition("c000")[2] for file in (tmp / "a").rglob("part-*")})
    spark.range(1).write.orc(str(tmp / "b"), compression="zlib")
    spark.range(1).select(F.lit("x").alias("s")).write.orc(str(tmp / "b"), "append")
    yield spark.read.orc(str(tmp / "b"), mergeSchema=True).select("id", "s")


def case_file_names(spark, tmp):
    files = Files(spark, tmp)
    files.put('{"a":[1,2]}', "d/k=1/a b%é.json")
    files.put('{"a":[3]}', "d/k=2/c.json")
    frame = spark.read.json(str(tmp / "d"))
    name = F.replace(F.input_file_name(), F.lit(str(tmp)))
    yield sorted(uri.replace(str(tmp), "") for uri in frame.inputFiles())
    yield [Path(uri).name for uri in frame.where("k = 2").inputFiles()].count("c.json")
    yield frame.select(F.input_file_name()).schema.json()
    yield frame.withColumn("file", name).where("k = 1")
    yield frame.select(F.explode("a")).where("col > 1").select("col", name.alias("file"))
    yield frame.where(name.endswith("c.json"))
    yield frame.groupBy(name.alias("file")).count()
    yield frame.union(frame).select(name.alias("file"))
    yield frame.groupBy("k").count().select(name.alias("file"))
    yield spark.range(1).select(F.input_file_name())
    yield spark.range(1).inputFiles()
