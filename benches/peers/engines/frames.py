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

from . import Idiom, Job, total


def idiom(job: Job, run: Callable[[], Any]) -> Idiom:
    """For a result that is a table, or for `is_in` a column."""
    return Idiom(run, (lambda column: [len(column), total(column)]) if job.lookup == "is_in" else job.totals)


def ours(job: Job, convert: Callable[[Any], Any] = lambda table: table) -> Iterator[Idiom]:
    """With default options. The process is held to as many cores as there are to be threads."""
    data, aggs = convert(job.table), dict(zip(job.names, job.aggs, strict=True))
    right = job.right and convert(job.right)
    if job.lookup == "is_in":
        yield idiom(job, lambda: bw.is_in(data["k"], right["k"]))
    elif job.lookup:
        yield idiom(job, functools.partial(bw.join, data, right, "k", job.lookup))
    elif every := job.rule:
        yield idiom(
            job, lambda: bw.resample(data, "time", every, aggs, by=job.by, period=job.period, fill=job.fill)
        )
    else:
        yield idiom(job, lambda: bw.group_by(data, job.by, aggs))


def to_polars(table: Any) -> Any:
    return pl.DataFrame(table).rechunk()


def polars(job: Job) -> Iterator[Idiom]:
    frame = to_polars(job.table)
    if job.lookup == "is_in":
        candidates = to_polars(job.right)["k"].implode()
        test = frame.lazy().select(pl.col("k").is_in(candidates))
        yield idiom(job, lambda: frame["k"].is_in(candidates))
        yield idiom(job, lambda: test.collect(engine="streaming")["k"])
    else:
        yield from (idiom(job, run) for run in polars_runs(job, frame.lazy()))


def polars_on_file(job: Job, source: str, target: str) -> Iterator[Idiom]:
    def write(run: Callable[[], Any]) -> None:
        run().write_parquet(target, compression="snappy")

    yield from (
        job.writes(target, functools.partial(write, run)) for run in polars_runs(job, pl.scan_parquet(source))
    )


def polars_runs(job: Job, frame: pl.LazyFrame) -> Iterator[Callable[[], pl.DataFrame]]:
    frame = frame.set_sorted("time") if job.is_sorted else frame
    values = [polars_value(job, *agg).alias(name) for name, agg in zip(job.names, job.aggs, strict=True)]
    plans, every = [], str(job.rule)
    if job.lookup in ("inner", "semi"):
        plans.append(frame.join(to_polars(job.right).lazy(), "k", job.lookup))
    elif not job.period:
        bucket = [pl.col("time").dt.truncate(every)] if job.rule else []
        plans.append(frame.group_by(*bucket, *job.by, maintain_order=bool(job.fill)).agg(values))
    if job.is_sorted:
        # Its windows would start with the first bucket, and not with the first that reaches a row.
        offset = job.period and pd.Timedelta(every) - pd.Timedelta(job.period)
        windows = frame.group_by_dynamic(
            "time", every=every, period=job.period, offset=offset, group_by=job.by or None
        )
        plans.append(windows.agg(values))

    def run(plan: pl.LazyFrame, engine: Any) -> pl.DataFrame:
        result = plan.collect(engine=engine)
        if not job.fill:
            return result
        outputs = pl.col(job.names)
        fills = {
            "null": outputs,
            "previous": outputs.forward_fill(),
            "next": outputs.backward_fill(),
            "linear": outputs.interpolate(),
        }
        return result.upsample("time", every=every).with_columns(fills.get(job.fill, outputs.fill_null(0)))

    yield from (
        functools.partial(run, plan, engine) for plan in plans for engine in ("streaming", "in-memory")
    )


def polars_value(job: Job, column: str, function: str) -> pl.Expr:
    values, weights = pl.col(column), pl.col("w")
    spellings = {
        "size": pl.len(),
        "fsum": values.sum(),
        "quantile(0.9)": values.quantile(0.9, "linear"),
        "wmean(w)": (values * weights).sum() / weights.sum(),
        "argmin": pl.col("time").min_by(values),
        "argmax": pl.col("time").max_by(values),
    }
    # A key's sum would keep to 32 bits, and wrap or round. Buckets are short enough.
    wider = {pa.int32(): pl.Int64, pa.float32(): pl.Float64}.get(job.table[column].type)
    if wider and function == "sum" and not job.rule and pc.sum(job.table[column]).as_py() >= 2**31:
        spellings["sum"] = values.cast(wider).sum()
    if job.rule and not job.is_sorted:
        spellings |= {"first": values.min_by("time"), "last": values.max_by("time")}
    return spellings[function] if function in spellings else getattr(values, function)()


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
    frame, rule = to_pandas(job.table), "D" if job.zone else job.rule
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
        bucket = [frame["time"].dt.floor(rule)] if job.every else []
        return aggregate(frame.groupby([*bucket, *job.by], sort=False))

    if job.is_plain:
        yield idiom(job, grouped)
    if job.is_sorted and not job.by:
        indexed = frame.set_index("time")
        # It keeps the empty buckets, which are not held against its answer.
        has_rows = indexed.resample(rule, origin="epoch").size() > 0
        yield Idiom(
            lambda: aggregate(indexed.resample(rule, origin="epoch")),
            lambda result: job.totals(result[has_rows]),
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
    query = query.resample(job.rule, origin="epoch") if job.every else query.groupby(job.by[0])
    query = query.agg(dict(zip(job.names, job.aggs, strict=True)))
    yield idiom(job, lambda: library.read("t", query_builder=query).data)
