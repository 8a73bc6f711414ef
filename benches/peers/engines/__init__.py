"""What each engine is asked, and the form of its answers. Each module has one kind of engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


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


@dataclass
class Idiom:
    run: Callable[[], Any]
    # From a result: its rows, and the sum of each summed column.
    totals: Callable[[Any], list[float]]
    # Called before each timed run, so that it can reuse nothing of the last.
    settle: Callable[[], None] = lambda: None
