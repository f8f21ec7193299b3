"""Seeded types and values for round trips."""

from datetime import date, datetime, timedelta
from decimal import Decimal

from acorn_db.datatypes import classes as T
from acorn_db.datatypes.row import make_row

NAMES = ["a", "A", "f1", "x y", "é", "b`c", "select", "1"]
ATOMS = {
    T.BOOLEAN: lambda rng: rng.random() < 0.5,
    T.BYTE: lambda rng: rng.randint(-128, 127),
    T.INT: lambda rng: rng.choice(T.int_range(T.INT)),
    T.LONG: lambda rng: rng.randint(*T.int_range(T.LONG)),
    T.FLOAT: lambda rng: rng.randint(-99, 99) / 8,
    T.DOUBLE: lambda rng: rng.uniform(-1e9, 1e9),
    T.DecimalType(38, 10): lambda rng: Decimal(f"{rng.randint(-(10**37), 10**37) // 10 ** rng.randint(0, 40)}E-10"),
    T.STRING: lambda rng: rng.choice(["", "a", "日本語", "longer than twelve bytes"]),
    T.BINARY: lambda rng: rng.randbytes(rng.randint(0, 3)),
    T.DATE: lambda rng: date.fromordinal(rng.randint(1, date.max.toordinal())),
    T.TIMESTAMP: lambda rng: datetime(rng.randint(1900, 2100), 7, 1, 12, 0, 0, rng.randrange(10**6)),
    T.TIMESTAMP_NTZ: lambda rng: datetime.min + (datetime.max - datetime.min) * rng.random(),
    T.DAY_TIME: lambda rng: timedelta(microseconds=rng.randint(-(10**15), 10**15)),
}


def random_type(rng, depth=3):
    match rng.randrange(5) if depth else None:
        case 0:
            return T.ArrayType(random_type(rng, depth - 1))
        case 1:
            return T.MapType(random_type(rng, 0), random_type(rng, depth - 1))
        case 2:
            names = rng.sample(NAMES, rng.randint(1, 3))
            return T.StructType(T.StructField(name, random_type(rng, depth - 1)) for name in names)
    return rng.choice(list(ATOMS))


def random_value(rng, t):
    if rng.random() < 0.2:
        return None
    match t:
        case T.ArrayType(element):
            return [random_value(rng, element) for _ in range(rng.randrange(4))]
        case T.MapType(key, item):
            return {ATOMS[key](rng): random_value(rng, item) for _ in range(rng.randrange(3))}
        case T.StructType(fields):
            return make_row(t.names, [random_value(rng, field.dataType) for field in fields])
    return ATOMS[t](rng)
