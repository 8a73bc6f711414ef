"""Python's times, lengths and collections, as the text and numbers that the facade parses."""

import datetime as dt
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

# NumPy's scalars are taken too, and are not named so that NumPy need not be installed.
Time: TypeAlias = str | dt.date | dt.timedelta | SupportsIndex | Any
Length: TypeAlias = str | dt.timedelta | SupportsIndex | Any
Names: TypeAlias = Hashable | Sequence[Hashable]
# Each output's column and function, as a pair or as pandas' NamedAgg.
Aggs: TypeAlias = Mapping[str, tuple[str, str] | Any]


def names(given: Names) -> list[str]:
    """One name, several, or with `None` none."""
    if isinstance(given, str):
        return [given]
    if given is None:
        return []
    if type(given).__name__ == "Series":
        raise TypeError("expected the names of columns, not a Series; add it to the table and name it")
    return [str(name) for name in given] if isinstance(given, Iterable) else [str(given)]


def aggs(given: Aggs) -> list[tuple[str, str, str]]:
    """Each output's name, column and function."""
    form = 'write aggs as {"high": ("temp", "max")}'
    if not isinstance(given, (dict, Mapping)):
        raise TypeError(f"{form}, not as a {type(given).__name__}")
    outputs = []
    for name, agg in given.items():
        pair = agg if isinstance(agg, tuple) or not hasattr(agg, "aggfunc") else (agg.column, agg.aggfunc)
        if not isinstance(pair, (tuple, list)) or len(pair) != 2 or not isinstance(pair[1], str):
            raise TypeError(f"{form}; {name!r} is {agg!r}")
        outputs.append((str(name), str(pair[0]), pair[1]))
    return outputs


def length(given: Length) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, dt.timedelta):
        micros = (given.days * 86_400 + given.seconds) * 10**6 + given.microseconds
        return f"{micros * 1000 + getattr(given, 'nanoseconds', 0)}ns"
    # NumPy writes "5 minutes", and pandas names its offsets.
    if _numpy_kind(given) == "m":
        return str(given)
    if hasattr(given, "freqstr"):
        return str(given.freqstr)
    return str(_integer(given, "a length: text such as '15min', a timedelta or an integer"))


def time(given: Time) -> str | int:
    if isinstance(given, str):
        return given
    if isinstance(given, dt.date):
        return given.isoformat()
    if _numpy_kind(given) == "M":
        # A unit of years, months or hours would leave out a part that ISO 8601 needs.
        return str(given + sys.modules["numpy"].timedelta64(0, "s"))
    if isinstance(given, dt.timedelta) or _numpy_kind(given) == "m":
        return length(given)
    ticks = _integer(given, "a time: ISO 8601 text, a datetime, a datetime64 or an integer")
    if not -(2**63) <= ticks < 2**63:
        raise ValueError(f"the time {ticks} does not fit 64 bits")
    return ticks


def times(given: Iterable[Time] | str) -> list[str | int]:
    if isinstance(given, str):
        return list(given.split(","))
    # Polars would give its items as Python's, which have no nanoseconds.
    if getattr(dtype := getattr(given, "dtype", None), "time_unit", None) == "ns":
        series: Any = given
        is_length = not hasattr(dtype, "time_zone")
        given = [f"{ticks}ns" for ticks in series.to_physical()] if is_length else series.dt.to_string()
    return [time(item.as_py() if hasattr(item, "as_py") else item) for item in given]


def rule(given: Length | Iterable[Time]) -> str | list[str | int]:
    return times(given) if not isinstance(given, str) and isinstance(given, Iterable) else length(given)


def fills(given: Any) -> list[tuple[str | None, str]]:
    """Each fill, after its output unless it is for all."""

    def text(fill: Any) -> str:
        # pandas' missing values print as these.
        if fill is None or (not isinstance(fill, str) and str(fill) in ("<NA>", "NaT")):
            return "null"
        if isinstance(fill, dt.date | dt.timedelta) or _numpy_kind(fill) in ("M", "m"):
            return str(time(fill))
        return str(fill)

    if isinstance(given, Mapping):
        return [(str(name), text(fill)) for name, fill in given.items()]
    return [(None, text(given))]


def weekmask(given: str | Iterable[Any]) -> str:
    if isinstance(given, str):
        return given
    return "".join(f"{day} " if isinstance(day, str) else str(int(day)) for day in given)


def zone(given: str | dt.tzinfo) -> str:
    if isinstance(given, dt.timezone):
        return dt.datetime(2000, 1, 1, tzinfo=given).strftime("%z") if given.utcoffset(None) else "UTC"
    return str(given)


def _at_least(least: int, name: str) -> Callable[[Any], int]:
    def count(given: Any) -> int:
        number = _integer(given, f"an integer for {name}")
        if number < least:
            raise ValueError(f"{name} must be at least {least}, not {number}")
        return min(number, 2**63 - 1)

    return count


_TRANSLATIONS: dict[str, Callable[[Any], Any]] = {
    "origin": time,
    "offset": length,
    "tz": zone,
    "period": length,
    "start": time,
    "end": time,
    "fill": fills,
    "fill_limit": _at_least(0, "fill_limit"),
    "weekmask": weekmask,
    "holidays": times,
    "min_count": _at_least(0, "min_count"),
    "max_rows": _at_least(0, "max_rows"),
    "threads": _at_least(1, "threads"),
}


# The facade has the same, so those that the caller left alone need no translation. That shows in the
# `small` cells of the race.
_DEFAULTS = {"origin": "epoch", "clock": "wall", "min_count": 1, "nan": "propagate", "order": "any"}


def options(**given: Any) -> dict[str, Any]:
    """Those that are set. Any that need no translation print as their names."""
    return {
        name: _TRANSLATIONS.get(name, str)(value)
        for name, value in given.items()
        if value is not None and value is not _DEFAULTS.get(name)
    }


def _numpy_kind(given: Any) -> str | None:
    return getattr(getattr(given, "dtype", None), "kind", None)


def _integer(given: Any, wanted: str) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise TypeError(f"expected {wanted}, not {given!r}")
    return operator.index(given)
