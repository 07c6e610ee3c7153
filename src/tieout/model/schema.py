"""Tables and columns as a catalog describes them."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple


class Kind(StrEnum):
    """What a column's values mean, whatever its engine calls the type."""

    BOOLEAN = "boolean"
    INTEGER = "integer"
    """It fits 64 signed bits. A wider integer is a DECIMAL of scale 0."""
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INTERVAL = "interval"
    JSON = "json"
    """Arrays, structs and maps are of this kind too."""
    BINARY = "binary"
    UUID = "uuid"
    UNTYPED = "untyped"
    """A column of a text file, which takes its kind from the other side."""
    OTHER = "other"


NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT})
TEXTS = frozenset({Kind.TEXT, Kind.UNTYPED})
INSTANTS = frozenset({Kind.DATE, Kind.TIMESTAMP})

# The own forms that more than one engine writes, or that can be converted to one another.
GEOMETRY_FORM = "geometry, as extended WKB in upper-case hex"
POINT_FORM = "point, as (x,y)"
PATH_FORM = "path, as [(x,y),(x,y)]"

_ENUM_LABELS = re.compile(r"""("(?:[^"]|"")*")|\bENUM\((?:'(?:[^']|'')*'|[^')])*\)""")


def without_labels(type_name: str) -> str:
    """A type's name without the labels of the enums in it, which are row values. Quoted names stay as they are."""
    return _ENUM_LABELS.sub(lambda found: found[1] or "ENUM", type_name)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """The engine's own name for the type."""
    kind: Kind
    precision: int | None = None
    """A decimal's digits (None if unbounded), or a float's bits."""
    scale: int | None = None
    """A decimal's places, or the digits after a time's seconds."""
    zoned: bool = False
    """A timestamp that names an instant, as opposed to a naive one."""
    loose: bool = False
    """May hold values that a strict type of this kind cannot: a zero date, a NaN decimal, anything in SQLite."""
    freeform: bool = False
    """May hold any text, so that one value can have many spellings. Every SQLite column may."""
    own_form: str | None = None
    """For a type of kind OTHER whose text is known to lose nothing: a name such as ``PostgreSQL daterange``.

    Two columns with the same name here compare by that text. A column of kind OTHER that has none is never turned
    into text: reconcile refuses it, and the gate only counts its NULLs.
    """
    underlying: str | None = None
    """The engine's name for the type beneath a domain or an alias."""
    bit_width: int | None = None
    """For a string of bits: how many it has, or 0 if that varies."""
    may_be_boolean: bool = False
    """An integer type that its engine also uses for true and false."""
    is_set: bool = False
    """Its text is a list of labels with commas between them."""
    element: Kind | None = None
    """For an array, a struct or a map: the kind of the values inside, if they all have the same one."""

    @property
    def has_text(self) -> bool:
        """Whether its engine can write each value as text that loses nothing."""
        return self.kind != Kind.OTHER or self.own_form is not None

    @property
    def whole(self) -> bool:
        """Whether it holds integers of any width, as Snowflake's INT and ClickHouse's UInt64 do."""
        return self.kind == Kind.INTEGER or (self.kind == Kind.DECIMAL and self.scale == 0 and not self.loose)


@dataclass(frozen=True)
class Key:
    """A declared primary or unique key."""

    columns: tuple[str, ...]
    primary: bool
    enforced: bool


@dataclass(frozen=True)
class ForeignKey:
    """Columns of a table whose values should all be in another table, the parent."""

    table: str
    columns: tuple[str, ...]
    parent_schema: str
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """A table or a view."""

    schema: str
    name: str
    columns: tuple[Column, ...]
    keys: tuple[Key, ...] = ()
    database: str | None = None
    """Set only when the table lies outside the connection's own database."""
    is_view: bool = False
    estimated_rows: int | None = None
    """From the engine's statistics: good for choosing a plan, never for a verdict."""
    partition_column: str | None = None
    needs_partition_filter: bool = False


@dataclass(frozen=True)
class Partition:
    """A part of a table whose rows lie in some days. Days are numbered from 1970, in UTC."""

    first_day: int
    last_day: int
    version: str | None
    """It changes whenever the rows do. None means that they may be changing now."""


class FileDays(NamedTuple):
    """The days that a time column has in one file, numbered as a partition's are. None means that it has no times."""

    first: int | None
    last: int | None
    has_nulls: bool


@dataclass(frozen=True)
class PartialView:
    """A reason why the account may not see all of a table."""

    cause: str
    """What hides the data, as the subject of a sentence, such as ``a row-security policy``."""
    hides: Literal["rows", "columns", "values"] = "rows"
    certain: bool = True
    """False where the engine shows that a policy exists, but not whether it restricts this account."""

    def sentence(self, table: str) -> str:
        verb = "hides" if self.certain else "may hide"
        return f"For this account, {self.cause} {verb} {self.hides} of {table}."
