"""DuckDB, DataFusion and ClickHouse."""

from collections.abc import Iterator

import chdb.session
import datafusion
import duckdb

from . import Idiom, Job

LOOKUPS = {
    "is_in": "SELECT CAST(k IN (SELECT k FROM r) AS INT) AS k FROM t",
    "inner": "SELECT t.k, v, w FROM t JOIN r ON t.k = r.k",
    "semi": "SELECT k, v FROM t WHERE k IN (SELECT k FROM r)",
}
FUNCTIONS = {
    "mean": "avg({})",
    "size": "count(*)",
    "std": "stddev_samp({})",
    "n_unique": "count(DISTINCT {})",
}


def query(job: Job, bucket: str, day: str, functions: dict[str, str]) -> tuple[str, str]:
    """The job in SQL, and a query for its totals."""
    spellings = FUNCTIONS | LOOKUPS | functions
    keys = ([day if job.zone else bucket.format(job.every)] if job.every else []) + job.by
    values = [spellings.get(name, name + "({})").format(column) for column, name in job.aggs]
    columns = [f"{key} AS k{place}" for place, key in enumerate(keys)]
    columns += [f"{value} AS {name}" for name, value in zip(job.names, values, strict=True)]
    sql = (
        spellings[job.lookup]
        if job.lookup
        else f"SELECT {', '.join(columns)} FROM t GROUP BY {', '.join(keys)}"
    )
    return sql, f"SELECT count(*), {', '.join(f'sum({name})' for name in job.summed)} FROM ({sql})"


def duck(job: Job) -> Iterator[Idiom]:
    with duckdb.connect(config={"threads": job.threads, "preserve_insertion_order": False}) as db:
        db.execute(f"SET TimeZone = '{job.zone or 'UTC'}'")
        for name, table in (("t", job.table), ("r", job.right)):
            if table is not None:
                db.from_arrow(table).create(name)
        functions = {"first": "arg_min({}, time)", "last": "arg_max({}, time)"}
        sql, totals = query(job, "epoch_ns(time) // {}", "time::DATE", functions)
        yield Idiom(lambda: db.sql(sql).to_arrow_table(), lambda _: list(db.execute(totals).fetchall()[0]))


def fusion(job: Job) -> Iterator[Idiom]:
    context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(job.threads))
    for name, table in (("t", job.table), ("r", job.right)):
        if table is not None:
            batches = table.to_batches(8192)
            context.register_record_batches(name, [batches[at :: job.threads] for at in range(job.threads)])
    functions = {"first": "first_value({} ORDER BY time)", "last": "last_value({} ORDER BY time)"}
    # It has IN with a subquery only as a filter. The keys on the right are unique.
    functions["is_in"] = "SELECT CAST(r.k IS NOT NULL AS INT) AS k FROM t LEFT JOIN r ON t.k = r.k"
    sql, totals = query(
        job, "date_bin(INTERVAL '{} nanoseconds', time)", "date_trunc('day', time)", functions
    )
    yield Idiom(
        lambda: context.sql(sql).collect(), lambda _: list(context.sql(totals).to_pylist()[0].values())
    )


def clickhouse(job: Job) -> Iterator[Idiom]:
    with chdb.session.Session() as db:
        db.query(f"SET max_threads = {job.threads}, schema_inference_make_columns_nullable = 'auto'")
        for name, path in (("t", job.path), ("r", job.right_path)):
            if path:
                db.query(f"CREATE TABLE {name} ENGINE = Memory AS SELECT * FROM file('{path}', Arrow)")
        functions = {
            "first": "argMin({}, time)",
            "last": "argMax({}, time)",
            "median": "quantileExactInclusive(0.5)({})",
        }
        sql, totals = query(job, "intDiv(toUnixTimestamp64Nano(time), {})", "toDate(time)", functions)
        yield Idiom(
            lambda: db.query(sql, "Null"),
            lambda _: [float(total) for total in str(db.query(totals, "CSV")).split(",")],
        )
