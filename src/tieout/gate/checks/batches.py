"""Judging a reading's batches, each against the batches before it."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.checks import days, fixed
from tieout.gate.checks.absences import absences_after, open_absences
from tieout.gate.checks.folding import one_for_the_column
from tieout.gate.checks.forecast import z_for
from tieout.gate.checks.registry import CHECKS_OF_THE_MIX, ROW_CHECKS, checks_for
from tieout.gate.checks.series import Series
from tieout.gate.checks.shares import ColumnCheck
from tieout.gate.checks.ties import check_ties
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.batch import Batch, BatchKind, RowView
from tieout.gate.state.clock import date_of
from tieout.gate.state.judgement import Focused, JudgedBatch, Judgement, Metric
from tieout.gate.state.observation import MeasuredBatch, Observation, PlannedBatch, Purpose
from tieout.model.findings import passes
from tieout.model.records import Point

# A table's budget of false alarms is split as if each column had this many metrics.
_METRICS_PER_COLUMN = 10
# A day counts as whole if it has this share of its final rows.
_WHOLE_DAY = 0.95


def judge_batches(observation: Observation, baseline: Baseline) -> list[JudgedBatch]:
    """A batch that passes is part of the history of the next one, as it will be once it is learned."""
    if not observation.batches:
        return []
    starts_anew = observation.days is not None and observation.days.is_first_count
    arrivals = [] if starts_anew else list(baseline.batches.arrivals)
    config, judged = observation.outline.config, []
    absences = open_absences(observation, baseline)
    for measured in observation.batches:
        is_whole = measured.plan.kind == BatchKind.WHOLE_TABLE
        judgement = _judge_batch(measured, baseline.batches.wholes if is_whole else arrivals, observation, baseline)
        is_ordinary = not judgement.findings and measured.plan.purpose != Purpose.BACKFILL
        joins_history = is_whole or _is_learnable(measured.plan, judgement.findings, config)
        absences = absences_after(absences, measured.batch, judgement)
        judged.append(JudgedBatch(measured, judgement, joins_history, is_ordinary, absences))
        if joins_history and not is_whole:
            arrivals.append(replace(measured.batch, ordinary=is_ordinary))
    return judged


def _is_learnable(plan: PlannedBatch, findings: Sequence[GateFinding], config: TableConfig) -> bool:
    """A CRITICAL batch is no guide to the next, unless the config has lowered its severity."""
    return plan.is_arrival and (passes(findings) or passes(map(config.graded, findings)))


def _judge_batch(
    measured: MeasuredBatch, history: Sequence[Batch], observation: Observation, baseline: Baseline
) -> Judgement:
    plan, batch, config = measured.plan, measured.batch, observation.outline.config
    if plan.purpose == Purpose.EARLY_LOOK and observation.days:
        earlier_days = [day for day in history if day.at < batch.at]
        found = judge_columns(batch, earlier_days, baseline, config, checks_for(plan)).findings
        # An hour can differ from its day for good reasons, except in what no day has ever held.
        sure = [one for one in found if one.severity == "CRITICAL" or one.baseline in (0, 1)]
        first_hour = days.hour_name(observation.days.new_hours[0])
        of_columns = _placed(Judgement(sure), f"the hours from {first_hour} on", first_hour)
        return Judgement(days.check_new_hours(observation.days, baseline, config)) + of_columns

    checks = checks_for(plan)
    if _is_judged_in_part(plan, observation):
        seen_arriving = [earlier for earlier in history if earlier.ordinary]
        if len(seen_arriving) >= LONG_HISTORY:
            history = seen_arriving
        else:
            checks = [check for check in checks if check not in CHECKS_OF_THE_MIX]
    judgement = judge_columns(batch, history, baseline, config, checks)
    if plan.purpose == Purpose.JUDGE:
        judgement += _of(check_ties(batch, history, baseline))
    if plan.kind == BatchKind.DAY and observation.days:
        day = str(date_of(plan.period))
        judgement = _placed(judgement, f"the rows of {day}", day)
        is_counted = plan.purpose == Purpose.JUDGE
        return days.check_day(observation.days, plan.period, baseline, config) + judgement if is_counted else judgement
    place = "the table" if plan.kind == BatchKind.WHOLE_TABLE else "the batch"
    if batch.inside.day is None:
        return _placed(judgement, place, None)
    day = str(date_of(batch.inside.day))
    return _placed(judgement, f"{place} of {day}", day)


def _is_judged_in_part(plan: PlannedBatch, observation: Observation) -> bool:
    """Whether the day's last hours are still to come, as in a table that is loaded by the days of another time zone.

    Its mix of rows can be compared only with days that were seen at the same point.
    """
    days = observation.days
    if days is None or plan.kind != BatchKind.DAY or plan.period != days.newest_day:
        return False
    return days.newest_share is not None and days.newest_share < _WHOLE_DAY


def judge_columns(
    batch: Batch, history: Sequence[Batch], baseline: Baseline, config: TableConfig, checks: Sequence[ColumnCheck]
) -> Judgement:
    """Run the checks on each column, and keep its gravest finding. The messages still lack their place."""
    if len(history) < LONG_HISTORY:
        return Judgement()
    z = z_for(_METRICS_PER_COLUMN * len(batch.states))
    row_checks = [check for check in checks if check in ROW_CHECKS]
    kept, points, learned_limits = [], [], set()
    for part in batch.states:
        series = Series(part, batch, history, baseline, config, z)
        wanted = row_checks if isinstance(part, RowView) else checks
        outcomes = [outcome for check in wanted for outcome in check(series)]
        points += [outcome for outcome in outcomes if isinstance(outcome, Point)]
        learned_limits |= {outcome for outcome in outcomes if isinstance(outcome, Metric)}
        found = [
            Focused(_without_private_mean(outcome, series)) if isinstance(outcome, GateFinding) else outcome
            for outcome in outcomes
            if isinstance(outcome, GateFinding | Focused)
        ]
        kept += one_for_the_column(found, config)
    learned_limits |= {Metric(point.column, point.metric) for point in points}
    return _of(kept) + Judgement(points=points, learned_limits=frozenset(learned_limits))


def _of(found: Sequence[Focused]) -> Judgement:
    return Judgement([one.finding for one in found], focus={one.finding: one.focus for one in found if one.focus})


def _without_private_mean(found: GateFinding, series: Series) -> GateFinding:
    """The finding without a mean that would show single rows."""
    if found.metric not in ("mean", "geometric_mean") or not series.mean_is_private:
        return found
    private = fixed.private_shift(found.column, found.metric, found.severity)
    return replace(private, message=private.message[0].lower() + private.message[1:])


def _placed(judgement: Judgement, place: str, period: str | None) -> Judgement:
    """``place`` completes "In ..." at the start of each message."""
    told = {one: replace(one, message=f"In {place}, {one.message}", period=period) for one in judgement.findings}
    focus = {told[one]: focus for one, focus in judgement.focus.items()}
    return replace(judgement, findings=list(told.values()), focus=focus)
