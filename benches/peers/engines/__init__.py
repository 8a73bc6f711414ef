"""What each engine is asked, and the form of its answers. Each module has one kind of engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


@dataclass
class Job:
    """A resample, a group-by, or with a `right` table the `lookup`: is_in, inner or semi, on the column k."""

    path: str
    table: Any
    right_path: str | None
    right: Any
    lookup: Literal["is_in", "inner", "semi"] | None
    threads: int
    # The nanoseconds in a bucket of the column time. If that has a zone, buckets are its days.
    every: int | None
    zone: str | None
    # The rule as it is written. Without `every` it is a calendar's. Few engines have those, windows or fills.
    rule: str | None
    period: str | None
    fill: str | None
    by: list[str]
    # Each aggregate's column and function.
    aggs: list[tuple[str, str]]
    is_sorted: bool

    @property
    def names(self) -> list[str]:
        """Those of the aggregates in a result."""
        return [f"a{place}" for place in range(len(self.aggs))]

    @property
    def summed(self) -> list[str]:
        """The columns of a result whose sums are compared."""
        return {None: self.names, "is_in": ["k"], "inner": ["v", "w"], "semi": ["v"]}[self.lookup]

    @property
    def is_plain(self) -> bool:
        """Whether SQL has a GROUP BY for it."""
        return not (self.period or self.fill or (self.rule and not self.every))

    def totals(self, result: Any) -> list[float]:
        """The rows of any library's table, and the sum of each summed column."""
        return [len(result), *(total(result[name]) for name in self.summed)]

    def writes(self, path: str, run: Callable[[], Any]) -> "Idiom":
        """For a result that is a Parquet file."""
        return Idiom(run, lambda _: self.totals(pq.read_table(path)))


def total(column: Any) -> float:
    """Strings count as the numbers that they spell, times as their ticks, and NaN as nothing."""
    values = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([pa.array(column)])
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int64())
    return float(np.nansum(values.cast(pa.float64(), safe=False).to_numpy()))


@dataclass
class Idiom:
    run: Callable[[], Any]
    # From a result: its rows, and the sum of each summed column.
    totals: Callable[[Any], list[float]]
    # Called before each timed run, so that it can reuse nothing of the last.
    settle: Callable[[], None] = lambda: None
