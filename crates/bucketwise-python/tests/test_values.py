"""No value changes on its way from Python's objects, or through a library."""

import datetime as dt
import statistics
from decimal import Decimal

import bucketwise as bw
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

LIBRARIES = pytest.mark.parametrize("make", [pa.array, pl.from_pandas, pd.Series])
SUM = {"s": ("v", "sum")}


def found(values, candidates):
    return pa.array(bw.is_in(values, candidates)).to_pylist()


@LIBRARIES
@pytest.mark.parametrize("dtype", ["datetime64[ns]", "datetime64[ns, Asia/Tokyo]", "timedelta64[ns]"])
def test_listed_candidates_keep_their_nanoseconds(make, dtype):
    values = pd.Series([1_700_000_000_123_456_789, 1_700_000_000_123_456_000]).astype(dtype)
    assert found(make(values), [values[0]]) == [True, False]


def test_object_keys_keep_their_nanoseconds():
    keys = pd.Series([pd.Timestamp(1), pd.NaT, pd.Timestamp(2)], dtype=object)
    assert len(bw.group_by(pd.DataFrame({"k": keys, "v": 1}), "k", SUM)) == 3


@LIBRARIES
@pytest.mark.parametrize(
    ("values", "candidates"),
    [
        (pd.Series([1, 2], dtype="uint64"), [1.5]),
        (pd.Series([1], dtype="uint64"), [np.float32(1.5)]),
        (pd.Series([2.0**53]), [2**53 + 1]),
        (pd.Series([2.0**53]), [np.int64(2**53 + 1)]),
        (pd.Series([dt.datetime(2020, 1, 1)]), [dt.date(2021, 1, 1), dt.datetime(2020, 1, 1, 12)]),
        (
            pd.Series([dt.datetime(2020, 1, 1)]),
            [dt.datetime(2021, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)],
        ),
        (pd.Series([b"a"]), ["a", b"b"]),
    ],
)
def test_candidates_that_would_change_are_refused(make, values, candidates):
    with pytest.raises(bw.ColumnTypeError):
        bw.is_in(make(values), candidates)


@pytest.mark.parametrize("dtype", [pl.Datetime("ns"), pl.Datetime("ns", "Asia/Tokyo"), pl.Duration("ns")])
def test_edges_from_polars_keep_their_nanoseconds(dtype):
    frame = pl.DataFrame({"t": pl.Series([0, 5]).cast(dtype), "v": [1, 2]})
    assert bw.resample(frame, "t", pl.Series([1, 10**9]).cast(dtype), SUM)["s"].to_list() == [2]


def test_a_grouper_goes_by_names_that_it_knows_and_else_by_places():
    grouper = bw.Grouper()
    grouper.consume(pl.DataFrame({"a": [1], "b": [2]}))
    assert grouper.lookup(pl.DataFrame({"b": [2, 1], "a": [1, 2]})).to_list() == [0, None]
    assert grouper.lookup(pl.DataFrame({"x": [2, 1], "y": [1, 2]})).to_list() == [None, 0]


@pytest.mark.parametrize("kind", [pa.decimal64(18, 4), pa.decimal128(30, 4), pa.decimal256(50, 4)])
def test_the_spread_of_decimals_loses_no_digits_to_their_size(kind):
    values = [Decimal(10) ** min(kind.precision - 5, 20) + Decimal(part) / 10_000 for part in (1, 3, 8)]
    table = pa.table({"k": [1, 1, 1], "v": pa.array(values, kind)})
    aggs = {"s": ("v", "std")}
    for result in bw.group_by(table, "k", aggs), bw.resample(table, "k", 1, aggs):
        assert result["s"][0].as_py() == pytest.approx(float(statistics.stdev(values)), rel=1e-8)


@pytest.mark.parametrize(
    "value", ["{'t': '10:00:00+01'::timetz}", "[1::uhugeint]", "[[1::uhugeint]]::uhugeint[1][]"]
)
def test_what_duckdb_cannot_export_is_refused_at_any_depth(value):
    with pytest.raises(bw.ColumnTypeError, match="which Arrow lacks"):
        bw.distinct(duckdb.sql(f"SELECT {value} AS k"))


def test_a_join_keeps_the_types_of_both_relations():
    left = duckdb.sql("SELECT 1 AS k, 2::hugeint AS u")
    right = duckdb.sql("SELECT uuid() AS u, 1 AS k, 'b'::ENUM('b', 'a') AS e")
    assert bw.join(left, right, "k").types == [*left.types, right.types[0], right.types[2]]
    assert bw.join(left, right, "k", "semi").types == left.types


def test_categories_that_would_merge_are_refused():
    keys = pd.Series([dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 5)], dtype=object).astype("category")
    with pytest.raises(bw.ColumnTypeError, match="both dates and times"):
        bw.Grouper().consume(keys)
