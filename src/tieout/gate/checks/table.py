"""Judging one table: which checks apply to it, and which limits speak for each metric."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.checks import days, fixed, keys, structure, volume
from tieout.gate.checks.absences import standing_absences
from tieout.gate.checks.batches import judge_batches
from tieout.gate.checks.folding import folded
from tieout.gate.checks.forecast import median
from tieout.gate.checks.freshness import check_freshness
from tieout.gate.checks.references import check_orphans
from tieout.gate.checks.strays import check_strays
from tieout.gate.findings import GateFinding
from tieout.gate.state.baseline import LONG_HISTORY, Baseline
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.context import Reference, RunContext
from tieout.gate.state.judgement import JudgedBatch, Judgement, LocatedFinding, Metric, TableJudgement
from tieout.gate.state.observation import Observation
from tieout.gate.state.profile import ColumnProfile, Profile
from tieout.gate.state.rows import AllRows

_BATCH_ROW_COUNT = Metric(None, "batch_row_count")
# Fewer readings than this show neither a usual NULL rate nor that a table grows.
_FEWEST_READINGS = 3
# A NULL rate that moved less than this is far from the fixed limit, and is not worth decoding the past for.
_NOTABLE_NULL_CHANGE = 0.05


def judge_table(observation: Observation, reference: Reference, context: RunContext) -> TableJudgement:
    outline, profile, before = observation.outline, observation.profile, reference.last_profile
    batches = judge_batches(observation, reference.baseline)
    of_table = list(structure.changed_config(reference.changes))
    if before:
        of_table += structure.schema_changes(before, profile, outline.config.allow_wider_types)

    if before and before.rows and not profile.rows:
        new_filter = reference.changes.filter
        of_table.append(structure.emptied_table(before.rows, on_sample=context.on_sample, has_new_filter=new_filter))
    elif not reference.has_same_rows:
        of_table += _without_baseline(observation, before, context)
    elif profile.rows:
        return _compared(observation, reference, context, batches, of_table)
    findings = [*_on_all_rows(of_table), *check_orphans(observation, reference.baseline, context)]
    return TableJudgement(folded(findings, outline.config), [], batches)


def _without_baseline(observation: Observation, before: Profile | None, context: RunContext) -> list[GateFinding]:
    """The table is new, or has a new filter. Whatever the filter, a stated key that was unique must stay so."""
    outline, profile = observation.outline, observation.profile
    findings = list(structure.new_table(profile, outline.key_names, context.just_built))
    if before:
        were_unique = [name for name in outline.stated_keys if before.is_unique(name)]
        findings += keys.more_repeats(before, profile, were_unique, outline)
    return findings


def _compared(
    observation: Observation,
    reference: Reference,
    context: RunContext,
    batches: Sequence[JudgedBatch],
    of_structure: Sequence[GateFinding],
) -> TableJudgement:
    """Among equally grave findings of one type and column, the first is told. So the order here matters."""
    outline, profile, baseline = observation.outline, observation.profile, reference.baseline
    additions = Judgement()
    if observation.rows_added is not None:
        additions = volume.check_additions(baseline, context.now, observation.rows_added, outline.config)
    of_whole = sum((one.judgement for one in batches if one.measured.plan.kind == BatchKind.WHOLE_TABLE), Judgement())

    judgement = Judgement(of_structure)
    if not context.on_sample:
        has_judged_growth = any(
            _BATCH_ROW_COUNT in one.learned_limits for one in (additions, *(batch.judgement for batch in batches))
        )
        judgement += _row_count(observation, baseline, context, has_judged_growth)
    if not context.against:
        judgement += _freshness(observation, baseline, context.now)
    # The limits that were learned on part of a table say nothing of its whole, so those lift no fixed limit.
    judgement += _columns_by_fixed_limits(observation, baseline, context, of_whole.learned_limits)
    judgement += Judgement(list(keys.more_repeats(baseline.profile, profile, outline.key_names, outline)))
    if observation.days:
        judgement += Judgement(days.check_skipped_days(observation.days, baseline))
    judgement += additions

    findings = _on_all_rows(judgement.findings)
    for batch in batches:
        findings += batch.located
    findings += standing_absences(observation, baseline, batches)
    if not context.is_build:
        findings += check_strays(observation, baseline, context.now)
    findings += check_orphans(observation, baseline, context)
    # A key that could not be counted before is checked as a new table's is.
    new_keys = [name for name in outline.key_names if reference.changes.key or not baseline.profile.has_counted(name)]
    findings += _on_all_rows(list(keys.duplicate_keys(profile, new_keys, "WARNING")))
    return TableJudgement(folded(findings, outline.config), [*judgement.points, *of_whole.points], batches)


def _on_all_rows(findings: Sequence[GateFinding]) -> list[LocatedFinding]:
    return [LocatedFinding(found, AllRows()) for found in findings]


def _row_count(observation: Observation, baseline: Baseline, context: RunContext, has_judged_growth: bool) -> Judgement:
    rows, position, config = observation.profile.rows, observation.position, observation.outline.config
    if not (baseline.grows or baseline.watermark.by_day):
        if not observation.has_changed:
            return Judgement()
        return volume.check_rebuilt(baseline, context.refused, context.now, rows, config)
    before = baseline.profile.rows
    # Growth that was judged as a batch is no spike of the whole.
    if has_judged_growth and len(baseline.history) >= _FEWEST_READINGS and rows > before:
        before = rows if position.new_rows is None else min(rows, before + position.new_rows)
    judgement = fixed.check_row_count(before, max(before, baseline.peak), rows, config)
    if judgement.findings or context.against:
        return judgement
    return judgement + Judgement(volume.check_losses(baseline, rows, position.lost, config))


def _freshness(observation: Observation, baseline: Baseline, now: float) -> Judgement:
    position = observation.position
    newest = position.watermark.value if position.watermark.time_column and position.continues else None
    was_loaded = observation.has_changed if newest is None else position.moved
    return check_freshness(baseline, now, newest, was_loaded, observation.outline.config.limit("freshness_stale"))


def _columns_by_fixed_limits(
    observation: Observation, baseline: Baseline, context: RunContext, learned_limits: frozenset[Metric]
) -> Judgement:
    outline, position = observation.outline, observation.position
    exempt = {*learned_limits, *(Metric(name, "mean") for name in _calendar_columns(observation, baseline.profile))}
    if position.moved:
        exempt.add(Metric(position.watermark.time_column, "distinct_count"))
    unique = keys.unique_keys(outline, baseline.profile)
    before = baseline.profile if context.on_sample else _smoothed_profile(observation, baseline, context.now)
    judgement = fixed.check_columns(before, observation.profile, unique, outline.config, context.on_sample)

    def stands(found: GateFinding) -> bool:
        is_broken_key = found.column in unique and found.metric == "distinct_ratio"
        return is_broken_key or Metric(found.column, found.metric) not in exempt

    points = [point for point in judgement.points if Metric(point.column, point.metric) not in exempt]
    return Judgement([found for found in judgement.findings if stands(found)], points)


def _calendar_columns(observation: Observation, before: Profile) -> list[str]:
    """In a table that was replaced by a later day's rows, these are the integers that hold one value a day."""
    position, now = observation.position, observation.profile
    if not (position.watermark.time_column and position.moved and position.lost >= before.rows):
        return []
    integers = [name for name, column in observation.outline.columns.items() if column.whole and name in before.columns]
    return [name for name in integers if before.columns[name].distinct == now.columns[name].distinct == 1]


def _smoothed_profile(observation: Observation, baseline: Baseline, now: float) -> Profile:
    """The baseline's profile, with NULL rates that one odd reading in a short history cannot dictate."""
    if observation.watermark.by_day:
        return baseline.profile
    columns = dict(baseline.profile.columns)
    for name, old in baseline.profile.columns.items():
        new = observation.profile.columns.get(name)
        if new and abs(new.null_rate - old.null_rate) >= _NOTABLE_NULL_CHANGE:
            since = baseline.since(name, "null_rate_change")
            held = [batch.states.get(name) for batch in baseline.batches.wholes if since <= batch.at < now]
            earlier_rates = [state.null_rate for state in held[-LONG_HISTORY:] if state]
            columns[name] = replace(old, nulls=round(_fairest_null_rate(old, new, earlier_rates) * old.rows))
    return replace(baseline.profile, columns=columns)


def _fairest_null_rate(old: ColumnProfile, new: ColumnProfile, earlier_rates: Sequence[float]) -> float:
    """Of the rates that the new one may fairly be compared with, the nearest."""
    rates = [old.null_rate]
    if len(earlier_rates) >= _FEWEST_READINGS:
        rates.append(median(earlier_rates))
    # A fall back to any earlier rate is a recovery.
    if new.null_rate < old.null_rate:
        rates += earlier_rates
    return min(sorted(rates), key=lambda rate: abs(new.null_rate - rate))
