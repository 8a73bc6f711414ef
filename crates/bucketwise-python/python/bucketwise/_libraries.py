"""Tables and columns of each library, on their way to the extension module and back.

No library is imported unless the caller's data comes from it.
"""

import contextlib
import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _arguments, _native, _objects
from ._errors import ColumnTypeError
from ._native import Column, Table

# Joins two tables that have been read.
Join = Callable[[Any, Any], Table]


class Library:
    """Anything with the Arrow PyCapsule interface. Its results stay a `Table` or a `Column`."""

    def is_table(self, data: Any) -> bool:
        return any(hasattr(data, name) for name in ("column_names", "columns", "read_all"))

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        """At least the columns with these `names`, or all. If one is missing, the facade gets to say so."""
        if not is_arrow(data) or (type(self) is not Library and not self.is_table(data)):
            raise TypeError(f"expected a table or an Arrow stream, not {described(data)}")
        return data

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        """`result` as the kind of table that `data` is. The columns `keys` hold values of its own."""
        return result

    def read_all(self, data: Any, keys: Sequence[str]) -> Any:
        """All columns, for a call that goes by `keys`."""
        return self.read(data, None)

    def write_rows(self, result: Table, data: Any) -> Any:
        """As `write`, for a result that starts with all columns of `data`."""
        return self.write(result, data, ())

    def join(self, left: Any, right: Any, keys: list[str], how: str, run: Join) -> Any:
        return self.write_rows(run(self.read(left, None), read_right(right, keys, how)), left)

    def distinct(self, data: Any, by: list[str] | None) -> Any:
        return self.write_rows(_native.distinct(self.read(data, None), by), data)

    def time_column(self, data: Any, on: Any) -> str | None:
        """The name that `on` stands for, unless the facade is to find the column."""
        if on is None or isinstance(on, str):
            return on
        # A longer tuple is a label of pandas'.
        names = [str(on)] if isinstance(on, tuple) and len(on) > 1 else _arguments.names(on)
        if len(names) != 1:
            raise ValueError(f"on must name one time column, not {len(names)}")
        return names[0]

    def sample(self, data: Any) -> Any:
        """Enough of a table or a column to write results of its kind, without keeping its rows alive."""
        return None

    def read_column(self, column: Any) -> Any:
        if not is_arrow(column):
            raise TypeError(f"expected an Arrow array or a Series, not {described(column)}")
        return column

    def write_column(self, result: Column, column: Any) -> Any:
        """`result` as a column of the library of `column`, which has as many rows and may be a table."""
        return result

    def write_values(self, result: Column, column: Any) -> Any:
        """As `write_column`, for some of the column's own values."""
        return self.write_column(result, column)

    def column_of(self, items: Any, like: Any) -> Any:
        """A column of a list or a NumPy array. Python's numbers take the type of `like`, which was read."""
        return PyArrow().column_of(items, like)


def read_right(right: Any, keys: list[str], how: str) -> Any:
    library = library_of(right)
    return library.read(right, keys) if how in ("semi", "anti") else library.read_all(right, keys)


def described(data: Any) -> str:
    """Its type, and for those that are easily mistaken for a table, what to do."""
    kind = type(data)
    library = kind.__module__.lstrip("_").partition(".")[0]
    hints = {
        "polars": "; collect it first",
        "duckdb": "; use sql, not execute",
        "dask": "; use bucketwise.dask",
    }
    hint = hints.get(library, "") if "Series" not in kind.__name__ and not is_arrow(data) else ""
    return f"a {kind.__name__}{hint}"


def is_arrow(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def only_names(names: Iterable[str]) -> list[tuple[str, int]]:
    """Empty columns, which are all that the facade needs to say that another is missing."""
    return [(name, 0) for name in dict.fromkeys(names)]


def places(present: Sequence[str], names: Sequence[str] | None) -> Sequence[int]:
    """The places of `names`, or all if any of them is missing or may be ambiguous."""
    if names is None:
        return range(len(present))
    found = {name: place for place, name in enumerate(present)}
    if len(found) < len(present) or not found.keys() >= set(names):
        return range(len(present))
    return [found[name] for name in dict.fromkeys(names)]


class PyArrow(Library):
    def __init__(self, is_nan_null: bool = False) -> None:
        import pyarrow

        self.pa, self.is_nan_null = pyarrow, is_nan_null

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

    def column_of(self, items: Any, like: Any) -> Any:
        kind, types = getattr(like, "type", None), self.pa.types
        is_loose = isinstance(kind, self.pa.DataType) and (types.is_floating(kind) or types.is_uint64(kind))
        if is_loose and _objects.suit_numbers(items, types.is_floating(kind)):
            with contextlib.suppress(self.pa.ArrowException, OverflowError):
                return self.pa.array(items, kind, from_pandas=self.is_nan_null)
        return _objects.array_of(items, self.is_nan_null, "the list")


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
        if names is not None and not set(names) <= set(present):
            return only_names(present)
        return [(present[place], self.read_column(data.to_series(place))) for place in places(present, names)]

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        frame = self.pl.DataFrame(result)
        for name in keys:
            if type(given := data.get_column(name).dtype) in (self.pl.Categorical, self.pl.Enum):
                frame = frame.with_columns(self.restored(frame.get_column(name), given))
        return frame

    def read_column(self, column: Any) -> Any:
        if not isinstance(column, self.pl.Series):
            raise TypeError(f"expected a Series, not {described(column)}")
        # Polars would export the objects' addresses.
        if (kind := type(column.dtype)) is self.pl.Object:
            raise ColumnTypeError(f"column {column.name!r} holds Python objects; cast it or leave it out")
        # It exports a column without a type with a buffer that Arrow forbids.
        return len(column) if kind is self.pl.Null else column

    def write_column(self, result: Column, column: Any) -> Any:
        return self.pl.Series(getattr(column, "name", ""), result)

    def write_values(self, result: Column, column: Any) -> Any:
        return self.restored(self.write_column(result, column), column.dtype)

    def restored(self, values: Any, dtype: Any) -> Any:
        """`values` in the input's `dtype`, unless that lacks some of them."""
        own = values.cast(dtype, strict=False)
        return own if own.null_count() == values.null_count() else values

    def sample(self, data: Any) -> Any:
        return data.clear()

    def column_of(self, items: Any, like: Any) -> Any:
        kind = getattr(like, "dtype", None)
        is_loose = kind is not None and (kind.is_float() or kind == self.pl.UInt64)
        if is_loose and _objects.suit_numbers(items, kind != self.pl.UInt64):
            with contextlib.suppress(TypeError, OverflowError):
                return self.pl.Series(items, dtype=kind)
        if isinstance(items, list):
            _objects.require_one_kind(items, "the list")
            if _objects.has_nanoseconds(items):
                return super().column_of(items, like)
        return self.read_column(self.pl.Series(items))


class DuckDb(Library):
    # Types whose export to Arrow changes their values, and those that it only renames.
    LOSSY = ("uhugeint", "time with time zone", "bit", "bignum")
    RENAMED = ("enum", "uuid", "hugeint")
    numbers = itertools.count()

    def read(self, data: Any, names: Sequence[str] | None) -> Any:
        present, types = data.columns, data.types
        kept = places(present, names)
        for place in kept if names is None or set(names) <= set(present) else ():
            if self.is_lossy(types[place]):
                raise ColumnTypeError(
                    f"column {present[place]!r} is {types[place]}, which Arrow lacks; cast it"
                )
        enums = [present[place] for place in kept if types[place].id == "enum"]
        is_whole = len(kept) == len(present)
        return data if is_whole else data.project(", ".join(f"#{place + 1}" for place in kept)), enums

    def is_lossy(self, kind: Any) -> bool:
        """Whether a type is one of `LOSSY`, or has one inside."""
        if kind.id not in ("list", "array", "struct", "map", "union"):
            return kind.id in self.LOSSY
        return any(self.is_lossy(child) for _, child in kind.children if hasattr(child, "id"))

    def write(self, result: Table, data: Any, keys: Sequence[str]) -> Any:
        types = dict(zip(data.columns, data.types, strict=True))
        return self.relation(result, data, {name: types[name] for name in keys if name in types})

    def join(self, left: Any, right: Any, keys: list[str], how: str, run: Join) -> Any:
        result = run(self.read(left, None), read_right(right, keys, how))
        types = dict(zip(left.columns, left.types, strict=True))
        if isinstance(library_of(right), DuckDb):
            added = (kind for name, kind in zip(right.columns, right.types, strict=True) if name not in keys)
            types |= zip(result.column_names[len(left.columns) :], added, strict=False)
        return self.relation(result, left, types)

    def relation(self, result: Table, data: Any, types: dict[str, Any]) -> Any:
        """`result` on the connection of `data`. Some of its columns had these `types` on the way in."""

        def column(place: int, name: str) -> str:
            cast = f"::{types[name]}" if name in types and types[name].id in self.RENAMED else ""
            quoted = name.replace('"', '""')
            return f'#{place + 1}{cast} AS "{quoted}"'

        # A relation does not give away its connection, but runs queries on it. DuckDB finds the table
        # among this frame's variables, after its own, so the name must be one that no user has.
        _bucketwise_result_table = result
        columns = ", ".join(itertools.starmap(column, enumerate(_bucketwise_result_table.column_names)))
        found = data.query("_bucketwise_input", f"SELECT {columns} FROM _bucketwise_result_table")
        return found.set_alias(f"bucketwise_{next(self.numbers)}")

    def write_rows(self, result: Table, data: Any) -> Any:
        return self.write(result, data, data.columns)

    def sample(self, data: Any) -> Any:
        return data


class NumPy(PyArrow):
    """NumPy's arrays and Python's lists, which only serve as columns."""

    def read_column(self, column: Any) -> Any:
        return self.column_of(column, None)

    def write_column(self, result: Column, column: Any) -> Any:
        chunks = self.pa.chunked_array(result)
        return chunks.to_numpy() if hasattr(column, "dtype") else chunks.to_pylist()

    def sample(self, data: Any) -> Any:
        return data[:0].copy() if hasattr(data, "dtype") else []


def is_plain(column: Any) -> bool:
    """Whether it is a bare collection of Python's, NumPy's or pandas', which belongs to no table."""
    is_array = _is_a(type(column), "numpy", "ndarray") or _is_a(
        type(column), "pandas.api.extensions", "ExtensionArray"
    )
    return is_array or isinstance(column, list | tuple | set | frozenset | range)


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
