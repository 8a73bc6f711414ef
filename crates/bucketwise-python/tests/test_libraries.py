"""Each library's tables and columns: in without a copy, and back as the same kind."""

import datetime as dt
import gc

import bucketwise as bw
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROWS = pa.table({"t": [0, 4, 11], "k": ["b", None, "b"], "x": [3.0, 5.0, 4.0]})
SUM = {"x": ("x", "sum")}


class Capsule:
    """A table of no library that we know."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


KINDS = [
    (lambda table: table, pa.Table),
    (
        lambda table: table.to_batches()[0] if table else pa.RecordBatch.from_pylist([], table.schema),
        pa.RecordBatch,
    ),
    (lambda table: table.to_reader(1), pa.Table),
    (pl.DataFrame, pl.DataFrame),
    (pa.Table.to_pandas, pd.DataFrame),
    (duckdb.from_arrow, duckdb.DuckDBPyRelation),
    (Capsule, bw.Table),
]


def rows(result):
    return [tuple(row.values()) for row in pa.table(result).to_pylist()]


@pytest.mark.parametrize(("make", "kind"), KINDS)
def test_every_call_gives_back_the_callers_kind(make, kind):
    right = pa.table({"k": ["b"], "x": [1]})
    calls = [
        (lambda data: bw.resample(data, "t", 10, SUM), [(0, 8.0), (10, 4.0)]),
        (lambda data: bw.group_by(data, ["k"], SUM), [("b", 7.0), (None, 5.0)]),
        (lambda data: bw.distinct(data, "k"), [(0, "b", 3.0), (4, None, 5.0)]),
        (
            lambda data: bw.join(data, make(right), "k", "left"),
            [(0, "b", 3.0, 1), (4, None, 5.0, None), (11, "b", 4.0, 1)],
        ),
    ]
    for call, expected in calls:
        result = call(make(ROWS))
        gc.collect()
        assert isinstance(result, kind)
        assert rows(result) == rows(result) == expected
    assert rows(bw.resample(make(ROWS.slice(0, 0)), "t", 10, SUM)) == []


@pytest.mark.parametrize(("make", "_"), KINDS)
def test_a_misspelt_column_lists_the_near_ones(make, _):
    with pytest.raises(KeyError, match='no column "X"; did you mean .*"x"'):
        bw.group_by(make(ROWS), "k", {"x": ("X", "sum")})


def test_chunks_are_neither_copied_nor_joined():
    chunks = [pa.array(np.arange(start, start + 100)) for start in (0, 100)]
    table = pa.table({"x": pa.chunked_array(chunks)})
    frame = pl.from_arrow(table, rechunk=False)
    for result in (bw.distinct(table), bw.distinct(Capsule(table))):
        kept = pa.table(result)["x"].chunks
        assert [own.buffers()[1].address for own in kept] == [own.buffers()[1].address for own in chunks]
    assert rows(bw.group_by(frame, [], {"n": ("x", "size")})) == [(200,)]
    assert frame.n_chunks() == 2


def test_duckdb_results_stay_on_their_connection():
    with duckdb.connect() as db:
        db.sql("SET TimeZone = 'Asia/Tokyo'")
        db.sql("CREATE TABLE t AS SELECT TIMESTAMPTZ '2024-01-01 23:00' AS \"a time\", 1 AS x, 2 AS y")
        result = bw.resample(db.table("t"), "a time", "1d", SUM)
        assert result.join(db.table("t").set_alias("other"), "x").select(
            'hour(other."a time"), y'
        ).fetchall() == [(23, 2)]
        assert result.select('"a time"::TEXT').fetchall() == [("2024-01-01 00:00:00+09",)]
        assert db.sql("SHOW TABLES").fetchall() == [("t",)]


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["z", "a key that no view holds inline"])]
)
def test_polars_keys_keep_their_type(dtype):
    keys = ["a key that no view holds inline", "z", None]
    frame = pl.concat([pl.DataFrame({"k": pl.Series(keys, dtype=dtype), "x": [1, 2, 3]})] * 2, rechunk=False)
    expected = frame.head(3)
    assert bw.group_by(frame, "k", {"x": ("x", "max")}).equals(expected)
    for result in (bw.group_by(frame, "k", SUM), bw.distinct(frame), bw.join(frame, expected, "k")):
        assert result.schema["k"] == dtype
    assert bw.join(expected.drop("k"), frame, "x")["k"].to_list() == [key for key in keys for _ in "12"]
    assert bw.is_in(frame["k"], ["z"]).to_list() == [False, True, False] * 2


def test_extremes_of_ordered_categories_are_refused_not_sorted_as_text():
    order = ["low", "high"]
    frames = [
        pl.DataFrame({"x": pl.Series(order, dtype=pl.Enum(order))}),
        pd.DataFrame({"x": pd.Categorical(order, order, ordered=True)}),
    ]
    for frame in frames:
        with pytest.raises(TypeError, match="ordered categories"):
            bw.group_by(frame, [], {"x": ("x", "max")})


def test_columns_that_are_not_read_may_hold_anything():
    objects = [object()] * 3
    frames = [
        ROWS.to_pandas().assign(o=objects),
        pl.DataFrame(ROWS).with_columns(o=pl.Series(objects, dtype=pl.Object)),
    ]
    for frame in frames:
        assert rows(bw.group_by(frame, "k", SUM)) == [("b", 7.0), (None, 5.0)]
        with pytest.raises(TypeError, match="column 'o'"):
            bw.group_by(frame, "o", SUM)
    assert bw.distinct(frames[0], "k")["o"].to_list() == objects[:2]


@pytest.mark.parametrize("name", ["when", None])
def test_a_pandas_index_can_be_the_time(name):
    index = pd.date_range("2024-03-09", periods=3, freq="18h", tz="America/New_York", name=name)
    frame = pd.DataFrame({"x": [1.0, np.nan, 4.0]}, index)
    expected = frame.resample("D").sum().reset_index()
    for on in (name or "index", None, frame.index):
        pd.testing.assert_frame_equal(bw.resample(frame, on, "1d", SUM), expected)
    pd.testing.assert_frame_equal(bw.resample(frame["x"], None, pd.offsets.Day(), SUM), expected)
    pd.testing.assert_frame_equal(bw.distinct(pd.concat([frame, frame])), frame, check_freq=False)


def test_levels_of_a_pandas_index_count_as_columns():
    frame = ROWS.to_pandas().set_index(["k", "t"])
    assert rows(bw.resample(frame, "t", 100, SUM, by="k")) == [(0, "b", 7.0), (0, None, 5.0)]
    assert rows(bw.join(frame, pd.DataFrame({"t": [4], "y": [1]}), "t").reset_index()) == [(None, 4, 5.0, 1)]


@pytest.mark.parametrize("dtype", ["category", "string", pd.ArrowDtype(pa.string())])
def test_pandas_keys_keep_their_labels_and_dtypes(dtype):
    frame = pd.DataFrame({7: pd.Series(["b", None, "b"], dtype=dtype), "x": [1.0, np.nan, np.nan]})
    result = bw.group_by(frame, 7, {"n": ("x", "count")} | SUM)
    pd.testing.assert_frame_equal(result, pd.DataFrame({7: frame[7][:2], "n": [1, 0], "x": [1.0, np.nan]}))
    assert bw.join(frame, frame, 7).dtypes.to_dict() == {7: frame[7].dtype, "x": float, "x_right": float}


def test_pandas_integers_with_nulls_stay_exact():
    frame = pd.DataFrame({"t": [0, 20], "x": np.array([2**63 + 1, 1], "uint64"), "b": [True, False]})
    result = bw.resample(frame, "t", 10, {"x": ("x", "max"), "b": ("b", "max")}, fill="null")
    assert result.to_dict("list") == {"t": [0, 10, 20], "x": [2**63 + 1, None, 1], "b": [True, None, False]}


@pytest.mark.parametrize(
    "make", [pa.array, lambda items: pa.chunked_array([items]), pl.Series, pd.Series, list]
)
def test_columns_come_back_as_their_kind(make):
    def items(column):
        assert isinstance(column, pa.Array if make is pa.array else type(make(["a"])))
        return (
            pa.array(column).to_pylist()
            if make is pd.Series
            else [getattr(own, "as_py", lambda own=own: own)() for own in column]
        )

    values = make(["b", None, "a", "b"])
    assert items(bw.is_in(values, make(["b", None]))) == [True, True, False, True]
    assert items(bw.is_in(values, {"b", None}, nulls="sql")) == [True, None, None, True]
    assert items(bw.is_in(values, [])) == [False] * 4
    grouper = bw.Grouper()
    assert items(grouper.lookup(values)) == [None] * 4
    assert items(grouper.consume(values)) == [0, 1, 2, 0]
    assert items(grouper.consume(make(["c", "a"]))) == [3, 2]
    assert items(grouper.lookup(make(["d", "c"]))) == [None, 3]
    assert (len(grouper), items(grouper.uniques())) == (4, ["b", None, "a", "c"])


def test_a_grouper_takes_tables_and_refuses_other_keys_whole():
    grouper = bw.Grouper()
    assert grouper.consume(pl.DataFrame(ROWS).select("k", pl.col("t") // 20)).to_list() == [0, 1, 0]
    assert grouper.lookup(pa.table({"a": ["b"], "b": pa.array([0], pa.int8())})).to_pylist() == [0]
    for keys in (ROWS, ROWS.select(["k", "x"]), ROWS["k"]):
        with pytest.raises(bw.BucketwiseError):
            grouper.consume(keys)
    assert grouper.uniques().rows() == [("b", 0), (None, 0)]


def test_numpy_arrays_serve_as_columns():
    days = np.array(["2024-01-01", "2024-01-02"], "datetime64[D]")
    assert bw.is_in(days, [dt.date(2024, 1, 2)]).tolist() == [False, True]


PANDAS_KEYS = {
    "cut": pd.cut([1, 9, np.nan, 2], [0, 5, 20]),
    "intervals": pd.arrays.IntervalArray.from_tuples([(0, 1), (1, 2), None, (0, 1)]),
    "weeks": pd.PeriodIndex(["2024-06-01", "2024-07-01", None, "2024-06-01"], freq="W").array,
    "zoned categories": pd.Categorical(
        pd.to_datetime(["2020-01-01", "2020-01-02", None, "2020-01-01"], utc=True)
    ),
    "integer categories": pd.Categorical([2**60 + 1, 1, None, 2**60 + 1], [7, 1, 2**60 + 1]),
    "masked": pd.array([2**60 + 1, 1, None, 2**60 + 1]),
}


@pytest.mark.parametrize("kind", PANDAS_KEYS)
def test_pandas_own_dtypes_come_back_whole(kind):
    frame = pd.DataFrame({"k": PANDAS_KEYS[kind], "x": [1, 2, 3, 4]})
    expected = frame[:3].assign(x=[5, 2, 3])
    pd.testing.assert_frame_equal(bw.group_by(frame, "k", SUM), expected)
    pd.testing.assert_frame_equal(bw.group_by(frame.set_index("k"), "k", SUM), expected)
    pd.testing.assert_frame_equal(bw.join(frame, frame, "x"), frame.assign(k_right=frame["k"]))
    assert bw.is_in(frame["k"], frame["k"][:1].unique()).tolist() == [True, False, False, True]


def test_extension_types_are_picked_and_never_computed_with():
    months = pd.Series(pd.period_range("1970-02", periods=2, freq="M"))
    days = pd.Series(pd.period_range("1970-01-02", periods=2, freq="D"))
    frame = months.to_frame("p")
    assert bw.group_by(frame, [], {"p": ("p", "max")})["p"][0] == months[1]
    calls = [
        lambda: bw.group_by(frame, [], {"p": ("p", "sum")}),
        lambda: bw.resample(frame, "p", 3, {"n": ("p", "size")}),
        lambda: bw.join(frame, days.to_frame("p"), "p"),
        lambda: bw.is_in(months, days),
    ]
    for call in calls:
        with pytest.raises(TypeError, match="pandas.period"):
            call()


def test_a_pandas_join_keeps_the_index_and_every_column():
    left = pd.DataFrame([["a", 1, 2], ["b", 3, 4]], pd.Index([7, 9], name="t"), ["k", "v", "v"])
    for right in (
        pd.DataFrame({"k": pd.Categorical(["a"]), "w": [2**60 + 1]}),
        pa.table({"k": ["a"], "w": [2**60 + 1]}),
    ):
        pd.testing.assert_frame_equal(
            bw.join(left, right, "k", "left"), left.assign(w=pd.array([2**60 + 1, None]))
        )


@pytest.mark.parametrize(
    "make",
    [lambda key: pd.Series([key], dtype="category"), lambda key: pl.Series([key], dtype=pl.Enum([key]))],
)
def test_a_grouper_keeps_keys_that_its_first_categories_lack(make):
    grouper = bw.Grouper()
    assert [grouper.consume(make(key)).to_list() for key in "ab"] == [[0], [1]]
    assert grouper.uniques().to_list() == ["a", "b"]


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series])
def test_a_list_of_numbers_takes_the_type_of_the_values(make):
    for values, candidates in [
        (np.array([1, 2], "f8"), [1, 2.5]),
        (np.array([0.1, 2], "f4"), [0.1]),
        (np.array([2**64 - 1, 2], "u8"), [2**64 - 1]),
    ]:
        assert np.asarray(bw.is_in(make(values), candidates)).tolist() == [True, False]


def test_duckdb_types_and_names():
    with duckdb.connect() as db:
        db.sql(
            "CREATE TABLE result AS SELECT e::ENUM('low', 'high') AS e, uuid() AS u, 1 AS x "
            "FROM (VALUES ('low'), ('high')) v(e)"
        )
        table = db.table("result")
        sums = bw.group_by(table, ["e", "u"], SUM)
        assert (sums.types[:2], sums.fetchall()) == (table.types[:2], table.fetchall())
        assert len(sums.join(bw.distinct(table), "e")) == 2
        with pytest.raises(TypeError, match="ordered categories"):
            bw.group_by(table, "x", {"e": ("e", "max")})
        with pytest.raises(TypeError, match="which Arrow lacks"):
            bw.distinct(db.sql("SELECT TIMETZ '01:00:00+02' AS t"))
