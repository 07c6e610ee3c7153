"""What a catalog declares of one table beyond its columns and keys: sizes, NOT NULL, defaults, sequences and indexes.

It is read only for a repair script or a schema diff, so none of it is part of ``Column``, which baselines store.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from typing import Literal

from tieout.model.schema import Column, Kind

Aspect = Literal["nullable", "primary key", "unique key", "sequence", "default", "index"]
"""What a catalog may declare, beside types."""
EVERY_ASPECT: tuple[Aspect, ...] = ("nullable", "primary key", "unique key", "sequence", "default", "index")


class Repertoire(IntEnum):
    """The characters that a column of text holds. Each includes those above it."""

    ASCII = 1
    LATIN_1 = 2
    BASIC_PLANE = 3
    """All but the characters past U+FFFF, such as emoji."""
    UNICODE = 4


@dataclass(frozen=True)
class Capacity:
    """The values that a column's type holds unchanged. None means that there is no limit, or none that is known."""

    column: Column
    least: Decimal | None = None
    most: Decimal | None = None
    places: int | None = None
    """The digits after a number's point, or after a time's seconds."""
    characters: int | None = None
    bytes: int | None = None
    is_padded: bool = False
    """Shorter values are filled up, as in CHAR(n) and BINARY(n)."""
    repertoire: Repertoire = Repertoire.UNICODE
    character_set: str | None = None
    """The name of one that holds only some characters, and is none of the repertoires."""
    labels: tuple[str, ...] | None = None
    """Those of an enum or a set. They are row values, and are never printed."""
    span: tuple[str, str] | None = None
    """The first and the last instant, in a type that does not reach from the year 1 to 9999."""
    is_duration: bool = False
    """A time that may be negative, or past 24 hours."""
    element: "Capacity | None" = None
    """That of an array's elements."""
    has_members: bool = False
    """A struct or a map, which holds only values of its own shape."""
    is_enforced: bool = True
    """False where the sizes are only declared. Any value is stored then, a number as an integer or as a double."""

    def with_bits(self, bits: int, *, signed: bool) -> "Capacity":
        """For an integer of this width."""
        least = -(2 ** (bits - 1)) if signed else 0
        return replace(self, least=Decimal(least), most=Decimal(least + 2**bits - 1), places=0)

    def with_digits(self, digits: int, places: int) -> "Capacity":
        """For a decimal of this precision and scale."""
        most = Decimal(f"{'9' * digits}e{-places}")
        return replace(self, least=most.copy_negate(), most=most, places=places)


def plain_capacity(column: Column) -> Capacity:
    """What follows from a column's kind, precision and scale alone."""
    capacity = Capacity(column)
    if column.kind == Kind.BOOLEAN:
        return capacity.with_bits(1, signed=False)
    if column.bit_width:
        return capacity.with_bits(column.bit_width, signed=False)
    if column.kind == Kind.INTEGER:
        return capacity.with_bits(64, signed=True)
    if column.kind == Kind.DECIMAL and column.precision:
        return capacity.with_digits(column.precision, column.scale or 0)
    return replace(capacity, places=6 if column.kind == Kind.INTERVAL else column.scale)


@dataclass(frozen=True)
class Numbering:
    """How a column numbers new rows. With no ``next_between``, the engine keeps ahead of the rows by itself."""

    next_between: tuple[int, int] | None = None
    """The least and the most that the next number can be. They differ where numbers are handed out from a cache."""
    descends: bool = False
    is_readable: bool = True


@dataclass(frozen=True)
class DeclaredColumn:
    capacity: Capacity
    is_nullable: bool = True
    default: str | None = None
    """As the engine writes it."""
    numbering: Numbering | None = None
    is_generated: bool = False
    """The engine computes it, and no statement may write it."""
    is_fixed: bool = False
    """An INSERT may write it, and an UPDATE may not."""
    changes_on_update: bool = False
    """An UPDATE that does not name it gives it a new value."""


@dataclass(frozen=True)
class Index:
    """An index that is not among its table's keys."""

    columns: tuple[str | None, ...]
    """None stands for an expression."""
    is_unique: bool = False
    is_partial: bool = False


@dataclass(frozen=True)
class Declarations:
    columns: Mapping[str, DeclaredColumn]
    indexes: tuple[Index, ...] = ()
    aspects: tuple[Aspect, ...] = EVERY_ASPECT
    """Those that were read. Of any other, the fields here say nothing."""
    unchangeable_as: str | None = None
    """What it is, such as ``a materialized view``, if statements cannot change its rows one by one."""
    has_triggers: bool = False
    has_transactions: bool = True
