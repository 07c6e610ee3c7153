"""Telling orphans in several places as one fault, where they have one parent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tieout.gate.findings import GateFinding

# A message names this many of the other places.
_MOST_NAMED = 5

Place = tuple[str, str]
"""A table's label and a column."""


def with_shared_parents(findings: Sequence[GateFinding], parent_of: Mapping[Place, str]) -> list[GateFinding]:
    """Each table keeps its finding, since each has broken rows. Their messages point to the one cause."""
    by_parent = defaultdict[str, list[int]](list)
    for at, found in enumerate(findings):
        if found.type == "orphan_keys" and found.severity != "INFO":
            by_parent[parent_of[found.table, found.column or ""]].append(at)

    told = list(findings)
    for parent, (first, *others) in by_parent.items():
        if not others:
            continue
        names = ", ".join(_name(findings[at]) for at in others[:_MOST_NAMED])
        rest = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
        told[first] = _with_sentence(
            told[first], f"Keys are missing for {names}{rest} too, so the one cause is likely in {parent}."
        )
        for at in others:
            told[at] = _with_sentence(told[at], f"This is likely the same fault as in {_name(findings[first])}.")
    return told


def _name(found: GateFinding) -> str:
    return f"{found.table}.{found.column}"


def _with_sentence(found: GateFinding, sentence: str) -> GateFinding:
    return replace(found, message=f"{found.message} {sentence}")
