"""New rows whose time is missing or absurd. They lie in no day, so no check of a batch would see them."""

from tieout.gate.checks.forecast import median
from tieout.gate.checks.odds import Hits, is_unheard_of
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.clock import DAY, date_of
from tieout.gate.state.focus import Beyond
from tieout.gate.state.judgement import LocatedFinding
from tieout.gate.state.observation import DAYS_OF_SLACK, Observation
from tieout.gate.state.past import BEFORE_ALL
from tieout.gate.state.rows import AllRows
from tieout.model.findings import Severity

# They are surely broken if they are this many, and this share of a batch, in a table that had none.
_MANY_ROWS = 20
_MANY_OF_THE_ROWS = 0.05


def check_strays(observation: Observation, baseline: Baseline, now: float) -> list[LocatedFinding]:
    column, before = observation.watermark.time_column, baseline.profile
    if not (column and observation.position.continues and column in before.columns):
        return []
    if not (observation.watermark.by_day or baseline.grows):
        return []
    added = observation.profile.rows - before.rows + observation.position.lost
    # While a CRITICAL finding stands, the new rows pile up. They must not thin it out.
    one_batch = min(added, median(list(baseline.calendar.days.values()) or [added]))

    def judged(type: str, metric: str, strays: int, earlier: int, what: str) -> GateFinding | None:
        new = Hits(strays, max(strays, added))
        if not is_unheard_of(new, [Hits(earlier, before.rows)]):
            return None
        is_sure = not earlier and strays >= _MANY_ROWS and strays >= _MANY_OF_THE_ROWS * one_batch
        severity: Severity = "CRITICAL" if is_sure else "WARNING"
        message = (
            f"{strays:,} of {new.trials:,} new rows {what}, as against {earlier or 'none'} of {before.rows:,} before."
            " They lie in no batch, so their other columns were not judged."
        )
        return finding(type, severity, column, metric, earlier, earlier + strays, message, (0, earlier))

    findings = []
    nulls_before, nulls = before.columns[column].nulls, observation.profile.columns[column].nulls
    if found := judged("null_rate_change", "null_count", nulls - nulls_before, nulls_before, "have no time"):
        findings.append(LocatedFinding(found, AllRows()))
    what = "are over a year in the future"
    if found := judged("range_change", "stray_rows", observation.far_future_rows, 0, what):
        findings.append(LocatedFinding(found, AllRows(), focus=Beyond(now // DAY + DAYS_OF_SLACK, is_above=True)))

    past = observation.past
    if past and past.held and past.held.periods and past.held.periods[0].start != BEFORE_ALL:
        limit = past.held.periods[0].start - DAYS_OF_SLACK
        ancient = sum(sums.rows for start, sums in past.earlier.items() if past.held.grid.cell_end(start) <= limit)
        if found := judged("range_change", "stray_rows", ancient, 0, f"are from before {date_of(limit)}"):
            findings.append(LocatedFinding(found, AllRows(), focus=Beyond(limit, is_above=False)))
    return findings
