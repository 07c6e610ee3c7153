"""One table, from first to last: plan what to read, collect it, judge it, and learn from it.

Planning and collecting take turns, since what the table scan finds decides which batches there are.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tieout.gate import learn
from tieout.gate.checks.metrics import chart_points, profile_points
from tieout.gate.checks.past import judge_past
from tieout.gate.checks.rewrites import told_once
from tieout.gate.checks.table import judge_table
from tieout.gate.checks.trends import past_trend, with_segment_trend
from tieout.gate.collect.batch_scan import collect_batches, count_hours, list_statements
from tieout.gate.collect.evidence import with_evidence
from tieout.gate.collect.past import list_past_statement, read_past
from tieout.gate.collect.past_evidence import with_rows_shown
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import count_orphans
from tieout.gate.collect.watermark import count_far_future
from tieout.gate.collect.whole_table import scan_whole_table
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.plan.batches import looks_for_batches, plan_batches, plan_dry_run
from tieout.gate.plan.config_changes import config_changes
from tieout.gate.plan.days import divide_into_days, plan_hour_count
from tieout.gate.plan.inside import unwatched_columns
from tieout.gate.plan.rules import new_rows
from tieout.gate.plan.skipping import what_waits
from tieout.gate.plan.watermark import WatermarkPlan, key_to_search, locate_watermark, plan_watermark
from tieout.gate.report import batch_summary
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import ConfigChanges, Reference, RunContext
from tieout.gate.state.judgement import TableJudgement
from tieout.gate.state.moves import PastJudgement
from tieout.gate.state.observation import Observation
from tieout.gate.state.past import PastReading
from tieout.gate.state.profile import Profile
from tieout.gate.state.rows import TimeRange
from tieout.gate.state.rule_counts import NewRows
from tieout.model.findings import SEVERITY_RANK
from tieout.model.records import Point


class ChartedBatch(NamedTuple):
    at: float
    rows: int
    points: Sequence[Point]


@dataclass(frozen=True, kw_only=True)
class CheckedTable:
    profile: Profile
    was_compared: bool = False
    findings: Sequence[GateFinding] = ()
    not_checked: Sequence[NotChecked] = ()
    points: Sequence[Point] = ()
    batches: Sequence[ChartedBatch] = ()
    batch_summary: Mapping[str, Any] | None = None
    past: PastReading | None = None
    of_past: PastJudgement = field(default_factory=PastJudgement)
    ridden: Mapping[Hashable, Any] = field(default_factory=dict)
    """What the scan of the table counted for the reader's riders."""
    new_rows: NewRows = field(default_factory=NewRows)
    time_column: str | None = None
    next_baseline: Baseline | None = None
    """What learning this reading would give. It is None if the reading has nothing new in it."""


def check_table(reader: TableReader, stored: Baseline | None, context: RunContext) -> CheckedTable:
    outline, now = reader.outline, context.now
    changes = config_changes(stored, outline) if stored else ConfigChanges()
    # Under a new filter the rows are others, so the table is measured as a new one is.
    comparable = None if changes.filter else stored
    start = comparable or learn.blank_baseline()

    # Plan and collect the table scan.
    watermark_plan = plan_watermark(outline, start, now)
    scan, past_plan = scan_whole_table(reader, start, watermark_plan, context)
    position = locate_watermark(watermark_plan, scan.watermark, outline, scan.profile, start.profile.rows)
    reference = learn.reference_for(stored, start, changes, scan.profile, outline.config.allow_wider_types, now)
    known = reference.baseline
    if known.watermark.by_day and not position.continues:
        reference = replace(reference, baseline=learn.without_days(known))
    has_changed = comparable is None or position.moved or not _is_as_before(scan.profile, known.profile, context)
    observation = Observation(outline=outline, profile=scan.profile, position=position, has_changed=has_changed)

    # Plan and collect the batches.
    if reader.is_dry_run:
        list_past_statement(reader, past_plan, start)
        if not context.is_build:
            _list_batch_statements(reader, observation, reference.baseline, watermark_plan)
        count_orphans(reader, observation, reference.baseline, context)
        return CheckedTable(
            profile=scan.profile, ridden=scan.ridden, time_column=next(iter(watermark_plan.time_columns), None)
        )
    observation = replace(observation, past=read_past(reader, past_plan, scan.cells, observation, start, context))
    observation = _with_batches(reader, observation, reference, context)
    if position.continues:
        far_future_rows = count_far_future(reader, position.watermark, known.watermark, now)
        observation = replace(observation, far_future_rows=far_future_rows)
    observation = replace(observation, references=count_orphans(reader, observation, reference.baseline, context))
    if has_changed:
        reader.confirm_unchanged()

    # Judge, and learn.
    judgement = judge_table(observation, reference, context)
    of_past = judge_past(observation, reference.baseline, now)
    judgement, of_past = told_once(judgement, of_past, outline.config)
    next_baseline = learn.next_baseline(reference, observation, judgement, of_past, context) if context.learns else None

    return CheckedTable(
        profile=scan.profile,
        was_compared=reference.has_same_rows,
        findings=_findings(reader, judgement, of_past, observation, reference.baseline, context),
        not_checked=[
            *scan.not_checked,
            *unwatched_columns(outline),
            *what_waits(past_plan, context),
            *judgement.not_checked,
            *reader.hidden_data(),
        ],
        points=judgement.points or list(profile_points(scan.profile)),
        batches=[
            ChartedBatch(plan.at, plan.rows, chart_points(one.measured.batch, one.judgement.points))
            for one in judgement.batches
            if (plan := one.measured.plan).is_arrival
        ],
        batch_summary=batch_summary(next_baseline or known),
        past=observation.past,
        of_past=of_past,
        ridden=scan.ridden,
        new_rows=new_rows(observation, reference.baseline, context, of_past),
        time_column=observation.watermark.time_column,
        next_baseline=next_baseline,
    )


def _is_as_before(profile: Profile, before: Profile, context: RunContext) -> bool:
    """Under ``rescan``, only some readings of a small table have a checksum."""
    if context.rescan and not (profile.checksum and before.checksum):
        profile = replace(profile, checksum=before.checksum)
    return profile.same_as(before)


def _findings(
    reader: TableReader,
    judgement: TableJudgement,
    of_past: PastJudgement,
    observation: Observation,
    baseline: Baseline,
    context: RunContext,
) -> list[GateFinding]:
    """Every finding with its evidence, the gravest first."""
    evidenced = with_evidence(reader, judgement, observation, baseline, context)
    findings = [
        with_segment_trend(located._replace(finding=found), judgement.batches, baseline)
        for located, found in zip(judgement.findings, evidenced, strict=True)
    ]
    for rewrite in of_past.rewrites:
        if observation.past and rewrite.is_told_as_history:
            found = with_rows_shown(reader, rewrite, observation.past.grid, observation, baseline, context)
            findings.append(replace(found, _trend=past_trend(rewrite, observation.past)))
    return sorted(findings, key=lambda found: -SEVERITY_RANK[found.severity])


def _with_batches(
    reader: TableReader, observation: Observation, reference: Reference, context: RunContext
) -> Observation:
    baseline = reference.baseline
    may_have_days = looks_for_batches(observation, reference, context) and not context.is_one_batch
    if may_have_days and (rows := plan_hour_count(observation, baseline.calendar)):
        key = None if rows.least_key else key_to_search(observation.outline, observation.profile.rows)
        hours, least_keys = count_hours(reader, rows, key)
        days = divide_into_days(observation, baseline, hours, context.now)
        observation = replace(observation, days=days, least_keys=least_keys)
    plan = plan_batches(observation, reference, context)
    batches = collect_batches(reader, plan, observation, baseline)
    return replace(observation, batches=batches, rows_added=plan.rows_added)


def _list_batch_statements(
    reader: TableReader, observation: Observation, baseline: Baseline, watermark_plan: WatermarkPlan
) -> None:
    """In a dry run, the engine lists each statement in place of sending it."""
    likeliest_time = next(iter(watermark_plan.time_columns), None)
    scan = plan_dry_run(observation, baseline, likeliest_time, watermark_plan.now)
    if isinstance(scan.rows, TimeRange):
        count_hours(reader, scan.rows)
    list_statements(reader, scan, baseline)
