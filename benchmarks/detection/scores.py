"""Running tieout, and scoring what a monitor found."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

import tieout


class Mark(NamedTuple):
    """One yes or no, which counts toward a score in each of its groups."""

    monitor: str
    groups: tuple[str, ...]
    score: str
    is_yes: bool
    fault: str | None = None


def run_tieout(url: str, home: Path, today: date) -> list[dict]:
    os.environ["TIEOUT_NOW"] = f"{today}T03:00:00+00:00"
    result = tieout.check(connection=url, store=home / "profiles.db")
    if result.errors:
        sys.exit(f"tieout could not read {result.errors}")
    return result.to_dict()["anomalies"]


def alarms_by_table(findings: Iterable[dict]) -> dict[str, dict]:
    """Each table's WARNING and CRITICAL findings, by their type and column."""
    alarms = defaultdict(dict)
    for one in findings:
        if one["severity"] != "INFO":
            alarms[one["table"]][one["type"], one.get("column") or _column_in(one)] = one
    return alarms


def _column_in(finding: dict) -> str | None:
    """Scherlok names a finding's column only in its message, in quotes."""
    return finding["message"].split("'")[1] if "hint" not in finding and "'" in finding["message"] else None


def beyond(clean: dict, spoiled: dict) -> list[dict]:
    """The alarms that the spoiled load drew, and the clean one did not."""
    return [one for key, one in spoiled.items() if key not in clean]


def false_alarm_scores(clean: dict) -> Iterator[tuple[str, bool]]:
    yield "false alarm", bool(clean)
    yield "false CRITICAL", any(one["severity"] == "CRITICAL" for one in clean.values())


def catch_scores(suite: str, alarms: list[dict]) -> Iterator[tuple[str, bool]]:
    yield f"{suite} caught", bool(alarms)
    yield f"{suite} blocked", any(one["severity"] == "CRITICAL" for one in alarms)


def place_scores(
    alarms: list[dict], column: str | None, segment: str | None, day: date | None
) -> Iterator[tuple[str, bool]]:
    """Whether the gravest alarm of a fault that was caught says where it is. What is None is not asked."""
    if not alarms:
        return
    gravest = next((one for one in alarms if one["severity"] == "CRITICAL"), alarms[0])
    yield "one finding", len(alarms) == 1
    if column:
        named = [name.strip() for name in (gravest.get("column") or "").split(",")]
        yield "right column", column in named
    if segment:
        # A finding that a segment is gone or has grown names that segment's column as its own.
        segment_named = gravest["segment"]["column"] if gravest.get("segment") else gravest.get("column")
        yield "right segment", segment_named == segment
    if day:
        yield "right day", (gravest.get("period") or "").startswith(str(day))


def print_scores(marks: Iterable[Mark], by_fault: bool) -> None:
    tally = defaultdict(lambda: defaultdict(list))
    for mark in marks:
        groups = (*mark.groups, mark.fault) if by_fault and mark.fault else mark.groups
        for group in groups:
            tally[mark.monitor, group][mark.score].append(mark.is_yes)
    for (monitor, group), scores in sorted(tally.items(), key=lambda item: item[0][0]):
        cells = [f"{score} {sum(answers) / len(answers):.1%} of {len(answers)}" for score, answers in scores.items()]
        print(f"{monitor:9} {group:21} {'; '.join(cells)}")
