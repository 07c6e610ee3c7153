"""The values in a rule, which are typed as text, as conditions on a column of any kind."""

import re
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

from tieout.gate.collect.reader import Condition, TableReader
from tieout.gate.rules import NUMBER, Bound
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, Column, Kind
from tieout.sql.text import bind, every, some

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), "1") | dict.fromkeys(("false", "f", "no", "n", "0"), "0")
_NULLS = ("null", "~", "")
_HALF_A_MICROSECOND = 5e-7
# A quotient of floats may be off by this share of itself.
_SINGLE_ROUNDING = "2e-7"
_DOUBLE_ROUNDING = "1e-15"
# No engine has a decimal of more digits.
_MOST_DIGITS = 76


def as_text(reader: TableReader, name: str) -> str:
    """A column as text, in a form that any client can run."""
    column = reader.outline.columns[name]
    if not column.has_text:
        raise TieoutError("unsupported", f"The column {shown(name)} has no text to compare. Write a check instead.")
    return f"CAST({reader.value(name)} AS TEXT)" if column.freeform else reader.text(name)


def is_among(reader: TableReader, name: str, values: Sequence[str], prefix: str) -> Condition:
    """Whether a value that is not NULL is one of those typed. The names of its parameters start with ``prefix``."""
    column = reader.outline.columns[name]
    if column.kind not in (Kind.TEXT, Kind.UNTYPED):
        # NULL fails no rule, so listing it changes nothing.
        values = [value for value in values if value.lower() not in _NULLS]
    if not values:
        return "1 = 0", {}
    if column.kind in NUMBERS:
        return f"{_number(reader, name)} IN ({', '.join(_number_literal(column, value) for value in values)})", {}
    if column.kind in INSTANTS:
        gaps = (f"ABS({reader.seconds(name)} - ({_seconds(column, value)!r}))" for value in values)
        return _never_null(some(f"{gap} < {_HALF_A_MICROSECOND}" for gap in gaps)), {}

    text = as_text(reader, name)
    if column.kind in (Kind.BOOLEAN, Kind.UUID):
        text, values = f"LOWER({text})" if column.freeform else text, list(_spellings(column, values))
    params = {f"{prefix}{place}": value for place, value in enumerate(values)}
    return f"{reader.dialect.by_code_points(text)} IN ({', '.join(map(bind, params))})", params


def is_within(reader: TableReader, name: str, low: Bound | None, high: Bound | None) -> str:
    """Whether a value that is not NULL lies between the bounds. NaN and infinity never do."""
    column = reader.outline.columns[name]
    if column.kind not in NUMBERS | INSTANTS:
        raise TieoutError("config", f"The column {shown(name)} holds no numbers or times, so it has no min or max.")
    is_time = column.kind in INSTANTS
    value, terms = reader.seconds(name) if is_time else _number(reader, name), []
    for bound, operator in ((low, ">"), (high, "<")):
        if bound:
            limit = repr(_seconds(column, bound.value)) if is_time else _number_literal(column, bound.value)
            terms.append(f"{value} {operator}{'=' if bound.is_inclusive else ''} {limit}")
    if is_time:
        return _never_null(every(terms))
    may_be_unfit = column.kind == Kind.FLOAT or column.loose
    return every([*terms, reader.is_fit_number(name)] if may_be_unfit and not (low and high) else terms)


def is_missing(reader: TableReader, name: str, values: Sequence[str], prefix: str) -> Condition:
    """Whether a value is NULL or one of those typed. Text such as N/A is no error beside a column of numbers."""
    column = reader.outline.columns[name]
    terms, params = [f"{reader.value(name)} IS NULL"], dict[str, object]()
    for place, value in enumerate(values):
        with suppress(TieoutError):
            is_this_value, bound = is_among(reader, name, [value], f"{prefix}{place}_")
            terms.append(is_this_value)
            params.update(bound)
        # A column that can hold anything may hold the text itself, whatever its declared type.
        if column.freeform:
            terms.append(f"{reader.dialect.by_code_points(as_text(reader, name))} = {bind(f'{prefix}{place}')}")
            params[f"{prefix}{place}"] = value
    return f"({some(terms)})", params


def has_length(reader: TableReader, name: str, least: int | None, most: int | None) -> str:
    length = reader.dialect.length(as_text(reader, name))
    limits = ((">=", least), ("<=", most))
    return every(f"{length} {operator} {limit:d}" for operator, limit in limits if limit is not None)


def is_multiple(reader: TableReader, name: str, factor: Decimal) -> str:
    """Integers and decimals are tested exactly. A float may be off by its own rounding, as 0.3 is from 3 times 0.1."""
    column, dialect, value = reader.outline.columns[name], reader.dialect, reader.value(name)
    if column.kind not in NUMBERS:
        raise TieoutError("config", f"The column {shown(name)} holds no numbers, so it has no multiples.")
    numerator, denominator = factor.as_integer_ratio()
    if column.kind == Kind.FLOAT or (column.freeform and denominator > 1):
        times = f"({dialect.as_double(value)} / {float(factor):.17e})"
        rounding = _SINGLE_ROUNDING if column.precision == 32 else _DOUBLE_ROUNDING
        holds = f"ABS({times} - {dialect.floor(f'({times} + 0.5)')}) <= ABS({times}) * {rounding}"
    elif column.whole and not column.loose:
        holds = f"{dialect.remainder(value, numerator)} = 0"
    else:
        scaled = f"({value} * {denominator})"
        holds = every([f"{dialect.floor(scaled)} = {scaled}", f"{dialect.remainder(scaled, numerator)} = 0"])
    return f"CASE WHEN {reader.is_fit_number(name)} THEN CASE WHEN {holds} THEN 1 ELSE 0 END ELSE 0 END = 1"


def _never_null(condition: str) -> str:
    """A zero date, or text that is no time, has no seconds."""
    return f"CASE WHEN {condition} THEN 1 ELSE 0 END = 1"


def _misfit(column: Column, value: str, what: str) -> TieoutError:
    return TieoutError("config", f"{shown(value)} is no {what}, as the column {shown(column.name)} requires.")


def _number(reader: TableReader, name: str) -> str:
    is_single = reader.outline.columns[name].precision == 32 and reader.outline.columns[name].kind == Kind.FLOAT
    return reader.dialect.as_double(reader.value(name)) if is_single else reader.value(name)


def _number_literal(column: Column, typed: str) -> str:
    """The text is made anew from the number, so nothing that a user typed enters the statement."""
    text = _TRUTHS.get(typed.lower(), typed) if column.may_be_boolean or column.freeform else typed
    if not re.fullmatch(NUMBER, text) or abs(Decimal(text).adjusted()) > _MOST_DIGITS:
        raise _misfit(column, typed, "number")
    if column.kind != Kind.FLOAT:
        return f"{Decimal(text):f}"
    number = float(text)
    if column.precision == 32:
        # A single-precision column holds the float that is nearest to what was typed.
        with suppress(OverflowError):
            (number,) = struct.unpack("f", struct.pack("f", number))
    # With an exponent, engines read a literal as a float and not as a decimal.
    return repr(number) if "e" in repr(number) else f"{number!r}e0"


def _seconds(column: Column, typed: str) -> float:
    try:
        moment = datetime.fromisoformat(typed)
    except ValueError:
        raise _misfit(column, typed, "time such as 2030-01-31 or 2030-01-31 06:00:00") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _spellings(column: Column, values: Sequence[str]) -> Iterable[str]:
    for typed in values:
        if column.kind == Kind.UUID:
            try:
                yield str(UUID(typed))
            except ValueError:
                raise _misfit(column, typed, "UUID") from None
        elif typed.lower() not in _TRUTHS:
            raise _misfit(column, typed, "truth value such as true or false")
        else:
            # A column that can hold anything may spell a truth in any of these ways.
            truth = _TRUTHS[typed.lower()]
            yield from [word for word in _TRUTHS if _TRUTHS[word] == truth] if column.freeform else [truth]
