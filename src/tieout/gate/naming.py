"""What naming conventions say about a column. They decide only what the data alone cannot."""

import re
from enum import IntEnum, auto
from typing import NamedTuple

_KEY_WORDS = {"id", "key", "uuid", "guid", "pk", "sk", "fk"}
_SERIAL_WORDS = {"no", "nr", "num", "number", "seq", "sequence", "line", "code", "version"}
_CHANGE_WORDS = re.compile(r"(updat|modif|chang|edit|refresh|sync).*|last")
_ARRIVAL_WORDS = re.compile(r"(creat|insert|load|ingest|receiv|event|occur|record).*")
_OTHER_TIME_WORDS = re.compile(r"(birth|born|expir|delet|cancel|clos|valid|schedul).*|dob|due|end|until|next")
_TIME_WORDS = {"at", "on", "date", "day", "dt", "time", "timestamp", "ts", "datetime", "created", "updated"}
_REFERENCE_WORDS = _KEY_WORDS | {"code", "no", "nr", "num", "number"}
# These words say which layer of a warehouse a table is in, and not what its rows are.
_DIMENSION_WORDS = {"dim", "dimension", "d", "ref", "lkp", "lookup"}
_STAGING_WORDS = {"stg", "staging", "raw", "src", "base", "int"}
_LAYER_WORDS = _DIMENSION_WORDS | _STAGING_WORDS | {"fct", "fact", "f", "tbl"}
_IRREGULAR_PLURALS = {"people": "person", "children": "child", "men": "man", "women": "woman"}


class TimeRole(IntEnum):
    """What a time column is for. The earlier roles tell new rows from old ones better."""

    PARTITION = auto()
    ARRIVAL = auto()
    UNKNOWN = auto()
    CHANGE = auto()
    OTHER_EVENT = auto()


def _words(name: str) -> list[str]:
    in_snake_case = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    return re.findall(r"[a-z0-9]+", in_snake_case) or [""]


def is_own_id(column: str, table: str) -> bool:
    """Whether the column is ``id`` or ``<singular of the table>_id``."""
    name = table.lower()
    singulars = {name, name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name)}
    return column.lower() in {"id", *(f"{singular}_id" for singular in singulars)}


class Referent(NamedTuple):
    """A thing that a column's name may refer to."""

    thing: str
    suffix: str
    has_role: bool
    """Whether the name also says what the thing is for, as ``billing_address_id`` does."""


def referents(column: str) -> list[Referent]:
    """For ``ship_to_customer_id``, these are a ship-to customer, a to-customer and a customer, in that order."""
    *stem, suffix = _words(column)
    # In a name such as CUSTOMERID nothing marks where the last word starts.
    if not stem and (joined := re.fullmatch("(.{3,})(id|key)", suffix)):
        stem, suffix = [joined[1]], joined[2]
    if suffix not in _REFERENCE_WORDS:
        return []
    return [Referent("".join(stem[start:]), suffix, has_role=start > 0) for start in range(len(stem))]


def things_in(table: str) -> set[str]:
    """What one row of the table may be called: ``orderline`` for ``dim_order_lines``."""
    words = _words(table)
    name = "".join(word for word in words if word not in _LAYER_WORDS)
    singulars = {name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name)}
    return {"".join(words), name, _IRREGULAR_PLURALS.get(name, name), *singulars}


def layer_of(table: str) -> frozenset[str]:
    """The words that say where in a warehouse the table is, such as ``stg`` or ``dim``."""
    return frozenset(_LAYER_WORDS.intersection(_words(table)))


def is_dimension(table: str) -> bool:
    return bool(layer_of(table) & _DIMENSION_WORDS)


def is_staging(table: str) -> bool:
    return bool(layer_of(table) & _STAGING_WORDS)


def plain(name: str) -> str:
    """The name as it reads in any style, so that ``ProductID`` and ``product_id`` are the same."""
    return "".join(_words(name))


def is_key_like(name: str) -> bool:
    """Whether the column names things, so that the size of its numbers means nothing."""
    return _words(name)[-1] in _KEY_WORDS


def is_serial_like(name: str) -> bool:
    """Whether the column could be part of a composite key."""
    return is_key_like(name) or _words(name)[-1] in _SERIAL_WORDS


def is_time_like(name: str) -> bool:
    return bool(_TIME_WORDS.intersection(_words(name)))


def marks_changes(name: str) -> bool:
    """Whether an update moves the column's time, so that it does not tell new rows from old."""
    return any(map(_CHANGE_WORDS.fullmatch, _words(name)))


def time_role(name: str) -> TimeRole:
    words = _words(name)
    if any(map(_OTHER_TIME_WORDS.fullmatch, words)):
        return TimeRole.OTHER_EVENT
    if marks_changes(name):
        return TimeRole.CHANGE
    return TimeRole.ARRIVAL if any(map(_ARRIVAL_WORDS.fullmatch, words)) else TimeRole.UNKNOWN
