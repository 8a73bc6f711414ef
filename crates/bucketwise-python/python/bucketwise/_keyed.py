"""`distinct`, `is_in`, `join` and `Grouper`."""

from typing import Any, Literal

from . import _arguments, _native
from ._arguments import Names
from ._libraries import Library, NumPy, is_plain, library_of


def distinct(data: Any, by: Names = None) -> Any:
    """The first row of each key, in order, with all its columns.

    Args:
        data: A table, as for `resample`. It is held in memory.
        by: The key columns, by default all. Null is a key, and so is NaN.
    """
    return library_of(data).distinct(data, None if by is None else _arguments.names(by))


def is_in(
    values: Any, candidates: Any, *, nulls: Literal["match", "skip", "emit_null", "sql"] = "match"
) -> Any:
    """Whether each of `values` is among `candidates`, as the kind of column that `values` is.

    Args:
        values: An Arrow array, or a Series of Polars or pandas. With pyarrow, also a list or NumPy array.
        candidates: The same, or a list.
        nulls: What a null value gives: whether a candidate is null (`"match"`), false (`"skip"`) or null
            (`"emit_null"`). `"sql"` also gives null for a value that is not found if a candidate is null.
    """
    library = _library_of_column(values)
    own = library.read_column(values)
    if is_plain(candidates):
        others = library.column_of(candidates if hasattr(candidates, "dtype") else list(candidates), own)
    else:
        others = library_of(candidates).read_column(candidates)
    return library.write_column(_native.is_in(own, others, nulls), values)


def join(
    left: Any,
    right: Any,
    on: Names,
    how: Literal["inner", "left", "semi", "anti"] = "inner",
    *,
    max_rows: int | None = None,
    threads: int | None = None,
) -> Any:
    """Joins two tables on equal keys. A key with a null in it matches nothing.

    Args:
        left: The table whose order the result keeps, and whose kind it is.
        right: The table that is hashed, so best the smaller. Its columns get the suffix `_right` where
            the left has the name too.
        on: The key columns, which both have.
        how: Which rows are kept.
        max_rows: How many rows the result may have beyond those of both. By default 100 million.
        threads: The most threads to use. By default one for each core.
    """
    keys, limits = _arguments.names(on), _arguments.options(max_rows=max_rows, threads=threads)

    def run(own: Any, other: Any) -> _native.Table:
        return _native.join(own, other, keys, how, limits.get("max_rows"), limits.get("threads"))

    return library_of(left).join(left, right, keys, how, run)


class Grouper:
    """Numbers distinct keys from 0 in order of first appearance, over any number of calls.

    Keys are a column, or a table whose columns together are the key. The first call fixes their types.
    Later columns go by name if the names are the same, and otherwise by place. Null is a key, and so is
    NaN. `len` gives the number of keys.
    """

    def __init__(self) -> None:
        self._table = _native.KeyTable()
        # The library of the first keys, whether they were a table, and a sample of them.
        self._kind: tuple[Library, bool, Any] | None = None

    def consume(self, keys: Any) -> Any:
        """Each row's id, as a column of UInt32. New keys get the next ids."""
        library = _library_of_column(keys)
        ids = self._table.consume(_as_table(library, keys))
        self._kind = self._kind or (library, library.is_table(keys), library.sample(keys))
        return library.write_column(ids, keys)

    def lookup(self, keys: Any) -> Any:
        """As `consume`, with null for a new key."""
        library = _library_of_column(keys)
        return library.write_column(self._table.lookup(_as_table(library, keys)), keys)

    def uniques(self) -> Any:
        """The keys in the order of their ids, as the kind of column or table that came first."""
        if self._kind is None or (keys := self._table.uniques()) is None:
            raise ValueError("there are no keys yet, and so no type for them; consume some first")
        library, is_table, sample = self._kind
        if is_table:
            return library.write(keys, sample, keys.column_names)
        return library.write_values(keys.column(0), sample)

    def __len__(self) -> int:
        return len(self._table)


def _library_of_column(column: Any) -> Library:
    return NumPy() if is_plain(column) else library_of(column)


def _as_table(library: Library, keys: Any) -> Any:
    return library.read(keys, None) if library.is_table(keys) else [("key", library.read_column(keys))]
