"""Counting the rows whose keys lead nowhere."""

from tieout.gate.collect.reader import TableReader
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.observation import Observation
from tieout.gate.state.references import Link, Orphans


def count_orphans(
    reader: TableReader, observation: Observation, baseline: Baseline, context: RunContext
) -> list[Orphans]:
    return []


def is_orphan(reader: TableReader, link: Link) -> str:
    """A condition on the table's rows that a user can run as it stands."""
    raise NotImplementedError
