"""Fast, exact resampling, group-by and joins for pyarrow, Polars, pandas, DuckDB and Arrow streams.

>>> import bucketwise as bw, polars as pl
>>> ticks = pl.DataFrame({"t": [0, 4, 11], "price": [3.0, 5.0, 4.0]})
>>> bw.resample(ticks, "t", 10, {"high": ("price", "max")}).rows()
[(0, 5.0), (10, 4.0)]
"""

import importlib
from types import ModuleType

from ._aggregate import group_by, resample
from ._errors import BucketwiseError, ColumnError, ColumnTypeError, SumOverflowError
from ._keyed import Grouper, distinct, is_in, join
from ._native import VERSION, Column, Table

__version__ = VERSION
__all__ = [
    "BucketwiseError",
    "Column",
    "ColumnError",
    "ColumnTypeError",
    "Grouper",
    "SumOverflowError",
    "Table",
    "distinct",
    "group_by",
    "is_in",
    "join",
    "resample",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `bucketwise.dask`, and so Dask, only when it is used."""
    if name != "dask":
        raise AttributeError(f"module 'bucketwise' has no attribute {name!r}")
    return importlib.import_module(".dask", __name__)
