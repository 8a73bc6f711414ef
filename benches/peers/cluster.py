"""Times `bucketwise.dask` beside Dask's own resample or groupby, on two worker processes.

It takes the arguments of race.py, and writes the input as a folder of Parquet files. Each is timed from
those files, and from a frame that the workers hold in memory.
"""

import gc
import tempfile
import time
from collections.abc import Callable
from typing import Any

from engines import Idiom, Job
from race import best_millis, parse_job, report

FILES = 10


def idioms(job: Job, frame: Any, settle: Callable[[], None]) -> dict[str, Idiom]:
    import bucketwise.dask

    aggs = dict(zip(job.names, job.aggs, strict=True))
    rule = str(job.rule)
    functions = {column: [name for own, name in job.aggs if own == column] for column, _ in job.aggs}

    def ours() -> Any:
        if job.every:
            return bucketwise.dask.resample(frame, None, rule, aggs, fill="null").compute()
        return bucketwise.dask.group_by(frame, job.by, aggs).compute()

    def theirs() -> Any:
        if job.every:
            return frame.resample(rule).agg(functions).compute()
        return frame.groupby(job.by, sort=False).agg(**aggs).compute()

    def totals(result: Any) -> list[float]:
        return [len(result), *result.iloc[:, -len(aggs) :].sum()]

    return {"bucketwise": Idiom(ours, totals, settle), "dask": Idiom(theirs, totals, settle)}


def main() -> None:
    job = parse_job()
    import dask.dataframe as dd
    from distributed import Client, LocalCluster, wait

    whole = job.table.to_pandas()
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
    )
    with tempfile.TemporaryDirectory() as folder, cluster, Client(cluster) as client:
        rows = len(whole) // FILES
        for number in range(FILES):
            part = whole.iloc[number * rows : (number + 1) * rows]
            (part.set_index("time") if job.every else part).to_parquet(
                f"{folder}/{number}.parquet", index=bool(job.every)
            )
        # Dask's own resample needs to know where each partition starts.
        files = dd.read_parquet(folder, calculate_divisions=bool(job.every))
        held = files.persist()
        wait(held)

        def settle() -> None:
            """A result that the scheduler has yet to forget would be handed out again."""
            while len(client.who_has()) > held.npartitions:
                gc.collect()
                time.sleep(0.01)

        for suffix, frame in (("", files), ("-held", held)):
            contenders = idioms(job, frame, settle)
            expected = contenders["dask"].totals(contenders["dask"].run())
            for name, idiom in contenders.items():
                report(name + suffix, best_millis(idiom, expected))


if __name__ == "__main__":
    main()
