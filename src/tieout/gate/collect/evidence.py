"""What a finding gains from a second look at the table: its query, its segment, and the rows that were asked for."""

from collections.abc import Sequence
from dataclasses import replace
from math import log

from tieout.gate.collect.drill_down import drill_down
from tieout.gate.collect.faulty_rows import is_faulty, shown_relation
from tieout.gate.collect.locating import Concentration, find_concentrations
from tieout.gate.collect.reader import TableReader
from tieout.gate.findings import GateFinding, segment_of
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.batch import Batch
from tieout.gate.state.context import RunContext
from tieout.gate.state.focus import Breaking, InSegments
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import LocatedFinding, TableJudgement
from tieout.gate.state.observation import Observation
from tieout.gate.state.references import Link
from tieout.sql.relation import Relation, aliased

# Each search for a segment reads the batch again, so only the gravest findings get one.
_MOST_LOCATED = 5
_MOST_DIVIDERS = 16
# A segment stands out if its share of the fault is this many times its share of the rows, and that is no chance.
_TIMES_ITS_SHARE = 1.5
_TOO_UNLIKELY = 1e-4


def with_evidence(
    reader: TableReader, judgement: TableJudgement, observation: Observation, baseline: Baseline, context: RunContext
) -> list[GateFinding]:
    findings = []
    for place, located in enumerate(judgement.findings):
        found = _with_count(reader, located)
        if place < _MOST_LOCATED:
            in_a_batch = _in_a_batch(located, observation)._replace(finding=found)
            found = _with_segment(reader, in_a_batch, baseline, may_show=context.show > 0)
        sql, rows, label = drill_down(reader, located, baseline.secret, with_label=context.show > 0)
        if found.segment and label is not None:
            found = replace(found, segment=replace(found.segment, value=label))
        if context.show:
            found = replace(found, sample=sample_of(reader, rows, context.show) if rows else [])
        findings.append(replace(found, sql=reader.for_a_person(sql)))
    return findings


def _in_a_batch(located: LocatedFinding, observation: Observation) -> LocatedFinding:
    """Orphans are counted over the whole table, whose segments are those of its newest batch."""
    if isinstance(located.focus, Link) and located.finding.period and observation.batches:
        return located._replace(batch=observation.batches[-1].batch)
    return located


def _with_count(reader: TableReader, located: LocatedFinding) -> GateFinding:
    """A range has only its ends, so the rows beyond it are counted now."""
    found = located.finding
    if not (found.metric == "rows_out_of_range" and (condition := is_faulty(reader, found, located.focus))):
        return found
    rows = shown_relation(reader, located.rows)
    faulty, total = map(int, reader.engine.scan(rows, [reader.dialect.count_if(condition), "COUNT(*)"]))
    return replace(found, current=faulty, message=f"{found.message} That is so in {faulty:,} of {total:,} rows.")


def _with_segment(reader: TableReader, located: LocatedFinding, baseline: Baseline, may_show: bool) -> GateFinding:
    found, focus = located.finding, located.focus
    if located.batch is None or found.segment or isinstance(focus, InSegments):
        return found
    own = focus.tie.columns if isinstance(focus, Breaking) else (found.column,)
    dividers = [name for name in _dividers(located.batch, baseline) if name not in own][:_MOST_DIVIDERS]
    condition, usual_rate = is_faulty(reader, found, focus), _usual_rate(found)
    if not (dividers and condition) or usual_rate is None:
        return found

    listed = reader.outline.config.segments
    rows = shown_relation(reader, located.rows)
    candidates = find_concentrations(reader, rows, condition, usual_rate, dividers, dividers if may_show else listed)
    best = min(candidates, key=lambda one: _log_of_chance(one, usual_rate), default=None)
    if best is None or not (_is_just_its_rows(best) or _log_of_chance(best, usual_rate) <= log(_TOO_UNLIKELY)):
        return found
    share_of_fault, share_of_rows = _shares(best, usual_rate)
    segment = segment_of(best.column, best.label, share_of_fault, share_of_rows)
    if segment is None:
        return found
    where = (
        f"{segment.share_of_fault:.0%} of these are in one {best.column}, which has {share_of_rows:.1%} of the rows."
    )
    return replace(found, segment=replace(segment, is_public=best.column in listed), message=f"{found.message} {where}")


def _dividers(batch: Batch, baseline: Baseline) -> list[str]:
    """The columns whose values stand for something that lasts, as the id of a row does not."""
    latest = [*baseline.batches.arrivals[-1:], *baseline.batches.wholes[-1:]]
    recurring = [
        key[0]
        for key, counts in batch.inside.histograms.items()
        if key[1] == Grouping.VALUE and any(counts.keys() & one.inside.histograms.get(key, {}).keys() for one in latest)
    ]
    return list(dict.fromkeys([*batch.inside.segments, *recurring]))


def _is_just_its_rows(one: Concentration) -> bool:
    return one.faulty == one.rows == one.all_faulty < one.all_rows


def _usual_rate(found: GateFinding) -> float | None:
    """The share of the rows that look faulty in a healthy batch. It is None if the finding is that they are fewer."""
    usual, current = found.baseline, found.current
    if not (isinstance(usual, float | int) and isinstance(current, float | int)):
        return None
    if current > usual:
        return usual
    # The query of a share that fell picks the rows without the trait, except that of NULLs.
    return None if found.metric == "null_rate" else 1 - usual


def _shares(one: Concentration, usual_rate: float) -> tuple[float, float]:
    """The segment's share of the faulty rows beyond the usual ones, and its share of all rows."""
    excess = one.all_faulty - usual_rate * one.all_rows
    share_of_fault = (one.faulty - usual_rate * one.rows) / excess if excess > 0 else 0.0
    return min(1.0, share_of_fault), one.rows / one.all_rows


def _log_of_chance(one: Concentration, usual_rate: float) -> float:
    """Chernoff's bound on the chance that a segment gets so much of a fault that struck at random."""
    share_of_fault, share_of_rows = _shares(one, usual_rate)
    if share_of_fault < _TIMES_ITS_SHARE * share_of_rows:
        return 0.0
    outcomes = ((share_of_fault, share_of_rows), (1 - share_of_fault, 1 - share_of_rows))
    divergence = sum(seen * log(seen / due) for seen, due in outcomes if seen)
    return -(one.all_faulty - usual_rate * one.all_rows) * divergence


def sample_of(reader: TableReader, rows: Relation, most: int) -> Sequence[dict[str, str | None]]:
    """Only the watched columns are shown."""
    names = [name for name, column in reader.outline.columns.items() if column.has_text]
    if not names:
        return []
    statement = reader.dialect.limit(rows.select(aliased(map(reader.text, names), "tie_out_")), most)
    return [dict(zip(names, row, strict=True)) for row in reader.engine.rows(statement, rows.params)]
