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
FORMULA = r"^'*(\s*[=+\-@＝＋－＠]|[\t\r\n])"
"""How a cell starts that a spreadsheet would run. Apostrophes count too, so that one more can be told from them."""
_LONGEST_CELL = 16_000
"""A spreadsheet's cell holds 32,767 units of UTF-16, and a character may take two."""
_LOST_IN_A_CELL = re.compile(r"[\x00-\x08\x0b-\x1f]")
_ONLY_QUOTES = re.compile('"*')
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
    """Text that a spreadsheet would cut, or rob of its control characters, stands as its start and its hash."""
    if len(text) <= _LONGEST_CELL and not _LOST_IN_A_CELL.search(text):
        return text
    start = _LOST_IN_A_CELL.sub("", text[:_KEPT_CHARACTERS])
    return f"{start}… sha-256 {hashlib.sha256(text.encode()).hexdigest()}"


def with_quotes(text: str) -> str:
    """A spreadsheet cannot tell empty text from NULL. So that gets two quotes, as does any text of quotes alone."""
    return f'"{text}"' if _ONLY_QUOTES.fullmatch(text) else text


def without_quotes(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and _ONLY_QUOTES.fullmatch(cell) else cell
