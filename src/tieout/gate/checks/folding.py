"""Folding findings, so that one fault is told once."""

from collections.abc import Sequence

from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding
from tieout.gate.state.judgement import LocatedFinding
from tieout.model.findings import SEVERITY_RANK


def folded(findings: Sequence[LocatedFinding], config: TableConfig, now: float) -> list[LocatedFinding]:
    """The gravest finding of each type and column, without those that follow from another."""
    gravest: dict[tuple[str, str | None], LocatedFinding] = {}
    for one in sorted(findings, key=lambda one: -SEVERITY_RANK[one.finding.severity]):
        gravest.setdefault((one.finding.type, one.finding.column), one)
    causes = [one.finding for one in gravest.values()]
    return [one for one in gravest.values() if not any(_explains(cause, one.finding) for cause in causes)]


def _explains(cause: GateFinding, effect: GateFinding) -> bool:
    """A finding never hides a graver one."""
    if cause is effect or SEVERITY_RANK[cause.severity] < SEVERITY_RANK[effect.severity]:
        return False
    is_same_column = cause.column == effect.column
    if is_same_column and cause.type == "type_changed" and cause.severity != "INFO":
        return True
    if is_same_column and cause.type == "null_rate_change":
        return effect.metric == "distinct_count"
    is_repeated_key = cause.metric == "distinct_ratio" and cause.severity == "CRITICAL"
    if is_repeated_key and effect.type == "duplicate_keys":
        return is_same_column
    # When rows repeat, so do the values of every column.
    if is_repeated_key or cause.type == "duplicate_rows":
        is_about_repeats = effect.type == "cardinality_change" and effect.metric != "distinct_count"
        return is_about_repeats and effect.severity != "CRITICAL"
    return False
