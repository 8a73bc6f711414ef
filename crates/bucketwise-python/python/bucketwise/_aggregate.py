"""`resample` and `group_by`."""

import dataclasses
import datetime as dt
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from . import _arguments, _native
from ._arguments import Aggs, Length, Names, Time
from ._libraries import library_of

Side = Literal["left", "right"]
Nan = Literal["propagate", "skip"]


@dataclasses.dataclass(slots=True)
class Job:
    """A request as plain values, which can be sent to another process. A group-by has no rule."""

    on: str | None
    every: str | list[str | int] | None
    by: list[str]
    aggs: list[tuple[str, str, str]]
    options: dict[str, Any]

    def request(self) -> _native.Request:
        if self.every is None:
            return _native.Request.group_by(self.by, self.aggs, self.options)
        return _native.Request.resample(self.on, self.every, self.by, self.aggs, self.options)

    def run(self, data: Any) -> Any:
        request, library = self.request(), library_of(data)
        return library.write(request.run(library.read(data, request.columns)), data, self.by)


def resample_job(data: Any, on: Any, every: Any, aggs: Aggs, by: Names, options: dict[str, Any]) -> Job:
    named = library_of(data).time_column(data, on)
    return Job(named, _arguments.rule(every), _arguments.names(by), _arguments.aggs(aggs), options)


def group_by_job(by: Names, aggs: Aggs, options: dict[str, Any]) -> Job:
    return Job(None, None, _arguments.names(by), _arguments.aggs(aggs), options)


def resample(
    data: Any,
    on: Hashable | Any,
    every: Length | Iterable[Time],
    aggs: Aggs,
    *,
    by: Names = None,
    closed: Side | None = None,
    label: Side | None = None,
    origin: Time = "epoch",
    offset: Length | None = None,
    tz: str | dt.tzinfo | None = None,
    clock: Literal["wall", "elapsed"] = "wall",
    period: Length | None = None,
    start: Time | None = None,
    end: Time | None = None,
    fill: Any = None,
    fill_limit: int | None = None,
    weekmask: str | Iterable[Any] | None = None,
    holidays: Iterable[Time] | None = None,
    min_count: int = 1,
    nan: Nan = "propagate",
    order: Literal["any", "sorted", "trusted"] = "any",
    max_rows: int | None = None,
    threads: int | None = None,
) -> Any:
    """Puts rows into time buckets, and aggregates each bucket.

    Args:
        data: A table of pyarrow, Polars, pandas or DuckDB, or any Arrow stream, which is read a batch at
            a time. Rows may come in any order. Those whose time is null are left out.
        on: The time column, or a pandas index. `None` is an index of times, or the only time column.
        every: A width (`"15min"`, a `timedelta`, an integer for an integer column), a calendar period
            (`"1d"`, `"1w"`, `"1mo"`, `"W-FRI"`, `"ME"`), working days (`"B"`), or an array of edges.
        aggs: Each output's name, column and function: `{"high": ("temp", "max")}`. The functions are
            count, size, sum, fsum, mean, min, max, first, last, ohlc, var, std, median, quantile(Q),
            n_unique, wmean(WEIGHTS), twmean, argmin and argmax.
        by: Key columns. All keys share one grid, and null is a key.
        closed: The edge that belongs to a bucket. Left, unless the origin is the data's end.
        label: The edge that names a bucket. Left, unless the origin is the data's end.
        origin: A time that is an edge, or `"epoch"`, `"start"`, `"start_day"`, `"end"` or `"end_day"`.
            A time without an offset is wall time in the grid's zone, and an integer is a stored value.
        offset: Moves every edge.
        tz: The zone of the grid and the labels. Unzoned timestamps are then read as UTC.
        clock: Whether a width follows the wall clock through its changes.
        period: The length of each window, if that is not `every`.
        start: Leaves out the rows before it.
        end: Leaves out the rows at it and after.
        fill: Keeps empty buckets, with `"null"`, `"previous"`, `"next"`, `"linear"` or a constant. That
            leaves counts at 0 and sums empty. A dict by output name fills those outputs, even these.
        fill_limit: How many buckets a fill reaches.
        weekmask: The weekdays that `"B"` counts, such as `"Sun-Thu"`.
        holidays: Dates that it does not.
        min_count: A result of fewer values is null.
        nan: Whether NaN spreads to the result or counts as null. In pandas data it is always null.
        order: What is known of the times: nothing, that they are sorted (checked), or so without a check.
        max_rows: How many rows fills and windows may add to those of the input. By default 100 million.
        threads: The most threads to use. By default one for each core.

    Returns:
        A table of the same library, with the time column, the keys and the outputs. Buckets are in time
        order, and a bucket's keys in order of first appearance.

    Raises:
        BucketwiseError: The request does not suit the data, or a sum overflows.
    """
    options = _arguments.options(
        closed=closed,
        label=label,
        origin=origin,
        offset=offset,
        tz=tz,
        clock=clock,
        period=period,
        start=start,
        end=end,
        fill=fill,
        fill_limit=fill_limit,
        weekmask=weekmask,
        holidays=holidays,
        min_count=min_count,
        nan=nan,
        order=order,
        max_rows=max_rows,
        threads=threads,
    )
    return resample_job(data, on, every, aggs, by, options).run(data)


def group_by(
    data: Any,
    by: Names,
    aggs: Aggs,
    *,
    min_count: int = 1,
    nan: Nan = "propagate",
    threads: int | None = None,
) -> Any:
    """Puts rows into groups by their keys, and aggregates each group.

    The arguments are those of `resample`. `twmean`, `argmin` and `argmax` need times, and are refused.

    Returns:
        A table of the same library, with the keys and the outputs, in order of first appearance. Null is
        a key.
    """
    options = _arguments.options(min_count=min_count, nan=nan, threads=threads)
    return group_by_job(by, aggs, options).run(data)
