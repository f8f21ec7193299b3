"""Reading CSV."""

import bz2
import gzip
import random
import re
import zlib


class Files:
    """`Files(spark, tmp)(text, **options)` is a step that reads a new file."""

    def __init__(self, spark, tmp):
        self.spark, self.tmp, self.count = spark, tmp, 0

    def put(self, content, name=None):
        self.count += 1
        path = self.tmp / (name or f"{self.count}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def __call__(self, content, schema=None, **options):
        path = self.put(content)
        return lambda: self.spark.read.load(path, "csv", schema, **options)

    def columns(self, columns, **options):
        """Infer the types of columns of equal length."""
        lines = ["|".join(row) for row in zip(*columns, strict=True)]
        return self("\n".join(lines), sep="|", inferSchema=True, **options)


def condition(read):
    """The condition of a failure while reading, which PySpark gives only in the text of a Py4J error."""
    try:
        return read().collect()
    except Exception as error:
        found = re.search(r"\[([A-Z_]{8,})[.\]]", str(error))
        return found[1] if found else "fails"


def case_headers(spark, tmp):
    read = Files(spark, tmp)
    yield read('id,val,val,ID,,"", x,NA\n1,2,3,4,5,6,7,8\n', header=True)
    yield read('a,NA,,""\n1,2,3,4\n', header=True, nullValue="NA")
    yield read("\ufeffa,b\r\n1,2\r\na,b\r\n", header=True, inferSchema=True)
    yield read("a,b\r1,2\r3,4\n5,6", header=True)
    yield read("Sales in March\nitem,cost\nrope,3\n", header=True)
    yield read("a,a,a1\n1,2,3\n", header=True)
    yield read("\n \n", header=True)
    yield read("a,b\n1,2\n", "x int, y int", header=True)
    yield read("a,b\n1,2\n", "A int, b int", header=True, enforceSchema=False)
    yield condition(read("a,b\n1,2\n", "b int, a int", header=True, enforceSchema=False))


def case_several_files(spark, tmp):
    files = Files(spark, tmp)
    files.put("a,b\n1,2\n", "d/1.csv")
    files.put("x,y,z\n3,4,5\n6,7,8\n", "d/2.csv")
    files.put("", "d/3.csv")
    yield spark.read.csv(str(tmp / "d"), header=True, inferSchema=True)
    files.put(gzip.compress(b"k\n1\n"), "z/a.csv.gz")
    files.put(bz2.compress(b"k\n2\n"), "z/b.csv.bz2")
    files.put(zlib.compress(b"k\n3\n"), "z/c.csv.deflate")
    yield spark.read.csv(str(tmp / "z"), header=True, inferSchema=True)
    files.put("k,v\nx,1\n", "p/k=1/a.csv")
    files.put('k,v\n"y"z,2\n', "p/k=2/a.csv")
    files.put("k,v\nx,3\n", "p/k=3/a.csv")
    yield spark.read.csv(str(tmp / "p"), header=True)


def case_modes(spark, tmp):
    read = Files(spark, tmp)
    text = "1,a\nx,b\n3\n4,d,extra\n,\n"
    for schema in ("n int, s string", "n int, _corrupt_record string, s string"):
        yield read(text, schema)
        yield read(text, schema, mode="dropMalformed")
    yield read(text, "n int, s string, bad string", columnNameOfCorruptRecord="bad")
    yield read(text, "n int, _corrupt_record int")
    yield read(text, "n int, s string", mode="unheard of")
    yield read("1,a\nx,b\n", "n int, s string", mode="DROPMALFORMED")
    yield read("1,a\n2,b\n", "n int", mode="DROPMALFORMED")
    yield read("1,a\n2,b\n", "n int, s string, more date")
    yield read('1,"a\nb"\r\nx,"c\nd"\r\n', "n int, s string, _corrupt_record string", multiLine=True)
    yield condition(read("1,a\n2,b\n", "n int, s string", mode="FAILFAST"))
    yield condition(read("1,a\nx,b\n", "n int, s string", mode="FAILFAST"))
    yield condition(read("1,a\n2\n", "n int, s string", mode="FAILFAST"))


def case_values_by_type(spark, tmp):
    read = Files(spark, tmp)
    numbers = ["1", "+1", "-0", "007", " 1", "1 ", "1.0", "1.", ".5", "1e2", "1d", "1F", "1_0", "0x10", "1,000", "300"]
    numbers += ["3000000000", "NaN", "nan", "Inf", "-Inf", "inf", "Infinity", "-Infinity", "+NaN", "1e999", "2.345"]
    numbers += ["-2.345", "1e-3", "true", "TRUE", " true", "t", "-", "99999.995", "1.5e1"]
    schema = "text string, b byte, i int, l long, f float, d double, m decimal(7,2), flag boolean, raw binary"
    yield read("\n".join("|".join([text] * 9) for text in numbers), schema, sep="|")
    yield read("x\nup\ndown\nNaN\nInf\n", "d double", nanValue="x", positiveInf="up", negativeInf="down")
    times = ["2020-01-02", "2020-1-2", "2020-01", "2020", " 2020-01-02 ", "2020-02-30", "2020/01/02", "20200102"]
    times += ["2020-01-02 03:04:05", "2020-01-02T03:04:05.678Z", "2020-01-02 03:04", "2020-01-02 03:04:05+02:00"]
    times += ["2020-01-02T03:04:05.1234567", "2020-01-02 24:00:00", "2020-01-02 x", "2020-01-02 03:04:05 Asia/Tokyo"]
    text, schema = "\n".join("|".join([time] * 4) for time in times), "s string, d date, t timestamp, n timestamp_ntz"
    yield read(text, schema, sep="|")
    yield read(text, schema, sep="|", timeZone="America/New_York")
    formats = {"dateFormat": "d/M/yyyy", "timestampFormat": "dd.MM.yyyy HH:mm", "timestampNTZFormat": "yyyyMMddHH"}
    text = "a,2/1/2020,02.01.2020 03:04,2020010203\nb,2020-01-02,2020-01-02 03:04:05,2020-01-02\n"
    yield read(text, schema, **formats)
    yield read(text, schema, enableDateTimeParsingFallback=True, **formats)
    yield read("1\n", "a array<int>")
    yield read("1\n", "a void")


def case_inference(spark, tmp):
    read = Files(spark, tmp)
    huge = "12345678901234567890"
    numbers = [("1", "-2"), ("1", "3000000000"), ("1", huge), (huge, "1"), ("3000000000", "1,5"), ("1,200", "7")]
    numbers += [("7", "1,200"), (huge, "1.5"), ("1e3", "1"), ("1.", "2"), ("1E+2", "1.5e1"), ("1d", "2f"), (" 1", "2")]
    numbers += [
        ("NaN", "Inf"),
        ("9" * 39, "1"),
        ("1", "true"),
        ("TRUE", "false"),
        ("", ""),
        ("1,2.5", "1"),
        ("0x1", ""),
    ]
    numbers += [("1,200", "123456"), ("0,0", "00,1"), ("+1", "-0"), ("1e40", "1"), ("1.5", "1,200"), ("1,200", "1.5")]
    yield read.columns(numbers)
    yield read.columns([("1.5", "22.25"), ("1", "0.001"), ("1e3", "1.5")], prefersDecimal=True)
    day, time = "2020-01-02", "2020-01-02 03:04:05"
    times = [(day, day), (day, time), (time, day), ("2020-1-2", ""), ("2020-01", ""), (day, "1"), (day, "true")]
    times += [(f"{time}Z", time), (day, "2020-02-30"), ("2020", time), (time, "2020"), (f" {day}", ""), (day, "2020")]
    yield read.columns(times)
    yield read.columns(times[:3], preferDate=False)
    yield read.columns([("02/01/2020", ""), (day, ""), ("02/01/2020", time)], dateFormat="dd/MM/yyyy")
    yield read.columns([("02/01/2020 03", ""), (day, ""), (time, "")], timestampFormat="dd/MM/yyyy HH")
    yield read.columns([("02/01/2020 03", ""), (time, "")], timestampNTZFormat="dd/MM/yyyy HH")
    yield lambda: read.columns([("12:30", "01:02:03"), ("12:30:00", "01:02:03")])().dtypes
    yield read("a,b\n1\n2,3,x\n", header=True, inferSchema=True)


def case_nulls_and_blanks(spark, tmp):
    read = Files(spark, tmp)
    text = 'a,,"",NA,"NA", , b ," c ", "d" \n'
    yield read(text)
    yield read(text, nullValue="NA")
    yield read(text, emptyValue="none")
    yield read(text, emptyValue="NA", nullValue="NA")
    yield read(text, ignoreLeadingWhiteSpace=True)
    yield read(text, ignoreTrailingWhiteSpace=True, nullValue="NA")
    yield read('1,""\n2,3\n', inferSchema=True, nullValue="NA")
    yield read('1,""\n2,3\n', "a int, b int, _corrupt_record string", nullValue="NA")
    yield read("a\tb\n\t\n1\t\n", sep="\t")
    for multi_line in (False, True):
        yield read("\n#x\na,b\n \n #y,1\n\n#z\n1,2\n", comment="#", header=True, multiLine=multi_line)


def case_separators_and_encodings(spark, tmp):
    read = Files(spark, tmp)
    yield read('a, "b, c", d,e\n', sep=", ")
    yield read("a\x01b\n", sep="\\u0001")
    yield read("a\\b\n", sep="\\\\")
    yield read("ab\n", sep="")
    yield read("a§b\n", delimiter="§")
    yield read('"a,b",c\n', quote="")
    yield read('"a\\",b\n', escape="")
    yield condition(read("a\n", quote="ab"))
    yield read("a,b;c\n,d;", lineSep=";")
    yield read('a,"b;";c\n,d;', lineSep=";", multiLine=True)
    yield read("a,b\r\nc,d\r\n", lineSep="\n")
    yield read("é,€\n".encode("cp1252"), encoding="windows-1252")
    yield read("é,b\n".encode("latin-1"), charset="latin1")
    yield read("é,b\n".encode("latin-1"), charset="iso-8859-1")
    yield read("é,b\n", encoding="us-ascii")
    yield read("é,b\n", encoding="utf8")
    yield read("é,b\nc,d\n".encode("utf-16-le"), encoding="UTF-16LE", multiLine=True)
    yield read("é,b\nc,d\n".encode("utf-16-le"), encoding="UTF-16LE", lineSep="\n")
    yield read("é,b\nc,d\n".encode("utf-16-be"), encoding="UTF-16", multiLine=True)
    yield read("a,b\nc,d\n".encode("utf-16"))
    yield read("\ufeffa,b\n", multiLine=True)
    yield read(b"a\xff\xfe,\xe2\x82,b\x00c\n")
    yield condition(read("abcdef,g\n", maxCharsPerColumn=3))
    yield condition(read("a,b,c\n", maxColumns=2))


def case_random_quoting(spark, tmp):
    """Lines made of the characters that matter to a tokenizer. [ordered]"""
    read, choose = Files(spark, tmp), random.Random(1)
    pieces = [*'aabb,,,,""""  ', 'a\\"', "a\\b", "a\\\\"]
    text = "\n".join("".join(choose.choices(pieces, k=choose.randint(1, 9))) for _ in range(150))
    schema = "a string, b string, c string"
    yield read(text, schema, nullValue="-")
    yield read(text, schema, nullValue="-", escape='"')
    yield read(text, schema, nullValue="-", ignoreLeadingWhiteSpace=True)
    yield read(text, schema, nullValue="-", multiLine=True)
    yield read(text, schema, nullValue="-", unescapedQuoteHandling="STOP_AT_CLOSING_QUOTE")
