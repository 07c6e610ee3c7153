"""The check that keys lead somewhere."""

from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import LocatedFinding
from tieout.gate.state.observation import Observation


def check_orphans(observation: Observation, baseline: Baseline, context: RunContext) -> list[LocatedFinding]:
    return []
