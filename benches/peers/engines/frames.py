"""bucketwise, Polars, Acero, pandas and ArcticDB."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import arcticdb
import bucketwise as bw
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from . import Idiom, Job


def idiom(job: Job, run: Callable[[], Any]) -> Idiom:
    """For a result that is a table, or for `is_in` a column."""

    def totals(result: Any) -> list[float]:
        columns = [result] if job.lookup == "is_in" else [result[name] for name in job.summed]
        return [len(result), *(own.sum() if hasattr(own, "sum") else pc.sum(own).as_py() for own in columns)]

    return Idiom(run, totals)


def rule(job: Job, day: str = "1d") -> str:
    return day if job.zone else f"{job.every}ns"


def ours(job: Job, convert: Callable[[Any], Any] = lambda table: table) -> Iterator[Idiom]:
    """With default options. The process is held to as many cores as there are to be threads."""
    data, aggs, every = convert(job.table), dict(zip(job.names, job.aggs, strict=True)), rule(job)
    right = job.right and convert(job.right)
    if job.lookup == "is_in":
        yield idiom(job, lambda: bw.is_in(data["k"], right["k"]))
    elif job.lookup:
        yield idiom(job, functools.partial(bw.join, data, right, "k", job.lookup))
    elif job.every:
        yield idiom(job, lambda: bw.resample(data, "time", every, aggs, by=job.by))
    else:
        yield idiom(job, lambda: bw.group_by(data, job.by, aggs))


def to_polars(table: Any) -> Any:
    return pl.DataFrame(table).rechunk()


def polars(job: Job) -> Iterator[Idiom]:
    frame = to_polars(job.table).set_sorted("time") if job.is_sorted else to_polars(job.table)

    def value(column: str, name: str) -> pl.Expr:
        values = pl.col(column)
        if name in ("first", "last") and not job.is_sorted:
            return values.min_by("time") if name == "first" else values.max_by("time")
        return pl.len() if name == "size" else getattr(values, name)()

    values = [value(*agg).alias(name) for name, agg in zip(job.names, job.aggs, strict=True)]
    if job.lookup == "is_in":
        candidates = to_polars(job.right)["k"].implode()
        test = frame.lazy().select(pl.col("k").is_in(candidates))
        yield idiom(job, lambda: frame["k"].is_in(candidates))
        yield idiom(job, lambda: test.collect(engine="streaming")["k"])
        return
    if job.lookup:
        plan = frame.lazy().join(to_polars(job.right).lazy(), "k", job.lookup)
    else:
        bucket = [pl.col("time").dt.truncate(rule(job))] if job.every else []
        plan = frame.lazy().group_by(*bucket, *job.by).agg(values)
    for engine in ("streaming", "in-memory"):
        yield idiom(job, functools.partial(plan.collect, engine=engine))
    if job.is_sorted:
        windows = frame.lazy().group_by_dynamic("time", every=rule(job), group_by=job.by or None).agg(values)
        for engine in ("streaming", "in-memory"):
            yield idiom(job, functools.partial(windows.collect, engine=engine))


def acero(job: Job) -> Iterator[Idiom]:
    pa.set_cpu_count(job.threads)
    if job.lookup == "is_in":
        candidates = job.right["k"].combine_chunks()
        yield idiom(job, lambda: pc.is_in(job.table["k"], candidates))
        return
    if job.lookup:
        how = "left semi" if job.lookup == "semi" else job.lookup
        yield idiom(job, lambda: job.table.join(job.right, "k", join_type=how, use_threads=job.threads > 1))
        return
    names = {name for _, name in job.aggs}
    is_ordered = bool(names & {"first", "last"})
    # It has no exact median, and its first and last go by row.
    if "median" in names or (is_ordered and not job.is_sorted):
        return
    special = {"size": ("count", pc.CountOptions("all")), "std": ("stddev", pc.VarianceOptions(ddof=1))}
    special["n_unique"] = ("count_distinct", None)
    values = [(column, *special.get(name, (name, None))) for column, name in job.aggs]

    def run() -> Any:
        table, keys = job.table, job.by
        if job.every:
            times = pc.local_timestamp(table["time"]) if job.zone else table["time"]
            table, keys = (
                table.append_column("bucket", pc.divide(times.cast(pa.int64()), job.every)),
                ["bucket", *keys],
            )
        result = table.group_by(keys, use_threads=job.threads > 1 and not is_ordered).aggregate(values)
        return result.rename_columns([*keys, *job.names])

    yield idiom(job, run)


def to_pandas(table: Any) -> Any:
    return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def pandas(job: Job) -> Iterator[Idiom]:
    frame = to_pandas(job.table)
    if job.lookup:
        right = to_pandas(job.right)
        runs = {
            "is_in": lambda: frame["k"].isin(right["k"]),
            "inner": lambda: frame.merge(right, on="k"),
            "semi": lambda: frame[frame["k"].isin(right["k"])],
        }
        yield idiom(job, runs[job.lookup])
        return
    if not job.is_sorted and any(name in ("first", "last") for _, name in job.aggs):
        return
    named = {
        own: (column, name.replace("_", "")) for own, (column, name) in zip(job.names, job.aggs, strict=True)
    }

    def aggregate(groups: Any) -> Any:
        """One function of many columns is faster over the frame than over each."""
        if len({name for _, name in job.aggs}) > 1 or len(job.aggs) == 1:
            return groups.agg(**named)
        return groups[[column for column, _ in job.aggs]].agg(job.aggs[0][1]).set_axis(job.names, axis=1)

    def grouped() -> Any:
        bucket = [frame["time"].dt.floor(rule(job, "D"))] if job.every else []
        return aggregate(frame.groupby([*bucket, *job.by], sort=False))

    yield idiom(job, grouped)
    if job.is_sorted and not job.by:
        indexed, filled = frame.set_index("time"), idiom(job, grouped).totals
        # It keeps the empty buckets, which are not held against its answer.
        has_rows = indexed.resample(rule(job, "D"), origin="epoch").size() > 0
        yield Idiom(
            lambda: aggregate(indexed.resample(rule(job, "D"), origin="epoch")),
            lambda result: filled(result[has_rows]),
        )


def arctic(job: Job) -> Iterator[Idiom]:
    """It resamples sorted rows without keys, in UTC, and groups by one key."""
    functions = {"sum", "mean", "min", "max", "count"} | ({"first", "last"} if job.every else set())
    is_able = (job.is_sorted and not job.by and not job.zone) if job.every else len(job.by) == 1
    if not is_able or not all(name in functions for _, name in job.aggs):
        return
    library, frame = arcticdb.Arctic("mem://").create_library("race"), job.table.to_pandas()
    library.write("t", frame.set_index("time") if job.every else frame)
    query = arcticdb.QueryBuilder()
    query = query.resample(rule(job), origin="epoch") if job.every else query.groupby(job.by[0])
    query = query.agg(dict(zip(job.names, job.aggs, strict=True)))
    yield idiom(job, lambda: library.read("t", query_builder=query).data)
