"""Python objects as an Arrow array, where pyarrow's own inference would change their values."""

import datetime as dt
from collections.abc import Iterable
from numbers import Integral, Number
from typing import Any

from ._errors import ColumnTypeError

_KINDS = ((dt.datetime, "times"), (dt.date, "dates"), (str, "text"), (bytes, "bytes"))


def array_of(items: Any, is_nan_null: bool, owner: str) -> Any:
    """Of a list, or of a column of NumPy or pandas. `owner` names it in errors."""
    import pyarrow as pa

    array = pa.array(items, from_pandas=is_nan_null)
    if (categories := getattr(getattr(items, "dtype", None), "categories", None)) is not None:
        require_one_kind(categories if str(categories.dtype) == "object" else (), owner)
    kind, is_objects = array.type, str(getattr(items, "dtype", "object")) == "object"
    if not is_objects or not (pa.types.is_temporal(kind) or pa.types.is_binary(kind)):
        return array
    require_one_kind(items, owner)
    if getattr(kind, "unit", None) == "us" and has_nanoseconds(items):
        finer = pa.timestamp("ns", kind.tz) if pa.types.is_timestamp(kind) else pa.duration("ns")
        return pa.array(items, finer, from_pandas=is_nan_null)
    return array


def require_one_kind(items: Iterable[Any], owner: str) -> None:
    """Libraries go by the first item, and would cut times to days or drop their zones."""
    types = (own for own in set(map(type, items)) if own.__name__ != "NaTType")
    kinds = {next((name for base, name in _KINDS if issubclass(own, base)), "") for own in types} - {""}
    if kinds == {"times"}:
        # NaT is the time that differs from itself.
        times = (item for item in items if isinstance(item, dt.datetime) and item == item)
        kinds = {"zoned times" if time.tzinfo else "times" for time in times}
    if len(kinds) > 1:
        raise ColumnTypeError(f"{owner} has both {' and '.join(sorted(kinds))}; make them alike")


def has_nanoseconds(items: Iterable[Any]) -> bool:
    """Whether some are pandas' times or lengths, with digits that Python's own lack."""
    # Those of NaT are NaN.
    return any(getattr(item, "nanosecond", getattr(item, "nanoseconds", 0)) > 0 for item in items)


def suit_numbers(items: Any, is_float: bool) -> bool:
    """Whether `items` are a list that may be given a type of floats, or else of integers."""
    if not isinstance(items, list):
        return False
    if is_float:
        return all(abs(int(item)) <= 2**53 for item in items if isinstance(item, Integral))
    numbers: list[Any] = [item for item in items if isinstance(item, Number)]
    # NaN may stand for null.
    return all(number != number or number % 1 == 0 for number in numbers)
