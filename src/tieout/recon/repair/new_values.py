"""From a value of the source, in its normal form, to the literal that makes the target's column equal it."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from uuid import UUID

from tieout.engines.workspace import literal
from tieout.engines.writing import Writer, is_plain_number
from tieout.model.declarations import DeclaredColumn
from tieout.model.exact import EXACT
from tieout.model.fitting import Unwritable, nearest_float
from tieout.model.schema import NUMBERS, TEXTS, Kind
from tieout.recon.equality.conditions import as_shown
from tieout.recon.equality.conversions import converter
from tieout.recon.equality.pairing import Pairing
from tieout.recon.repair.old_rows import normal_text
from tieout.recon.roles import SOURCE, TARGET

_UNPARSED = "?"
"""In a normal form, it stands before text that is not of the pairing's kind."""
_NO_LOCAL_TIME = "no local time"
_UUID_DIGITS = 32


def select_new_value(value: str, pairing: Pairing) -> str:
    """The workspace's SQL for a value of the source, as the text that ``NewValues`` starts from."""
    text = normal_text(value, pairing)
    if pairing.columns[TARGET].kind != Kind.FLOAT:
        text = as_shown(pairing, SOURCE, text)
    zone = pairing.zones[TARGET]
    if zone is None:
        return text
    instant = f"TRY_CAST(split_part({text}, '.', 1) || '+00' AS TIMESTAMPTZ)"
    local = f"CAST(timezone({literal(zone)}, {instant}) AS VARCHAR) || tieout_fraction({text})"
    # When clocks go back, two instants have one local time, which is read as only one of them.
    reads_back = f"tieout_instant({local}, {literal(zone)}) = {text}"
    is_a_moment = f"regexp_matches({text}, '^[0-9-]+ [0-9]') AND {instant} IS NOT NULL"
    return f"CASE WHEN {is_a_moment} THEN if({reads_back}, {local}, '{_NO_LOCAL_TIME}') ELSE {text} END"


class NewValues:
    """Writes the source's values of one column for the target's."""

    def __init__(self, pairing: Pairing, declared: DeclaredColumn, writer: Writer) -> None:
        self._pairing, self._declared, self._writer = pairing, declared, writer
        self.column = column = pairing.columns[TARGET]
        # A column with no type takes values of the kind as which it was compared.
        self._column = replace(column, kind=pairing.kind) if column.kind == Kind.UNTYPED else column
        self._capacity = replace(declared.capacity, column=self._column)
        self.reduced = 0
        """How many values lost digits, in a way that the comparison forgives."""

    def literal(self, normal: str | None) -> str:
        """It raises ``Unwritable`` if the column would not equal the source's value afterwards."""
        if normal is None:
            if not self._declared.is_nullable:
                raise Unwritable("is NULL")
            return "NULL"
        text = self._standard_text(normal)
        try:
            return self._writer.checked_literal(text, self._capacity)
        except Unwritable:
            nearest = self._nearest_forgiven(text)
            if nearest is None:
                raise
        self.reduced += 1
        return self._writer.checked_literal(nearest, self._capacity)

    def finds(self, normal: str) -> str:
        """The condition that this part of a key has the value, as ``literal`` writes it."""
        return self._writer.finds_written(self._standard_text(normal), self._capacity)

    def _standard_text(self, normal: str) -> str:
        """The value as the target's engine would write it, were it in the target's column."""
        kind, source, target = self._pairing.kind, self._pairing.columns[SOURCE], self._column
        if kind in TEXTS:
            return normal
        if kind == Kind.TIMESTAMP and normal == _NO_LOCAL_TIME:
            raise Unwritable("lies in the hour that repeats in --target-timezone")
        if converter(target, source):
            return self._converted_back(normal)
        if normal.startswith(_UNPARSED) and kind != Kind.OTHER:
            if target.kind != Kind.TEXT and not target.freeform:
                raise Unwritable("is not of that type")
            return normal.removeprefix(_UNPARSED)
        if target.kind == Kind.TEXT or (target.freeform and kind == Kind.INTERVAL):
            return self._as_text(normal)
        if target.kind == Kind.DATE:
            return normal.removesuffix(" 00:00:00")
        if target.kind == Kind.TIME and kind == Kind.INTERVAL:
            return _as_clock(normal)
        if target.kind == Kind.UUID and len(normal) == _UUID_DIGITS:
            return str(UUID(normal))
        return normal.upper() if target.kind == Kind.OTHER and kind == Kind.BINARY else normal

    def _as_text(self, normal: str) -> str:
        """A typed value for a column of text, in a form that reads back as that value."""
        source = self._pairing.columns[SOURCE]
        if self._pairing.kind == Kind.INTERVAL:
            return _as_iso_duration(normal)
        if self._pairing.kind in NUMBERS | {Kind.BOOLEAN} and (source.bit_width or self._column.bit_width == 0):
            if not normal.isdecimal():
                raise Unwritable("is not a string of bits")
            return f"{int(normal):0{source.bit_width or 1}b}"
        return normal

    def _converted_back(self, normal: str) -> str:
        """The reverse of what ``converter`` does to the target's values, where there is one."""
        source = self._pairing.columns[SOURCE]
        if self._column.kind == Kind.BINARY and source.bit_width:
            return int(normal).to_bytes((source.bit_width + 7) // 8).hex()
        if not self._column.is_set:
            raise Unwritable("is of a type that tieout cannot convert to it")
        with suppress(ValueError, TypeError):
            labels = json.loads(normal)
            if isinstance(labels, list) and not any("," in label for label in labels):
                return ",".join(labels)
        raise Unwritable("is not a list of its labels")

    def _nearest_forgiven(self, text: str) -> str | None:
        """The nearest value that the column holds, if the comparison would take that for the source's."""
        pairing, kind = self._pairing, self._column.kind
        if kind in (Kind.TIMESTAMP, Kind.TIME) and "." in text and self._capacity.places is not None:
            whole, _, fraction = text.partition(".")
            kept = fraction[: self._capacity.places]
            lost = Decimal(f"0.{fraction}") - Decimal(f"0.{kept}") if fraction.isdecimal() else None
            is_tolerated = pairing.tolerance and lost is not None and lost <= pairing.tolerance.amount
            return f"{whole}.{kept}".rstrip(".") if pairing.coarser == TARGET or is_tolerated else None
        if kind in NUMBERS and pairing.tolerance and is_plain_number(text):
            return self._rounded_within_tolerance(Decimal(text), pairing.tolerance.amount, pairing.tolerance.unit)
        if kind == Kind.TEXT and pairing.leniency.trim and self._capacity.is_padded:
            return text.rstrip(" ")
        return None

    def _rounded_within_tolerance(self, number: Decimal, amount: Decimal, unit: str) -> str | None:
        nearest, places = number, self._capacity.places
        if places is not None:
            nearest = number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, EXACT)
        if self._column.kind == Kind.FLOAT or not self._capacity.is_enforced:
            nearest = nearest_float(nearest, self._column.precision)
        allowed = EXACT.multiply(number.copy_abs(), amount) if unit == "%" else amount
        return f"{nearest:f}" if EXACT.subtract(nearest, number).copy_abs() <= allowed else None


def _seconds(microseconds: str) -> Decimal:
    return EXACT.normalize(EXACT.scaleb(Decimal(microseconds), -6))


def _as_iso_duration(interval: str) -> str:
    months, microseconds = interval.split()
    if "." in microseconds:
        raise Unwritable("has finer fractions of a second than it holds")
    return f"P{months}MT{_seconds(microseconds):f}S"


def _as_clock(interval: str) -> str:
    months, microseconds = interval.split()
    if months != "0":
        raise Unwritable("counts months")
    sign, whole, fraction = re.split(r"([0-9]+)[.]?", f"{_seconds(microseconds):f}", maxsplit=1)
    minutes, seconds = divmod(int(whole), 60)
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.{fraction}".rstrip(".")
