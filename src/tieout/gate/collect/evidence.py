"""What a finding gains from a second look at the table."""

from dataclasses import replace

from tieout.gate.collect.drill_down import drill_down
from tieout.gate.collect.reader import TableReader
from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import TableJudgement
from tieout.gate.state.observation import Observation


def with_evidence(
    reader: TableReader, judgement: TableJudgement, observation: Observation, baseline: Baseline, context: RunContext
) -> list[GateFinding]:
    return [replace(one.finding, sql=drill_down(reader, one.finding, one.rows)) for one in judgement.findings]
