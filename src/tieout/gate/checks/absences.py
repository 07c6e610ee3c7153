"""Segments that have stopped arriving."""

from collections.abc import Sequence

from tieout.gate.state.baseline import Baseline
from tieout.gate.state.judgement import JudgedBatch, LocatedFinding
from tieout.gate.state.observation import Observation


def standing_absences(
    observation: Observation, baseline: Baseline, batches: Sequence[JudgedBatch]
) -> list[LocatedFinding]:
    return []
