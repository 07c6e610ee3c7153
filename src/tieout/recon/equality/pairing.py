"""A column of the source with its partner in the target, and what follows from their two types.

Engines and checksums only set aside rows that are certainly the same. ``Pushdown`` says how far they may be trusted,
and ``conditions`` holds the SQL that judges all other values.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.recon.arguments import Tolerance
from tieout.recon.equality.conversions import converter
from tieout.recon.equality.json_form import canonical_json
from tieout.recon.equality.kinds import common_kind, no_common_kind
from tieout.recon.roles import SOURCE, TARGET, other_role

SPREADSHEET_DIGITS = 15
_BIGINT_DIGITS = 19
_WIDEST_NATIVE_DECIMAL = 38
# The workspace's types that a plain TIMESTAMP holds without loss.
_MICROSECOND_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS")


class Pushdown(IntEnum):
    """What an engine can decide by itself from the texts of two columns' values. Each level includes those below."""

    NOTHING = 0
    """Even the same text may be two values, as a naive time is in two zones."""
    SKIP_SAME = 1
    """The same text is the same value, so rows that are identical may be set aside."""
    COUNT_KEYS = 2
    """Within a side, each value has only one text, so keys may be counted and dealt into buckets."""
    MATCH_KEYS = 3
    """Equal values have the same text on both sides, so keys may be joined."""
    COUNT_CHANGES = 4
    """Nothing is forgiven, so another text is another value."""


@dataclass(frozen=True)
class Leniency:
    trim: bool = False
    ignore_case: bool = False
    empty_as_null: bool = False

    @property
    def in_force(self) -> list[str]:
        return [name for name, is_on in vars(self).items() if is_on]


@dataclass(frozen=True)
class Pairing:
    """How one column of the source and one of the target are compared."""

    columns: tuple[Column, Column]
    kind: Kind
    zones: tuple[str | None, str | None] = (None, None)
    """For each side, the zone of its naive timestamps, unless that is UTC."""
    leniency: Leniency = Leniency()
    tolerance: Tolerance | None = None
    is_key: bool = False
    redacted: bool = False
    exact_precision: bool = False
    """Digits that one side's type cannot hold are not forgiven."""

    @property
    def name(self) -> str:
        return self.columns[SOURCE].name

    def own_and_other(self, role: int) -> tuple[Column, Column]:
        return self.columns[role], self.columns[other_role(role)]

    def with_tolerance(self, tolerance: Tolerance) -> "Pairing":
        is_time = self.kind in INSTANTS | {Kind.TIME, Kind.INTERVAL}
        fits = is_time if tolerance.unit == "s" else self.kind in NUMBERS
        if self.is_key or not (fits or self.kind == Kind.UNTYPED):
            reason = "numbers take 0.01 or 0.1%, times a duration such as 1ms, and keys and other kinds none"
            raise TieoutError("usage", f"--column-tolerance does not fit column {shown(self.name)}: {reason}.")
        return replace(self, tolerance=tolerance)

    # What an engine may decide

    @cached_property
    def pushdown(self) -> Pushdown:
        if self.zones[SOURCE] != self.zones[TARGET] or self._is_converted or self._reads_bits_as_number:
            return Pushdown.NOTHING
        if any(self.zones) or self.kind == Kind.JSON or any(map(self._is_parsed, self.columns)):
            return Pushdown.SKIP_SAME
        if not self._types_are_written_alike:
            return Pushdown.COUNT_KEYS
        is_lenient = self.kind in TEXTS and self.leniency.in_force
        if is_lenient or self.tolerance or self.coarser is not None:
            return Pushdown.MATCH_KEYS
        return Pushdown.COUNT_CHANGES

    @property
    def _is_converted(self) -> bool:
        return any(converter(*self.own_and_other(role)) for role in (SOURCE, TARGET))

    @property
    def _reads_bits_as_number(self) -> bool:
        """Among numbers, the bits 10 are not the number 10."""
        has_bit_strings = any(column.kind == Kind.TEXT and column.bit_width == 0 for column in self.columns)
        return has_bit_strings and self.kind not in TEXTS

    def _is_parsed(self, column: Column) -> bool:
        """Whether the column holds text that is read as another kind, so that one value can have many texts."""
        if column.freeform and column.kind not in NUMBERS | {Kind.TEXT, Kind.BINARY}:
            return True
        return column.kind == Kind.TEXT and self.kind != Kind.TEXT

    @property
    def _types_are_written_alike(self) -> bool:
        kinds = {column.kind for column in self.columns} - {Kind.UNTYPED}
        float_widths = {column.precision for column in self.columns if column.kind == Kind.FLOAT}
        are_exact_numbers = kinds <= {Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL}
        return (are_exact_numbers or len(kinds) == 1) and len(float_widths) < 2

    # Lost digits

    @property
    def _forgives_lost_digits(self) -> bool:
        """Keys are never reduced, and a column's own tolerance says all that is forgiven in it."""
        return not (self.is_key or self.exact_precision or self.tolerance)

    @property
    def coarser(self) -> int | None:
        """The side whose times have fewer digits, and may be the other's cut or rounded."""
        source, target = self.columns
        are_times = source.kind == target.kind == self.kind and self.kind in (Kind.TIMESTAMP, Kind.TIME)
        if not (are_times and self._forgives_lost_digits):
            return None
        if source.scale is None or target.scale is None or source.scale == target.scale:
            return None
        return SOURCE if source.scale < target.scale else TARGET

    @property
    def spreadsheet_sides(self) -> list[int]:
        """The sides whose numbers may count as their first 15 digits, which is all that a spreadsheet shows.

        A float is such a side where it meets a spreadsheet, since writing it there drops its last digits.
        """
        may_be_numbers = self.kind in NUMBERS | {Kind.UNTYPED}
        if not (may_be_numbers and self._forgives_lost_digits and any(map(_is_spreadsheet, self.columns))):
            return []
        columns = enumerate(self.columns)
        return [role for role, column in columns if _is_spreadsheet(column) or column.kind == Kind.FLOAT]

    # The workspace's own types, which compare faster than text

    def native_type(self, held: tuple[Column, Column]) -> str | None:
        """The type in which the values are compared, given how the workspace holds them. None means as text."""
        if self.kind in INSTANTS and not any(self.zones):
            return self.kind.upper() if all(column.type in _MICROSECOND_TYPES for column in held) else None
        return self.native_number_type

    @cached_property
    def native_number_type(self) -> str | None:
        """A type that holds both sides' numbers exactly, if there is one."""
        kinds = {column.kind for column in self.columns}
        if any(column.loose for column in self.columns):
            return None
        if kinds <= {Kind.BOOLEAN, Kind.INTEGER}:
            return "BIGINT"
        if kinds == {Kind.FLOAT}:
            return "DOUBLE" if all(column.precision == 64 for column in self.columns) else None
        return _shared_decimal(self.columns) if kinds <= {Kind.INTEGER, Kind.DECIMAL} else None

    # The part of the normal form that SQL cannot make exactly

    @property
    def needs_python(self) -> bool:
        """Whether the values must pass through ``normalise_in_python`` on their way into the workspace."""
        return self.kind == Kind.JSON or self._is_converted

    def normalise_in_python(self, role: int, text: str | None) -> str | None:
        if text is not None and (convert := converter(*self.own_and_other(role))):
            text = convert(text)
        if text is None or self.kind != Kind.JSON:
            return text
        if not text and self.leniency.empty_as_null:
            return None
        return canonical_json(text, self.columns[SOURCE].element or self.columns[TARGET].element)


def pair_columns(source: Column, target: Column, zones: tuple[str | None, str | None] = (None, None)) -> Pairing:
    """``zones`` holds the zone that the user gave for each side's naive timestamps."""
    kind = common_kind(source, target)
    if kind is None:
        raise no_common_kind(source, target)

    def zone_that_counts(zone: str | None, column: Column) -> str | None:
        return zone if kind == Kind.TIMESTAMP and not column.zoned and zone != "UTC" else None

    counted = zone_that_counts(zones[SOURCE], source), zone_that_counts(zones[TARGET], target)
    return Pairing((source, target), kind, counted)


def all_allow(pairings: Iterable[Pairing], level: Pushdown) -> bool:
    return all(pairing.pushdown >= level for pairing in pairings)


def _is_spreadsheet(column: Column) -> bool:
    return column.kind == Kind.UNTYPED and column.precision == SPREADSHEET_DIGITS


def _shared_decimal(columns: Sequence[Column]) -> str | None:
    whole_digits, places = 0, 0
    for column in columns:
        digits = _BIGINT_DIGITS if column.kind == Kind.INTEGER else column.precision
        if digits is None:
            return None
        whole_digits = max(whole_digits, digits - (column.scale or 0))
        places = max(places, column.scale or 0)
    digits = whole_digits + places
    return f"DECIMAL({digits}, {places})" if digits <= _WIDEST_NATIVE_DECIMAL else None
