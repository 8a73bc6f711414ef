"""DuckDB, DataFusion and ClickHouse."""

import contextlib
from collections.abc import Iterator

import chdb.session
import datafusion
import duckdb
import pyarrow as pa

from . import Idiom, Job

LOOKUPS = {
    "is_in": "SELECT CAST(k IN (SELECT k FROM r) AS INT) AS k FROM t",
    "inner": "SELECT t.k, v, w FROM t JOIN r ON t.k = r.k",
    "semi": "SELECT k, v FROM t WHERE k IN (SELECT k FROM r)",
}
FUNCTIONS = {
    "mean": "avg({})",
    "size": "count(*)",
    "var": "var_samp({})",
    "std": "stddev_samp({})",
    "n_unique": "count(DISTINCT {})",
    "wmean(w)": "sum({} * w) / sum(w)",
}


def query(job: Job, bucket: str, day: str, functions: dict[str, str]) -> str:
    """The job in the SQL of an engine that spells a `bucket`, a `day` and some `functions` so."""
    spellings = FUNCTIONS | LOOKUPS | functions
    if job.lookup:
        return spellings[job.lookup]
    keys = ([day if job.zone else bucket.format(job.every)] if job.every else []) + job.by
    values = [spellings.get(name, name + "({})").format(column) for column, name in job.aggs]
    columns = [f"{key} AS key{place}" for place, key in enumerate(keys)]
    columns += [f"{value} AS {name}" for name, value in zip(job.names, values, strict=True)]
    return f"SELECT {', '.join(columns)} FROM t GROUP BY {', '.join(keys)}"


@contextlib.contextmanager
def duck_session(job: Job) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A connection, and the job's query."""
    functions = {
        "first": "arg_min({}, time)",
        "last": "arg_max({}, time)",
        "argmin": "arg_min(time, {})",
        "argmax": "arg_max(time, {})",
        "quantile(0.9)": "quantile_cont({}, 0.9)",
    }
    with duckdb.connect(config={"threads": job.threads, "preserve_insertion_order": False}) as db:
        db.execute(f"SET TimeZone = '{job.zone or 'UTC'}'; SET enable_progress_bar = false")
        yield db, query(job, "epoch_ns(time) // {}", "time::DATE", functions)


def duck(job: Job) -> Iterator[Idiom]:
    with duck_session(job) as (db, sql):
        for name, table in (("t", job.table), ("r", job.right)):
            if table is not None:
                db.from_arrow(table).create(name)
        yield Idiom(lambda: db.sql(sql).to_arrow_table(), job.totals)


def duck_on_file(job: Job, source: str, target: str) -> Iterator[Idiom]:
    with duck_session(job) as (db, sql):
        db.execute(f"CREATE VIEW t AS FROM '{source}'")
        yield job.writes(target, lambda: db.execute(f"COPY ({sql}) TO '{target}'"))


def fusion(job: Job) -> Iterator[Idiom]:
    context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(job.threads))
    for name, table in (("t", job.table), ("r", job.right)):
        if table is not None:
            batches = table.to_batches(8192)
            partitions = [batches[at :: job.threads] for at in range(min(job.threads, len(batches)))]
            context.register_record_batches(name, partitions)
    functions = {
        "first": "first_value({} ORDER BY time)",
        "last": "last_value({} ORDER BY time)",
        "argmin": "first_value(time ORDER BY {})",
        "argmax": "last_value(time ORDER BY {})",
        "quantile(0.9)": "percentile_cont({}, 0.9)",
        # It has IN with a subquery only as a filter. The keys on the right are unique.
        "is_in": "SELECT CAST(r.k IS NOT NULL AS INT) AS k FROM t LEFT JOIN r ON t.k = r.k",
    }
    sql = query(job, "date_bin(INTERVAL '{} nanoseconds', time)", "date_trunc('day', time)", functions)
    yield Idiom(
        lambda: context.sql(sql).collect(), lambda batches: job.totals(pa.Table.from_batches(batches))
    )


def clickhouse(job: Job) -> Iterator[Idiom]:
    with chdb.session.Session() as db:
        db.query(f"SET max_threads = {job.threads}, schema_inference_make_columns_nullable = 'auto'")
        for name, path in (("t", job.path), ("r", job.right_path)):
            if path:
                db.query(
                    f"CREATE OR REPLACE TABLE {name} ENGINE = Memory AS SELECT * FROM file('{path}', Arrow)"
                )
        functions = {
            "first": "argMin({}, time)",
            "last": "argMax({}, time)",
            "argmin": "argMin(time, {})",
            "argmax": "argMax(time, {})",
            "fsum": "sumKahan({})",
            "median": "quantileExactInclusive(0.5)({})",
            "quantile(0.9)": "quantileExactInclusive(0.9)({})",
        }
        sql = query(job, "intDiv(toUnixTimestamp64Nano(time), {})", "toDate(time)", functions)
        yield Idiom(lambda: db.query(sql, "Null"), lambda _: job.totals(db.query(sql, "ArrowTable")))
