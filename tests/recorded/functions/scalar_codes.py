"""Hashes, number bases, masks, URLs, ciphers and other codes."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F

from tests.support.failures import fails


def column(spark, values, kind="string"):
    return spark.createDataFrame([(value,) for value in values], f"s {kind}")


def each(spark, *expressions):
    """One step for each expression, so that an error in one does not hide the others."""
    for expression in expressions:
        yield lambda expression=expression: spark.range(1).selectExpr(expression)


def case_hashes(spark, tmp):
    moment = dt.datetime(1969, 7, 20, 20, 17, 40, 5)
    columns = {
        "string": ["", "a", "ñ", "abcd", "Straße 😀", "a long text that takes more than one stripe of 32 bytes"],
        "binary": [b"", b"\xff\xfe\x80", b"\x00" * 9],
        "boolean": [True, False],
        "tinyint": [-128, 7],
        "int": [0, -1, 2**31 - 1, -(2**31)],
        "bigint": [0, -1, 2**63 - 1, -(2**63), 123456789012],
        "float": [0.0, -0.0, 1.5, float("nan"), float("-inf")],
        "double": [0.0, -0.0, 0.1, float("nan"), float("inf")],
        "decimal(18,2)": [Decimal("-1.50"), Decimal("9999999999999999.99")],
        "decimal(38,2)": [Decimal("-1.28"), Decimal("1.28"), Decimal(0), Decimal("9" * 36 + ".99")],
        "date": [moment.date()],
        "timestamp": [moment],
        "timestamp_ntz": [moment],
        "interval day to second": [dt.timedelta(days=-1, microseconds=3)],
        "array<int>": [[], [1, None, 2]],
        "map<string,date>": [{}, {"a": moment.date()}, {"b": None}],
        "struct<a:string,b:array<double>>": [("x", [1.0]), (None, None)],
    }
    for kind, values in columns.items():
        frame = column(spark, [*values, None], kind)
        yield lambda frame=frame: frame.select(F.hash("s"), F.xxhash64("s"), F.hash("s", F.lit(1), "s"))
    yield spark.range(3).select(F.hash("*"), F.xxhash64("id", F.lit(None), F.lit("x")))
    yield from each(spark, "hash()", "hash(interval 14 months)", "xxhash64(date'0001-01-01' - 400)", "hash(null)")


def case_conv(spark, tmp):
    texts = ["0", "", " 11 ", "-10", "ff", "12z3", "z", "-", "+5", "9223372036854775807", "-9223372036854775808", None]
    bases = [(10, 2), (16, 10), (10, -16), (36, -10), (1, 10), (10, 37), (-10, 2)]
    yield lambda: column(spark, ["FFFFFFFFFFFFFFFFF"]).select(F.conv("s", 16, 10))
    yield column(spark, texts).select("s", F.conv("s", 10, 16), F.conv("s", 10, -10))
    yield spark.range(9, 12).select(F.conv("id", 10, 2))
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield column(spark, [*texts, "F" * 16, "-" + "F" * 16]).select("s", *(F.conv("s", *pair) for pair in bases))


def case_bits(spark, tmp):
    frame = spark.createDataFrame([(5, 0), (5, 1), (-1, 31), (None, 1), (1, None)], "n int, p int")
    yield frame.select(F.bit_get("n", "p"), F.getbit("n", "p"))
    yield from each(spark, "bit_get(1Y, 8)", "getbit(1L, -1)", "getbit(-1L, 63)", "bit_get(1.5, 0)")
    numbers = column(spark, [0, 1, -1, 32768, 32769, -32768, -32767, 2**63 - 1, -(2**63), None], "bigint")
    yield numbers.select("s", F.bitmap_bit_position("s"), F.bitmap_bucket_number("s"))
    yield column(spark, [b"", b"\xff\x01", None], "binary").select(F.bitmap_count("s"))


def case_width_bucket(spark, tmp):
    nan, inf = float("nan"), float("inf")
    rows = [(v, 0.2, 10.6, 5) for v in (-1.0, 0.2, 5.3, 10.6, nan, inf, None)]
    rows += [(v, 5.2, 0.5, 2) for v in (6.0, 5.2, 1.0, 0.5, -inf)]
    rows += [(1.0, 2.0, 2.0, 3), (1.0, 0.0, inf, 3), (1.0, 0.0, 2.0, 0), (1.0, 0.0, 2.0, 2**63 - 1), (1.0, 0.0, nan, 1)]
    frame = spark.createDataFrame(rows, "v double, a double, b double, n bigint")
    yield frame.select("*", F.width_bucket("v", "a", "b", "n"), F.width_bucket("v", "a", "b", 4))
    yield from each(spark, "width_bucket(interval 1 day, interval 0 day, interval 10 day, 10)")
    yield from each(spark, "width_bucket(interval 1 year, interval 0 year, interval 10 year, 10)")


def case_choosing(spark, tmp):
    frame = spark.createDataFrame([(n, "a", None) for n in (1, 2, None)], "n int, a string, b string")
    yield frame.select(F.elt("n", "a", "b"), F.elt("n", "n", "a"))
    yield from each(spark, "elt(3, 'a', 'b')", "elt(0, 'a')", "elt(1)", "elt(2, x'00', x'01')", "elt('2', 'a', x'41')")
    rows = [("b", "a,b,b"), ("", "a,,b"), ("", ""), ("a,b", "a,b"), ("c", "a"), (None, "a"), ("a", None)]
    yield spark.createDataFrame(rows, "s string, t string").select("*", F.find_in_set("s", "t"))
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield from each(spark, "elt(3, 'a', 'b')", "elt(-1, 'a')")


def case_mask_and_quote(spark, tmp):
    texts = column(spark, ["AbCD123-@$#", "Éß٣ 😀ǅª", "", "it's \\ 'x'", None])
    yield texts.select(F.mask("s"), F.mask("s", F.lit("q"), F.lit("1"), F.lit("\\"), F.lit("o")), F.quote("s"))
    yield texts.selectExpr("mask(s, NULL, 'Q')", "mask(s)", "mask(s, NULL, NULL, NULL, '*')")
    yield lambda: texts.selectExpr("mask(s, 'ab')")
    yield lambda: texts.selectExpr("mask(s, s)")


def case_regexp_instr(spark, tmp):
    texts = column(spark, ["1a 2b", "ñ😀 14m", "", "none", None])
    yield texts.select(F.regexp_instr("s", F.lit(r"\d+(a|m)")), F.regexp_instr("s", F.lit(r"\d+(a|m)"), 1))
    yield texts.selectExpr("regexp_instr(s, '')", "regexp_instr(s, 'b', 5)", "regexp_instr(s, s)")


def case_urls(spark, tmp):
    urls = [
        "https://me:pw@spark.apache.org:8080/a%20b/c?query=1&b=&query=2#top",
        "http://under_score.com/x?a.b=1",
        "http://[::1]:80",
        "http://1.2.3.999/",
        "http://example.com.?#",
        "file:///etc/hosts",
        "mailto:me@example.com?query=1#x",
        "/just/ñ?query",
        "www.example.com/a",
        "//host:/p",
        "",
        None,
    ]
    bad = [
        "a b",
        "http://x/%zz",
        "http://",
        "://x",
        "1a://x",
        "http://x/[a]",
        "http://x/a#b#c",
        "x:",
        "http://x/?q=a|b",
    ]
    parts = ["HOST", "PATH", "QUERY", "REF", "PROTOCOL", "FILE", "AUTHORITY", "USERINFO", "host"]
    yield column(spark, urls).select("s", *(F.parse_url("s", F.lit(part)) for part in parts))
    keyed = [("QUERY", "query"), ("QUERY", "b"), ("QUERY", "a.b"), ("QUERY", "qu.ry"), ("HOST", "query")]
    yield column(spark, urls).select("s", *(F.parse_url("s", F.lit(part), F.lit(key)) for part, key in keyed))
    yield column(spark, [*bad, "http://x/?q=[1]"]).select("s", F.try_parse_url("s", F.lit("PATH")))
    yield column(spark, bad).select(F.parse_url("s", F.lit("HOST")))
    yield column(spark, ["a b+c~*-_.!/ñ😀%7E%20", "", None]).select(F.url_encode("s"), F.url_decode(F.url_encode("s")))
    codes = column(spark, ["a+b%2B%c3%B1", "%ff%41", "%", "%4", "%zz", "%+1", "%-1", "ñ", None])
    yield codes.select("s", F.try_url_decode("s"))
    yield codes.select(F.url_decode("s"))
    spark.conf.set("spark.sql.ansi.enabled", "false")
    yield column(spark, bad).select(F.parse_url("s", F.lit("HOST")))


def case_binary_text(spark, tmp):
    texts = column(spark, ["414243", "abc", "QUJD", "x y", "", None])
    yield texts.select("s", F.try_to_binary("s"), *(F.try_to_binary("s", F.lit(f)) for f in ("base64", "UTF-8")))
    yield from each(spark, "try_to_binary('a', 'morse')", "to_binary('41', 'hex')", "to_binary('41', NULL)")
    blobs = column(spark, [b"", b"f", b"foobar", b"a\xffb\xe2\x82", b"\xed\xa0\x80", b"\xf0\x9f\x98", None], "binary")
    yield blobs.select(F.to_base32("s"), F.from_base32(F.to_base32("s")))
    yield blobs.select("s", F.is_valid_utf8("s"), F.make_valid_utf8("s"), F.try_validate_utf8("s"))
    yield blobs.select(F.validate_utf8("s"))
    yield texts.select(F.is_valid_utf8("s"), F.make_valid_utf8("s"), F.try_validate_utf8("s"), F.validate_utf8("s"))
    yield from each(spark, "is_valid_utf8('a')", "validate_utf8('a')", "make_valid_utf8('a')", "to_base32('a')")
    yield from each(spark, *(f"from_base32('{text}')" for text in ("MY", "my======", "M Y==", "M", "M1Y!", "MZ")))


def case_similarity_and_checks(spark, tmp):
    rows = [("MARTHA", "MARHTA"), ("", ""), ("a", ""), ("abcxyzuvw", "abqrstmno"), ("ñ😀ab", "ñ😀ba"), ("a", None)]
    rows += [("DIXON", "DICKSONX"), ("abcdef", "bcadef"), ("a", "a"), ("ab", "ba"), ("prefixes", "prefixed")]
    yield spark.createDataFrame(rows, "s string, t string").select("*", F.jaro_winkler_similarity("s", "t"))
    yield column(spark, ["79927398713", "79927398714", "0", "", "1 8", "٠", None]).selectExpr("s", "luhn_check(s)")
    yield spark.range(1).select(F.version()).schema.simpleString()
    yield spark.range(1).select(F.version()).first()[0].split()[0]


def case_hmac(spark, tmp):
    texts = column(spark, ["message", "", None])
    names = ["SHA-1", "sha224", "SHA-384", "SHA512", "md5"]
    yield texts.select(F.hmac(F.lit("key"), "s"), *(F.hmac(F.lit("key"), "s", F.lit(name)) for name in names))
    yield from each(spark, "hmac('k', 'm', 'CRC')", "hmac('', 'm')", "hmac('k', 'm')")


def case_aes(spark, tmp):
    key = "'0000111122223333'"
    yield from each(
        spark,
        f"aes_encrypt('Spark', {key}, 'ECB')",
        f"aes_encrypt('Spark', {key}, 'cbc', 'PKCS', unhex(repeat('01', 16)))",
        f"aes_encrypt('Spark', {key}, 'GCM', 'NONE', unhex(repeat('01', 12)), 'more')",
        f"aes_decrypt(aes_encrypt('Spark', {key}), {key})",
        f"aes_decrypt(aes_encrypt('', {key}, 'CBC'), {key}, 'CBC')",
        f"aes_decrypt(aes_encrypt('Spark', {key}, 'ECB'), {key}, 'ECB', 'PKCS')",
        f"aes_decrypt(aes_encrypt('Spark', {key}), {key}, 'GCM', 'DEFAULT', 'other')",
        f"try_aes_decrypt(unhex(repeat('01', 40)), {key})",
        f"aes_encrypt(NULL, {key})",
        "aes_encrypt('Spark', 'short')",
        f"aes_encrypt('Spark', {key}, 'ECB', 'NONE')",
        f"aes_encrypt('Spark', {key}, 'ECB', 'PKCS', 'iv')",
        f"aes_encrypt('Spark', {key}, 'CBC', 'PKCS', 'iv')",
        f"aes_encrypt('Spark', {key}, 'CBC', 'PKCS', '', 'more')",
    )


def case_array_insert(spark, tmp):
    rows = [(["a", "b"], at, "x") for at in (-5, -3, -2, -1, 1, 2, 3, 5, None)] + [([], 1, None), (None, 1, "x")]
    frame = spark.createDataFrame(rows, "a array<string>, p int, v string")
    yield frame.select("p", F.array_insert("a", "p", F.col("v")), F.array_insert("a", -1, "z"))
    yield from each(spark, "array_insert(array(1), 0, 1)", "array_insert(array(1), 1, 2.5D)")
    yield from each(spark, "array_insert(array(1), 1, 'a')", "array_insert(array(1), 1, 1)")


def case_maps(spark, tmp):
    rows = [({"a": 1, "b": 2}, {"c": 5, "b": None}), ({}, {"a": 1}), (None, {})]
    frame = spark.createDataFrame(rows, "m map<string,int>, n map<string,bigint>")
    zipped = F.map_zip_with("m", "n", lambda k, x, y: F.concat_ws("/", k, x, y))
    yield frame.select(zipped.alias("z"), F.map_keys(zipped).alias("keys"))
    yield from each(spark, "map_zip_with(map(1, 'a'), map(2L, 'b'), (k, x, y) -> coalesce(x, y)) AS z")
    texts = column(spark, ["a:1,b:2:3,c", "", "a=1;b=", None])
    yield texts.select(F.str_to_map("s"), F.str_to_map("s", F.lit("[;,]"), F.lit("[=:]")))
    yield texts.selectExpr("str_to_map(s, ';')", "str_to_map('a:1')")
    yield from each(spark, "str_to_map('a:1,a:2')")


def case_last_key_wins(spark, tmp):
    yield spark.conf.get("spark.sql.mapKeyDedupPolicy")
    spark.conf.set("spark.sql.mapKeyDedupPolicy", "LAST_WIN")
    for made in (
        "map(1, 'a', 2, 'b', 1, NULL)",
        "map_concat(map(1, 'a', 2, 'b'), map(3, 'c', 1, 'd'))",
        "map_from_arrays(array(1, 1), array(2, 3))",
        "map_from_entries(array((1, 2), (1, 3)))",
        "transform_keys(map(1, 'a', 2, 'b'), (k, v) -> 0)",
        "str_to_map('a:1,b:2,a:3')",
        "map(1, 1, NULL, 2)",
    ):
        yield from each(spark, f"map_entries({made}) AS e")


def case_stack(spark, tmp):
    frame = spark.createDataFrame([(1, 2, 3)], "a int, b int, c int")
    yield frame.select("*", F.stack(F.lit(2), "a", "b", "c"))
    yield frame.selectExpr("stack(3, 'a', a, 'b', NULL) AS (name, value)")
    yield from each(spark, "stack(2, 1, 'a')", "stack(2, 1, 2L)", "stack(0, 1)", "stack(1)", "stack(2, NULL, NULL)")
    yield lambda: frame.selectExpr("stack(a, b)")


def case_seeded_randomness(spark, tmp):
    """Spark's numbers for one partition. [ordered]"""
    rows = spark.range(0, 5, 1, 1)
    yield rows.select(F.rand(42), F.rand(-1), F.randn(42), F.uuid(123), F.randstr(7, 3))
    yield rows.select(F.uniform(0, 100, 1), F.uniform(-1.5, 2.0, 1), F.uniform(5, 2**40, 2), F.uniform(10, -10, 1))
    yield rows.selectExpr("uniform(1Y, 9S, 1)", "uniform(1.5, 9.25, 1)", "uniform(1F, 9, 1)", "uniform(NULL, 1, 1)")
    yield rows.select(F.shuffle(F.sequence(F.lit(1), F.col("id") + 3), 42))
    yield rows.select("id", F.shuffle(F.when(F.col("id") != 1, F.array_repeat("id", 2)), 1).alias("a")).limit(3)
    yield rows.select(F.sort_array(F.shuffle(F.array("id", F.lit(None), F.lit(2)))).alias("a"))
    yield rows.select(F.length(F.randstr(4)).alias("n"), F.uniform(3, 4).alias("u"))
    far = spark.range(0, 200_001, 1, 1).select("id", F.rand(7), F.randn(7), F.uuid(-7), F.randstr(3, 7))
    yield far.filter("id % 50000 = 0")
    yield from each(spark, "randstr(-1, 0)", "randstr(0, 0)", "randstr(id, 0)", "uniform(id, 9, 0)", "rand(NULL)")


def case_vectors(spark, tmp):
    rows = [([1.0, 2.0, 3.0], [4.0, 5.5, 6.1]), ([0.0], [1.0]), ([], []), ([1.0, None], [1.0, 2.0]), (None, [1.0])]
    rows += [([n / 7 for n in range(19)], [1 / (n - 4.5) for n in range(19)])]
    frame = spark.createDataFrame(rows, "a array<float>, b array<float>")
    pairwise = (F.vector_cosine_similarity, F.vector_inner_product, F.vector_l2_distance)
    yield frame.select("a", *(function("a", "b") for function in pairwise))
    degrees = [F.lit(degree).cast("float") for degree in (1.0, float("inf"))]
    for function in (F.vector_norm, F.vector_normalize):
        yield frame.select("a", function("a"), *(function("b", degree) for degree in degrees))
    yield from each(spark, "vector_inner_product(array(1F), array(1F, 2F))", "vector_norm(array(1F), 3F)")
    yield from each(spark, "vector_norm(array(1D))", "vector_norm(array(1F), 1.0)")


def case_xpath(spark, tmp):
    texts = column(spark, ["<a><b k='x'>1</b><b>2.5</b><c>t<d>u</d></c></a>", "<a/>", "", None])
    paths = ["a/b/text()", "a/b", "//@k", "a/b[@k='x']/text()"]
    yield texts.select("s", *(F.xpath("s", F.lit(path)) for path in paths))
    paths = ["a/c", "sum(a/b)", "a/b[2]", "count(//b) = 2", "1 div 0", "-3000000000.7"]
    for name in ("string", "boolean", "short", "int", "long", "float", "double", "number"):
        yield texts.select("s", *(getattr(F, f"xpath_{name}")("s", F.lit(path)) for path in paths))
    texts = column(spark, ["<a xmlns='u' xmlns:n='v'><n:b>1</n:b><div>4</div><!--c--><b><![CDATA[<2]]></b></a>"])
    paths = ["a/b", "a/div div 2", "a/div * 2", "count(*)", "name(*)", "a/*[2]", ".", "concat(a/div, '-', /a/div)"]
    paths += [
        "a/div | a/none",
        "child::a/comment()",
        "a[div = 4 and b]/div",
        "a/b[last()]",
        "(a/div)[1] + 1",
        "0.1 + 0.2",
    ]
    yield texts.select(*(F.xpath_string("s", F.lit(path)) for path in paths))
    yield lambda: texts.select(F.xpath("s", "s"))
    yield fails(column(spark, ["<a>"]).select(F.xpath("s", F.lit("a"))).collect, "must start and end", "INVALID_XML")
    yield fails(texts.select(F.xpath("s", F.lit("a["))).collect, "location path was expected", "INVALID_XPATH")


def case_numbers_to_text(spark, tmp):
    numbers = column(spark, [*map(Decimal, ("0", "0.5", "-12.3", "454", "12454.8", "0.01")), None], "decimal(8,2)")
    formats = ["999", "999.99", "00,000.0", "99G999D99S", "$99999.00", "MI9999.9", "9999.99MI", "999.99PR", "S0999.9"]
    formats += [
        ".99",
        "9,999.",
        "99.90",
        "s$9,9,9d9",
        "S999.99",
        "999.S",
        "999.MI",
        "999.PR",
        "S9,999",
        "90,099",
        "$999PR",
    ]
    yield numbers.select("s", *(F.to_char("s", F.lit(form)) for form in formats))
    yield from each(spark, "to_varchar(78.12D, '$99.99')", "to_char(5, '09')", "to_char('5', '9')", "to_char(1, NULL)")
    yield from each(spark, "to_char(date'2016-04-08', 'y')", "to_char(timestamp'2016-04-08 01:02:03', 'HH:mm')")
    yield from each(spark, *(f"to_char(x'537061', '{form}')" for form in ("base64", "hex", "utf-8", "morse")))
    yield from each(spark, *(f"to_char(1, '{form}')" for form in ("", "x", "9.9.9", ",9", "9$9", "PR9", "$", "9.9,9")))


def case_text_to_numbers(spark, tmp):
    texts = ["454", "4", "-4", "+4", "4-", "<4>", "$78.12", "12,454.8-", "1,2", "454.00", ".5", "5.", " 4 5 ", "", None]
    texts += ["12,454", "12454", "0454", "4.567", "$", ",454", "-$4"]
    formats = ["999", "000", "S999", "999MI", "999PR", "$99.99", "99,999.9S", "00,000", "999.00", "MI$9", "99G999"]
    texts += ["<4", "4>", "4 ", " -4", "- 4", "4 -", "-4-", "1,,2", "."]
    formats += ["S9MI", "9.", "9,9,9"]
    yield column(spark, texts).select("s", *(F.try_to_number("s", F.lit(form)) for form in formats))
    yield from each(spark, "to_number('$78.12', '$99.99')", "to_number('x', '9')", "to_number('1', 'x')")
    yield from each(spark, "to_number('.5', '.99')", "to_number('1', NULL)", "to_number('1', string(id))")


def case_collation(spark, tmp):
    yield column(spark, ["a", None]).select(F.collation("s"))
    yield from each(spark, "collation(1)", "collation(NULL)")


def case_scaled_intervals(spark, tmp):
    span = "make_interval(1, 1, 0, 3, 1, 0, 0.000001)"
    for scaled in ("# * 1.5", "2 * #", "# / 7", "# * NULL", "# / 0", "# * 1e10", "try_divide(#, 0)", "# / -2"):
        yield spark.range(1).selectExpr(scaled.replace("#", span)).columns
        yield from each(spark, f"timestamp_ntz'2000-01-01' + ({scaled.replace('#', span)}) AS t")
