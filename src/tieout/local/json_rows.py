"""JSON Lines, and JSON arrays of objects. Numbers keep their own digits and never pass through a float."""

import json
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from tieout.local.datafile import DataFile, Reading
from tieout.local.grid import Cells, Sheet, header_names, spill_rows
from tieout.local.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.output import to_json

MAX_DOCUMENT_CHARACTERS = 200_000_000


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError
    return members


def _number(text: str) -> Decimal:
    number = Decimal(text)
    if abs(number.adjusted()) > 999:
        raise ValueError
    return number


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=Decimal, object_pairs_hook=_members)
_BLANKS = json.decoder.WHITESPACE  # type: ignore[attr-defined]


def open_sheet(file: DataFile, reading: Reading, workspace: Workspace) -> Sheet:
    """Reads the file twice, since any row may bring a new member. A member that a row lacks is NULL."""
    members: dict[str, None] = {}
    nested = set()
    for _, row in _objects(file, reading):
        members |= dict.fromkeys(row)
        nested |= {name for name, value in row.items() if isinstance(value, dict | list)}
    if not members:
        raise file.fault("holds no rows, so its columns are unknown. Check the export")
    names = header_names(file, 1, list(members), [])

    def cells(row: dict[str, Any]) -> Cells:
        values = ((row.get(name), name in nested) for name in members)
        return [v if v is None or (isinstance(v, str) and not whole) else _text(v, whole) for v, whole in values]

    try:
        sheet = spill_rows(names, ((line, cells(row)) for line, row in _objects(file, reading)), workspace)
    except UnicodeError:
        raise file.fault("holds half of a surrogate pair, which is not text. Mend the export") from None
    return replace(sheet, nested=frozenset(name.strip() for name in nested))


def _text(value: object, as_json: bool) -> str:
    return to_json(value) if as_json else to_json(value).strip('"')


def _objects(file: DataFile, reading: Reading) -> Iterator[tuple[int, dict[str, Any]]]:
    with file.open_text(reading) as text:
        if file.format == "jsonl":
            for line, document in enumerate(text, start=1):
                if line > reading.skip_rows:
                    yield from _parse(file, document, line)
            return
        document = text.read(MAX_DOCUMENT_CHARACTERS + 1)
    if len(document) > MAX_DOCUMENT_CHARACTERS:
        raise TieoutError("limit", f"{file.name} is over the limit of 200 MB for .json. Write it as .jsonl.")
    yield from _parse(file, document, 1)


def _parse(file: DataFile, text: str, line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects in an array, or one after another, without building them all at once."""
    at, counted = _BLANKS.match(text).end(), 0
    in_array = file.format == "json" and text.startswith("[", at)
    at = _BLANKS.match(text, at + in_array).end()
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError, ArithmeticError):
            raise file.fault("is not valid JSON, or repeats a member. The file may be cut short", line) from None
        if not isinstance(row, dict):
            raise file.fault("is not an object. Each row must be one, in an array or one to a line", line)
        yield line, row
        at = _BLANKS.match(text, at).end()
        at = _BLANKS.match(text, at + (in_array and text.startswith(",", at))).end()
    if in_array and text[at:].strip() != "]":
        raise file.fault("does not end with its array. The file may be cut short", line)
