"""Dask, on two worker processes and a folder of Parquet files, against one machine."""

import decimal
import os
import signal

import bucketwise as bw
import bucketwise.dask
import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

FILES = 11
FUNCTIONS = ["size", "sum", "mean", "first", "last", "ohlc", "std", "median", "n_unique", "wmean(size)"]
AGGS = {f"{function}_": ("price", function) for function in FUNCTIONS} | {"most": ("size", "max")}
TIMED = AGGS | {"tw": ("price", "twmean"), "at": ("price", "argmax")}


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
    )
    with cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Files that overlap in time and are unsorted, with ties. One is empty, and one has null integers."""
    path, rng = tmp_path_factory.mktemp("ticks"), np.random.default_rng(1)
    for number in range(FILES):
        rows = 0 if number == 4 else 400
        hours = rng.integers(0, 500, rows) * rng.choice([1, 4], rows)
        table = pa.table(
            {
                "time": pa.array(
                    (1_709_251_200 + hours * 3600) * 10**9 + 1, pa.timestamp("ns", "Europe/Berlin")
                ),
                "key": pa.array(rng.choice(list("abcdefg"), rows), pa.string(), rng.random(rows) < 0.1),
                "price": pa.array(rng.normal(100, 10, rows), mask=rng.random(rows) < 0.2),
                "size": pa.array(rng.integers(1, 100, rows), mask=rng.random(rows) < 0.1 * (number == 2)),
            }
        )
        pq.write_table(table, path / f"{number:02}.parquet")
    return path


def assert_same(lazy, expected, order=None):
    found = lazy.compute()
    assert list(lazy.columns) == list(expected.columns)
    found, expected = (
        pa.table(frame.reset_index(drop=True)).to_pandas(ignore_metadata=True) for frame in (found, expected)
    )
    if order:
        found, expected = (frame.sort_values(order, ignore_index=True) for frame in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9)


@pytest.mark.parametrize(
    ("every", "options"),
    [
        ("1d", {}),
        ("1w", {"by": "key", "closed": "right"}),
        (
            "7h",
            {"origin": "start", "fill": {"mean_": "linear", "last_": "next"}, "fill_limit": 3, "by": "key"},
        ),
        ("5h", {"origin": "end", "fill": "previous", "end": "2024-06-01"}),
        ("1d", {"period": "60h", "by": "key"}),
        ("1d", {"origin": "start_day", "start": "2030-01-01"}),
    ],
)
def test_resample(client, folder, every, options):
    expected = bw.resample(pd.read_parquet(folder), "time", every, TIMED, **options)
    assert_same(bw.dask.resample(dd.read_parquet(folder), "time", every, TIMED, **options), expected)


def test_group_by(client, folder):
    expected = bw.group_by(pd.read_parquet(folder), ["key", "size"], AGGS, min_count=2)
    assert_same(bw.dask.group_by(dd.read_parquet(folder), ["key", "size"], AGGS, min_count=2), expected)


def test_a_result_can_be_split_by_key(client, folder):
    whole, frame = pd.read_parquet(folder), dd.read_parquet(folder)
    groups = bw.dask.group_by(frame, ["key", "size"], AGGS, split_out=3)
    assert groups.npartitions == 3 and groups.map_partitions(len).compute().min() > 0
    assert_same(groups, bw.group_by(whole, ["key", "size"], AGGS), ["key", "size"])
    options = {"by": "key", "origin": "start", "fill": "previous"}
    bars = bw.dask.resample(frame, "time", "9h", TIMED, split_out=20, **options)
    assert_same(bars, bw.resample(whole, "time", "9h", TIMED, **options), ["time", "key"])


def test_an_index_categories_and_objects(client, folder):
    whole = pd.read_parquet(folder).set_index("time").sort_index(kind="stable")
    frame = dd.from_pandas(whole, npartitions=3)
    frame = frame.astype({"key": "category"}).assign(day=frame.index.to_series().dt.date)
    aggs = {"day": ("day", "max"), "first": ("price", "first")}
    expected = bw.resample(whole.assign(day=whole.index.date), None, "1w", aggs, by="key")
    assert_same(bw.dask.resample(frame, None, "1w", aggs, by="key"), expected)


def test_types_come_from_a_partition_that_has_values(client):
    whole = pd.DataFrame(
        {"k": list("abc") * 4, "v": range(12), "d": [decimal.Decimal(10**n) for n in range(12)]}
    )
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(whole, npartitions=3)
    aggs = {"v": ("v", "sum"), "d": ("d", "sum")}
    later = frame[frame["v"] > 5].astype({"k": "category"})
    assert_same(bw.dask.group_by(later, "k", aggs), bw.group_by(whole[6:], "k", aggs))


@pytest.mark.parametrize(
    ("dtype", "value"), [("bool", 3), ("float32", 2.0**24 + 1), ("int64", "7"), ("int64", 0.5)]
)
def test_a_partition_that_would_change_as_the_frames_type_is_refused(client, dtype, value):
    frame = dd.from_pandas(pd.DataFrame({"k": [value]}), npartitions=1)
    frame = frame.map_partitions(pd.DataFrame.copy, meta={"k": dtype})
    with pytest.raises(TypeError, match="give it one type"):
        bw.dask.group_by(frame, "k", {"n": ("k", "size")}).compute()


def die_once(frame, marker, partition_info=None):
    if partition_info and partition_info["number"] == 6 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return frame


def test_a_worker_may_be_killed_midway(client, folder, tmp_path):
    marker, frame = tmp_path / "killed", dd.read_parquet(folder)
    # The workers cannot import this module, so the function must travel by value.
    cloudpickle.register_pickle_by_value(__import__(__name__))
    frame = frame.map_partitions(die_once, marker, meta=frame._meta)
    expected = bw.resample(pd.read_parquet(folder), "time", "1d", TIMED, by="key", fill="previous")
    assert_same(bw.dask.resample(frame, "time", "1d", TIMED, by="key", fill="previous"), expected)
    assert marker.exists()


def test_mistakes_are_refused_before_any_work(folder):
    frame = dd.read_parquet(folder)
    calls = [
        (lambda: bw.dask.group_by(frame, "kye", AGGS), KeyError, 'did you mean "key"'),
        (lambda: bw.dask.group_by(frame, "key", TIMED), ValueError, "only for a resample"),
        (lambda: bw.dask.group_by(frame, "key", AGGS, fill=0), TypeError, "fill"),
        (lambda: bw.dask.resample(frame, "time", "1d", AGGS, split_out=2), ValueError, "keys to split by"),
        (lambda: bw.dask.group_by(pd.DataFrame(), "key", AGGS), TypeError, "expected a Dask DataFrame"),
    ]
    for call, kind, message in calls:
        with pytest.raises(kind, match=message):
            call()


@pytest.mark.usefixtures("client")
def test_integers_at_the_edges_of_narrow_types_survive_the_trip():
    edges = [sign * 2**bits + step for bits in (7, 15, 31) for sign in (1, -1) for step in (-1, 0)]
    frame = pd.DataFrame({"key": np.arange(10_000)} | {str(edge): [edge] + [0] * 9_999 for edge in edges})
    aggs = {f"{edge} {function}": (str(edge), function) for edge in edges for function in ("sum", "first")}
    assert_same(bw.dask.group_by(dd.from_pandas(frame, 2), "key", aggs), bw.group_by(frame, "key", aggs))
