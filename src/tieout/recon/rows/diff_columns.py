"""The columns of a diff file, and the spellings that its writer and its reader must agree on."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tieout.engines.workspace import literal
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import ROLES

KIND = "kind"
CHANGED_COLUMNS = "changed_columns"
EMPTY_TEXT = '""'
"""How a workbook has empty text, which a spreadsheet cannot tell from NULL."""
FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r\n]"
"""How a cell starts that a spreadsheet would run."""
_LONGEST_CELL = 16_000
"""A spreadsheet's cell holds 32,767 units of UTF-16, and a character may take two."""
_KEPT_CHARACTERS = 100


@dataclass(frozen=True)
class DiffColumn:
    name: str
    sql: str
    """Its value as text."""
    pairing: Pairing | None = None
    changed: str = "false"
    """Whether the cell is one of those that differ."""


@dataclass(frozen=True)
class DiffNames:
    keys: Sequence[str]
    values: tuple[Sequence[str], Sequence[str]]
    """The source's and the target's."""
    pairings: Mapping[str, Pairing]

    @classmethod
    def of(cls, keys: Sequence[Pairing], values: Sequence[Pairing]) -> "DiffNames":
        wanted = [f"{role}_{value.name}" for value in values for role in ROLES]
        _, *named = distinct_names([KIND, *(key.name for key in keys), CHANGED_COLUMNS, *wanted])
        of_keys, of_values = named[: len(keys)], named[len(keys) + 1 :]
        pairings = dict(zip(of_keys, keys, strict=True))
        pairings |= {name: values[at // len(ROLES)] for at, name in enumerate(of_values)}
        return cls(of_keys, (of_values[0::2], of_values[1::2]), pairings)

    @property
    def all(self) -> list[str]:
        return [KIND, CHANGED_COLUMNS, *self.pairings]


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that came before gets a number, as a key that is called ``kind`` does."""
    taken: dict[str, str] = {}
    for wanted in names:
        name, number = wanted, 0
        while name.lower() in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken[name.lower()] = name
    return list(taken.values())


def changed_names(values: Sequence[Pairing]) -> str:
    """SQL for the names of a difference's changed columns, with commas between them."""
    names = [f"if(x{at}, {literal(value.name)}, NULL)" for at, value in enumerate(values)]
    return f"nullif(concat_ws(',', {', '.join(names) or 'NULL'}), '')"


def without_apostrophe(cell: str) -> str:
    """Take off the mark that kept a spreadsheet from running a cell."""
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell[1:]) else cell


def cut_to_a_cell(text: str) -> str:
    """Text that is too long for a spreadsheet stands as its start and its hash."""
    if len(text) <= _LONGEST_CELL:
        return text
    return f"{text[:_KEPT_CHARACTERS]}… sha-256 {hashlib.sha256(text.encode()).hexdigest()}"
