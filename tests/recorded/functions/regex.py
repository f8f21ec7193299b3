"""LIKE patterns and Java's regular expressions."""

from pyspark.sql import functions as F

TEXTS = ["ab12 cd-3", "", None, "a,b,,c,,", "café é_x\n", "A.b|c\r\n", " x\x0by\u2028z ", "aaa", "50%\\"]


def texts(spark):
    return spark.createDataFrame([(text,) for text in TEXTS], "s string")


def case_like(spark, tmp):
    s = F.col("s")
    yield texts(spark).select(
        s.like("a%"), s.like("%"), s.like("caf_ %"), s.like("%\\%\\\\"), s.like("%\\_x_"), s.ilike("a.B%"),
        s.ilike("CAFÉ%"), F.like(s, F.lit("50!%\\"), F.lit("!")), F.ilike(s, F.lit("AAA")), F.like(s, s.substr(1, 3)),
    )  # fmt: skip
    yield lambda: texts(spark).select(s.like("a\\b"))
    yield lambda: texts(spark).select(s.like("a\\"))
    yield lambda: texts(spark).select(F.like(s, s))


def case_rlike(spark, tmp):
    patterns = [
        r"\d+", r"^a", r"x$", r"c$", r"^$", r"x\sy", r"y.z", r"(?s)y.z", r"(?i)CAFÉ", r"(?i)a\.B", r"(?iu)CAFÉ",
        r"\bé", r"caf\b", r"(a)\1", r"a(?=b)", r"(?<![a-z])\d", r"\p{L}{4}", r"\p{Alpha}{4}", r"[a-z&&[^a-c]]{2}",
        r"\Q.b|\E", r"a++a", r"(?m)x$", r"[^\w\s]", r"\u00e9", r"(?x) a \  ? b # both", r"[]\\]", r"x\z", r"\h\S", "",
        r"\p{Punct}\p{Lower}", r"(?<n>a)\k<n>", r"[^\P{Lu}]", r"\R", r"(?i:B)1|%",
    ]  # fmt: skip
    yield texts(spark).select(*(F.col("s").rlike(pattern).alias(str(n)) for n, pattern in enumerate(patterns)))
    yield texts(spark).select(F.col("s").rlike("a"), F.regexp(F.lit("aaa"), F.left("s", F.lit(2))))
    for malformed in ("(", "*a", "a{", "[a", r"\y"):
        yield lambda pattern=malformed: texts(spark).select(F.regexp_extract("s", pattern, 0))


def case_replace(spark, tmp):
    rules = [
        (r"\d", "#"), (r"(\w)(\d)", "$2$1"), (r"\s+$", ""), (r"^\s+|\s+$", ""), (r"a*", "-"), ("", "."), (",", r"\$\\"),
        (r"(a)|(b)", "[$2$0]"), (r"(?<x>[a-c])", "${x}$11"), (r"\b", "|"), (r"[^a-zA-Z0-9]", ""), (r"$", "!"),
        (r".", "x"), (r"(?<=a)a", "b"), (r"a*?", "-"), (r"^.", ""), (r"(?m)^", ">"), (r"(.*)", "<$1>"),
    ]  # fmt: skip
    yield texts(spark).select(*(F.regexp_replace("s", *rule).alias(str(n)) for n, rule in enumerate(rules)))
    yield texts(spark).select(
        F.regexp_replace("s", "a", "b"), F.regexp_replace("s", "^a|b", "_", 2),
        F.regexp_replace(F.lit("aaa,b"), F.left("s", F.lit(2)), F.left("s", F.lit(1))),
    )  # fmt: skip
    yield lambda: texts(spark).select(F.regexp_replace("s", "a", "$1"))
    yield lambda: texts(spark).select(F.regexp_replace("s", "a", "\\"))
    yield lambda: texts(spark).select(F.regexp_replace("s", "never", "$"))
    yield lambda: texts(spark).select(F.regexp_replace("s", "a", "b", 0))


def case_extract(spark, tmp):
    s = F.col("s")
    yield texts(spark).select(
        F.regexp_extract(s, r"([a-z]+)(\d+)?", 2), F.regexp_extract(s, r"\w+", 0), F.regexp_extract(s, r"(\w+)$", 1),
        F.regexp_extract(s, r"(?<=\d )(.*)", 1), F.regexp_extract(s, "(a*)*", 1), F.regexp_extract(s, "never", 3),
        F.regexp_extract_all(s, F.lit(r"([a-z])(\d)?"), 2), F.regexp_extract_all(s, F.lit(r"(\d+)")),
        F.regexp_extract_all(s, F.lit("a*"), 0), F.regexp_count(s, F.lit("[a-c]")), F.regexp_substr(s, F.lit(r"\d+")),
    )  # fmt: skip
    yield lambda: texts(spark).select(F.regexp_extract(s, "a", 1))


def case_split(spark, tmp):
    s = F.col("s")
    patterns = [",", r"\s+", "", r"\|", "|", ".", r"[,\-]", "a*", "(?=b)", r"\b", "^a", "(,)", "aa"]
    yield texts(spark).select(*(F.split(s, pattern) for pattern in patterns))
    yield texts(spark).select(
        F.split(s, ",", 2), F.split(s, ",", 0), F.split(s, ",", 1), F.split(s, "", 3), F.split(s, r"\d", 2),
        F.split(F.lit("1a2"), F.left(s, F.lit(1))),
    )  # fmt: skip


def case_constants_are_not_nullable(spark, tmp):
    a = F.lit("a")
    yield spark.range(1).select(
        a.like("a"), a.ilike("a"), a.rlike("a"), F.rlike(a, a), F.regexp_like(a, a), F.split(a, "a"),
        F.regexp_replace(a, "a", "b"), F.regexp_extract(a, "a", 0), F.regexp_extract_all(a, a, 0),
        F.regexp_count(a, a), F.regexp_substr(a, a),
    )  # fmt: skip


def case_in_sql(spark, tmp):
    yield texts(spark).selectExpr(
        "s LIKE 'a%'", "s NOT LIKE 'a%'", "s ILIKE 'A%'", r"s RLIKE '\\d'", "s LIKE '50!%_' ESCAPE '!'",
        "split(s, ',')", "regexp_extract(s, '(a+)')", "s LIKE NULL", "regexp_replace(s, NULL, 'a')",
    )  # fmt: skip


def case_empty_groups_anchor_nothing(spark, tmp):
    df = spark.createDataFrame([("",), ("a",), ("ab",), ("ba",), ("xabx",)], "s string")
    patterns = ("(?:)b", "a(?:)", "^(?:)", "(?:)$", "(?:)a(?:)", "(?i:)b", "(?:|)b", "ab|ab", "()b", "x{0}b")
    yield df.select("s", *(df.s.rlike(pattern) for pattern in patterns))
