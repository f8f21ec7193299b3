import calendar
import random
import time
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock
from itertools import pairwise

import pytest

from acorn_db.engine.udfs.sql_text import as_query
from acorn_db.ir.udf import Convention
from acorn_db.translators.intrinsics.datetime import instants
from tests.support.differential import assert_translates, database, only_on_duckdb, translated

pytestmark = pytest.mark.filterwarnings("ignore:.*utcfromtimestamp:DeprecationWarning")

chance = random.Random(3)
MOMENTS = [datetime(1950, 1, 1) + timedelta(seconds=chance.uniform(0, 3e9)) for _ in range(150)]
ENDS = [datetime.min, datetime.max, datetime(1000, 1, 1), datetime(1582, 10, 10)]
NTZ, SPAN = "timestamp_ntz", "interval day to second"


def catching(function):
    def caught(*args):
        try:
            return str(function(*args))
        except ValueError:
            return "ValueError"
        except OverflowError:
            return "OverflowError"
        except TypeError:
            return "TypeError"

    return caught


def rows_of(kind):
    return [(moment.date() if kind == "date" else moment,) for moment in MOMENTS + ENDS]


OF_A_DAY = {
    "fields": lambda d: d.year * 10000 + d.month * 100 + d.day,
    "weekdays": lambda d: d.weekday() * 10 + d.isoweekday(),
    "isocalendar": lambda d: d.isocalendar()[0] * 1000 + d.isocalendar().week * 10 + d.isocalendar()[2],
    "timetuple": lambda d: d.timetuple().tm_yday * 100 + d.timetuple().tm_hour,
    "ordinal": lambda d: datetime.fromordinal(d.toordinal() + 1),
    "later": lambda d: timedelta(days=30, hours=23) + d,
    "earlier": lambda d: d - timedelta(hours=25),
    "by a column": lambda d: d - timedelta(days=d.day),
    "month start": lambda d: d.replace(day=1),
    "next year": lambda d: d.replace(year=d.year + 1),
    "month end": lambda d: d.replace(day=calendar.monthrange(d.year, d.month)[1]),
    "to April": lambda d: d.replace(month=4),
    "combine": lambda d: datetime.combine(d, clock(9, 30)),
    "isoformat": lambda d: d.isoformat(),
    "format": lambda d: f"{d} {d:%d/%m/%y}",
    "numbers": lambda d: d.strftime("%Y %y %m %d %H %I %M %S %f %j %U %W %V %G %u %w %-d %-m %-H %-I %-j %-M %-S"),
    "names": lambda d: d.strftime("%a %A %b %B %p %F %T %D %R %h %z%Z it's 100%% $1 年"),
    "against a date": lambda d: d < date(2000, 1, 1),
    "against a datetime": lambda d: d == datetime(1970, 1, 1),
    "against text": lambda d: d > "2020-01-01",
    "since": lambda d: (d - date(2000, 1, 1)).days,
    "calendar's names": lambda d: calendar.month_name[d.month] + calendar.day_abbr[d.weekday()],
}


@pytest.mark.parametrize("kind", ["date", NTZ])
@pytest.mark.parametrize("name", OF_A_DAY)
def test_dates_and_datetimes(name, kind):
    assert_translates(catching(OF_A_DAY[name]), [kind], "string", rows_of(kind), share=0.9)


OF_A_MOMENT = {
    "fields": lambda t: ((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond,
    "date": lambda t: t.date(),
    "time": lambda t: t.time(),
    "office hours": lambda t: clock(9) <= t.time() < clock(17, 30),
    "hour start": lambda t: t.replace(minute=0, second=0, microsecond=0),
    "timespec": lambda t: t.isoformat(" ", "minutes") + t.isoformat(timespec="milliseconds"),
    "in UTC": lambda t: t.replace(tzinfo=UTC) + timedelta(1),
    "in UTC on some rows": lambda t: t.replace(tzinfo=UTC) if t.day > 9 else datetime(2000, 1, 1),
    "UTC against naive": lambda t: t.replace(tzinfo=UTC) < t,
    "UTC's name": lambda t: t.replace(tzinfo=UTC).strftime("%H %z %Z"),
}


@pytest.mark.parametrize("name", OF_A_MOMENT)
def test_datetimes(name):
    assert_translates(catching(OF_A_MOMENT[name]), [NTZ], "string", rows_of(NTZ), share=0.9)


def test_constructors():
    years = (0, 1, 1900, 2000, 2023, 2024, 9999, 10000)
    days = [(year, month, day) for year in years for month in range(14) for day in (0, 1, 28, 29, 30, 31, 32)]
    assert_translates(catching(date), ["bigint"] * 3, "string", days)
    times = [(hour, minute, 59) for hour in (-1, 0, 23, 24) for minute in (0, 59, 60)]
    assert_translates(catching(lambda h, m, s: datetime(2024, 2, 29, h, m, second=s)), ["int"] * 3, "string", times)
    assert_translates(catching(date.fromordinal), ["bigint"], "string", [(3652059,), (3652060,)])


def test_calendar():
    rows = [(year, month) for year in (1, 1900, 2000, 2023, 2024) for month in range(14)]
    assert_translates(lambda year: calendar.isleap(year), ["bigint"], "boolean", [(1900,), (2000,), (2024,)], share=1)
    assert_translates(lambda y, m: calendar.weekday(y, m, 30), ["int", "int"], "int", rows, share=0.3)
    both = catching(lambda y, m: calendar.monthrange(y, m)[0] * 100 + calendar.monthrange(y, m)[1])
    assert_translates(both, ["int", "int"], "string", rows)


OF_TWO_SPANS = {
    "fields": lambda a, b: f"{a.days} {a.seconds} {a.microseconds} {a.total_seconds()}",
    "sum": lambda a, b: abs(a - b) + -b * 2,
    "ratio": lambda a, b: a / b if b else a // 7,
    "divmod": lambda a, b: divmod(a, b)[1] if b > timedelta(0) else a / 2,
}


@pytest.mark.parametrize("name", OF_TWO_SPANS)
def test_timedeltas(name):
    rows = [(a - b, timedelta(microseconds=a.microsecond)) for a, b in pairwise(MOMENTS)]
    assert_translates(catching(OF_TWO_SPANS[name]), [SPAN, SPAN], "string", rows, share=0.9)


@pytest.mark.parametrize("unit", ["weeks", "days", "hours", "seconds", "milliseconds", "microseconds"])
def test_timedelta_of_a_float(unit):
    rows = [(chance.uniform(-1, 1) * 10 ** chance.randint(-7, 5),) for _ in range(200)]
    rows += [(n / 2e6,) for n in range(-20, 20)]
    assert_translates(lambda x: timedelta(**{unit: x}), ["double"], SPAN, rows, share=0.9)


def test_text_of_a_difference():
    assert_translates(lambda a, b: f"{a - b} {(a - b).total_seconds() // 1:.0f}", [NTZ, NTZ], "string", share=0.9)


def mangled(texts):
    """Each text, and some with a character dropped, added or changed."""
    rows = []
    for text in texts:
        rows += [(text,), (text.upper(),), (text.replace("0", "", 1),)]
        for _ in range(6):
            at = chance.randrange(len(text) + 1)
            new = chance.choice([*"00112369 -/:.TWZa\t\n\x1c\x00é٣ſ\xa0", "", "", ""])
            rows.append((text[:at] + new + text[at + chance.randint(0, 1) :],))
    return rows


FORMATS = [
    "%Y-%m-%d",
    "%Y%m%d",
    "%d.%m.%Y %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%m/%d/%y %I:%M %p",
    "%a, %d %b %Y",
    "%B %d, %Y",
    "%d%b%y",
    "%H:%M",
    "%Y年%m月 (100%%) it's",
]


@pytest.mark.parametrize("format", FORMATS)
def test_strptime(format):
    rows = mangled(moment.strftime(format) for moment in MOMENTS)
    rows += [("2023-02-29",), ("0000-01-01",), ("0001-01-01",), ("01.01.2020 00:00:60",), ("epoch",), ("2020-01- 5",)]
    assert_translates(catching(lambda text: datetime.strptime(text, format)), ["string"], "string", rows, share=0.9)


@pytest.mark.parametrize("cls", [date, datetime])
def test_fromisoformat(cls):
    texts = [text for moment in MOMENTS for text in (str(moment.date()), moment.isoformat()[: chance.randint(16, 26)])]
    rows = [*mangled(texts), ("2023-02-29",), ("20230228",), ("2023-W01-1",), ("2023W011",), ("2023-01-01T24:00",)]
    assert_translates(catching(cls.fromisoformat), ["string"], "string", rows)


def test_a_directive_with_no_form_is_named():
    assert "%c" in translated(lambda d: d.strftime("%c"), ["date"], "string").reason
    assert "%z" in translated(lambda s: datetime.strptime(s, "%Y %z"), ["string"], "timestamp").reason


@pytest.fixture(params=["UTC", "America/New_York", "Australia/Lord_Howe"])
def zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


CHANGES = [datetime(2021, 3, 14), datetime(2021, 11, 7), datetime(2021, 4, 4), datetime(2021, 10, 3)]
LOCAL_TIMES = [(moment,) for moment in MOMENTS] + [
    (day + timedelta(minutes=15 * n),) for day in CHANGES for n in range(16)
]


@pytest.mark.usefixtures("zone")
@pytest.mark.parametrize("convention", [Convention.ARROW, Convention.PICKLE])
def test_timestamps_in_and_out(convention):
    check = {"rows": LOCAL_TIMES, "share": 0.4, "convention": convention}
    assert_translates(lambda t: t + timedelta(hours=1), ["timestamp"], "timestamp", **check)
    assert_translates(lambda t: t, [NTZ], "timestamp", **check)
    assert_translates(lambda t: t.replace(tzinfo=UTC), ["timestamp"], "timestamp", **check)
    assert_translates(lambda t: t, ["timestamp"], NTZ, **check)
    assert_translates(lambda t: t, ["timestamp"], "date", **check)


@pytest.mark.usefixtures("zone")
def test_seconds_since_1970():
    assert_translates(lambda t: t.timestamp(), ["timestamp"], "double", LOCAL_TIMES, share=0.4)
    assert_translates(lambda t: t.astimezone(UTC).timestamp(), [NTZ], "double", LOCAL_TIMES, share=0.4)
    assert_translates(lambda t: time.mktime(t.timetuple()), [NTZ], "double", LOCAL_TIMES, share=0.4)
    assert_translates(lambda t: calendar.timegm(t.timetuple()), ["date"], "bigint", share=1)
    rows = [(moment.timestamp() + extra,) for (moment,) in LOCAL_TIMES for extra in (0, 3600.0000005)]
    rows += [(-1e-7,), (86399.9999999,)]
    readers = [datetime.fromtimestamp, datetime.utcfromtimestamp, date.fromtimestamp]
    for reader in (*readers, lambda seconds: datetime.fromtimestamp(seconds, tz=UTC)):
        assert_translates(catching(reader), ["double"], "string", rows)


@pytest.mark.parametrize("zone", ["America/New_York"], indirect=True)
@pytest.mark.parametrize("late", [0, 1, 3600])
def test_rules_that_differ_at_one_transition_do_not_agree(zone, late, monkeypatch):
    change, real = 1615705200, time.localtime  # The clocks went forward on 14 March 2021.
    monkeypatch.setattr(time, "localtime", lambda at: real(change - 1 if change <= at < change + late else at))
    assert instants._rules_agree.__wrapped__("America/New_York") == (late == 0)


@pytest.mark.parametrize("convention", [Convention.ARROW, Convention.PICKLE])
@pytest.mark.parametrize("kind", ["date", NTZ, "timestamp", SPAN])
def test_arguments_come_back_as_results(kind, convention):
    assert_translates(lambda x: x, [kind], kind, share=1, convention=convention)
    assert_translates(lambda xs: xs, [f"array<{kind}>"], f"array<{kind}>", share=1, convention=convention)


def test_dates_that_python_lacks_fail_the_guard():
    only_on_duckdb()
    native = translated(lambda a, b: a.year + a.month + a.day + a.weekday() + (a - b).days, ["date"] * 2, "int").native
    days = ["10000-01-01", "0001-12-31 (BC)", "5881580-07-10", "infinity", "-infinity", "9999-12-31"]
    table = "(VALUES " + ", ".join(f"(DATE '{day}')" for day in days) + ")"
    query = as_query(native, native.guard, ["a", "b"], f"(FROM {table} x(a), {table} y(b))")
    assert database().rows(query).count((True,)) == 1
