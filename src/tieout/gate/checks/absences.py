"""Segments that have stopped arriving. Each is reported at every run, until it is back or its loss is accepted."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.checks.members import lost_segments
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.batch import Batch
from tieout.gate.state.clock import DAY, date_of
from tieout.gate.state.focus import LostSegments
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import JudgedBatch, Judgement, LocatedFinding
from tieout.gate.state.observation import Observation
from tieout.gate.state.rows import AllRows, OneDay, ShownRows
from tieout.gate.state.segments import Absence


def open_absences(observation: Observation, baseline: Baseline) -> list[Absence]:
    """The baseline's absences that nobody has accepted, in columns that are still watched."""
    return [
        absence
        for absence in baseline.absences
        if absence.column in observation.outline.columns
        and absence.since > baseline.since(absence.column, "category_missing")
    ]


def absences_after(before: Sequence[Absence], batch: Batch, judgement: Judgement) -> list[Absence]:
    """The segments that are still away after a batch, and those that it has lost."""
    still_away = [one for one in before if one.tag not in batch.inside.histograms.get((one.column, Grouping.VALUE), ())]
    lost = [one for focus in judgement.focus.values() if isinstance(focus, LostSegments) for one in focus.absences]
    known = {(one.column, one.tag) for one in still_away}
    return [*still_away, *(one for one in lost if (one.column, one.tag) not in known)]


def standing_absences(
    observation: Observation, baseline: Baseline, batches: Sequence[JudgedBatch]
) -> list[LocatedFinding]:
    """One finding for each column, on the segments that an earlier run missed and that have not come back."""
    absences = open_absences(observation, baseline)
    if batches:
        absences = [absence for absence in absences if absence in batches[-1].absences]
    findings = []
    for column in dict.fromkeys(absence.column for absence in absences):
        away = sorted((one for one in absences if one.column == column), key=lambda one: -one.share)
        found, focus = lost_segments(away, "WARNING", column in observation.outline.config.segments)
        first_day = int(min(one.since for one in away) // DAY)
        last_day = int(max((one.measured.batch.at for one in batches), default=baseline.history[-1].at) // DAY)
        days = max(1, last_day - first_day + 1)
        lasted = "1 day" if days == 1 else f"{days} days"
        message = f"Since {date_of(first_day)}, {found.message[:-1]}. That has lasted {lasted}."
        found = replace(found, message=message, period=str(date_of(first_day)))
        findings.append(LocatedFinding(found, _rows_without_them(observation, first_day), focus))
    return findings


def _rows_without_them(observation: Observation, day: int) -> ShownRows:
    watermark = observation.watermark
    return OneDay(watermark.time_column, day) if watermark.by_day and watermark.time_column else AllRows()
