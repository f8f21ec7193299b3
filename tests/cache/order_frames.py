"""Random frames whose rows depend on an order, as PySpark source text, and the tables that they read.

Every frame has the columns k, g, v and n, so any step can follow any other. The first three have few values, which
makes ties. `n` nearly tells the rows apart, and steps mix what they compute into it, so that a difference shows.
In the text of a step, `A` and `B` are its inputs, and `{name}` is one of `CHOICES[name]`.
"""

import random
import re
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

SCHEMA = pa.schema({"k": pa.int32(), "g": pa.string(), "v": pa.int64(), "n": pa.int64()})
DDL = "k int, g string, v bigint, n bigint"
ROWS_PER_GROUP = 8

CHOICES = {
    "seed": ["1", "5"],
    "few": ["1", "3", "7", "20"],
    "digit": ["1", "2", "3"],
    "key": ["k", "g", "v"],
    "keys": ["'{key}'", "'k', 'g'", "'v', 'k'"],
    "order": ["'{key}'", "F.desc('{key}')", "'g', F.desc('v')", "F.col('n') % 3"],
    "predicate": [
        *("v > {digit}", "v <= {digit}", "k BETWEEN 1 AND 4", "k <> {digit}", "g = 'p' OR v = {digit}", "n % 3 > 0"),
        *("g IS NOT NULL", "k IN (5, 0, 3, 9, 8, 1, 12, 7)", f"n % 100 IN {tuple(range(99, 0, -2))}"),
        *("is_big(v)", "bucket(g) < {digit}"),
    ],
    "draw": ["rand({seed})", "rand({seed})", "abs(randn({seed}))"],
    "drawn": [
        *("monotonically_increasing_id()", "monotonically_increasing_id()", "floor({draw} * 1000)"),
        *("ascii(uuid({seed}))", "shuffle(array(1, 2, 3, n), {seed})[0]", "uniform(0, 99, {seed})"),
        "CASE WHEN {predicate} THEN floor({draw} * 1000) END",
        "CASE WHEN {draw} > 0.5 THEN floor({draw} * 1000) ELSE monotonically_increasing_id() END",
        "coalesce(nullif(v, 2), floor({draw} * 1000))",
        "int(v > 1 AND {draw} < 0.5)",
        "int(k = 1 OR {draw} < 0.5)",
        "transform(sequence(0, coalesce(k, 0)), x -> floor({draw} * 1000))[0]",
        "size(filter(array(k, v, n), x -> {draw} < 0.5))",
        "ascii(transform(array(k, v), x -> uuid({seed}))[1])",
    ],
    "partition": ["", "PARTITION BY g", "PARTITION BY k"],
    "tied": ["{partition} ORDER BY v", "{partition} ORDER BY v DESC", "{partition} ORDER BY k"],
    "framed": [
        *("PARTITION BY {key}", "{tied}", "{tied} RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING"),
        *("{tied} ROWS BETWEEN 2 PRECEDING AND CURRENT ROW", "{tied} ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"),
    ],
    "windowed": [
        *("row_number() OVER ({tied})", "lag(n) OVER ({tied})", "lead(n, 2) OVER ({tied})", "ntile(3) OVER ({tied})"),
        *("first(n) OVER ({framed})", "last(n) OVER ({framed})", "last(nullif(v, 2), true) OVER ({framed})"),
        *("nth_value(n, 2) OVER ({tied})", "get(collect_list(n) OVER ({framed}), 1)", "sum(n) OVER ({framed})"),
        *("max_by(n, k) OVER ({framed})", "row_number() OVER ({partition} ORDER BY {draw})"),
    ],
    "ranked": ["rank() OVER ({tied})", "sum(v) OVER ({tied})", "count(*) OVER (PARTITION BY {key})"],
    "picked": [
        *("first(n)", "last(n)", "any_value(n)", "first(nullif(v, 2), true)", "first(n) FILTER (WHERE v > 1)"),
        *("min_by(n, v)", "max_by(n, v)", "mode(n % 7)", "get(collect_list(n), 1)"),
        "aggregate(collect_list(n), 0L, (total, x) -> (total * 31 + x) % 99991)",
        "bigint(left(listagg(string(n % 10)), 5))",
        "bigint(left(listagg(string(n % 10)) WITHIN GROUP (ORDER BY v), 5))",
    ],
    "summed": ["sum(n) % 99991", "max(n)", "count(DISTINCT n)", "bigint(sum(n / 4)) % 99991"],
    "join": ["inner", "left", "right", "full"],
    "semi": ["semi", "anti"],
    "set_operation": ["intersect", "intersectAll", "subtract", "exceptAll"],
}


def _mixed(value):
    return f"A.withColumn('n', F.expr('''(n * 31 + coalesce({value}, 7)) % 99991'''))"


def _grouped(measure):
    measures = f"F.expr('count(*) % 4 AS v'), F.expr('coalesce({measure}, 7) AS n')"
    return [
        f"A.groupBy('k', 'g').agg({measures})",
        f"A.groupBy('k').agg(F.max('g').alias('g'), {measures})",
        f"A.rollup('k', 'g').agg({measures})",
    ]


_JOINED = ".selectExpr('k', 'g', 'coalesce(v, w) AS v', '(coalesce(n, 1) * 31 + coalesce(m, 7)) % 99991 AS n')"

SOURCES = [
    *["spark.read.parquet(f'{folder}/files')"] * 3,
    "spark.read.parquet(f'{folder}/files/0.parquet')",
    "spark.read.parquet(f'{folder}/files/2.parquet', f'{folder}/files/1.parquet')",
    "spark.read.parquet(f'{folder}/partitioned').select('k', 'g', 'v', 'n')",
    f"spark.read.csv(f'{{folder}}/csv', '{DDL}', header=True)",
    f"spark.createDataFrame(local_rows, '{DDL}')",
    "spark.range(50).selectExpr('int(id % 6) AS k', 'chr(112 + id % 3) AS g', 'id * 7 % 5 AS v', 'id * 37 % 101 AS n')",
]
ROW_BY_ROW = [
    *["A.filter('''{predicate}''')"] * 3,
    "A.withColumn('v', F.expr('(v + k) % 4'))",
    _mixed("bucket(g)"),
]
PLAIN = [
    *ROW_BY_ROW,
    *_grouped("{summed}"),
    _mixed("{ranked}"),
    "A.distinct()",
    "A.withColumn('n', F.col('n') % 5).distinct()",
    "A.repartition(3, '{key}')",
    "A.selectExpr('k', 'g', 'v', 'explode(array(n + 1, n)) AS n')",
    "A.selectExpr('explode_outer(slice(array(k, 2), 1, n % 3)) AS k', 'g', 'v', 'n')",
    "A.join(spark.read.parquet(f'{folder}/lookup'), 'k', '{join}')" + _JOINED,
]
"""Steps whose rows are the same in any order. What matters is the order that they hand on."""
OF_TWO = [
    *["A.union(B)"] * 3,
    "A.{set_operation}(B.filter('n % 3 > 0'))",
    "A.join(B.selectExpr('n', 'v AS w', 'bigint(k) AS m'), 'n', '{join}')" + _JOINED,
    "A.join(B.groupBy('k').agg(F.max('v').alias('w'), F.min('n').alias('m')), 'k', '{join}')" + _JOINED,
    "A.join(B.filter('n % 7 = 0').select('k', 'v'), ['k', 'v'], '{semi}').select('k', 'g', 'v', 'n')",
    "A.join(B.selectExpr('v AS w', 'n AS m').orderBy('m', 'w').limit(2), F.expr('v >= w'), '{join}')" + _JOINED,
    "spark.sql('SELECT * FROM {a} WHERE n % 50 IN (SELECT n % 50 FROM {b} WHERE v > 1)', a=A, b=B)",
    "spark.sql('SELECT * FROM {a} x WHERE EXISTS (SELECT 1 FROM {b} y WHERE y.k = x.k AND y.n > x.n)', a=A, b=B)",
    "spark.sql('SELECT * FROM {a} x WHERE n <= (SELECT avg(n) FROM {b} y WHERE y.k = x.k)', a=A, b=B)",
]
IN_TURN = [
    *[_mixed("{drawn}")] * 6,
    "A.withColumn('n', F.monotonically_increasing_id())",
    "A.withColumn('v', F.expr('''bigint(coalesce({drawn}, 0) % 4)'''))",
    "A.filter('{draw} < 0.6')",
    "A.filter('''({predicate}) AND {draw} < 0.7''')",
    "A.sample(0.6, {seed})",
    "A.sampleBy('g', dict(p=0.5, q=0.8), {seed})",
    "A.limit({few} + 10)",
    "A.offset({few})",
    "A.offset({few}).limit(20)",
]
"""Steps that take the rows one after another."""
SORTS = [
    "A.orderBy({order})",
    "A.orderBy({order})",
    "A.orderBy({order}).limit({few} + 10)",
    "A.orderBy(F.rand({seed}))",
]
ORDER_DEPENDENT = [
    *IN_TURN,
    *SORTS,
    *_grouped("{picked}") * 2,
    *[_mixed("{windowed}")] * 6,
    *["A.dropDuplicates([{keys}])"] * 2,
    "A.withColumn('place', F.expr('row_number() OVER ({tied})')).filter('place <= {digit}').drop('place')",
    "A.randomSplit([2.0, 1.0], {seed})[0]",
]
REORDERING = [
    "A.orderBy(F.desc('n'))",
    "A.orderBy('{key}', 'n')",
    "A.filter('v <= {digit}').orderBy(F.desc('n'))",
    "A.filter('v > 1').union(A.filter('v <= 1 OR v IS NULL'))",
    "A.filter('v >= 0')",
    _mixed("{ranked}"),
    "A.distinct()",
]
"""Queries that may leave the rows of `A` in the cache in another order."""
CHECKPOINTS = ["A.localCheckpoint()", "A.localCheckpoint(eager=False)"]
KEEP_A_SORT = {*ROW_BY_ROW, *IN_TURN}


@dataclass(frozen=True)
class Frame:
    template: str
    text: str
    inputs: tuple["Frame", ...] = ()

    @property
    def is_sorted(self):
        frame = self
        while frame.template in KEEP_A_SORT:
            frame = frame.inputs[0]
        return frame.template in SORTS

    def steps(self):
        """This frame and those that it is made from, each once, inputs first."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += found[-1].inputs
        return list(dict.fromkeys(reversed(found)))

    def over(self, *inputs):
        return Frame(self.template, self.text, inputs)

    def without(self, step, replacement):
        """This frame with `replacement` wherever it reads `step`."""
        rebuilt = {}
        for old in self.steps():
            rebuilt[old] = replacement if old == step else old.over(*map(rebuilt.get, old.inputs))
        return rebuilt[self]


def step(rng, templates, *inputs):
    template = rng.choice(templates)
    return Frame(template, filled(rng, template), inputs)


def filled(rng, template):
    """`template` with a random choice in each of its gaps."""
    gap, count = re.compile(rf"\{{({'|'.join(CHOICES)})\}}"), 1
    while count:
        template, count = gap.subn(lambda found: rng.choice(CHOICES[found[1]]), template)
    return template


def write_tables(folder, seed):
    """Writes what `SOURCES` read, and gives the rows of the local frame."""
    rng = random.Random(seed)

    def table(count):
        values = [0, 1, 2, 3, 4, 5, None], ["p", "q", "r", "p", "q", None], [0, 1, 2, 3, 4, None], range(2000)
        rows = [dict(zip(SCHEMA.names, map(rng.choice, values), strict=True)) for _ in range(count)]
        return pa.Table.from_pylist(rows + rows[:2], SCHEMA)

    def path(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    for number, group in enumerate("qpr"):
        pq.write_table(table(rng.choice([14, 30])), path(f"files/{number}.parquet"), ROWS_PER_GROUP)
        pq.write_table(table(20).drop_columns("g"), path(f"partitioned/g={group}/0.parquet"), ROWS_PER_GROUP)
        pyarrow.csv.write_csv(table(20), path(f"csv/{number}.csv"))
    pq.write_table(table(7).select(["k", "v", "n"]).rename_columns(["k", "w", "m"]), path("lookup/0.parquet"), 3)
    return [tuple(row.values()) for row in table(40).to_pylist()]
