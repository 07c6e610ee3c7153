"""Segments as the store holds them."""

from collections.abc import Sequence
from typing import Any

from tieout.gate.state.segments import Absence


def write_absences(absences: Sequence[Absence]) -> list[Any]:
    return [list(one) for one in absences]


def read_absences(stored: list[Any]) -> list[Absence]:
    return [Absence(*one) for one in stored]
