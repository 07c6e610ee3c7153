"""A pandas frame's columns. For Python objects, Arrow would go by the first value and cut the others to fit."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import pyarrow as pa

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.output import to_json


class Unreadable(NamedTuple):
    what: str


def pandas_columns(frame: Any) -> Iterator[tuple[str, Any]]:
    rows = frame.to_frame() if frame.ndim == 1 else frame
    for level, name in enumerate(rows.index.names):
        # An index with no name only numbers the rows.
        if name is None:
            continue
        values = rows.index.get_level_values(level).to_series(index=rows.index)
        if name not in rows.columns:
            yield str(name), _column(values)
        elif not values.equals(rows[name]):
            raise TieoutError("usage", f"A frame's index and a column are both called {shown(str(name))}. Rename one.")
    for name, series in rows.items():
        yield str(name), _column(series)


def _column(series: Any) -> Any:
    kind = str(series.dtype)
    try:
        if kind.startswith("Sparse"):
            return _column(series.sparse.to_dense())
        # A column with no values is one of floats only because NaN is a float.
        if kind == "float64" and len(series) and series.isna().all():
            return pa.nulls(len(series))
        if kind == "object" or (kind == "category" and series.cat.categories.dtype.kind == "O"):
            return _objects([None if _is_missing(value) else value for value in series.tolist()])
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return Unreadable("Python objects that no one type holds" if kind == "object" else f"pandas {kind}")


def _is_missing(value: object) -> bool:
    is_a_marker = type(value).__name__ in ("NAType", "NaTType")
    return value is None or is_a_marker or (isinstance(value, float) and value != value)


def _objects(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if any(kind.__module__ == "numpy" for kind in kinds):
        values = [_from_numpy(value) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    # In Python a boolean is an integer too, and it must not pass for one.
    if kinds == {bool} or not kinds:
        return pa.array(values)
    for family, convert in _FAMILIES:
        if bool not in kinds and all(issubclass(kind, family) for kind in kinds):
            return convert(values)
    if {kind.__name__ for kind in kinds} == {"Interval"}:
        return _as_text(values, str)
    raise TypeError


def _from_numpy(value: Any) -> Any:
    if type(value).__module__ != "numpy":
        return value
    # As a Python object, a time in nanoseconds would become a bare integer.
    if value.dtype.kind in "mM":
        times = pa.array(value.reshape(-1)).to_pylist()
        return times if value.ndim else times[0]
    return value.tolist()


def _as_text(values: Sequence[Any], spell: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if value is None else spell(value) for value in values], pa.large_string())


def _exact_numbers(values: Sequence[Any]) -> pa.Array:
    numbers = [None if value is None else Decimal(value) for value in values]
    are_finite = all(number is None or number.is_finite() for number in numbers)
    return pa.array(numbers) if are_finite else _as_text(numbers, "{:f}".format)


def _integers(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.int64())
    except OverflowError:
        return _exact_numbers(values)


def _instants(values: Sequence[Any]) -> pa.Array:
    if not any(isinstance(value, datetime) for value in values):
        return pa.array(values, pa.date32())
    moments = [datetime.combine(value, time()) if type(value) is date else value for value in values]
    are_zoned = {moment.utcoffset() is not None for moment in moments if moment is not None}
    if len(are_zoned) > 1:
        raise ValueError
    unit = "ns" if any(getattr(moment, "nanosecond", 0) for moment in moments) else "us"
    return pa.array(moments, pa.timestamp(unit, "UTC" if are_zoned.pop() else None))


def _durations(values: Sequence[Any]) -> pa.Array:
    return pa.array(values, pa.duration("ns" if any(getattr(span, "nanoseconds", 0) for span in values) else "us"))


def _times(values: Sequence[Any]) -> pa.Array:
    is_zoned = any(value is not None and value.tzinfo for value in values)
    return _as_text(values, time.isoformat) if is_zoned else pa.array(values, pa.time64("us"))


def _documents(values: Sequence[Any]) -> pa.Array:
    """As JSON, since a struct would give every row the members of all the others."""
    return pa.array([None if value is None else to_json(_plain(value)) for value in values], pa.json_())


def _plain(value: Any) -> Any:
    value = _from_numpy(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if _is_missing(value):
        return None
    return str(value) if isinstance(value, date | time | UUID) else value


_FAMILIES: Sequence[tuple[Any, Callable[[list[Any]], pa.Array]]] = (
    (str, lambda values: pa.array(values, pa.large_string())),
    (bytes | bytearray, lambda values: pa.array(values, pa.large_binary())),
    (int, _integers),
    (int | float, lambda values: pa.array(values, pa.float64())),
    (int | Decimal, _exact_numbers),
    (date, _instants),
    (timedelta, _durations),
    (time, _times),
    (UUID, lambda values: pa.array([value and value.bytes for value in values], pa.uuid())),
    (dict | list | tuple, _documents),
)
