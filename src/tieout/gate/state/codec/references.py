"""References as the store holds them."""

from collections.abc import Sequence
from typing import Any

from tieout.gate.state.references import Orphans


def write_references(references: Sequence[Orphans]) -> list[Any]:
    return [list(one) for one in references]


def read_references(stored: list[Any]) -> list[Orphans]:
    return [Orphans(*one) for one in stored]
