"""Exact totals and shortest floats for engines whose numbers stop at 38 or 76 digits."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from tieout.engines.dialect import Dialect, Part, Total
from tieout.model.schema import Column, Kind

_CHUNK = 18
_TEXT_DIGITS = 36


class BoundedDigits(Dialect):
    integer_type: ClassVar[str] = "BIGINT"
    summed_digits: ClassVar[int] = 28
    """The widest decimal whose total over ten billion rows the engine still holds."""
    float_windows: ClassVar[Sequence[tuple[str, str, int]]] = (
        ("1e-16", "1e-4", 32),
        ("1e-4", "1e7", 20),
        ("1e7", "1e18", 10),
    )
    """From which size, up to which, a decimal with how many places holds all 17 digits of a float."""

    @abstractmethod
    def _sum(self, number: str, scale: int) -> str:
        """The total of integers or decimals, in the widest type that there is."""

    @abstractmethod
    def _decimal(self, text: str, scale: int) -> str:
        """A number's text, which may have an exponent, as the widest decimal."""

    def total(self, value: str, column: Column) -> Total:
        text, scale = self.text(value, column), column.scale or 0
        if column.kind == Kind.BOOLEAN:
            return Total([(self.count_if(value), 0)])
        if column.kind == Kind.FLOAT:
            return Total(self._float_parts(value, text))
        if column.kind == Kind.TEXT:
            digits = f"[0-9]{{1,{_TEXT_DIGITS}}}"
            number = self.matches(text, f"[+-]?({digits}[.]?|({digits})?[.]{digits})")
            parts = self._digit_parts(f"CASE WHEN {number} THEN {text} END", _TEXT_DIGITS, _TEXT_DIGITS)
            short = self.matches(text, "[+-]?[0-9]{1,9}([.][0-9]{1,9})?[eE][+-]?0?[0-9]")
            parts.append((f"SUM({self._decimal(f'CASE WHEN {short} THEN {text} END', 18)})", 0))
            return Total(parts, self.count_if(f"NOT ({number} OR {short})"))
        if column.precision and column.precision > self.summed_digits:
            return Total(self._digit_parts(text, column.precision - scale + 1, scale))
        return Total([(self._sum(value, scale), 0)])

    def _float_parts(self, value: str, text: str) -> list[Part]:
        size = f"ABS({value})"
        parts = [
            f"SUM({self._decimal(f'CASE WHEN {size} >= {low} AND {size} < {high} THEN {text} END', scale)})"
            for low, high, scale in self.float_windows
        ]
        # What is left, NaN and the infinities with it, can only be added as floats.
        inside = f"{size} >= {self.float_windows[0][0]} AND {size} < {self.float_windows[-1][1]}"
        parts.append(f"SUM(CASE WHEN {inside} THEN NULL ELSE {value} END)")
        return [(part, 0) for part in parts]

    def _digit_parts(self, text: str, whole: int, places: int) -> list[Part]:
        """The total of plain decimal text, as that of each run of digits that fits 64 bits."""
        whole, places = (-(-count // _CHUNK) * _CHUNK for count in (whole, places))
        before = self.replace_all(text, "[+-]|[.][0-9]*", "")
        after = self.replace_all(text, "^[+-]?[0-9]+[.]?|^[+-]?[.]", "")
        sign = f"CASE WHEN SUBSTR({text}, 1, 1) = '-' THEN -1 ELSE 1 END"
        runs = [(f"LPAD({before}, {whole}, '0')", at, whole - at - _CHUNK) for at in range(0, whole, _CHUNK)]
        runs += [(f"RPAD({after}, {places}, '0')", at, -at - _CHUNK) for at in range(0, places, _CHUNK)]
        return [
            (self._sum(f"CAST(SUBSTR({digits}, {at + 1}, {_CHUNK}) AS {self.integer_type}) * {sign}", 0), exponent)
            for digits, at, exponent in runs
        ]


def first_exact(value: str, texts: Sequence[str], parse: str, otherwise: str) -> str:
    """The first of a float's texts that reads back as the same float. ``parse`` has a {} for the text."""
    tries = " ".join(f"WHEN {parse.format(text)} = {value} THEN {text}" for text in texts)
    return f"CASE {tries} ELSE {otherwise} END"


def trimmed(text: str) -> str:
    """Text that holds a point, without the zeros that end it."""
    return f"RTRIM(RTRIM({text}, '0'), '.')"
