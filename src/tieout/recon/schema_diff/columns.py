"""Comparing each two columns' types, NOT NULL and defaults."""

import re
from dataclasses import replace
from decimal import Decimal

from tieout.engines.writing import is_plain_number
from tieout.model.declarations import Capacity, DeclaredColumn, Repertoire
from tieout.model.names import shown
from tieout.model.schema import Kind
from tieout.recon.schema_diff.catalogs import Schemas
from tieout.recon.schema_diff.losses import UNKNOWN, ZONE, loss
from tieout.recon.schema_diff.report import Report
from tieout.recon.schema_diff.result import SchemaDifference

_CAST = re.compile(r"::[\w \".]+(\([0-9, ]*\))?[\w ]*(\[\])*$|^cast\((.*) as [\w ]+(\([0-9, ]*\))?\)$", re.IGNORECASE)
_NOW = re.compile(r"(now|current_timestamp|localtimestamp|get_current_timestamp)(\([0-9]?\))?", re.IGNORECASE)
_TRUTHS = {"true": "1", "t": "1", "false": "0", "f": "0"}
_REPERTOIRES = {Repertoire.ASCII: "ASCII", Repertoire.LATIN_1: "Latin-1", Repertoire.BASIC_PLANE: "3-byte UTF-8"}
_WITHHELD = "a value that is not shown"


def compare_columns(schemas: Schemas, report: Report, *, redacted: frozenset[str], target_is_utc: bool) -> None:
    """With ``target_is_utc``, the user has said that the target's naive times are in UTC, so they name instants."""
    unknown = []
    for source, target in schemas.paired.items():
        old, new, name = schemas.source.find(source), schemas.target.find(target), source.name
        if old is None or new is None:
            continue
        if not _compare_types(name, old.capacity, new.capacity, schemas, report, target_is_utc=target_is_utc):
            unknown.append(name)
        if schemas.both_declare("nullable") and old.is_nullable != new.is_nullable:
            difference = SchemaDifference(name, "nullable", _nullable(old), _nullable(new))
            report.add(
                difference, "The target's column takes NULL, and the source's does not." if new.is_nullable else None
            )
        if schemas.both_declare("default") and _meaning(old) != _meaning(new):
            # An enum's default is one of its labels.
            is_secret = name in redacted or any(side.capacity.labels is not None for side in (old, new))
            texts = (_WITHHELD if is_secret and side.default is not None else side.default for side in (old, new))
            report.add(SchemaDifference(name, "default", *texts))
    if unknown:
        names = ", ".join(map(shown, unknown))
        report.notes.append(f"--schema-diff cannot tell whether the target's type holds the source's in: {names}.")


def _compare_types(
    name: str, old: Capacity, new: Capacity, schemas: Schemas, report: Report, *, target_is_utc: bool
) -> bool:
    """False if it is not known whether anything is lost."""
    if schemas.source.table is None:
        new = _of_any_length(new)
    lost = loss(old, new)
    if lost is None and _are_alike(old, new):
        return True
    difference = SchemaDifference(name, "type", _type_name(old), _type_name(new))
    is_intended = name in schemas.converted or (lost == ZONE and target_is_utc)
    if lost in (None, UNKNOWN) or is_intended:
        report.add(difference)
    else:
        report.add(difference, f"From {difference.source} to {difference.target}, the column can lose {lost}.")
    return lost != UNKNOWN or is_intended


def _are_alike(old: Capacity, new: Capacity) -> bool:
    """For a target's type that loses nothing: whether it is the same type, and not a wider one."""
    if old.is_enforced and new.is_enforced:
        return loss(new, old) is None
    # Where sizes are only declared, the declarations are what can differ.
    declared = [replace(side, is_enforced=True) for side in (old, new)]
    return old.column.type == new.column.type or not (loss(*declared) or loss(*reversed(declared)))


def _of_any_length(capacity: Capacity) -> Capacity:
    """A file declares no length and no labels, so the target's are no narrower than any."""
    element = capacity.element and _of_any_length(capacity.element)
    return replace(capacity, characters=None, bytes=None, is_padded=False, labels=None, element=element)


def _type_name(capacity: Capacity) -> str:
    """It holds no label."""
    name = capacity.column.type or "no type"
    if capacity.column.kind == Kind.TEXT and capacity.characters and "(" not in name:
        name += f"({capacity.characters})"
    if capacity.labels is not None:
        name += f" of {len(capacity.labels)} labels"
    character_set = capacity.character_set or _REPERTOIRES.get(capacity.repertoire)
    return f"{name} in {character_set}" if character_set else name


def _nullable(column: DeclaredColumn) -> str:
    return "NULL" if column.is_nullable else "NOT NULL"


def _meaning(column: DeclaredColumn) -> str | Decimal | None:
    """A default without the casts, brackets and quotes in which engines differ."""
    text = column.default
    if text is None or text.upper() == "NULL":
        return None
    while (bare := _CAST.sub(lambda found: found[3] or "", text)) != text or (text[:1], text[-1:]) == ("(", ")"):
        text = bare if bare != text else text[1:-1]
    if _NOW.fullmatch(text):
        return "now"
    if len(text) > 1 and text[0] == text[-1] == "'":
        text = text[1:-1].replace("''", "'")
    if column.capacity.column.kind == Kind.TEXT:
        return text
    text = _TRUTHS.get(text.lower(), text)
    return Decimal(text) if is_plain_number(text) else text.lower().removesuffix("()")
