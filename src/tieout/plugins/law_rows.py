"""The rows that the laws are tested on: every type's extremes, and the nearest other value to each."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from tieout.model.exact import EXACT

LIMITS = ("wide_decimals", "microseconds", "nan", "empty_text")
"""What an engine may be unable to store."""


@dataclass(frozen=True)
class LawColumn:
    type: pa.DataType
    values: Sequence[Any]
    nudged: Callable[[Any], Any]
    """The nearest other value, which is the hardest change to find."""


def _toward_zero(step: Any) -> Callable[[Any], Any]:
    return lambda number: type(step)(EXACT.add(Decimal(number), Decimal(-step if number > 0 else step)))


def _toward_1970(step: timedelta) -> Callable[[Any], Any]:
    return lambda moment: moment - step if moment.year >= 1970 else moment + step


def _next_float(number: float) -> float:
    return math.nextafter(number, 1 if number <= 0 else 0) if math.isfinite(number) else 0.0


def law_columns(lacks: Collection[str]) -> dict[str, LawColumn]:
    """The names are in upper case, which is what an unquoted name means to an engine that minds its case."""
    tick = timedelta(milliseconds=1) if "microseconds" in lacks else timedelta(microseconds=1)
    last_tick = timedelta(days=1) - tick
    times = [
        datetime.min,
        datetime(9999, 12, 31) + last_tick,
        datetime(1969, 12, 31) + last_tick,
        datetime(2030, 1, 31),
    ]
    floats = [0.0, 0.1, 1 / 3, 1e15, 1e-5, 1.7976931348623157e308, -4.450147717014403e-308]
    columns = {
        "WHOLE": LawColumn(pa.int64(), [0, -1, 2**63 - 1, -(2**63), 2**32, 2**53 + 1], _toward_zero(1)),
        "AMOUNT": LawColumn(
            pa.decimal128(18, 4),
            [Decimal(text) for text in ("0", "-0.0001", "99999999999.9999", "0.71", "100")],
            _toward_zero(Decimal("0.0001")),
        ),
        "WIDE": LawColumn(
            pa.decimal128(38, 9),
            [Decimal("0.5"), *(Decimal(f"{sign}{'9' * 29}.{'9' * 9}") for sign in "+-")],
            _toward_zero(Decimal("1e-9")),
        ),
        "RATIO": LawColumn(pa.float64(), floats, _next_float),
        "LABEL": LawColumn(
            pa.string(),
            [" ", "a", "A", "a ", "é", "e\u0301", "😀", "|", "^n", "a\nb", "NULL", "'\"\\", "%s ?", "00123"],
            lambda text: text + " ",
        ),
        "FLAG": LawColumn(pa.bool_(), [True, False], lambda truth: not truth),
        "DUE_ON": LawColumn(
            pa.date32(), [date.min, date.max, date(1970, 1, 1), date(2024, 2, 29)], _toward_1970(timedelta(days=1))
        ),
        "SEEN_AT": LawColumn(pa.timestamp("ms" if "microseconds" in lacks else "us"), times, _toward_1970(tick)),
        "PAYLOAD": LawColumn(pa.binary(), [b"\x00", b"\xff\xfe", b"|"], lambda raw: raw + b"\x00"),
    }

    def add(name: str, *values: object) -> None:
        columns[name] = replace(columns[name], values=[*columns[name].values, *values])

    if "wide_decimals" in lacks:
        del columns["WIDE"]
    if "nan" not in lacks:
        add("RATIO", math.nan, math.inf, -math.inf)
    if "empty_text" not in lacks:
        add("LABEL", "")
        add("PAYLOAD", b"")
    return columns
