"""Tables and columns of each library, on their way to the extension module and back.

No library is imported unless the caller's data comes from it.
"""

import functools
import sys
from collections.abc import Sequence
from typing import Any

from . import _native
from ._native import Column, Table


class Library:
    """Anything with the Arrow PyCapsule interface. Its results stay a `Table` or a `Column`."""

    def is_table(self, data: Any) -> bool:
        return any(hasattr(data, name) for name in ("column_names", "columns", "read_all"))

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        """At least the columns with these `names`, or all. If one is missing, the facade gets to say so."""
        if not is_arrow(data) or (type(self) is not Library and not self.is_table(data)):
            hint = "; collect it first" if hasattr(data, "collect") else ""
            raise TypeError(
                "expected a table of pyarrow, Polars, pandas or DuckDB, or an Arrow stream, "
                f"not a {type(data).__name__}{hint}"
            )
        return data

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        """`result` as the kind of table that `data` is. The columns `keys` hold values of its own."""
        return result

    def read_all(self, data: Any, keys: Sequence[str]) -> Any:
        """All columns, for a call that goes by `keys`."""
        return self.read(data, None)

    def write_joined(self, result: Table, left: Any, right: Any) -> Any:
        return self.write(result, left, ())

    def distinct(self, data: Any, by: list[str] | None) -> Any:
        return self.write(_native.distinct(self.read(data, None), by), data, ())

    def time_column(self, data: Any, on: Any) -> str | None:
        """The name that `on` stands for, unless the facade is to find the column."""
        if isinstance(on, (list, tuple)):
            if len(on) != 1:
                raise ValueError(f"on must name one time column, not {on!r}")
            return str(on[0])
        return None if on is None else str(on)

    def sample(self, data: Any) -> Any:
        """Enough of a table or a column to write results of its kind, without keeping its rows alive."""
        return None

    def read_column(self, column: Any) -> Any:
        if not is_arrow(column):
            raise TypeError(f"expected an Arrow array or a Series, not a {type(column).__name__}")
        return column

    def write_column(self, result: Column, column: Any) -> Any:
        """`result` as the kind of column that `column` is, or has as a table, with a row for each of its."""
        return result

    def write_values(self, result: Column, column: Any) -> Any:
        """As `write_column`, for some of the column's own values."""
        return self.write_column(result, column)

    def column_of(self, items: Any) -> Any:
        """A column of a Python list or a NumPy array."""
        return PyArrow().column_of(items)


def is_arrow(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def places(present: Sequence[str], names: Sequence[str] | None) -> Sequence[int]:
    """The places of `names`, or all if any of them is missing or may be ambiguous."""
    if names is None:
        return range(len(present))
    found = {name: place for place, name in enumerate(present)}
    if len(found) < len(present) or not found.keys() >= set(names):
        return range(len(present))
    return [found[name] for name in dict.fromkeys(names)]


class PyArrow(Library):
    def __init__(self) -> None:
        import pyarrow

        self.pa = pyarrow

    def is_table(self, data: Any) -> bool:
        return isinstance(data, self.pa.Table | self.pa.RecordBatch | self.pa.RecordBatchReader)

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        if not isinstance(data, (self.pa.Table, self.pa.RecordBatch)) or not data.num_columns:
            return super().read(data, names)
        present = data.column_names
        return [(present[place], data.column(place)) for place in places(present, names)]

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        table = self.pa.RecordBatchReader.from_stream(result).read_all()
        if not isinstance(data, self.pa.RecordBatch):
            return table
        return self.pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)

    def write_column(self, result: Column, column: Any) -> Any:
        chunks = self.pa.chunked_array(result)
        return chunks.combine_chunks() if isinstance(column, self.pa.Array | self.pa.RecordBatch) else chunks

    def sample(self, data: Any) -> Any:
        if isinstance(data, self.pa.RecordBatch):
            return self.pa.record_batch([])
        return self.pa.nulls(0) if isinstance(data, self.pa.Array) else None

    def column_of(self, items: Any) -> Any:
        return self.pa.array(items)


class Polars(Library):
    def __init__(self) -> None:
        import polars

        self.pl = polars

    def is_table(self, data: Any) -> bool:
        return not isinstance(data, self.pl.Series)

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        if not isinstance(data, self.pl.DataFrame):
            return super().read(data, names)
        # A frame's own stream would first copy each column into one chunk.
        present = data.columns
        return [(present[place], self.read_column(data.to_series(place))) for place in places(present, names)]

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        frame = self.pl.DataFrame(result)
        for name in keys:
            if type(given := data.get_column(name).dtype) in (self.pl.Categorical, self.pl.Enum):
                frame = frame.with_columns(frame.get_column(name).cast(given))
        return frame

    def read_column(self, column: Any) -> Any:
        # Polars would export the objects' addresses.
        if (kind := type(column.dtype)) is self.pl.Object:
            raise TypeError(f"column {column.name!r} holds Python objects; cast it or leave it out")
        # It exports a column without a type with a buffer that Arrow forbids.
        return len(column) if kind is self.pl.Null else column

    def write_column(self, result: Column, column: Any) -> Any:
        return self.pl.Series(getattr(column, "name", ""), result)

    def write_values(self, result: Column, column: Any) -> Any:
        return self.write_column(result, column).cast(column.dtype)

    def sample(self, data: Any) -> Any:
        return data.clear()

    def column_of(self, items: Any) -> Any:
        return self.read_column(self.pl.Series(items))


class DuckDb(Library):
    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        present = data.columns
        if len(kept := places(present, names)) == len(present):
            return data
        return data.project(", ".join(f"#{place + 1}" for place in kept))

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        # A relation does not give away its connection, but runs queries on it. DuckDB finds `result`
        # among this frame's variables.
        return data.query("bucketwise_input", "FROM result")

    def sample(self, data: Any) -> Any:
        return data


class NumPy(PyArrow):
    """NumPy's arrays and Python's lists, which only serve as columns."""

    def read_column(self, column: Any) -> Any:
        return self.column_of(column)

    def write_column(self, result: Column, column: Any) -> Any:
        chunks = self.pa.chunked_array(result)
        return chunks.to_numpy() if hasattr(column, "dtype") else chunks.to_pylist()

    def sample(self, data: Any) -> Any:
        return data[:0].copy() if hasattr(data, "dtype") else []


def is_plain(column: Any) -> bool:
    """Whether it is a collection of Python's or NumPy's, which has no Arrow type of its own."""
    return isinstance(column, list | tuple | set | frozenset | range) or _is_a(
        type(column), "numpy", "ndarray"
    )


def library_of(data: Any) -> Library:
    kind: type = type(data)
    return _library_of(kind)


@functools.lru_cache(64)
def _library_of(kind: type) -> Library:
    if _is_a(kind, "pyarrow", "Table", "RecordBatch", "RecordBatchReader", "Array", "ChunkedArray"):
        return PyArrow()
    if _is_a(kind, "polars", "DataFrame", "Series"):
        return Polars()
    if _is_a(kind, "pandas", "DataFrame", "Series", "Index"):
        from ._pandas import Pandas

        return Pandas()
    if _is_a(kind, "duckdb", "DuckDBPyRelation"):
        return DuckDb()
    return Library()


def _is_a(kind: type, module: str, *classes: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and issubclass(kind, tuple(getattr(loaded, name) for name in classes))
