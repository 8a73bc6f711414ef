"""Times Polars, DuckDB, DataFusion, ClickHouse and Acero on one group-by or resample.

`cargo xtask bench groups --peers` runs it. Each engine first copies the input into its own storage.
Each of its idioms must give the expected groups and totals, and the fastest counts. No engine is
asked to order its result. See docs/benchmarks/README.md.
"""

import argparse
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import chdb.session
import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

RUNS = 5
# An idiom that is this many times slower than the best so far is not run again.
HOPELESS = 2.5


@dataclass
class Job:
    path: str
    table: pa.Table
    threads: int
    every: int | None
    by: list[str]
    # Each aggregate's column and function.
    aggs: list[tuple[str, str]]
    is_sorted: bool


@dataclass
class Idiom:
    run: Callable[[], object]
    # The number of groups, and the sum of each aggregate over them.
    totals: Callable[[], list[float]]


def query(job: Job, bucket: str, functions: dict[str, str]) -> tuple[str, str]:
    """The job in SQL, and a query for its totals."""
    common = {
        "mean": "avg({})",
        "size": "count(*)",
        "std": "stddev_samp({})",
        "n_unique": "count(DISTINCT {})",
    }
    spellings = common | functions
    keys = ([bucket.format(job.every)] if job.every else []) + job.by
    values = [spellings.get(name, name + "({})").format(column) for column, name in job.aggs]
    columns = [f"{key} AS k{place}" for place, key in enumerate(keys)]
    columns += [f"{value} AS a{place}" for place, value in enumerate(values)]
    sql = f"SELECT {', '.join(columns)} FROM t GROUP BY {', '.join(keys)}"
    sums = ", ".join(f"sum(a{place})" for place in range(len(values)))
    return sql, f"SELECT count(*), {sums} FROM ({sql})"


def polars(job: Job) -> Iterator[Idiom]:
    frame = pl.DataFrame(job.table).rechunk()
    if job.is_sorted:
        frame = frame.set_sorted("time")

    def value(column: str, name: str) -> pl.Expr:
        values = pl.col(column)
        if name in ("first", "last") and not job.is_sorted:
            return values.min_by("time") if name == "first" else values.max_by("time")
        return pl.len() if name == "size" else getattr(values, name)()

    def idiom(plan: pl.LazyFrame, engine: str) -> Idiom:
        def totals() -> list[float]:
            result = plan.collect(engine=engine)
            return [len(result), *(result[f"a{place}"].sum() for place in range(len(job.aggs)))]

        return Idiom(lambda: plan.collect(engine=engine), totals)

    values = [value(*agg).alias(f"a{place}") for place, agg in enumerate(job.aggs)]
    bucket = [pl.col("time").dt.truncate(f"{job.every}s").alias("bucket")] if job.every else []
    for engine in ("streaming", "in-memory"):
        yield idiom(frame.lazy().group_by(*bucket, *job.by).agg(values), engine)
    if job.is_sorted:
        windows = frame.lazy().group_by_dynamic("time", every=f"{job.every}s", group_by=job.by)
        yield idiom(windows.agg(values), "in-memory")


def duck(job: Job) -> Iterator[Idiom]:
    with duckdb.connect(config={"threads": job.threads, "preserve_insertion_order": False}) as db:
        db.register("input", job.table)
        db.execute("CREATE TABLE t AS FROM input")
        functions = {"first": "arg_min({}, time)", "last": "arg_max({}, time)"}
        sql, totals = query(job, "epoch_ns(time) // {}000000000", functions)
        yield Idiom(lambda: db.execute(sql).to_arrow_table(), lambda: list(db.execute(totals).fetchall()[0]))


def fusion(job: Job) -> Iterator[Idiom]:
    context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(job.threads))
    batches = job.table.to_batches(8192)
    context.register_record_batches("t", [batches[share :: job.threads] for share in range(job.threads)])
    functions = {"first": "first_value({} ORDER BY time)", "last": "last_value({} ORDER BY time)"}
    sql, totals = query(job, "date_bin(INTERVAL '{} seconds', time)", functions)
    yield Idiom(lambda: context.sql(sql).collect(), lambda: list(context.sql(totals).to_pylist()[0].values()))


def clickhouse(job: Job) -> Iterator[Idiom]:
    with chdb.session.Session() as db:
        db.query(f"SET max_threads = {job.threads}, schema_inference_make_columns_nullable = 'auto'")
        db.query(f"CREATE TABLE t ENGINE = Memory AS SELECT * FROM file('{job.path}', Arrow)")
        functions = {
            "first": "argMin({}, time)",
            "last": "argMax({}, time)",
            "median": "quantileExactInclusive(0.5)({})",
        }
        sql, totals = query(job, "intDiv(toUnixTimestamp64Nano(time), {}000000000)", functions)
        yield Idiom(
            lambda: db.query(sql, "Null"),
            lambda: [float(total) for total in str(db.query(totals, "CSV")).split(",")],
        )


def acero(job: Job) -> Iterator[Idiom]:
    names = {name for _, name in job.aggs}
    is_ordered = bool(names & {"first", "last"})
    # It has no exact median, and its first and last go by row.
    if "median" in names or (is_ordered and not job.is_sorted):
        return
    pa.set_cpu_count(job.threads)
    special = {"size": ("count", pc.CountOptions("all")), "std": ("stddev", pc.VarianceOptions(ddof=1))}
    special["n_unique"] = ("count_distinct", None)
    values = [(column, *special.get(name, (name, None))) for column, name in job.aggs]

    def run() -> pa.Table:
        table, keys = job.table, job.by
        if job.every:
            bucket = pc.divide(table["time"].cast(pa.int64()), job.every * 10**9)
            table, keys = table.append_column("bucket", bucket), ["bucket", *keys]
        return table.group_by(keys, use_threads=job.threads > 1 and not is_ordered).aggregate(values)

    def totals() -> list[float]:
        result = run()
        return [len(result), *(pc.sum(column).as_py() for column in result.columns[-len(values) :])]

    yield Idiom(run, totals)


ENGINES = {"clickhouse": clickhouse, "polars": polars, "datafusion": fusion, "duckdb": duck, "acero": acero}


def best_millis(run: Callable[[], object], to_beat: float) -> float:
    best = math.inf
    for _ in range(RUNS):
        start = time.perf_counter()
        run()
        best = min(best, (time.perf_counter() - start) * 1e3)
        if best > HOPELESS * to_beat:
            break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="an Arrow IPC file")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--groups", type=int, required=True)
    parser.add_argument("--every", type=int, help="the seconds in a bucket of the column time")
    parser.add_argument("--by", action="append", default=[])
    parser.add_argument("--agg", action="append", nargs=3, metavar=("COLUMN", "FUNCTION", "TOTAL"))
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])

    table = pa.ipc.open_file(pa.OSFile(args.path)).read_all()
    is_sorted = bool(args.every) and pl.Series(table["time"]).is_sorted()
    aggs = [(column, name) for column, name, _ in args.agg]
    job = Job(args.path, table, args.threads, args.every, args.by, aggs, is_sorted)
    expected = [args.groups, *(float(total) for *_, total in args.agg)]
    fastest = math.inf
    for name, idioms in ENGINES.items():
        times = []
        for idiom in idioms(job):
            found = idiom.totals()
            if not all(math.isclose(a, b, rel_tol=1e-7) for a, b in zip(found, expected, strict=True)):
                raise SystemExit(f"{name} gives {found}, not {expected}")
            times.append(best_millis(idiom.run, fastest))
            fastest = min(fastest, times[-1])
        if times:
            print(f"figure: {name} {min(times)}", flush=True)


if __name__ == "__main__":
    main()
