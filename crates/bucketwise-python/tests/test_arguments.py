"""Python's spellings of times and options, the exceptions, and the examples in the docs."""

import datetime as dt
import doctest
import json
import pickle
import re
import zoneinfo
from pathlib import Path

import bucketwise as bw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROOT = Path(__file__).parents[3]
HOURS = pa.table(
    {"t": pa.array(np.arange(0, 72, 5) * 3600 * 10**9, pa.timestamp("ns", "UTC")), "x": range(15)}
)
SUM = {"x": ("x", "sum")}


def resample(every="1d", aggs=SUM, **options):
    return bw.resample(HOURS, "t", every, aggs, **options)


@pytest.mark.parametrize(
    "length", [dt.timedelta(hours=7), pd.Timedelta("7h"), np.timedelta64(420, "m"), pd.offsets.Hour(7)]
)
def test_lengths(length):
    assert resample(length) == resample("7h")
    assert resample(offset=length, period=length) == resample(offset="7h", period="7h")


@pytest.mark.parametrize(
    "time",
    [
        dt.datetime(1970, 1, 2, 3),
        dt.datetime(1970, 1, 2, 12, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")),
        pd.Timestamp("1970-01-02 03:00"),
        np.datetime64("1970-01-02T03"),
        np.datetime64("1970-01-02T03", "ns"),
        27 * 3600 * 10**9,
    ],
)
@pytest.mark.parametrize("option", ["origin", "start", "end"])
def test_times(time, option):
    assert resample(**{option: time}) == resample(**{option: "1970-01-02T03:00Z"}) != resample()


def test_nanoseconds_are_kept():
    for start in (pd.Timestamp(1), np.datetime64(1, "ns")):
        assert resample(aggs={"n": ("x", "size")}, start=start)["n"][0].as_py() == 4
    assert resample(offset=pd.Timedelta(1)) == resample(offset="1ns")


@pytest.mark.parametrize(
    "make", [list, pa.array, pl.Series, pd.DatetimeIndex, lambda days: np.array(days, "datetime64[D]")]
)
def test_edges_and_holidays(make):
    days = make([dt.date(1970, 1, 1), dt.date(1970, 1, 3), dt.date(1970, 2, 1)])
    assert resample(days) == resample("1970-01-01,1970-01-03,1970-02-01")
    assert resample("B", holidays=days, weekmask=[1] * 7)["x"].to_pylist() == [10, 95]


def test_zones_and_fills():
    assert resample(tz=zoneinfo.ZoneInfo("Asia/Kolkata")) == resample(tz="Asia/Kolkata")
    assert resample(tz=dt.timezone(dt.timedelta(hours=-5.5))) == resample(tz="-05:30")
    assert resample(tz=dt.UTC) == resample()
    aggs = SUM | {"m": ("x", "max"), "at": ("x", "argmax"), "n": ("x", "count")}
    fill = {"x": 0.0, "m": "next", "at": dt.datetime(2000, 1, 1), "n": None}
    filled = resample("2h", aggs, fill=fill).to_pylist()[1]
    assert list(filled.values())[1:] == [0, 1, dt.datetime(2000, 1, 1, tzinfo=dt.UTC), None]
    assert resample("2h", {"m": pd.NamedAgg("x", "max")}, fill=0)["m"][1].as_py() == 0


@pytest.mark.parametrize(
    "case",
    json.loads((ROOT / "crates/bucketwise/tests/data/time-cases.json").read_text()),
    ids=lambda case: case["name"],
)
def test_cases(case):
    values = [float(value) if isinstance(value, str) else value for value in case["values"]]
    table = pa.table({"t": pa.array(case["timestamps"], pa.timestamp(case["unit"], case["tz"])), "x": values})
    options = {name: case.get(name) for name in ("closed", "label", "origin", "offset", "start", "end")}
    result = bw.resample(
        table, "t", case["rule"], {"x": ("x", case["agg"])}, clock=case["clock"] or "wall", **options
    )
    assert result["t"].cast(pa.int64()).to_pylist() == case["expected_labels"]
    assert result["x"].to_pylist() == [value and float(value) for value in case["expected_values"]]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: resample("1M"), ValueError, "write min for minutes, mo for months"),
        (lambda: resample(1.5), TypeError, "expected a length"),
        (lambda: resample(np.timedelta64("NaT")), ValueError, "not a valid rule"),
        (lambda: resample(start=pd.NaT), ValueError, "not a valid time"),
        (lambda: resample(start=2**70), ValueError, "1180591620717411303424"),
        (lambda: resample(tz="Berlin"), ValueError, "did you mean Europe/Berlin"),
        (lambda: resample(closed="both"), ValueError, "use left or right"),
        (lambda: resample(threads=0), ValueError, "threads must be at least 1"),
        (lambda: resample(min_count="2"), TypeError, "an integer for min_count"),
        (lambda: resample(aggs={"x": "sum"}), TypeError, "write aggs as"),
        (lambda: resample(aggs={"x": ("x", "maen")}), ValueError, 'did you mean "mean"'),
        (lambda: resample(aggs={"t": ("x", "sum")}), ValueError, "two result columns"),
        (lambda: resample(aggs={"x": ("t", "sum")}), TypeError, "sum takes numbers"),
        (lambda: resample("1us", fill="null"), ValueError, "raise max_rows"),
        (lambda: resample(fill={"y": 0}), KeyError, 'no output "y"'),
        (lambda: bw.group_by(pa.table({"x": [2**63 - 1, 1]}), [], SUM), OverflowError, "does not fit Int64"),
        (lambda: bw.group_by({"x": [1]}, "x", SUM), TypeError, "not a dict"),
        (lambda: bw.group_by(pl.LazyFrame(), "x", SUM), TypeError, "collect it first"),
        (lambda: bw.group_by(HOURS["x"], "x", SUM), TypeError, "not a ChunkedArray"),
        (lambda: bw.join(HOURS, HOURS, "x", "outer"), ValueError, "use inner, left, semi or anti"),
        (lambda: bw.is_in(HOURS["x"], [1.5]), TypeError, "cannot hold every integer"),
        (lambda: bw.distinct(pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)})), TypeError, 'column "x"'),
        (
            lambda: bw.distinct(pd.DataFrame({"x": [dt.date.min, dt.datetime.max]})),
            TypeError,
            "both dates and times",
        ),
        (lambda: bw.group_by(HOURS, pd.Series(["x"]), SUM), TypeError, "not a Series"),
        (
            lambda: bw.distinct(
                pa.RecordBatchReader.from_batches(HOURS.schema, map(int, ["KeyboardInterrupt"]))
            ),
            ValueError,
            "invalid literal",
        ),
        (lambda: bw.Grouper().uniques(), ValueError, "no keys yet"),
    ],
)
def test_errors_are_ordinary_and_name_their_cause(call, kind, message):
    with pytest.raises(kind, match=message) as raised:
        call()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "crates/bucketwise-python/README.md"])
def test_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    assert examples
    for example in examples:
        exec(example, names)


def test_the_docstrings_example_runs():
    assert doctest.testmod(bw) == (0, 3)
