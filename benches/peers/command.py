"""Times the bucketwise command beside DuckDB and Polars, and measures each one's peak memory.

Every engine runs as a fresh process on the same generated file and writes Parquet. The results
must agree before a time is printed. See docs/benchmarks/README.md.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

BUCKETWISE = Path(__file__).parents[2] / "target/release/bucketwise"
RUNS = 5

# Each peer times itself, so that starting Python and importing are not held against it.
PEER = """
import sys, time
source, target, seconds, by = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4:]
{imports}
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""
DUCKDB = PEER.format(
    imports="import duckdb; duckdb.sql('SET enable_progress_bar = false')",
    work='''
keys = ", ".join([f"time_bucket(INTERVAL {seconds} SECOND, time) AS time"] * bool(seconds) + by)
duckdb.sql(f"""
    COPY (SELECT {keys}, max(price) AS high, sum(size) AS volume
          FROM '{source}' GROUP BY ALL {"ORDER BY 1" * bool(seconds)}) TO '{target}'""")''',
)
POLARS = PEER.format(
    imports="import polars as pl",
    work="""
scan = pl.scan_csv(source, try_parse_dates=True) if source.endswith("csv") else pl.scan_parquet(source)
if by:
    buckets = scan.group_by(*[pl.col("time").dt.truncate(f"{seconds}s")] * bool(seconds), *by)
else:
    buckets = scan.set_sorted("time").group_by_dynamic("time", every=f"{seconds}s")
buckets.agg(high=pl.col("price").max(), volume=pl.col("size").sum()).sink_parquet(target)""",
)


@dataclass(frozen=True)
class Case:
    """Ticks 10 ms apart on average, with a price, a size and one of 500 symbols."""

    rows: int
    suffix: str
    # Zero for a group-by.
    bucket_seconds: int
    by: tuple[str, ...] = ()


CASES = [
    Case(100_000_000, "parquet", 60),
    Case(100_000_000, "parquet", 1),
    Case(100_000_000, "parquet", 600, ("symbol",)),
    Case(100_000_000, "parquet", 0, ("symbol",)),
    Case(100_000, "parquet", 60),
    Case(10_000_000, "csv", 60),
]


def generate(case: Case, folder: Path) -> Path:
    """Writes the case's input, unless it is there already."""
    path = folder / f"ticks-{case.rows}.{case.suffix}"
    if not path.exists():
        duckdb.sql(f"""
            COPY (SELECT make_timestamp(1704067200000000 + i * 10000 + (hash(i) % 10000)::BIGINT) AS time,
                         100 + (hash(i, 1) % 5000) / 100 AS price,
                         (1 + hash(i, 2) % 1000)::BIGINT AS size,
                         'S' || hash(i, 3) % 500 AS symbol
                  FROM range({case.rows}) AS rows(i)) TO '{path}'""")
    return path


def measure(command: list[str]) -> tuple[float, float]:
    """The median seconds, and the highest peak resident megabytes, of a command."""
    seconds, megabytes = [], []
    # Otherwise the first sync of a result would wait for the generated input.
    os.sync()
    for _ in range(RUNS):
        start = time.perf_counter()
        run = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
        seconds.append(float(run.stdout or time.perf_counter() - start))
        megabytes.append(int(run.stderr.split()[-1]) * 1024 / 1e6)
    return statistics.median(seconds), max(megabytes)


def race(case: Case, folder: Path) -> str:
    """One row of the table."""
    source = str(generate(case, folder))
    ours, width = str(folder / "ours.parquet"), str(case.bucket_seconds)
    aggs = ["--agg", "high=price:max", "--agg", "volume=size:sum"]
    job = ["resample", "--every", f"{width}s"] if case.bucket_seconds else ["group-by"]
    job += [f"--by={key}" for key in case.by]
    results = [measure([str(BUCKETWISE), *job, source, *aggs, "-o", ours])]
    for script in (DUCKDB, POLARS):
        theirs = str(folder / "theirs.parquet")
        results.append(measure([sys.executable, "-c", script, source, theirs, width, *case.by]))
        if sorted(duckdb.read_parquet(ours).fetchall()) != sorted(duckdb.read_parquet(theirs).fetchall()):
            sys.exit(f"the results differ on {case}")
    cells = [f"{seconds:.3f} s, {megabytes:.0f} MB" for seconds, megabytes in results]
    speedup = min(seconds for seconds, _ in results[1:]) / results[0][0]
    rule = " ".join([f"{width}s"] * bool(case.bucket_seconds) + [f"by {key}" for key in case.by])
    return f"| {case.rows:,} rows, {case.suffix}, {rule} | {' | '.join(cells)} | {speedup:.1f}x |"


def main() -> None:
    """Prints the table as Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="where to keep the generated files (2 GB)")
    kept = parser.parse_args().folder
    print("| Input and rule | bucketwise | DuckDB | Polars | Speed-up |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            print(race(case, kept or Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
