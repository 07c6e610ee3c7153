"""The ways in which a cell is known to go wrong, as SQL over its two values, ``s`` and ``t``."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Kind
from tieout.recon.diagnosis.pattern import FEWEST_INFERRED, FEWEST_SEEN, LEAST_SHARE
from tieout.recon.equality.conditions import nanoseconds
from tieout.recon.equality.pairing import Pairing
from tieout.sql.text import bind, some

Shared = Sequence[Any]
"""What the rows of a pattern have in common, such as a factor. It is empty when it may not be told."""

_LEAST_SHARE_ROUNDED = 0.5
_LEAST_SHARE_NULLS = 0.05
"""A change to or from NULL is plain to see in each row, so even a small share of them is worth naming."""
_LEAD_OVER_THE_THIRD = 4
"""In random damage some figure comes first by luck, but not with this many times the rows of the third."""
_SAME_FIGURE = 1e-9
"""Two factors or offsets that differ by less than this share of their size are one, apart from float noise."""

_HOUR = 3600
_UNITS = {"day": 24 * _HOUR, "hour": _HOUR, "minute": 60}
# Every time zone is a whole number of quarter hours from UTC, and none is further than 14 hours.
_ZONE_STEP, _FURTHEST_ZONE = _HOUR // 4, 14 * _HOUR


@dataclass(frozen=True)
class Pattern:
    name: str
    signature: str
    """SQL for what the pattern's rows must share. It is NULL where the pattern does not hold."""
    phrase: Callable[[Shared], str]
    least_share: float = LEAST_SHARE
    least_rows: int = FEWEST_SEEN
    measure: str | None = None
    """For a signature that is a rounded number: the number itself."""
    sizes: tuple[str, str] | None = None
    """For a measure that is a difference: the sizes of the two values, in its unit."""

    def commonest(self, counts: Counter[Any]) -> tuple[Shared, int]:
        """The commonest signature and its count, unless it is just the luckiest of many, as in random damage."""
        ranked = counts.most_common(3)
        if not ranked:
            return (), 0
        first, first_rows = ranked[0]
        if len(ranked) == 3:
            _, third_rows = ranked[2]
            if first_rows < _LEAD_OVER_THE_THIRD * third_rows:
                return (), 0
        if self.name == "time_shift" and len(ranked) > 1:
            second, second_rows = ranked[1]
            if _are_summer_and_winter(first, second):
                return sorted((first, second), key=abs), first_rows + second_rows
        return [first], first_rows

    def test(self, names: Sequence[str]) -> str:
        """Whether a cell has one of the signatures that are bound under these names."""
        if self.measure:
            return some(f"abs({self.measure} - {bind(name)}) <= {_SAME_FIGURE} * abs({bind(name)})" for name in names)
        return some(f"{self.signature} = {bind(name)}" for name in names)


def _are_summer_and_winter(first: float, second: float) -> bool:
    """Whether two shifts, in seconds, could be those of one time zone in summer and in winter."""
    return abs(first - second) == _HOUR and first % _ZONE_STEP == 0


def _when(name: str, condition: str, phrase: str, least_share: float = LEAST_SHARE) -> Pattern:
    return Pattern(name, f"CASE WHEN {condition} THEN 1 END", lambda _: phrase, least_share)


def _rounded_when(condition: str, phrase: str) -> Pattern:
    """Many changes look like rounding by chance, so it needs more rows than other patterns do."""
    return replace(_when("rounded", condition, phrase, least_share=_LEAST_SHARE_ROUNDED), least_rows=FEWEST_INFERRED)


def _constant(
    name: str, measure: str, phrase: Callable[[Shared], str], sizes: tuple[str, str] | None = None
) -> Pattern:
    signature = f"CASE WHEN isfinite({measure}) AND {measure} <> 0 THEN CAST(printf('%.9e', {measure}) AS DOUBLE) END"
    return Pattern(name, signature, phrase, least_rows=FEWEST_INFERRED, measure=measure, sizes=sizes)


def patterns_for(pairing: Pairing, *, may_be_times: bool) -> list[Pattern]:
    """The patterns that a column of this kind can have. Of two that fit equally well, the earlier is named."""
    patterns = [
        _when("became_null", "t IS NULL", "became NULL", _LEAST_SHARE_NULLS),
        Pattern("null_filled", "CASE WHEN s IS NULL THEN CAST(t AS VARCHAR) END", _filled, _LEAST_SHARE_NULLS),
    ]
    if pairing.kind in NUMBERS | {Kind.UNTYPED}:
        patterns += _NUMBER_PATTERNS
    if pairing.kind in INSTANTS:
        patterns += [_cut_to(unit) for unit in ("day", "hour", "minute", "second", "millisecond")]
    if pairing.kind in INSTANTS | {Kind.TIME} or may_be_times:
        patterns.append(_time_shift(pairing))
    if pairing.kind in TEXTS:
        patterns += _TEXT_PATTERNS
    return patterns


def _cut_to(unit: str) -> Pattern:
    is_cut = f"TRY_CAST(t AS TIMESTAMP) = date_trunc('{unit}', TRY_CAST(s AS TIMESTAMP))"
    return _rounded_when(is_cut, f"is the source cut to the {unit}")


def _time_shift(pairing: Pairing) -> Pattern:
    if pairing.kind in INSTANTS:
        # Microseconds are much faster to work with than nanoseconds.
        seconds = "((epoch_us(TRY_CAST(t AS TIMESTAMP)) - epoch_us(TRY_CAST(s AS TIMESTAMP))) / 1e6)"
    else:
        seconds = f"(CAST({nanoseconds(pairing, 't')} - {nanoseconds(pairing, 's')} AS DOUBLE) / 1e9)"
    # A side with fewer digits blurs a shift, so one of a minute or more is rounded to whole seconds.
    shift = f"if(abs({seconds}) > 59, round({seconds}), {seconds})"
    return _constant("time_shift", shift, _shifted, _SIZES_IN_SECONDS)


def _number(value: float) -> str:
    return f"{value:,.10g}"


def _filled(shared: Shared) -> str:
    """Only empty text and zero are named. Any other filler could be somebody's value."""
    if shared:
        (filler,) = shared
        if filler == "":
            return "was NULL and became empty text"
        if not filler.strip("0."):
            return "was NULL and became 0"
    return "was NULL and became one and the same value"


def _multiplied(shared: Shared) -> str:
    if not shared:
        return "is a constant multiple of the source"
    (factor,) = shared
    return f"is {_number(factor)} times the source"


def _offset(shared: Shared) -> str:
    if not shared:
        return "is the source plus a constant"
    (offset,) = shared
    return f"is the source {'plus' if offset > 0 else 'minus'} {_number(abs(offset))}"


def _truncated(shared: Shared) -> str:
    if not shared:
        return "is cut short"
    (length,) = shared
    return f"is cut at {length} characters" if length > 1 else f"is cut at {length} character"


def _shifted(shifts: Shared) -> str:
    """The phrase for one shift in seconds, or for those of summer and winter with the larger one last."""
    if not shifts:
        return "moved by the same amount of time"
    unit, seconds = _largest_whole_unit(shifts)
    amounts = " or ".join(_number(abs(shift) / seconds) for shift in shifts)
    units = unit if amounts == "1" else f"{unit}s"
    phrase = f"is {amounts} {units} {'later' if shifts[-1] > 0 else 'earlier'}"
    if all(shift % _ZONE_STEP == 0 and abs(shift) <= _FURTHEST_ZONE for shift in shifts):
        phrase += ": a time zone, with its summer time" if len(shifts) > 1 else ": a time zone"
    return phrase


def _largest_whole_unit(shifts: Shared) -> tuple[str, int]:
    for unit, seconds in _UNITS.items():
        if all(shift % seconds == 0 for shift in shifts):
            return unit, seconds
    return "second", 1


def _rounded(places: int, how: str) -> Pattern:
    """The target is the source ``rounded`` or ``cut`` to so many places. Minus one place means tens."""
    scaled = f"({_T} * 1e{places})"
    # The odd constants allow for the error in a double's last digits.
    has_no_more_places = f"abs({scaled} - round({scaled})) <= 1e-15 * abs({scaled})"
    if how == "rounded":
        is_near = f"abs({_T} - {_S}) <= 0.5000001 * 1e{-places}"
    else:
        is_near = f"abs({_S}) - abs({_T}) BETWEEN 0 AND 0.9999999 * 1e{-places}"
    # Past 13 digits, a double cannot show whether a number was rounded.
    conditions = [has_no_more_places, is_near, f"{_S} <> {_T}", f"abs({scaled}) < 1e13"]
    if places < 0:
        # Setting small numbers to zero is another fault than rounding them.
        conditions.append(f"{_T} <> 0")
    return _rounded_when(" AND ".join(conditions), f"is the source {how} to {_precision(places)}")


def _precision(places: int) -> str:
    if places < 0:
        return f"multiples of {10**-places:,}"
    if places == 0:
        return "whole numbers"
    return "1 decimal place" if places == 1 else f"{places} decimal places"


_S, _T = "TRY_CAST(s AS DOUBLE)", "TRY_CAST(t AS DOUBLE)"
_SIZES_IN_SECONDS = ("epoch(TRY_CAST(s AS TIMESTAMP))", "epoch(TRY_CAST(t AS TIMESTAMP))")
_GAP = "CAST(TRY_CAST(t AS DECIMAL(37, 9)) - TRY_CAST(s AS DECIMAL(37, 9)) AS DOUBLE)"
_NUMBER_PATTERNS = [
    _when("sign_flipped", f"{_T} = -{_S} AND NOT isnan({_S})", "has the opposite sign"),
    _constant("constant_factor", f"nullif({_T} / {_S}, 1)", _multiplied),
    _constant("constant_offset", _GAP, _offset, sizes=(_S, _T)),
    *(_rounded(places, how) for how in ("rounded", "cut") for places in (0, 1, 2, 3, 4, 5, 6, -1, -2, -3)),
    _rounded_when(
        f"TRY_CAST(s AS FLOAT) = TRY_CAST(t AS FLOAT)"
        f" AND {_T} IN (CAST(TRY_CAST(t AS FLOAT) AS DOUBLE), CAST(TRY_CAST(t AS FLOAT) || '' AS DOUBLE))",
        "is the source at single precision",
    ),
]

_UNSPACED = r"regexp_replace({}, '[\s\pZ\x{{200B}}\x{{FEFF}}]', '', 'g')"
_ASCII_ONLY = r"regexp_replace({}, '([^\x00-\x7f]|[?])+', '?', 'g')"
# This matches UTF-8 that was read as Latin-1 or Windows-1252, and the mark that a decoder leaves for a bad byte.
_GARBLED = r"[\x{C2}-\x{F4}][\x{80}-\x{BF}€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|\x{FFFD}"
_ASCII_IS_ALIKE = f"{_ASCII_ONLY.format('s')} = {_ASCII_ONLY.format('t')}"
_IS_GARBLED = f"regexp_matches(s || ' ' || t, '{_GARBLED}')"
# The source has more bytes than characters only if some of them are outside ASCII.
_GAINED_QUESTION_MARKS = "contains(t, '?') AND NOT contains(s, '?') AND strlen(s) > length(s)"
_TEXT_PATTERNS = [
    _when("case_changed", "lower(s) = lower(t) OR upper(s) = upper(t)", "differs only in upper and lower case"),
    _when("whitespace", f"{_UNSPACED.format('s')} = {_UNSPACED.format('t')}", "differs only in white space"),
    _when(
        "mojibake",
        f"{_ASCII_IS_ALIKE} AND ({_IS_GARBLED} OR ({_GAINED_QUESTION_MARKS}))",
        "is garbled outside ASCII: it was read in the wrong encoding",
    ),
    Pattern(
        "truncated",
        "CASE WHEN t <> '' AND starts_with(s, t) THEN length(t) END",
        _truncated,
        least_rows=FEWEST_INFERRED,
    ),
]
