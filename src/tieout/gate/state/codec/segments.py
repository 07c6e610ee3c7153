"""Segments as the store holds them."""

from collections.abc import Sequence
from typing import Any

from tieout.gate.state.segments import Absence, Segments


def write_absences(absences: Sequence[Absence]) -> list[Any]:
    return [[one.column, one.tag, one.since, one.share, one.label] for one in absences]


def read_absences(stored: list[Any]) -> list[Absence]:
    return [
        Absence(column=column, tag=tag, since=since, share=share, label=label)
        for column, tag, since, share, label in stored
    ]


def write_segments(segments: Segments) -> dict[str, Any]:
    return {"tags": segments.tags, "rows": segments.rows, "tallies": segments.tallies}


def read_segments(stored: dict[str, Any]) -> Segments:
    # A tally equals its name, so the stored names serve as keys.
    return Segments(tags=stored["tags"], rows=stored["rows"], tallies=stored["tallies"])
