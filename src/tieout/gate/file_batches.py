"""A file's rows, judged against the earlier batches of a table."""

from dataclasses import dataclass, field, replace

from tieout.gate.checks import next_batch
from tieout.gate.checks.batches import judge_batches
from tieout.gate.checks.folding import folded
from tieout.gate.collect.batch_scan import collect_batches
from tieout.gate.collect.evidence import with_evidence
from tieout.gate.collect.file_batches import adopt_hashes, is_spelled_alike, rows_by_hour
from tieout.gate.collect.file_table import FileSpace
from tieout.gate.collect.reader import TableReader
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.plan.batches import BatchPlan
from tieout.gate.plan.file_batches import FilePlan, as_one_batch, batch_kind, by_day
from tieout.gate.state.baseline import LONG_HISTORY, Baseline, Watermark
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.clock import HOUR
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import Judgement, LocatedFinding, TableJudgement
from tieout.gate.state.observation import Observation, Position
from tieout.gate.state.profile import Profile
from tieout.gate.state.rows import AllRows
from tieout.model.schema import INSTANTS

_ONLY_FIXED_LIMITS = "Only NULL rates and means were judged, against those of the whole table."


@dataclass
class Outcome:
    findings: list[GateFinding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)


def judge_as_batch(
    space: FileSpace, file: TableReader, profile: Profile, table: TableReader, baseline: Baseline, context: RunContext
) -> Outcome:
    """``profile`` is the file's, and ``baseline`` is the table's."""
    config, kind = file.outline.config, batch_kind(baseline)
    shared = {name: column for name, column in file.outline.columns.items() if name in table.outline.columns}
    plan = _plan(kind, file, profile.rows, baseline, context.now) if kind else None
    if kind is None or plan is None or not adopt_hashes(space, file, table):
        why = "The table's engine hashes values in its own way."
        if kind is None:
            why = f"The baseline has fewer than {LONG_HISTORY} batches that a file can be compared with."
        elif plan is None:
            why = "The file's rows cannot be divided into the table's days."
        found = next_batch.by_fixed_limits(shared, profile, baseline.profile, config).findings
        return Outcome(list(found), [NotChecked(None, "all", f"{why} {_ONLY_FIXED_LIMITS}")])

    comparable = {
        name: column
        for name, column in shared.items()
        if is_spelled_alike(table.outline.columns[name]) and _has_same_type(name, table, baseline)
    }
    others = [name for name in shared if name not in comparable]
    reason = f"Its values cannot be compared with those of earlier batches. {_ONLY_FIXED_LIMITS}"
    gaps = [NotChecked(name, "category_shift", reason) for name in others]
    if left_out := profile.rows - plan.scan.row_count:
        gaps.append(NotChecked(None, "all", f"{left_out:,} rows lie outside the days that were judged as batches."))

    of_whole = next_batch.by_fixed_limits(others, profile, baseline.profile, config)
    if plan.days:
        of_whole += Judgement(list(next_batch.held_days(plan.days, baseline)))
    if plan.scan.day_column is None and not context.on_sample:
        of_size = next_batch.row_count(kind, plan.days, profile.rows, baseline, config, context)
        if not (of_size.findings or of_size.points):
            gaps.append(NotChecked(None, "volume_drop", "The baseline has too few row counts to judge the file's by."))
        of_whole += of_size

    file = replace(file, outline=replace(file.outline, columns=comparable))
    judged = _judged(file, profile, plan, of_whole, baseline, context)
    findings = [found for found in judged.findings if not (context.on_sample and found.type == "volume_drop")]
    return Outcome(findings, [*gaps, *judged.not_checked])


def _has_same_type(name: str, table: TableReader, baseline: Baseline) -> bool:
    learned = baseline.profile.columns.get(name)
    return learned is not None and learned.type == table.outline.columns[name].type


def _holds_instants(file: TableReader, name: str | None) -> bool:
    return name is not None and name in file.outline.columns and file.outline.columns[name].kind in INSTANTS


def _plan(kind: BatchKind, file: TableReader, rows: int, baseline: Baseline, now: float) -> FilePlan | None:
    column = baseline.watermark.time_column
    if kind != BatchKind.DAY:
        return as_one_batch(kind, rows, now)
    if column is None or column not in file.outline.columns:
        # The database stamps the rows as they are loaded, so they will be today's.
        return by_day("", {int(now // HOUR): rows}, rows, can_divide=False)
    hours = rows_by_hour(file, column)
    return by_day(column, hours, rows, _holds_instants(file, column)) if hours else None


def _judged(
    file: TableReader, profile: Profile, plan: FilePlan, of_whole: Judgement, baseline: Baseline, context: RunContext
) -> Outcome:
    time_column = baseline.watermark.time_column
    watermark = Watermark(time_column=time_column if _holds_instants(file, time_column) else None)
    observation = Observation(
        outline=file.outline,
        profile=profile,
        position=Position(watermark, continues=False),
        has_changed=True,
        days=plan.days,
    )
    measured = collect_batches(file, BatchPlan(scans=[plan.scan]), observation, baseline)
    observation = replace(observation, batches=measured)
    batches = judge_batches(observation, baseline)
    located = [LocatedFinding(found, AllRows()) for found in of_whole.findings if found.column is None]
    located += [found for batch in batches for found in batch.located]
    judgement = TableJudgement(folded(located, file.outline.config), [], batches)
    of_others = [found for found in of_whole.findings if found.column]
    return Outcome([*with_evidence(file, judgement, observation, baseline, context), *of_others], judgement.not_checked)
