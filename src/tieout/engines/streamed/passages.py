"""A type's passage: how its values get from a server, through a driver, into the workspace with nothing lost."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from tieout.model.schema import Column, Kind, without_labels

WIDEST_DECIMAL = 38
"""The most digits that a decimal of the workspace has."""
MICROSECOND_PLACES = 6
"""The most digits after the seconds that Python's own times have."""
NANOSECOND_PLACES = 9

# The workspace has no type for these two. Their names are no SQL, so that a cast to one fails and cannot round.
ANY_NUMBER_TYPE = "NUMBER"
PRECISE_TIMESTAMP_TYPE = "PRECISE TIMESTAMP"

_TIMESTAMP = re.compile(r" ?(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:[.](\d*))?", re.ASCII)


@dataclass(frozen=True)
class Passage:
    type: str
    """The workspace's name for the type, or the server's own for a type that is refused."""
    kind: Kind
    precision: int | None = None
    scale: int | None = None
    zoned: bool = False
    spelling: str = "{}"
    """What the server is asked for. The column's name takes the place of the braces."""
    convert: Callable[[Any], object] | None = None
    """What is done to each value that the driver hands over, unless it is NULL."""

    def column(self, name: str) -> Column:
        return Column(name, self.type, self.kind, self.precision, self.scale, self.zoned)

    def converted(self, convert: Callable[[Any], object]) -> "Passage":
        return replace(self, convert=convert)

    def spelled(self, spelling: str) -> "Passage":
        return replace(self, spelling=spelling)


Fields = list[tuple[str, Passage]]
"""The columns of a table or a query, in order, each by its name."""

BOOLEAN = Passage("BOOLEAN", Kind.BOOLEAN)
INTEGER = Passage("BIGINT", Kind.INTEGER)
ANY_NUMBER = Passage(ANY_NUMBER_TYPE, Kind.DECIMAL)
SINGLE = Passage("FLOAT", Kind.FLOAT, precision=32)
DOUBLE = Passage("DOUBLE", Kind.FLOAT, precision=64)
TEXT = Passage("VARCHAR", Kind.TEXT)
PADDED_TEXT = TEXT.converted(lambda text: text.rstrip(" "))
BINARY = Passage("BLOB", Kind.BINARY)
UUID = Passage("UUID", Kind.UUID, convert=str)
DATE = Passage("DATE", Kind.DATE)


def refused(type_name: str) -> Passage:
    """A type that is not known to arrive whole. The server says only whether each value is NULL."""
    return Passage(without_labels(type_name), Kind.OTHER, spelling="CASE WHEN {} IS NULL THEN NULL ELSE 1 END")


def decimal(digits: int | None, places: int | None) -> Passage:
    if digits and places is not None and 0 <= places <= digits <= WIDEST_DECIMAL:
        return Passage(f"DECIMAL({digits},{places})", Kind.DECIMAL, digits, places)
    return ANY_NUMBER


def timestamp(places: int = MICROSECOND_PLACES, *, zoned: bool = False) -> Passage:
    """It arrives as a ``datetime``, which has a zone only if the type is ``zoned``."""
    return Passage("TIMESTAMP WITH TIME ZONE" if zoned else "TIMESTAMP", Kind.TIMESTAMP, scale=places, zoned=zoned)


def timestamp_text(places: int, *, zoned: bool = False) -> Passage:
    """It arrives as text such as ``2030-01-31 06:00:00.25``, which is in UTC if the type is ``zoned``."""
    if places > MICROSECOND_PLACES:
        return Passage(PRECISE_TIMESTAMP_TYPE, Kind.TIMESTAMP, scale=places, zoned=zoned, convert=_normal_timestamp)
    zone = "+00:00" if zoned else ""
    return timestamp(places, zoned=zoned).converted(lambda text: _parsed_timestamp(text, zone))


def time(places: int = MICROSECOND_PLACES) -> Passage:
    """It arrives as a ``time`` with no zone."""
    return Passage("TIME", Kind.TIME, scale=places, convert=_naive_time)


def time_text(places: int) -> Passage:
    """It arrives as text such as ``06:00:00.25``."""
    return Passage("TIME_NS" if places > MICROSECOND_PLACES else "TIME", Kind.TIME, scale=places)


def _naive_time(value: Any) -> str:
    if value.tzinfo is not None:
        raise ValueError
    return str(value.isoformat())


def _normal_timestamp(text: str) -> str:
    """The one spelling of each time, which has no trailing zeros."""
    found = _TIMESTAMP.fullmatch(text)
    if found is None:
        raise ValueError
    day, clock, fraction = found.groups("")
    return f"{day} {clock}.{fraction.rstrip('0')}".removesuffix(".")


def _parsed_timestamp(text: str, zone: str) -> datetime:
    normal = _normal_timestamp(text)
    # Python would drop the further digits in silence.
    if len(normal.partition(".")[2]) > MICROSECOND_PLACES:
        raise ValueError
    return datetime.fromisoformat(normal + zone)
