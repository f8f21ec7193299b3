"""Functions of text and bytes."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

from tests.support.failures import fails

TEXTS = [
    "hello wORLD",
    "  two  gaps ",
    "",
    None,
    "\u00a0a\tb-c\n",
    "Straße ǆ ﬁn",
    "ΟΔΟΣ Σ İi",
    "e\u0301😀z",
    "'tis 1st",
]


def texts(spark):
    return spark.createDataFrame([(text,) for text in TEXTS], "s string")


def numbered(spark):
    rows = [("añb😀añb", n) for n in (-9, -7, -2, -1, 0, 1, 2, 7, 9, None)] + [("", 1), (None, 1)]
    return spark.createDataFrame(rows, "s string, n int")


def pairs(spark):
    rows = [("abcabc", "bc"), ("abc", ""), ("", ""), ("", "a"), ("a%ñ", "a%"), ("a", None), (None, "a"), ("aaa", "aa")]
    return spark.createDataFrame(rows, "s string, t string")


def blobs(spark):
    return spark.createDataFrame([(b"\x00\xffab", b"ab"), (b"", b""), (None, b"a")], "b binary, c binary")


def case_letter_case(spark, tmp):
    yield texts(spark).select(F.lower("s"), F.upper("s"), F.initcap("s"), F.lcase("s"), F.ucase("s"))
    rows = [("ßa ŉ ᾳᾳ",), ("Α'Σ ΑΣ'Α ΑΣΣ. ΑΣ",), ("İSTANBUL ıi éCOLE",), ("(ab) _cd o'nEIL\u00a0x",)]
    yield spark.createDataFrame(rows, "s string").select(F.lower("s"), F.upper("s"), F.initcap("s"))


def case_trimming(spark, tmp):
    some = F.lit("h dD")
    yield texts(spark).select(
        F.trim("s"), F.ltrim("s"), F.rtrim("s"), F.btrim("s"),
        F.trim("s", some), F.ltrim("s", some), F.rtrim("s", some), F.btrim("s", some),
    )  # fmt: skip


def case_measures(spark, tmp):
    yield texts(spark).select(
        F.length("s"), F.char_length("s"), F.character_length("s"), F.octet_length("s"), F.bit_length("s"),
        F.ascii("s"), F.reverse("s"), F.soundex("s"), F.levenshtein("s", F.lit("hello")),
        F.levenshtein("s", F.lit("hello"), 5), F.translate("s", "lol😀 ", "1ñ3"),
    )  # fmt: skip
    names = ["Robert", "ashcraft", "Tymczak", "Pfister", "Lee", "a-b b", "Honeyman", "éa", "Sñs"]
    yield spark.createDataFrame([(name,) for name in names], "s string").select(F.soundex("s"))


def case_concatenation(spark, tmp):
    yield pairs(spark).select(
        F.concat("s", "t"), F.concat("s"), F.concat(), F.concat("s", F.lit(1), F.lit(1e7), F.lit(True)),
        F.concat("s", F.lit(None)), F.concat_ws("-", "s", "t"), F.concat_ws("-"), F.concat_ws("", "s", F.lit(2)),
        F.concat_ws("-", F.array("s", "t"), "s"), F.concat_ws("-", F.array("t")), F.concat_ws("-", F.lit(None), "s"),
    )  # fmt: skip
    rows = [([1, None], [2], ["a", None]), ([], [], []), (None, [3], None)]
    arrays = spark.createDataFrame(rows, "a array<int>, b array<bigint>, c array<string>")
    yield arrays.select(F.concat("a", "b"), F.reverse("a"), F.concat_ws(",", "c"), F.concat_ws(",", "c", F.lit("z")))
    yield lambda: arrays.select(F.concat_ws(",", "a"))
    yield lambda: arrays.select(F.concat("a", F.lit("x")))
    yield lambda: arrays.select(F.concat("a", F.lit(None)))


def case_parts(spark, tmp):
    s, n = F.col("s"), F.col("n")
    yield numbered(spark).select(
        n, F.substring(s, n, 3), F.substring(s, 2, n), F.substring(s, n, n), F.substr(s, n), s.substr(2, 3),
        F.substring(s, 0, 2), F.substring(s, -9, 4), F.substring(s, -2, 5), F.substring(s, 3, -1),
        F.left(s, n), F.right(s, n), F.overlay(s, F.lit("XY"), n), F.overlay(s, F.lit("XY"), 2, n),
        F.substring_index(s, "ñ", 1), F.substring_index(s, "ñ", -2), F.substring_index(s, "", 1),
    )  # fmt: skip
    yield pairs(spark).select(
        F.split_part("s", "t", F.lit(1)), F.split_part("s", "t", F.lit(-2)), F.split_part("s", "t", F.lit(9)),
        F.substring_index("s", "aa", -1), F.substring_index("s", "aa", 2), F.substring_index("s", "b", 0),
    )  # fmt: skip
    yield lambda: pairs(spark).select(F.split_part("s", "t", F.lit(0)))


def case_parts_of_plain_text(spark, tmp):
    rows = [(s, at, n) for s in ("abcd", "ábcd") for at in (-6, -4, -1, 0, 4, 5) for n in (0, 2, 3)]
    frame = spark.createDataFrame(rows, "s string, at int, n int")
    yield frame.select("at", "n", F.substring("s", "at", "n"))
    dotted = spark.createDataFrame([("a.b.c",), (".",), ("a",)], "s string")
    yield dotted.select(
        *(F.substring_index("s", ".", n) for n in (-5, -2, 2, 5)), F.split_part("s", F.lit("."), F.lit(-2))
    )


def case_padding(spark, tmp):
    s, n = F.col("s"), F.col("n")
    yield numbered(spark).select(
        F.lpad(s, n, "xé"), F.rpad(s, n, "xé"), F.lpad(s, n, ""), F.rpad(s, 9, ""), F.lpad(n, 3, "0"),
        F.repeat(F.lit("é"), n), F.char(n + 64), F.chr(n * 128),
    )  # fmt: skip


def case_searching(spark, tmp):
    s, t = F.col("s"), F.col("t")
    yield pairs(spark).select(
        s.contains(t), s.startswith(t), s.endswith(t), F.contains(s, t), F.startswith(s, t), F.endswith(s, t),
        F.instr(s, t), F.position(t, s), F.position(t, s, F.lit(3)), F.replace(s, t), F.replace(s, t, F.lit("_")),
    )  # fmt: skip
    n = F.col("n")
    yield numbered(spark).select(
        n, F.position(F.lit("ñ"), s, n), F.position(F.lit(""), s, n), F.locate("b", s), F.locate("b", s, 4),
        F.instr(s, "ñ", n), F.instr(s, "ñ", n, 2), F.instr(s, "", n), n.contains(1),
    )  # fmt: skip
    yield lambda: pairs(spark).select(F.instr(s, t, 1, 0))


def case_bytes(spark, tmp):
    b, c = F.col("b"), F.col("c")
    yield blobs(spark).select(
        F.length(b), F.octet_length(b), F.concat(b, c), F.concat(c, F.lit("x")), F.substring(b, 2, 2),
        F.substring(b, -5, 3), F.contains(b, c), F.startswith(b, c), F.endswith(b, c), F.base64(b), F.md5(b),
        F.lpad(b, 7, b"xy"), F.rpad(b, 3, b"xy"), F.left(b, F.lit(2)), F.decode(c, "UTF-8"), F.decode(b, "ISO-8859-1"),
    )  # fmt: skip
    yield lambda: blobs(spark).select(F.decode(b, "UTF-8"))
    yield lambda: blobs(spark).select(F.reverse(b))


def case_digests_and_encodings(spark, tmp):
    few = spark.createDataFrame([("añ" * 30,), ("",), (None,)], "s string")
    yield few.select(
        F.md5("s"), F.sha1("s"), F.sha("s"), F.sha2("s", 0), F.sha2("s", 224), F.sha2("s", 512), F.crc32("s"),
        F.base64("s"), F.unbase64(F.base64("s")), F.encode(F.left("s", F.lit(2)), "UTF-16"),
        F.encode(F.left("s", F.lit(2)), "utf-8"), F.encode(F.left("s", F.lit(2)), "UTF-32"),
    )  # fmt: skip
    yield spark.createDataFrame([("YQ",), ("Y Q==",), ("!YWI=",)], "s string").select(F.unbase64("s"))
    coded = spark.createDataFrame([("6162",), (None,)], "s string")
    yield coded.select(F.to_binary("s"), *(F.to_binary("s", F.lit(name)) for name in ("HEX", "utf-8", "base64")))
    yield lambda: few.select(F.to_binary("s"))
    yield lambda: few.select(F.to_binary("s", F.lit("base64")))
    yield lambda: few.select(F.to_binary("s", F.lit("morse")))
    yield lambda: few.select(F.sha2("s", 1))
    yield lambda: few.select(F.md5(F.lit(1)))
    yield lambda: few.select(F.encode("s", "US-ASCII"))
    yield lambda: few.select(F.encode("s", "klingon"))


def case_formatting(spark, tmp):
    rows = [(-1234567, 1.005, "añb", Decimal("1234.565"), True), (5, 2.5e-7, "", Decimal("-0.001"), False)]
    rows += [(0, float("nan"), "x", Decimal(0), True), (1, 1e21, "y", Decimal("0.125"), True), (None,) * 5]
    frame = spark.createDataFrame(rows, "i int, x double, s string, d decimal(9,3), b boolean")
    yield frame.select(
        F.format_string("%d %s", "i", "s"), F.format_string("%05d|%,d|%+d|%-4d|%(d", *"iiiii"),
        F.format_string("%x %o %X", *"iii"), F.format_string("%.2f|%10.1f|%,.0f|%f|%.2e", *"xxxxx"),
        F.format_string("%5s|%-5s|%.2s|%S|%%%n", *"ssss"), F.format_string("%2$s %1$s %<s", "x", "b"),
        F.format_string("%s %b %b", "d", "b", "s"), F.printf(F.lit("%s!"), "i"), F.format_string("%02d", "i"),
        F.format_number("i", 2), F.format_number("x", 2), F.format_number("d", 2), F.format_number("x", -1),
    )  # fmt: skip
    wrong_type = " != ", "cannot format a value of the type"
    too_few = "Format specifier '%s'", "There is no argument for %s"
    for template, column, causes in (("%d", "x", wrong_type), ("%s %s", "i", too_few), ("%.2f", "d", wrong_type)):
        yield fails(frame.select(F.format_string(template, column)).collect, *causes)
    yield frame.limit(1).select(F.format_string("%s", F.lit(dt.date(2020, 1, 2))))


def case_constants_are_not_nullable(spark, tmp):
    a, one = F.lit("a"), F.lit(1)
    yield spark.range(1).select(
        F.lower(a), F.upper(a), F.initcap(a), F.trim(a), F.length(a), F.concat(a, a), F.substring(a, 1, 1),
        F.left(a, one), F.right(a, one), F.lpad(a, 2, "x"), F.repeat(a, 2), F.reverse(a), F.instr(a, "a"),
        F.locate("a", a), F.replace(a, a), F.translate(a, "a", "b"), F.contains(a, a), F.md5(a), F.sha1(a),
        F.sha2(a, 256), F.base64(a), F.unbase64(F.lit("YQ==")), F.soundex(a), F.ascii(a), F.char(one),
        F.format_string("%s", a), F.format_number(one, 1), F.encode(a, "UTF-8"), F.split_part(a, a, one),
        F.substring_index(a, "a", 1), F.levenshtein(a, a), F.overlay(a, a, 1), F.btrim(a), F.crc32(a),
        F.decode(F.lit(b"a"), "UTF-8"), F.lpad(F.lit(b"a"), 2, b"x"), F.startswith(F.lit(b"a"), F.lit(b"a")),
    )  # fmt: skip


def case_in_sql(spark, tmp):
    yield pairs(spark).selectExpr(
        "s || t", "trim(BOTH 'a' FROM s)", "trim(LEADING 'a' FROM s)", "substring(s FROM 2 FOR 2)", "substring(s, 2)",
        "position(t, s)", "lpad(s, 4)", "len(s)", "space(2)", "concat_ws(t, s, s)", "concat_ws(t, array(s, s))",
        "ltrim('a', s)",
    )  # fmt: skip
