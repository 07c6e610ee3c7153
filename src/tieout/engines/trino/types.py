"""Trino's types, and what each one means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tieout.engines.type_names import family_of, size_of, sizes_of
from tieout.model.schema import Column, Kind

Signature = Mapping[str, Any]
"""A type as the server describes it with a result: its ``rawType``, and its ``arguments``."""

_KINDS = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), Kind.INTEGER),
    # The type of a bare NULL is called unknown.
    **dict.fromkeys(("varchar", "char", "ipaddress", "unknown"), Kind.TEXT),
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    "interval": Kind.INTERVAL,
    "varbinary": Kind.BINARY,
    "uuid": Kind.UUID,
    "json": Kind.JSON,
}
_FLOAT_BITS = {"real": 32, "double": 64}
_TIME_KINDS = {"time": Kind.TIME, "timestamp": Kind.TIMESTAMP}
_DEFAULT_TIME_DIGITS = 3
_MOST_FORGIVEN_DIGITS = 9
"""Reconcile cuts and rounds times as nanoseconds. With no higher scale than this, finer digits are compared in full."""
_UNBOUNDED_LENGTH = 2**31 - 1
# No two engines write these alike inside JSON.
_NOT_IN_JSON = frozenset({Kind.TIMESTAMP, Kind.TIME, Kind.INTERVAL, Kind.BINARY, Kind.OTHER})
_JSON_KEYS = frozenset({Kind.TEXT, Kind.INTEGER, Kind.DATE, Kind.UUID})


@dataclass(frozen=True)
class Nested(Column):
    """An array, a map or a row. A row's field that has no name is a member whose name is empty."""

    members: tuple[Column, ...] = field(default=(), compare=False, repr=False)


def is_nested(declared: str) -> bool:
    return family_of(declared) in ("array", "map", "row")


def has_zone(column: Column) -> bool:
    return column.type.endswith("with time zone")


def time_digits(declared: str) -> int:
    """The digits after the seconds of a time or a timestamp, of which there are up to twelve."""
    size = size_of(declared)
    return _DEFAULT_TIME_DIGITS if size is None else size


def column_of(name: str, declared: str) -> Column:
    """A column from its type's name. A nested type has no rule here, since its name does not quote a row's fields."""
    family = family_of(declared)
    if family == "decimal":
        digits, places = sizes_of(declared)
        return Column(name, declared, Kind.DECIMAL, digits, places)
    if family in _FLOAT_BITS:
        return Column(name, declared, Kind.FLOAT, _FLOAT_BITS[family])
    if family in _TIME_KINDS:
        scale = min(time_digits(declared), _MOST_FORGIVEN_DIGITS)
        zoned = family == "timestamp" and declared.endswith("with time zone")
        return Column(name, declared, _TIME_KINDS[family], scale=scale, zoned=zoned)
    return Column(name, declared, _KINDS.get(family, Kind.OTHER))


def described_column(name: str, signature: Signature) -> Column:
    """A column of any type, from the description that comes with a result."""
    family = signature["rawType"]
    arguments = [argument["value"] for argument in signature["arguments"]]
    if family == "row":
        names = [(argument.get("fieldName") or {}).get("name", "") for argument in arguments]
        members = tuple(map(described_column, names, (argument["typeSignature"] for argument in arguments)))
    elif family in ("array", "map"):
        members = tuple(described_column("", argument) for argument in arguments)
    else:
        return column_of(name, _scalar_name(family, arguments))
    listed = ", ".join(f"{member.name} {member.type}".lstrip() for member in members)
    return _nested_column(name, f"{family}({listed})", members)


def _scalar_name(family: str, arguments: list[Any]) -> str:
    """The name as the catalog writes it, such as ``time(3) with time zone``."""
    sizes = [str(size) for size in arguments if isinstance(size, int) and size != _UNBOUNDED_LENGTH]
    if not sizes:
        return family
    first_word, blank, rest = family.partition(" ")
    return f"{first_word}({','.join(sizes)}){blank}{rest}"


def _nested_column(name: str, declared: str, members: tuple[Column, ...]) -> Column:
    if not all(member.has_text for member in members):
        return Column(name, declared, Kind.OTHER)
    family = family_of(declared)
    has_odd_keys = family == "map" and members[0].kind not in _JSON_KEYS
    held = members[1:] if family == "map" else members
    # Where every value is of one of these kinds, each engine's spelling of it can be told from ordinary text.
    kinds = {member.element or member.kind for member in held}
    if kinds in ({Kind.TIMESTAMP}, {Kind.BINARY}) and not has_odd_keys:
        return Nested(name, declared, Kind.JSON, element=kinds.pop(), members=members)
    if has_odd_keys or any(member.element or member.kind in _NOT_IN_JSON for member in members):
        forms = ", ".join(member.own_form or member.element or member.kind for member in members)
        return Nested(name, declared, Kind.OTHER, own_form=f"Trino {family}({forms})", members=members)
    return Nested(name, declared, Kind.JSON, members=members)
