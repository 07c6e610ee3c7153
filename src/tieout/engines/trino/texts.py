"""How each of Trino's values becomes text that loses nothing."""

import json

from tieout.engines.digits import trimmed
from tieout.engines.trino.types import Nested, has_zone, time_digits
from tieout.engines.type_names import family_of
from tieout.model.schema import Column, Kind

_PLAIN_FLOATS_FROM = "1e-4"
_PLAIN_FLOATS_BELOW = {32: "1e7", 64: "1e15"}
"""Between these sizes, other engines write a float of so many bits without an exponent."""
_PLACES_TRIED = {32: (0, 5, 6, 7, 8), 64: (0, 14, 15, 16)}
"""The lengths among which a float's shortest form is looked for, as places after its first digit."""
_NOT_UTF8_MARK = "chr(65535)"
"""Unicode sets this code point aside as one that is no character."""


def ordinary(value: str, column: Column) -> str:
    """See ``Dialect.value``. Every kind of text becomes a VARCHAR."""
    family = family_of(column.type)
    if family == "char":
        return f"rtrim(CAST({value} AS VARCHAR), ' ')"
    return f"CAST({value} AS VARCHAR)" if family in ("ipaddress", "unknown") else value


def text_of(value: str, column: Column) -> str:
    """See ``Dialect.text``."""
    if isinstance(column, Nested):
        return _json(value, column)
    plain = f"CAST({value} AS VARCHAR)"
    match column.kind:
        case Kind.BOOLEAN:
            return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
        case Kind.DECIMAL if column.scale:
            return trimmed(plain)
        case Kind.FLOAT:
            return _float_text(value, column.precision or 64)
        case Kind.TIME | Kind.TIMESTAMP:
            return _time_text(value, column)
        case Kind.INTERVAL if "month" in column.type:
            return f"(CAST(year({value}) * 12 + month({value}) AS VARCHAR) || ' 0')"
        case Kind.INTERVAL:
            return f"('0 ' || CAST(CAST(to_milliseconds({value}) AS DECIMAL(19)) * 1000 AS VARCHAR))"
        case Kind.JSON:
            return f"json_format({value})"
        case Kind.BINARY:
            return f"lower(to_hex({value}))"
        case Kind.TEXT:
            # A file can put any bytes in a VARCHAR. The server would send all that are not UTF-8 as one character.
            stored = f"to_utf8({value})"
            return f"IF(from_utf8({stored}) = {value}, {plain}, {_NOT_UTF8_MARK} || to_hex({stored}))"
    return plain


def with_name(name: str, value: str, expression: str) -> str:
    """The expression, in which ``name`` stands for the value."""
    return f"transform(ARRAY[{value}], {name} -> {expression})[1]"


def _time_text(value: str, column: Column) -> str:
    digits = time_digits(column.type)
    if has_zone(column):
        value = f"CAST(({value}) AT TIME ZONE 'UTC' AS {family_of(column.type).upper()}({digits}))"
    # A year past 9999 is written with a plus sign.
    text = f"ltrim(CAST({value} AS VARCHAR), '+')"
    return trimmed(text) if digits else text


def _float_text(value: str, bits: int) -> str:
    """Java's own text is the start, since a cast to VARCHAR keeps only seven digits of a REAL.

    Java writes an exponent from 1e7 and below 1e-3, and before version 19 at times a digit too many there.
    """
    number = "tie_float"
    java, size = f"format('%s', {number})", f"abs({number})"
    is_plain = f"{size} >= {_PLAIN_FLOATS_FROM} AND {size} < {_PLAIN_FLOATS_BELOW[bits]}"
    without_exponent = trimmed(f"CAST(CAST({java} AS DECIMAL(38, 20)) AS VARCHAR)")
    patterns = ", ".join([*(f"'%.{places}e'" for places in _PLACES_TRIED[bits]), "'%s'"])
    tried = f"transform(ARRAY[{patterns}], tie_pattern -> format(tie_pattern, {number}))"
    reads_back = f"TRY_CAST(tie_text AS {'REAL' if bits == 32 else 'DOUBLE'}) = {number}"
    shortest = f"filter({tried}, tie_text -> {reads_back})[1]"
    text = (
        f"CASE WHEN {is_plain} THEN {without_exponent} WHEN {number} = 0 THEN '0'"
        f" WHEN is_finite({number}) THEN {shortest} ELSE CAST({number} AS VARCHAR) END"
    )
    return with_name(number, value, text)


def _json(value: str, column: Column, depth: int = 0) -> str:
    """A value as JSON, built member by member; NULL for NULL.

    A cast to JSON would not do: it refuses many types, and gives a float the digits that Java does.
    """
    if not isinstance(column, Nested):
        return _scalar_json(ordinary(value, column), column)
    item = f"tie_item_{depth}"

    def member_json(member_value: str, member: Column) -> str:
        return f"coalesce({_json(member_value, member, depth + 1)}, 'null')"

    match family_of(column.type):
        case "array":
            return _listed("[]", f"transform({value}, {item} -> {member_json(item, column.members[0])})")
        case "map":
            key, held = column.members
            label = member_json(f"{item}[1]", key)
            label = label if key.kind in (Kind.TEXT, Kind.DATE, Kind.UUID) else _json_string(label)
            entry = f"concat({label}, ':', {member_json(f'{item}[2]', held)})"
            return _listed("{}", f"array_sort(transform(map_entries({value}), {item} -> {entry}))")
    fields = [member_json(f"{value}[{at}]", member) for at, member in enumerate(column.members, 1)]
    has_names = all(member.name for member in column.members)
    if has_names:
        labels = [json.dumps(member.name).replace("'", "''") for member in column.members]
        fields = [f"'{label}:' || {text}" for label, text in zip(labels, fields, strict=True)]
    listed = _listed("{}" if has_names else "[]", f"ARRAY[{', '.join(fields)}]")
    return f"IF({value} IS NULL, NULL, {listed})"


def _scalar_json(value: str, column: Column) -> str:
    text = text_of(value, column)
    match column.kind:
        case Kind.BOOLEAN:
            return f"CAST({value} AS VARCHAR)"
        case Kind.INTEGER | Kind.DECIMAL | Kind.JSON:
            return text
        case Kind.FLOAT:
            return f"IF(is_finite({value}), {text}, {_json_string(f'CAST({value} AS VARCHAR)')})"
    return _json_string(text)


def _json_string(text: str) -> str:
    return f"json_format(CAST({text} AS JSON))"


def _listed(brackets: str, texts: str) -> str:
    return f"concat('{brackets[0]}', array_join({texts}, ','), '{brackets[1]}')"
