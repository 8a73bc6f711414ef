"""pandas, by way of pyarrow. Its NaN is null, and the levels of an index count as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._errors import ColumnTypeError
from ._libraries import Library, places
from ._native import Column, Table

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError("pandas data needs pyarrow: pip install 'bucketwise[pandas]'") from error

# What `reset_index` calls an index without a name.
UNNAMED = "index"


class Pandas(Library):
    def is_table(self, data: Any) -> bool:
        return isinstance(data, pd.DataFrame)

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        frame = frame_of(data)
        labels = [str(label) for label in frame.columns]
        levels = {name: level for name, level in levels_of(frame).items() if name not in labels}
        present = labels + [name for name in levels if names is not None and name in names]
        if names is not None and not set(names) <= set(present):
            # The facade needs only the names to say which is missing.
            return [(name, pa.nulls(0)) for name in dict.fromkeys([*labels, *levels])]

        def column(place: int) -> Any:
            if place >= len(labels):
                return frame.index.get_level_values(levels[present[place]])
            return frame[frame.columns[place]] if frame.columns.is_unique else frame.iloc[:, place]

        return [(present[place], self.read_column(column(place))) for place in places(present, names)]

    def read_all(self, data: Any, keys: Sequence[str]) -> Any:
        frame = frame_of(data)
        return self.read(frame, [*(key for key in keys if key in levels_of(frame)), *map(str, frame.columns)])

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        return to_frame(
            result, {name: own for name, own in types_of(data).items() if name in keys} if keys else {}
        )

    def write_joined(self, result: Table, left: Any, right: Any) -> Any:
        own, others = types_of(left), types_of(right) if isinstance(right, pd.DataFrame) else {}
        suffixed = {
            f"{name}_right": (f"{name}_right", dtype) for name, (_, dtype) in others.items() if name in own
        }
        return to_frame(result, others | suffixed | own)

    def distinct(self, data: Any, by: list[str] | None) -> Any:
        """Only the keys go to Arrow, so that the other columns and the index stay as they are."""
        keys = self.read(data, by)
        names = [name for name, _ in keys]
        rows = "_" * (1 + max(map(len, names + (by or [])), default=0))
        numbers = (rows, pa.array(np.arange(len(keys[0][1]) if keys else len(data))))
        firsts = _native.distinct([*keys, numbers], names if by is None else by)
        kept = data.take(pa.chunked_array(firsts.column(len(keys))).to_numpy())
        return kept if levels_of(data) else kept.reset_index(drop=True)

    def time_column(self, data: Any, on: Any) -> str | None:
        index = data.index
        if isinstance(on, pd.Index) and on is not index and not index.equals(on):
            raise ValueError("on is an index, but not that of the data; make it a column and name that")
        if isinstance(on, pd.Index) or (
            on is None and isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
        ):
            return UNNAMED if index.name is None else str(index.name)
        return super().time_column(data, on)

    def sample(self, data: Any) -> Any:
        return data[:0].copy()

    def read_column(self, column: Any) -> Any:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise ColumnTypeError(f"column {column.name!r} has no Arrow type: {error}") from error

    def write_column(self, result: Column, column: Any) -> Any:
        values = to_pandas(pa.chunked_array(result), None)
        index = column if isinstance(column, pd.Index) else column.index
        return pd.Series(values, index, name=column.name if column.ndim == 1 else None, copy=False)

    def write_values(self, result: Column, column: Any) -> Any:
        return pd.Series(to_pandas(pa.chunked_array(result), column.dtype), name=column.name, copy=False)

    def column_of(self, items: Any) -> Any:
        return pa.array(items, from_pandas=True)


def frame_of(data: Any) -> Any:
    return data.to_frame() if isinstance(data, pd.Series) else data


def levels_of(frame: Any) -> dict[str, int]:
    """The levels of the index that can be named, and their places."""
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return {}
    names = frame.index.names
    return {UNNAMED if name is None else str(name): place for place, name in enumerate(names)}


def types_of(data: Any) -> dict[str, tuple[Any, Any]]:
    """By name: each column's label and dtype."""
    return {str(label): (label, dtype) for label, dtype in frame_of(data).dtypes.items()}


def to_frame(result: Table, types: dict[str, tuple[Any, Any]]) -> Any:
    """The columns that have `types` are the input's own, and get its labels and dtypes back."""
    columns = {}
    for place, name in enumerate(result.column_names):
        label, dtype = types.get(name, (name, None))
        columns[label] = to_pandas(pa.chunked_array(result.column(place)), dtype)
    return pd.DataFrame(columns, copy=False)


def to_pandas(column: Any, given: Any) -> Any:
    """The column's values, in the `given` dtype of the input if that is one of pandas' own."""
    if isinstance(given, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(column)
    # NumPy has no null integer, and floats would round it.
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        name = str(column.type).capitalize().replace("Ui", "UI").replace("Bool", "boolean")
        values = pd.api.types.pandas_dtype(name).__from_arrow__(column)
    else:
        values = column.to_pandas().array
    is_kept = isinstance(given, pd.api.extensions.ExtensionDtype) and not isinstance(
        given, pd.DatetimeTZDtype
    )
    return values.astype(given) if is_kept and values.dtype != given else values
