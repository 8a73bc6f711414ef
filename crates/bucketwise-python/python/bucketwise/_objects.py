"""Python objects as an Arrow array, where pyarrow's own inference would change their values."""

import datetime as dt
from collections.abc import Callable, Iterable
from numbers import Integral, Number
from typing import Any

from ._errors import ColumnTypeError

_KINDS = ((dt.datetime, "times"), (dt.date, "dates"), (str, "text"), (bytes, "bytes"))


def array_of(items: Any, is_nan_null: bool, owner: str) -> Any:
    """Of a list, or of a column of NumPy or pandas. `owner` names it in errors."""
    import pyarrow as pa

    array, dtype = pa.array(items, from_pandas=is_nan_null), getattr(items, "dtype", None)
    if (categories := getattr(dtype, "categories", None)) is not None and _has_objects(categories):
        require_one_kind(categories, owner)
    kind = array.type
    if not _has_objects(items) or not (pa.types.is_temporal(kind) or pa.types.is_binary(kind)):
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
    fine = _those(items, lambda own: hasattr(own, "nanosecond") or hasattr(own, "nanoseconds"))
    # Those of NaT are NaN.
    return any(getattr(item, "nanosecond", getattr(item, "nanoseconds", 0)) > 0 for item in fine)


def suit_numbers(items: Any, is_float: bool) -> bool:
    """Whether `items` are a list that may be given a type of floats, or else of integers."""
    if not isinstance(items, list):
        return False
    if is_float:
        integers = _those(items, lambda own: issubclass(own, Integral))
        return all(abs(int(integer)) <= 2**53 for integer in integers)
    others = _those(items, lambda own: issubclass(own, Number) and not issubclass(own, Integral))
    # NaN may stand for null.
    return all(number != number or number % 1 == 0 for number in others)


def _has_objects(items: Any) -> bool:
    return not hasattr(items, "dtype") or getattr(items.dtype, "hasobject", False)


def _those(items: Iterable[Any], is_wanted: Callable[[type], bool]) -> list[Any]:
    """The items of wanted types. Most lists have none, and then no Python code runs for each item."""
    types = set(filter(is_wanted, set(map(type, items))))
    return [item for item in items if type(item) in types] if types else []
