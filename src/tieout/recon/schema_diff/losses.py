"""Whether one column's type holds every value of another's, on any two engines. Nothing here sends a query."""

from decimal import Decimal

from tieout.model.declarations import Capacity, Repertoire
from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.recon.equality.kinds import common_kind

UNKNOWN = "unknown"
"""Given in place of a loss where tieout cannot tell."""
ZONE = "the time zone"
_OTHER_KINDS = "values of another kind"
_FLOAT_DIGITS = {32: 6, 64: 15}
"""A float of so many bits keeps any decimal of this many digits."""
_FLOAT_INTEGERS = {32: 2**24, 64: 2**53}
_LARGEST_INTEGER = 2**63
_MOST_BYTES_A_CHARACTER = {
    Repertoire.ASCII: 1,
    Repertoire.LATIN_1: 1,
    Repertoire.BASIC_PLANE: 3,
    Repertoire.UNICODE: 4,
}
_UUID_BYTES = 16
_UUID_CHARACTERS = (32, 36)
# The characters that a value of each kind takes as text, before any fraction of a second.
_TEXT_WIDTHS = {Kind.BOOLEAN: 1, Kind.DATE: 10, Kind.TIME: 8, Kind.TIMESTAMP: 19, Kind.UUID: 32, Kind.FLOAT: 24}


def loss(old: Capacity, new: Capacity) -> str | None:
    """What values of ``old`` can lose in ``new``, as the object of "can lose". None if they lose nothing."""
    source, target = old.column, new.column
    if not new.is_enforced:
        return _loss_where_any_value_is_stored(old, new)
    if source.kind == Kind.UNTYPED:
        return UNKNOWN
    if Kind.OTHER in (source.kind, target.kind) and target.kind != Kind.TEXT:
        return _loss_of_own_type(source, target)
    if target.kind == Kind.TEXT:
        return _loss_as_text(old, new)
    if source.kind == Kind.TEXT:
        holds_uuids = target.kind == Kind.UUID and old.is_padded and old.characters in _UUID_CHARACTERS
        is_a_list_of_labels = source.is_set and target.kind == Kind.JSON
        return None if holds_uuids or is_a_list_of_labels else "text that is not of the target's type"
    if {source.kind, target.kind} <= NUMBERS | {Kind.BOOLEAN}:
        return _loss_of_number(old, new)
    if common_kind(source, target) is None:
        return _OTHER_KINDS
    if target.kind in INSTANTS | {Kind.TIME, Kind.INTERVAL}:
        return _loss_of_time(old, new)
    return _loss_of_structure(old, new) if target.kind == Kind.JSON else _loss_of_bytes(old, new)


def _loss_where_any_value_is_stored(old: Capacity, new: Capacity) -> str | None:
    """Such a column changes only a number, which it keeps as an integer of 64 bits or as a double."""
    if new.column.kind not in NUMBERS | {Kind.BOOLEAN} or old.column.kind == Kind.FLOAT:
        return None
    if old.column.kind in TEXTS:
        return "the spelling of text that looks like a number" if old.column.kind == Kind.TEXT else UNKNOWN
    if old.column.kind not in NUMBERS or (not old.is_enforced and new.column.kind != Kind.FLOAT):
        return None
    fits_an_integer = old.places == 0 and old.most is not None and old.most < _LARGEST_INTEGER
    return None if fits_an_integer and new.column.kind != Kind.FLOAT else _loss_in_float(old, 64)


def _loss_of_own_type(source: Column, target: Column) -> str | None:
    if source.type == target.type:
        return None
    is_another_kind = source.has_text and target.has_text and common_kind(source, target) is None
    return _OTHER_KINDS if is_another_kind and source.kind != target.kind else UNKNOWN


def _loss_of_number(old: Capacity, new: Capacity) -> str | None:
    source, target = old.column, new.column
    if source.may_be_boolean and target.kind == Kind.BOOLEAN:
        return None
    if _is_beyond(old.least, new.least, below=True):
        return "negative numbers" if new.least == 0 else "large numbers"
    if _is_beyond(old.most, new.most):
        return "large numbers"
    if _is_beyond(old.places, new.places):
        return "decimal places"
    if target.kind != Kind.FLOAT:
        return None
    if source.kind == Kind.FLOAT:
        return "digits" if (source.precision or 64) > (target.precision or 64) else None
    return _loss_in_float(old, target.precision or 64)


def _loss_in_float(old: Capacity, bits: int) -> str | None:
    if old.most is None or old.places is None:
        return "digits"
    if old.places == 0:
        return "digits" if old.most > _FLOAT_INTEGERS[bits] else None
    return "digits" if len(old.most.as_tuple().digits) > _FLOAT_DIGITS[bits] else None


def _is_beyond(old: Decimal | int | None, limit: Decimal | int | None, *, below: bool = False) -> bool:
    """Whether a limit is tighter than the old one. None is no limit."""
    if limit is None or old is None:
        return limit is not None
    return old < limit if below else old > limit


def _loss_of_time(old: Capacity, new: Capacity) -> str | None:
    source, target = old.column, new.column
    if source.kind == Kind.TIMESTAMP and target.kind == Kind.DATE:
        return "the time of day"
    if source.kind == Kind.INTERVAL and target.kind == Kind.TIME:
        return "long intervals"
    if source.kind != Kind.DATE and old.places is not None and _is_beyond(old.places, new.places):
        return "fractions of a second"
    if new.span and not (old.span and new.span[0] <= old.span[0] and old.span[1] <= new.span[1]):
        return f"times outside the years {new.span[0][:4]} to {new.span[1][:4]}"
    return ZONE if source.zoned and not target.zoned else None


def _loss_of_bytes(old: Capacity, new: Capacity) -> str | None:
    source, target = old.column, new.column
    if target.kind == Kind.UUID:
        return None if source.kind == Kind.UUID or (old.bytes == _UUID_BYTES and old.is_padded) else _OTHER_KINDS
    if target.kind != Kind.BINARY:
        return "large numbers" if old.bytes is None or old.bytes * 8 > (target.bit_width or 0) else None
    length = _UUID_BYTES if source.kind == Kind.UUID else old.bytes
    length = (source.bit_width + 7) // 8 if source.bit_width else length
    if _is_beyond(length, new.bytes):
        return "long values"
    has_one_length = old.is_padded or source.kind != Kind.BINARY
    return "the length of short values" if new.is_padded and not (has_one_length and length == new.bytes) else None


def _loss_of_structure(old: Capacity, new: Capacity) -> str | None:
    if old.element and new.element:
        return loss(old.element, new.element)
    if new.has_members and old.has_members:
        # A type's name spells out its members only if it has brackets, and some engines cut a long one short.
        is_spelled_out = new.column.type.endswith((")", ">")) and "..." not in new.column.type
        return None if is_spelled_out and old.column.type == new.column.type else UNKNOWN
    if new.has_members and old.element:
        return UNKNOWN
    return "values of another shape" if new.element or new.has_members else None


def _loss_as_text(old: Capacity, new: Capacity) -> str | None:
    source = old.column
    if new.column.bit_width is not None and source.bit_width is None:
        return _OTHER_KINDS
    if new.labels is not None:
        if old.labels is None or (source.is_set and not new.column.is_set):
            return "values that are not among its labels"
        return None if set(old.labels) <= set(new.labels) else "some labels"
    characters, size = _longest_text(old)
    if source.kind == Kind.TEXT and old.labels is None and _lacks_characters(old, new):
        return "characters that its character set lacks"
    # A character set of one byte takes more room in any other.
    if characters is not None and old.repertoire == Repertoire.LATIN_1 < new.repertoire:
        size = characters * _MOST_BYTES_A_CHARACTER[Repertoire.BASIC_PLANE]
    if _is_beyond(characters, new.characters) or _is_beyond(size, new.bytes):
        return "long values"
    drops_blanks = new.is_padded and source.kind == Kind.TEXT and not old.is_padded and old.labels is None
    return "blanks at the end" if drops_blanks else None


def _lacks_characters(old: Capacity, new: Capacity) -> bool:
    if new.character_set:
        return old.character_set != new.character_set and old.repertoire != Repertoire.ASCII
    return old.repertoire > new.repertoire


def _longest_text(old: Capacity) -> tuple[int | None, int | None]:
    """The most characters that a value has as text, and the most bytes."""
    column = old.column
    if old.labels is not None:
        longest = [",".join(old.labels)] if column.is_set else old.labels or [""]
        return max(map(len, longest)), max(len(label.encode()) for label in longest)
    if column.kind == Kind.TEXT:
        if old.characters is None:
            return old.bytes, old.bytes
        return old.characters, old.characters * _MOST_BYTES_A_CHARACTER[old.repertoire]
    width = _TEXT_WIDTHS.get(column.kind)
    if column.kind in (Kind.INTEGER, Kind.DECIMAL) and old.least is not None and old.most is not None:
        width = max(len(f"{bound:f}") for bound in (old.least, old.most))
    elif column.kind == Kind.BINARY and old.bytes is not None:
        width = old.bytes * 2
    elif width and column.kind in (Kind.TIME, Kind.TIMESTAMP) and old.places:
        width += len(".") + old.places
    return width, width
