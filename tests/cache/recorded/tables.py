"""Small, deterministic parquet tables for the cache cases: people, pets, orders, items.

No column is a key: every table has a fully duplicated row, and every foreign key has
NULL and dangling values. Doubles are binary fractions, so sums do not depend on order.
"""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

NAN = float("nan")
INF = float("inf")


def _day(text):
    return None if text is None else dt.date.fromisoformat(text)


def _people():
    rows = [
        (1, "Anna", 19, "Oslo", 1.5, "2021-03-04", None),
        (2, "Anders", 26, "Oslo", 2.25, "2022-07-19", 1),
        (3, "anita", 17, "oslo", NAN, "2023-01-01", 1),
        (4, "Bruno", 18, "Lima", 0.0, "2023-12-31", 2),
        (5, "Carla", None, "Lima", -0.0, "2024-01-01", 2),
        (6, "Dmitri", 45, None, 7.75, "2020-02-29", 1),
        (7, "Elif", 30, "Pune", 3.0, "2024-02-29", 6),
        (7, "Elif", 30, "Pune", 3.0, "2024-02-29", 6),
        (8, "Femi", 64, "Accra", None, None, 6),
        (9, None, 33, "Accra", -2.5, "2019-11-11", 8),
        (10, "Annika", 41, "OSLO", INF, "2022-05-05", 8),
        (11, "A_dam", 29, "Lima", 4.5, "2023-06-15", 99),
        (12, "Abel", 22, "Pune", 0.5, "2023-06-16", 4),
        (13, "Greta", 65, "Oslo", NAN, "2018-08-08", None),
        (14, "Hugo", 12, "Lima", 1.0, "2024-05-20", 13),
        (15, "Ines", 38, None, 6.125, "2021-09-30", 13),
        (16, "Jonas", None, None, None, "2022-12-24", 15),
        (17, "Kaia", 52, "Oslo", 9.5, "2020-10-10", 14),
        (18, "Luc", 21, "Accra", -0.75, "2024-08-01", 17),
        (19, "ANTON", 30, "Lima", 2.0, "2023-03-03", 17),
        (20, "Émile", 47, "Pune", 5.25, "2017-04-17", 20),
        (21, "", 25, "Oslo", 8.0, "2024-11-05", 12),
        (22, "Mona", 71, "Quito", 3.5, "2016-01-20", 21),
        (23, "Nils", 40, "Oslo", 1.25, "2023-10-09", 9),
    ]
    schema = [
        ("id", pa.int64()),
        ("name", pa.string()),
        ("age", pa.int32()),
        ("city", pa.string()),
        ("score", pa.float64()),
        ("joined", pa.date32()),
        ("boss_id", pa.int64()),
    ]
    return [(*r[:5], _day(r[5]), r[6]) for r in rows], schema


def _pets():
    rows = [
        (101, "Biscuit", 2, "cat", 4.5),
        (102, "Pixel", 3, "dog", 11.0),
        (103, "Moss", 2, "dog", 23.25),
        (104, "Olive", 7, "cat", 3.75),
        (105, "Tofu", None, "cat", 5.0),
        (106, "Rook", 77, "bird", 0.25),
        (107, None, 6, "fish", None),
        (108, "Juno", 6, "Dog", 30.5),
        (109, "Fig", 10, "cat", NAN),
        (110, "Nori", 5, "dog", 8.0),
        (111, "Bean", 13, None, 1.5),
        (112, "Ziggy", 17, "dog", 18.0),
        (112, "Ziggy", 17, "dog", 18.0),
        (113, "Anna", 1, "bird", 0.5),
        (114, "Wren", 4, "cat", 2.75),
        (115, "Echo", None, "dog", 14.0),
        (116, "Sable", 20, "cat", 6.0),
        (117, "Pip", 15, "bird", 0.125),
    ]
    schema = [
        ("pet_id", pa.int64()),
        ("name", pa.string()),
        ("owner", pa.int64()),
        ("kind", pa.string()),
        ("weight", pa.float64()),
    ]
    return rows, schema


def _orders():
    buyers = [1, 2, 2, 6, 7, 10, 13, None, 17, 2, 88, 5, 7, 20, 9, 1, 15]
    states = ["paid", "open", "paid", "void", "paid", "PAID", "open", None, "paid"]
    channels = ["web", "shop", "web", "phone", "web"]
    rows = []
    for n in range(47):
        day = dt.date(2023, 11, 20) + dt.timedelta(days=(n * 29) % 46 * 4)
        placed = dt.datetime(day.year, day.month, day.day, (n * 7) % 24, 30, tzinfo=dt.UTC)
        cents = 1050 if n == 3 else 10000 if n == 9 else (n * 3779) % 24000 + 125
        rows.append(
            (
                1000 + n,
                buyers[n % len(buyers)],
                states[n % len(states)],
                channels[n % len(channels)],
                None if n % 13 == 6 else Decimal(cents).scaleb(-2),
                None if n % 11 == 4 else (n * n + n // 3) % 7 + 1,
                None if n == 21 else day,
                None if n == 21 else placed,
            )
        )
    rows.append(rows[2])
    schema = [
        ("order_id", pa.int64()),
        ("person_id", pa.int64()),
        ("status", pa.string()),
        ("channel", pa.string()),
        ("amount", pa.decimal128(10, 2)),
        ("qty", pa.int32()),
        ("day", pa.date32()),
        ("placed", pa.timestamp("us", tz="UTC")),
    ]
    return rows, schema


def _items():
    skus = ["bolt", "Bolt", "nut", "gear", "gearbox", None, "washer"]
    rows = []
    for n in range(55):
        rows.append(
            (
                None if n % 19 == 8 else 4040 if n == 30 else 1000 + (n * 7) % 36,
                skus[n % len(skus)],
                None if n % 17 == 5 else (n * 5) % 9 - 2,
                None if n % 23 == 11 else Decimal((n * 613) % 5000 + 5).scaleb(-2),
            )
        )
    rows.append(rows[1])
    schema = [
        ("order_id", pa.int64()),
        ("sku", pa.string()),
        ("units", pa.int32()),
        ("price", pa.decimal128(8, 2)),
    ]
    return rows, schema


def make(folder):
    """Write people, pets, orders and items as <name>.parquet into folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, build in [("people", _people), ("pets", _pets), ("orders", _orders), ("items", _items)]:
        rows, fields = build()
        columns = [pa.array(values, kind) for values, (_, kind) in zip(zip(*rows, strict=True), fields, strict=True)]
        pq.write_table(pa.table(columns, schema=pa.schema(fields)), folder / f"{name}.parquet")
    return folder
