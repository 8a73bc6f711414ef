"""Times the Python package and the command beside the peers, on all cores, on one job after another.

`cargo xtask bench survey --peers` runs it. Each line of standard input has the arguments of race.py, between
tabs. See docs/benchmarks/README.md.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator

import pyarrow.parquet as pq
from command import BUCKETWISE
from engines import Idiom, Job, frames, sql
from race import Disagreement, Pace, best_millis, parse_job, report

Engine = Callable[[Job], Iterator[Idiom]]

BRISK = Pace(runs=3, seconds=0.15, hopeless=1.3)

IN_MEMORY: dict[str, Engine] = {
    "polars": frames.polars,
    "clickhouse": sql.clickhouse,
    "datafusion": sql.fusion,
    "duckdb": sql.duck,
}


def command(job: Job, source: str, target: str) -> Idiom:
    options = {"every": job.rule, "on": job.rule and "time", "period": job.period, "fill": job.fill}
    arguments = [f"--{name}={value}" for name, value in options.items() if value]
    arguments += [f"--by={key}" for key in job.by]
    arguments += [f"--agg={name}={':'.join(agg)}" for name, agg in zip(job.names, job.aggs, strict=True)]
    call = [str(BUCKETWISE), "resample" if job.rule else "group-by", source, *arguments, "-o", target]
    return job.writes(target, lambda: subprocess.run(call, check=True))


def race(job: Job, engines: dict[str, Engine], expected: list[float]) -> None:
    """An engine gets no figure if it refuses the job, or has another answer while a second has ours."""
    fastest, dissent = math.inf, None
    for name, idioms in engines.items():
        if not (job.is_plain or name.startswith(("polars", "pandas"))):
            continue
        times = []
        try:
            for idiom in idioms(job):
                times.append(best_millis(idiom, expected, fastest, BRISK))
                fastest = min(fastest, times[-1])
        except Exception as refusal:
            print(f"{name} fails at {job.aggs}: {refusal}", file=sys.stderr)
            dissent = refusal if isinstance(refusal, Disagreement) else dissent
        if times:
            report(name, min(times))
    if dissent and fastest == math.inf:
        raise dissent


def survey(job: Job, folder: str) -> int:
    """Reports every time, and gives the rows of the result."""
    own = next(frames.ours(job))
    expected = own.totals(own.run())
    report("bucketwise", best_millis(own, expected, pace=BRISK))
    # Only pandas has working days.
    race(job, {"pandas": frames.pandas} if job.rule == "B" else IN_MEMORY, expected)

    source, target = f"{folder}/source.parquet", f"{folder}/target.parquet"
    pq.write_table(job.table, source)
    # Otherwise the command's sync of its result would wait for the source.
    os.sync()
    report("command", best_millis(command(job, source, target), expected, pace=BRISK))
    on_file: dict[str, Engine] = {
        "polars-file": lambda job: frames.polars_on_file(job, source, target),
        "duckdb-file": lambda job: sql.duck_on_file(job, source, target),
    }
    race(job, on_file, expected)
    return int(expected[0])


def main() -> None:
    for line in sys.stdin:
        job = parse_job([*line.rstrip("\n").split("\t"), f"--threads={os.cpu_count()}"])
        with tempfile.TemporaryDirectory() as folder:
            print(f"agreed: {survey(job, folder)}", flush=True)


if __name__ == "__main__":
    main()
