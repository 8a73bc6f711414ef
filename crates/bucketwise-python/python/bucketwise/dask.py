"""`resample` and `group_by` on Dask DataFrames. It needs the extra `bucketwise[dask]`.

Each partition becomes partial states, which travel as Arrow IPC in one cell of a frame. Dask reduces
them in a tree, or shuffles them by key, and the last merge makes the result. So partitions need not be
sorted, nor aligned with buckets.
"""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

try:
    import dask.dataframe as dd
except ImportError as error:
    raise ImportError("bucketwise.dask needs Dask: pip install 'bucketwise[dask]'") from error
import pandas as pd
import pyarrow as pa

from . import _aggregate, _arguments, _wire
from ._aggregate import Job
from ._arguments import Aggs, Names
from ._errors import ColumnTypeError
from ._native import Table
from ._pandas import Pandas, levels_of

__all__ = ["group_by", "resample"]

# Dask hashes parts to partitions, which evens out only if there are several for each.
_PARTS_PER_PARTITION = 8


def resample(
    data: Any, on: Any, every: Any, aggs: Aggs, *, by: Names = None, split_out: int = 1, **options: Any
) -> Any:
    """As `bucketwise.resample`, lazily, from a Dask DataFrame to another.

    `order` speaks of each partition alone, and `threads` is 1 unless it is given. An origin that is taken
    from the data costs one more pass over the times.

    Args:
        split_out: The partitions of the result. With more than one it needs `by`: each key is then in
            one partition, and only each partition is in order.
    """
    _check(data, _aggregate.resample, options)
    if isinstance(on, dd.Index):
        if on.expr._name != data.index.expr._name:
            raise ValueError("on is an index, but not that of the data; make it a column and name that")
        on = data._meta.index
    return _run(data, _aggregate.resample_job(data._meta, on, every, aggs, by, _options(options)), split_out)


def group_by(data: Any, by: Names, aggs: Aggs, *, split_out: int = 1, **options: Any) -> Any:
    """As `bucketwise.group_by`, lazily, from a Dask DataFrame to another.

    Args:
        split_out: The partitions of the result. With more than one, only each partition is in order.
    """
    _check(data, _aggregate.group_by, options)
    return _run(data, _aggregate.group_by_job(by, aggs, _options(options)), split_out)


def _check(data: Any, local: Callable[..., Any], options: dict[str, Any]) -> None:
    if not isinstance(data, dd.DataFrame):
        raise TypeError(f"expected a Dask DataFrame, not a {type(data).__name__}")
    inspect.signature(local).bind_partial(**options)


def _options(given: dict[str, Any]) -> dict[str, Any]:
    # Dask already gives each core a task.
    return {"threads": 1} | _arguments.options(**given)


@dataclasses.dataclass(frozen=True)
class _Steps:
    """What the tasks do. A frame of states has a row for each part of each partition."""

    job: Job
    # The types that all partitions are read as.
    schema: Any
    # The result, without rows.
    meta: Any
    parts: int

    def extent(self, frame: Any) -> Any:
        extent = self.job.request().extent(self._read(frame))
        return _extents([extent] if extent else [])

    def partial(self, frame: Any, first: Any, last: Any, partition_info: Any = None) -> Any:
        # With no time in range, any origin will do.
        anchor = (0, 0) if pd.isna(first) else (int(first), int(last))
        request = self._request(anchor)
        states = request.partial(self._read(frame), partition_info["number"])
        return _packed(request.split(states, self.parts) if self.parts > 1 else [states], anchor)

    def combine(self, frame: Any) -> Any:
        anchor, states = _unpacked(frame)
        return _packed([self._request(anchor).combine(states)], anchor)

    def merge(self, frame: Any) -> Any:
        if frame.empty:
            return self.meta
        anchor, states = _unpacked(frame)
        return Pandas().write(self._request(anchor).merge(states), self.meta, self.job.by)

    def _request(self, anchor: tuple[int, int]) -> Any:
        options = self.job.options | ({"anchor": anchor} if self.job.request().follows_data else {})
        return dataclasses.replace(self.job, options=options).request()

    def _read(self, frame: Any) -> list[tuple[str, Any]]:
        """A partition's types can differ from the frame's, as where Parquet's integers have nulls."""

        def conform(name: str, column: Any) -> Any:
            found, wanted = _value_type(column.type), self.schema.field(name).type
            if found == wanted:
                return column
            if column.null_count == len(column):
                return pa.nulls(len(column), wanted)
            if _is_checked(found, wanted):
                with contextlib.suppress(pa.ArrowException):
                    return column.cast(wanted)
            message = f"column {name!r} is {found} in a partition, but {wanted} in the frame"
            raise ColumnTypeError(f"{message}; give it one type with astype")

        return [(name, conform(name, column)) for name, column in Pandas().read(frame, self.schema.names)]


def _run(data: Any, job: Job, split_out: int) -> Any:
    if split_out < 1 or (split_out > 1 and not job.by):
        raise ValueError("split_out must be 1, or more if there are keys to split by")
    data, columns = _projected(data, job)
    described = job.request().describe(columns)
    # Each partition may have categories of its own, so keys come back as their values.
    plain = [
        str(label) for label, dtype in data.dtypes.items() if str(label) in job.by and dtype != "category"
    ]
    schema = pa.schema([(name, _value_type(column.type)) for name, column in columns])
    parts = _PARTS_PER_PARTITION * split_out if split_out > 1 else 1
    steps = _Steps(job, schema, Pandas().write(described, data._meta, plain), parts)

    extent = (None, None)
    if job.request().follows_data:
        ends = data.map_partitions(steps.extent, meta=_extents([]), clear_divisions=True)
        extent = (ends["first"].min(), ends["last"].max())
    states = data.map_partitions(steps.partial, *extent, meta=_packed([], (0, 0)), clear_divisions=True)
    if split_out == 1:
        return states.reduction(_unchanged, steps.merge, steps.combine, meta=steps.meta)
    shuffled = states.shuffle("part", npartitions=split_out, ignore_index=True)
    return shuffled.map_partitions(steps.merge, meta=steps.meta, clear_divisions=True)


def _projected(data: Any, job: Job) -> tuple[Any, list[tuple[str, Any]]]:
    """The frame with only the columns that are read, and those columns with their types."""
    wanted = job.request().columns
    if wanted is not None and set(wanted) <= {*map(str, data.columns), *levels_of(data._meta)}:
        data = data[[label for label in data.columns if str(label) in wanted]]
    columns = Pandas().read(data._meta, wanted)
    # The frame does not know what its objects or categories are, so the first partition with any tells.
    vague = {str(label) for label, dtype in data.dtypes.items() if dtype in ("object", "category")}
    for number in range(data.npartitions):
        if not vague or any(isinstance(column, int) for _, column in columns):
            break
        found = dict(Pandas().read(data.partitions[number].compute(), wanted))
        columns = [(name, found[name] if name in vague else column) for name, column in columns]
        vague = {name for name in vague if found[name].null_count == len(found[name])}
    return data, [(name, _empty(column)) for name, column in columns]


def _empty(column: Any) -> Any:
    """A column of its type, with room for the longer decimals that other partitions may have."""
    if isinstance(column, int):
        return column
    is_decimal = pa.types.is_decimal128(column.type)
    return pa.nulls(0, pa.decimal128(38, column.type.scale) if is_decimal else column.type)


def _value_type(data_type: Any) -> Any:
    return data_type.value_type if pa.types.is_dictionary(data_type) else data_type


def _is_checked(found: Any, wanted: Any) -> bool:
    """Whether a cast from the one type to the other fails, if it cannot keep every value as it is."""
    types = pa.types
    if types.is_timestamp(found) and types.is_timestamp(wanted):
        return (found.tz is None) == (wanted.tz is None)
    if types.is_integer(found) or types.is_floating(found):
        return bool(types.is_integer(wanted) or wanted == pa.float64())
    texts = (pa.string(), pa.large_string(), pa.string_view())
    return (found in texts and wanted in texts) or any(
        is_kind(found) and is_kind(wanted) for is_kind in (types.is_decimal, types.is_duration)
    )


def _unchanged(frame: Any) -> Any:
    return frame


def _extents(extents: list[tuple[int, int]]) -> Any:
    """Floats would round nanoseconds, so a partition without times must not bring NaN."""
    return pd.DataFrame(extents, columns=["first", "last"]).astype("Int64")


def _packed(parts: list[Table], anchor: tuple[int, int]) -> Any:
    cells = pa.array([memoryview(_wire.encode(states)) for states in parts], pa.large_binary())
    frame = pd.DataFrame({"states": pd.arrays.ArrowExtensionArray(cells)})
    return frame.assign(part=range(len(parts)), first=anchor[0], last=anchor[1])


def _unpacked(frame: Any) -> tuple[tuple[int, int], Any]:
    tables = [_wire.decode(cell.as_buffer()) for cell in pa.array(frame["states"])]
    return (int(frame["first"].iloc[0]), int(frame["last"].iloc[0])), pa.concat_tables(tables)
