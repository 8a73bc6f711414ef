"""pandas, by way of pyarrow. Its NaN is null, and the levels of an index count as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import _native, _objects
from ._errors import ColumnTypeError
from ._libraries import Join, Library, PyArrow, only_names, places, read_right
from ._native import Column, Table

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError("pandas data needs pyarrow: pip install 'bucketwise[pandas]'") from error


class Pandas(Library):
    def is_table(self, data: Any) -> bool:
        return isinstance(data, pd.DataFrame)

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        frame = frame_of(data)
        labels = [str(label) for label in frame.columns]
        levels = {name: level for name, level in levels_of(frame).items() if name not in labels}
        present = labels + [name for name in levels if names is not None and name in names]
        if names is not None and not set(names) <= set(present):
            return only_names([*labels, *levels])

        def column(place: int) -> Any:
            if place >= len(labels):
                return frame.index.get_level_values(levels[present[place]])
            return frame[frame.columns[place]] if frame.columns.is_unique else frame.iloc[:, place]

        return [(present[place], self.read_column(column(place))) for place in places(present, names)]

    def read_all(self, data: Any, keys: Sequence[str]) -> Any:
        frame = frame_of(data)
        return self.read(frame, [*(key for key in keys if key in levels_of(frame)), *map(str, frame.columns)])

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        types, columns = types_of(frame_of(data)) if keys else {}, {}
        for place, name in enumerate(result.column_names):
            label, dtype = types[name] if name in keys else (name, None)
            columns[label] = to_pandas(result.column(place), dtype)
        return pd.DataFrame(columns, copy=False)

    # Only the keys and the numbers of the rows go to Arrow, so other columns and the index stay as they are.

    def distinct(self, data: Any, by: list[str] | None) -> Any:
        keys = self.read(data, by)
        firsts = _native.distinct(numbered(keys, _LEFT_ROW), [name for name, _ in keys] if by is None else by)
        return rows_of(data, firsts.column(len(keys)))

    def join(self, left: Any, right: Any, keys: list[str], how: str, run: Join) -> Any:
        left, is_numbered = frame_of(left), isinstance(right, pd.DataFrame) and how in ("inner", "left")
        own = numbered(self.read(left, keys), _LEFT_ROW)
        result = run(
            own, numbered(self.read(right, keys), _RIGHT_ROW) if is_numbered else read_right(right, keys, how)
        )
        joined, names = rows_of(left, result.column(len(own) - 1)), result.column_names
        if is_numbered:
            rows = pa.chunked_array(result.column(len(own))).fill_null(-1).to_numpy()
            added = [
                (label, taken(column, rows)) for label, column in right.items() if str(label) not in keys
            ]
        else:
            added = [
                (names[place], to_pandas(result.column(place), None)) for place in range(len(own), len(names))
            ]
        joined = joined.copy(deep=False)
        for label, values in added:
            joined.insert(joined.shape[1], f"{label}_right" if label in left.columns else label, values)
        return joined

    def time_column(self, data: Any, on: Any) -> str | None:
        index = data.index
        if isinstance(on, pd.Index):
            if on is not index and not index.equals(on):
                raise ValueError("on is an index, but not that of the data; make it a column and name that")
            names = list(levels_of(data))
        elif on is None:
            types = index.dtypes if index.nlevels > 1 else [index.dtype]
            names = [name for name, own in zip(levels_of(data), types, strict=False) if own.kind in "Mm"]
        else:
            return super().time_column(data, on)
        if len(names) == 1 and names[0] in frame_of(data).columns:
            raise ValueError(f"the index and a column are both named {names[0]!r}; rename one of them")
        return names[0] if len(names) == 1 else None

    def sample(self, data: Any) -> Any:
        return data[:0].copy()

    def read_column(self, column: Any) -> Any:
        try:
            array = _objects.array_of(column, True, f"column {column.name!r}")
        except (pa.ArrowException, OverflowError) as error:
            raise ColumnTypeError(f"column {column.name!r} has no Arrow type: {error}") from error
        # The Arrow of Rust has no place for the extension type of a dictionary's values.
        if pa.types.is_dictionary(array.type) and isinstance(array.type.value_type, pa.BaseExtensionType):
            return array.dictionary.take(array.indices)
        return array

    def write_column(self, result: Column, column: Any) -> Any:
        index = column if isinstance(column, pd.Index) else column.index
        return pd.Series(
            to_pandas(result, None), index, name=column.name if column.ndim == 1 else None, copy=False
        )

    def write_values(self, result: Column, column: Any) -> Any:
        return pd.Series(to_pandas(result, column.dtype), name=column.name, copy=False)

    def column_of(self, items: Any, like: Any) -> Any:
        if hasattr(items, "dtype"):
            return self.read_column(pd.Series(items, copy=False))
        return PyArrow(is_nan_null=True).column_of(items, like)


# Names that no column has.
_LEFT_ROW, _RIGHT_ROW = "\x01left row", "\x01right row"


def frame_of(data: Any) -> Any:
    return data.to_frame() if isinstance(data, pd.Series) else data


def levels_of(frame: Any) -> dict[str, int]:
    """The places of the index's levels, by their names after `reset_index`. A plain range has none."""
    index = frame.index
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return {}
    unnamed = "level_{}" if index.nlevels > 1 else "index"
    return {
        unnamed.format(place) if name is None else str(name): place for place, name in enumerate(index.names)
    }


def types_of(frame: Any) -> dict[str, tuple[Any, Any]]:
    """By name: the label and dtype of each level and column."""
    types = frame.index.dtypes.tolist() if frame.index.nlevels > 1 else [frame.index.dtype]
    levels = {name: (name, types[place]) for name, place in levels_of(frame).items()}
    return levels | {str(label): (label, dtype) for label, dtype in frame.dtypes.items()}


def numbered(columns: list[tuple[str, Any]], name: str) -> list[tuple[str, Any]]:
    """With one more column, of the rows' numbers."""
    first = columns[0][1] if columns else 0
    return [*columns, (name, pa.array(np.arange(first if isinstance(first, int) else len(first))))]


def rows_of(data: Any, rows: Column) -> Any:
    kept = data.take(pa.chunked_array(rows).to_numpy())
    is_plain = data.index.name is None and data.index.dtype.kind in "iu"
    return kept.reset_index(drop=True) if is_plain else kept


def taken(column: Any, rows: Any) -> Any:
    """Its values at `rows`, of which -1 is null. NumPy has no null integer, and floats would round it."""
    is_widened = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub" and (rows < 0).any()
    return (pd.array(column.to_numpy()) if is_widened else column.array).take(rows, allow_fill=True)


def to_pandas(result: Column, given: Any) -> Any:
    """Its values, in the `given` dtype of the input if that is one of pandas' own and holds them all."""
    column = pa.chunked_array(result)
    if isinstance(given, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(column)
    if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
        name = str(column.type).capitalize().replace("Ui", "UI").replace("Bool", "boolean")
        values = pd.api.types.pandas_dtype(name).__from_arrow__(column)
    else:
        values = column.to_pandas().array
    if isinstance(given, pd.CategoricalDtype):
        codes = given.categories.get_indexer(values)
        return (
            pd.Categorical.from_codes(codes, dtype=given)
            if (codes < 0).sum() == column.null_count
            else values
        )
    is_kept = isinstance(given, pd.api.extensions.ExtensionDtype) and given.kind != "M"
    return values.astype(given) if is_kept and values.dtype != given else values
