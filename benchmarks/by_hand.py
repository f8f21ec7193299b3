"""Each workload as an expert would write it for DuckDB: no Python, and a temp table wherever one pays."""

import queries
from datasets import EDGES, POINTS, duckdb_views, tpc, tpc_query


def numeric_udf(db):
    charge = """CASE WHEN l_linenumber > 5 THEN amount * (1 - rate) WHEN rate < 0.05 THEN amount * (1 - rate) + 2.5
        ELSE amount + l_linenumber % 3 END"""
    doubles = f"SELECT *, l_extendedprice::DOUBLE AS amount, l_discount::DOUBLE AS rate FROM '{tpc()['lineitem']}'"
    return db.execute(f"SELECT l_returnflag, sum({charge}) FROM ({doubles}) GROUP BY 1").fetchall()


def text_udf(db):
    word = "upper(split_part(trim(l_comment), ' ', 1))"
    return db.execute(f"SELECT {word}, count(*) FROM '{tpc()['lineitem']}' GROUP BY 1").fetchall()


def _session(db, texts, set_up="SELECT 1"):
    duckdb_views(db, tpc())
    db.execute(set_up)
    return [(number, *row) for number, text in enumerate(texts) for row in db.execute(text).fetchall()]


def tpch(db):
    return _session(db, map(tpc_query, range(1, 23)))


def unrelated(db):
    return _session(db, queries.UNRELATED)


def drill_down(db):
    texts = [text.format("joined") for text in queries.drill_down()]
    return _session(db, texts, f"CREATE TEMP TABLE joined AS SELECT {queries.COLUMNS} FROM {queries.JOIN}")


def tiny(db):
    def one(seed):
        owners, animals = (", ".join(map(str, rows(seed))) for rows in (queries.people, queries.pets))
        return db.execute(f"""SELECT kind, sum(age), count(*) FROM (VALUES {owners}) AS p(id, age)
            JOIN (VALUES {animals}) AS a(owner, kind) ON id = owner
            WHERE age + {seed} > {25 + seed} GROUP BY kind""").fetchall()

    return [(seed, *row) for seed in range(100) for row in one(seed)]


def components(db):
    db.execute(f"CREATE TEMP TABLE links AS FROM '{EDGES}' UNION ALL SELECT dst, src FROM '{EDGES}'")
    db.execute("CREATE TEMP TABLE labels AS SELECT DISTINCT src AS id, src AS component FROM links")
    while True:
        db.execute("""CREATE OR REPLACE TEMP TABLE labels AS
            SELECT id, component AS old, least(component, offer) AS component FROM labels LEFT JOIN (
                SELECT dst, min(component) AS offer FROM links JOIN labels ON src = id GROUP BY dst) ON id = dst""")
        if db.execute("SELECT count(*) FROM labels WHERE component <> old").fetchall() == [(0,)]:
            return db.execute("SELECT component, count(*) FROM labels GROUP BY 1").fetchall()


def beliefs(db):
    beliefs = """SELECT id, (id % 5 - 2) * 0.25e0 + sum(said) AS belief FROM (
        SELECT dst AS id, forward AS said FROM messages UNION ALL SELECT src, back FROM messages) GROUP BY id"""
    db.execute(f"CREATE TEMP TABLE messages AS SELECT src, dst, 0e0 AS forward, 0e0 AS back FROM '{EDGES}'")
    for _ in range(10):
        db.execute(f"""CREATE OR REPLACE TEMP TABLE messages AS WITH beliefs AS MATERIALIZED ({beliefs})
            SELECT src, dst, ln((1 + f) / (1 - f)) AS forward, ln((1 + b) / (1 - b)) AS back FROM (
                SELECT src, dst, 0.2e0 * (f - 1) / (f + 1) AS f, 0.2e0 * (b - 1) / (b + 1) AS b FROM (
                    SELECT src, dst, exp(greatest(-30e0, least(30e0, s.belief - back))) AS f,
                        exp(greatest(-30e0, least(30e0, d.belief - forward))) AS b
                    FROM messages JOIN beliefs s ON s.id = src JOIN beliefs d ON d.id = dst))""")
        db.execute("SELECT avg(abs(forward)) FROM messages").fetchall()
    return db.execute(f"SELECT id % 100, sum(belief) FROM ({beliefs}) GROUP BY 1").fetchall()


def ranks(db):
    db.execute(f"CREATE TEMP TABLE pages AS SELECT src AS id FROM '{EDGES}' UNION SELECT dst FROM '{EDGES}'")
    db.execute(f"""CREATE TEMP TABLE links AS
        FROM '{EDGES}' JOIN (SELECT src, count(*) AS links FROM '{EDGES}' GROUP BY src) USING (src)""")
    db.execute("CREATE TEMP TABLE ranks AS SELECT id, 1e0 AS rank FROM pages")
    for _ in range(15):
        db.execute("""CREATE OR REPLACE TEMP TABLE ranks AS
            SELECT id, 1 - 0.85e0 + 0.85e0 * coalesce(received, 0) AS rank FROM pages LEFT JOIN (
                SELECT dst, sum(rank / links) AS received
                FROM links JOIN ranks ON src = id GROUP BY dst) ON id = dst""")
        db.execute("SELECT sum(rank) FROM ranks").fetchall()
    return db.execute("SELECT id % 100, sum(rank) FROM ranks GROUP BY 1").fetchall()


def centres(db):
    db.execute(f"CREATE TEMP TABLE points AS FROM '{POINTS}'")
    db.execute("CREATE TEMP TABLE centres AS SELECT id AS centre, x AS cx, y AS cy FROM points WHERE id < 8")
    for _ in range(10):
        db.execute("""CREATE OR REPLACE TEMP TABLE centres AS
            SELECT centre, avg(x) AS cx, avg(y) AS cy, count(*) AS size FROM (
                SELECT x, y, arg_min(centre, (x - cx) * (x - cx) + (y - cy) * (y - cy)) AS centre
                FROM points, centres GROUP BY id, x, y) GROUP BY centre""")
        db.execute("SELECT max(size) FROM centres").fetchall()
    return db.execute("FROM centres").fetchall()
