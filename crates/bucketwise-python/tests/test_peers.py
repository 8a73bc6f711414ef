"""Generated inputs, wherever the manual says that we agree with pandas, Polars, DuckDB and ArcticDB."""

import arcticdb
import bucketwise as bw
import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pytest

ZONE = "America/New_York"


def named(*functions, column="price"):
    return {function: (column, function) for function in functions}


def assert_pandas(found, expected):
    expected = expected.reset_index()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize("zone", [None, ZONE])
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("7h", {"origin": "start_day"}),
        ("7h", {"origin": "start", "closed": "right", "label": "right"}),
        ("100min", {"origin": "end"}),
        ("5h", {"origin": "end_day"}),
        ("6h", {"origin": "start_day", "offset": "90min", "label": "right"}),
        *[(rule, {}) for rule in ["D", "B", "W", "W-FRI", "MS", "ME", "QS", "QE-NOV", "YS", "YE"]],
    ],
)
def test_pandas_resample(ticks, zone, rule, options):
    frame = ticks.to_pandas().set_index("time").tz_localize(zone and "UTC")
    frame = frame.tz_convert(zone) if zone else frame
    aggs = named("count", "sum", "mean", "min", "max", "first", "last", "median", "var", "std")
    found = bw.resample(frame, "time", rule, aggs, clock="elapsed", fill="null", min_count=0, **options)
    assert_pandas(found, frame.resample(rule, **options)["price"].agg(list(aggs)))


@pytest.mark.parametrize(
    ("fill", "method"), [("previous", "ffill"), ("next", "bfill"), ("linear", "interpolate")]
)
def test_pandas_fills(ticks, fill, method):
    frame = ticks.to_pandas().set_index("time")
    limit = None if fill == "linear" else 2
    expected = getattr(frame.resample("1h")["size"].agg(["mean"]), method)(limit=limit)
    assert_pandas(
        bw.resample(frame, None, "1h", named("mean", column="size"), fill=fill, fill_limit=limit), expected
    )


def test_pandas_working_days(ticks):
    frame, days = ticks.to_pandas(), {"weekmask": "Sun Mon Tue Thu", "holidays": ["2024-01-15", "2024-03-10"]}
    expected = frame.resample(pd.offsets.CustomBusinessDay(**days), on="time")["size"].agg(["count"])
    assert_pandas(
        bw.resample(frame, "time", "B", named("count", column="size"), fill="null", **days), expected
    )


def test_pandas_by_key(ticks):
    frame = ticks.to_pandas()
    aggs = named("size", "count", "sum", "mean", "first", "last", "median", "std") | {
        "n": ("size", "nunique")
    }
    expected = frame.groupby("key", sort=False, dropna=False).agg(**aggs)
    found = bw.group_by(frame, "key", aggs | {"n": ("size", "n_unique")}, min_count=0)
    assert_pandas(found.fillna({"key": ""}), expected.rename(index=lambda key: "" if pd.isna(key) else key))
    expected = frame.drop_duplicates(["key", "size"], ignore_index=True)
    pd.testing.assert_frame_equal(bw.distinct(frame, ["key", "size"]), expected)
    assert bw.is_in(frame["size"], [3, 50]).equals(frame["size"].isin([3, 50]))


POLARS_AGGS = {
    "count": pl.col("price").count(),
    "sum": pl.col("price").sum(),
    "mean": pl.col("price").mean(),
    "min": pl.col("price").min(),
    "first": pl.col("price").drop_nulls().first(),
    "std": pl.col("price").std(),
    "quantile(0.3)": pl.col("price").quantile(0.3, "linear"),
    "n_unique": pl.col("price").drop_nulls().n_unique(),
}


@pytest.mark.parametrize("zone", [None, ZONE])
@pytest.mark.parametrize("rule", ["15m", "1h", "1d", "1w", "1mo", "1q", "1y"])
def test_polars_resample(ticks, zone, rule):
    frame = pl.DataFrame(ticks)
    frame = frame.with_columns(pl.col("time").dt.convert_time_zone(zone)) if zone else frame
    expected = frame.group_by(pl.col("time").dt.truncate(rule), "key", maintain_order=True).agg(**POLARS_AGGS)
    found = bw.resample(frame, "time", rule, named(*POLARS_AGGS), by="key", min_count=0)
    polars.testing.assert_frame_equal(found, expected, check_dtypes=False)


@pytest.mark.parametrize(("every", "period"), [("1d", "7d"), ("6h", "15h"), ("1d", "5h"), ("1mo", "1q")])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_polars_windows(ticks, every, period, closed):
    frame = pl.DataFrame(ticks)
    expected = frame.group_by_dynamic("time", every=every, period=period, closed=closed).agg(**POLARS_AGGS)
    found = bw.resample(frame, "time", every, named(*POLARS_AGGS), period=period, closed=closed, min_count=0)
    # Polars leaves out the windows that start before the first row's bucket.
    later = pl.col("time") >= frame["time"].dt.truncate(every)[0]
    polars.testing.assert_frame_equal(found.filter(later), expected.filter(later), check_dtypes=False)


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_polars_joins(ticks, how):
    left = pl.DataFrame(ticks)
    right = left.sample(min(len(left), 200), seed=1).drop("time")
    expected = left.join(right, ["key", "size"], how, maintain_order="left_right")
    polars.testing.assert_frame_equal(bw.join(left, right, ["key", "size"], how), expected)


@pytest.mark.parametrize(
    ("rule", "interval"), [("15min", "15 minutes"), ("1d", "1 day"), ("1w", "1 week"), ("1q", "3 months")]
)
def test_duckdb(ticks, rule, interval):
    aggs = named(
        "size", "count", "sum", "mean", "max", "var", "median", "quantile(0.9)", "n_unique", "wmean(size)"
    )
    with duckdb.connect() as db:
        shuffled = db.from_arrow(ticks).order("hash(time, size)")
        found = bw.resample(shuffled, "time", rule, aggs, by="key").order("time, key").fetchall()
        expected = shuffled.query(
            "t",
            f"""SELECT time_bucket(INTERVAL {interval}, time) AS bucket, key,
                    count(*), count(price), sum(price),
                    avg(price), max(price), var_samp(price), median(price), quantile_cont(price, 0.9),
                    count(DISTINCT price), weighted_avg(price, size)
                FROM t GROUP BY ALL ORDER BY bucket, key""",
        ).fetchall()
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    assert [cell for row in found for cell in row[2:]] == pytest.approx(
        [cell for row in expected for cell in row[2:]]
    )


@pytest.mark.parametrize("rule", ["10min", "7h", "1D"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_arcticdb(ticks, rule, side):
    frame = ticks.drop_columns("key").to_pandas(coerce_temporal_nanoseconds=True).set_index("time")
    library = arcticdb.Arctic("mem://").create_library("ticks")
    library.write("ticks", frame)
    aggs = named("count", "sum", "mean", "min", "max", "first", "last") | {"volume": ("size", "sum")}
    query = arcticdb.QueryBuilder().resample(rule, closed=side, label=side, origin="epoch").agg(aggs)
    expected = library.read("ticks", query_builder=query).data[list(aggs)]
    assert_pandas(bw.resample(frame, None, rule, aggs, closed=side, label=side, min_count=0), expected)
