"""Times the Python package beside every engine, on one workload and one number of threads.

`cargo xtask bench race --peers` runs it. Each engine first copies the input into its own storage. Each of
its idioms must give the rows and totals that bucketwise gives, and the fastest counts. No engine is asked
to order its result. See docs/benchmarks/README.md.
"""

import argparse
import dataclasses
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pyarrow as pa
from engines import Idiom, Job


class Disagreement(Exception):
    """An idiom's answer is not the expected one."""


class Pace(NamedTuple):
    # An idiom is run at least this often, and for this many seconds.
    runs: int
    seconds: float
    # One that is this many times slower than the best peer so far is soon given up.
    hopeless: float


THOROUGH = Pace(runs=5, seconds=0.25, hopeless=2.5)


def best_millis(
    idiom: Idiom, expected: list[float], to_beat: float = math.inf, pace: Pace = THOROUGH
) -> float:
    """The first run gives the answer to check, and warms the engine up."""
    found = idiom.totals(idiom.run())
    if not all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(found, expected, strict=True)):
        raise Disagreement(f"{idiom.run} gives {found}, not {expected}")
    times: list[float] = []
    while len(times) < pace.runs or sum(times) < pace.seconds * 1e3:
        idiom.settle()
        start = time.perf_counter()
        idiom.run()
        times.append((time.perf_counter() - start) * 1e3)
        if min(times) > pace.hopeless * to_beat and sum(times) > pace.seconds * 1e2:
            break
    return min(times)


def nanoseconds(rule: str | None, zone: str | None) -> int | None:
    """The width of a rule that SQL has too. With a zone, that is only a day."""
    seconds = rule and {"s": 1, "m": 60, "h": 3600, "d": 86400}.get(rule[-1])
    return int(rule[:-1]) * seconds * 10**9 if rule and seconds and (rule == "1d" or not zone) else None


def parse_job(arguments: list[str] | None = None) -> Job:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="an Arrow IPC file")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--every", type=int, help="the nanoseconds in a bucket of the column time")
    for name in ("--rule", "--period", "--fill"):
        parser.add_argument(name)
    parser.add_argument("--by", action="append", default=[])
    parser.add_argument("--agg", action="append", default=[], metavar="COLUMN:FUNCTION")
    parser.add_argument("--lookup", nargs=2, default=[None, None], metavar=("is_in|inner|semi", "PATH"))
    args = parser.parse_args(arguments)
    # The engines size their pools as they are imported.
    for name in ("POLARS_MAX_THREADS", "ARCTICDB_VersionStore_NumCPUThreads_int"):
        os.environ[name] = str(args.threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    import polars as pl

    lookup, right_path = args.lookup
    table, right = (path and pa.ipc.open_file(pa.OSFile(path)).read_all() for path in (args.path, right_path))
    is_resample = bool(args.every or args.rule)
    zone = table["time"].type.tz if is_resample else None
    return Job(
        path=args.path,
        table=table,
        right_path=right_path,
        right=right,
        lookup=lookup,
        threads=args.threads,
        every=args.every or nanoseconds(args.rule, zone),
        zone=zone,
        rule=args.rule or (args.every and ("1d" if zone else f"{args.every}ns")),
        period=args.period,
        fill=args.fill,
        by=args.by,
        aggs=[(column, function) for column, function in (agg.split(":") for agg in args.agg)],
        is_sorted=is_resample and pl.Series(table["time"]).is_sorted(),
    )


def report(name: str, millis: float) -> None:
    print(f"figure: {name} {millis}", flush=True)


def main() -> None:
    job = parse_job()
    from engines import frames, sql

    own = next(frames.ours(job))
    expected = own.totals(own.run())
    report("bucketwise", best_millis(own, expected))
    report("on-polars", best_millis(next(frames.ours(job, frames.to_polars)), expected))
    if job.table[0].num_chunks > 100:
        joined = dataclasses.replace(job, table=job.table.combine_chunks())
        report("one-chunk", best_millis(next(frames.ours(joined)), expected))

    peers: dict[str, Callable[[Job], Iterator[Idiom]]] = {
        "polars": frames.polars,
        "clickhouse": sql.clickhouse,
        "datafusion": sql.fusion,
        "duckdb": sql.duck,
        "acero": frames.acero,
        "pandas": frames.pandas,
        "arcticdb": frames.arctic,
    }
    fastest = math.inf
    for name, idioms in peers.items():
        times = []
        for idiom in idioms(job):
            times.append(best_millis(idiom, expected, fastest))
            fastest = min(fastest, times[-1])
        if times:
            report(name, min(times))


if __name__ == "__main__":
    main()
