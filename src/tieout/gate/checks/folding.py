"""Folding findings, so that one fault is told once."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding
from tieout.gate.state.clock import DAY, date_of
from tieout.gate.state.focus import Breaking, InSegments, LostSegments, WithTrait
from tieout.gate.state.judgement import Focused, LocatedFinding
from tieout.model.findings import SEVERITY_RANK, Severity

# A lost segment is the likeliest cause, then a fault in one segment, then a whole column, and last a broken tie.
_LOST_SEGMENT, _ONE_SEGMENT, _WHOLE_COLUMN, _BROKEN_TIE, _MIX_OF_ROWS = range(5)
# These metrics follow the mix of a batch's rows, and so move when a segment comes or goes.
_SHARES_OF_VALUES = ("value_share", "top_value_share", "distinct_count")
_OF_THE_MIX = (
    *_SHARES_OF_VALUES,
    "mean",
    "geometric_mean",
    "segment_scale",
    "correlation",
    "hour_distance",
)
# A message names this many of the columns whose findings were folded into it.
_MOST_NAMED = 5


def one_for_the_column(found: Sequence[Focused], config: TableConfig) -> list[Focused]:
    """Of a column's findings in one batch, the gravest, and among equals the first.

    A finding that the config mutes or regrades is kept beside that one, since it must not hide it.
    """
    regraded = [one for one in found if _is_regraded(one.finding, config)]
    plain = [one for one in found if one not in regraded]
    return [_gravest(group) for group in (plain, regraded) if group]


def _gravest(found: Sequence[Focused]) -> Focused:
    gravest = max(found, key=lambda one: _rank(one.finding))
    # The same fault, found within its segment, says more.
    located = [one for one in found if one.finding.segment and one.finding.type == gravest.finding.type]
    if not located:
        return gravest
    return Focused(replace(located[0].finding, severity=gravest.finding.severity), located[0].focus)


def folded(findings: Sequence[LocatedFinding], config: TableConfig) -> list[LocatedFinding]:
    """The gravest finding of each type and column, without those that follow from another."""
    gravest: dict[tuple[str, str | None], LocatedFinding] = {}
    for one in sorted(findings, key=lambda one: -_rank(one.finding)):
        key = one.finding.type, one.finding.column
        held = gravest.setdefault(key, one)
        if held is not one and isinstance(held.focus, LostSegments) and isinstance(one.focus, LostSegments):
            gravest[key] = _with_other_losses(held, held.focus, one.focus)
        # A fixed limit on the whole table sees the fault of its newest batch too, but cannot say where it lies.
        elif one.batch and one.finding.segment and not held.batch:
            gravest[key] = one._replace(finding=replace(one.finding, severity=held.finding.severity))

    causes: list[LocatedFinding] = []
    effects: list[list[GateFinding]] = []
    for one in sorted(gravest.values(), key=lambda one: _likelihood_as_cause(one, findings)):
        places = [place for place, cause in enumerate(causes) if _may_fold(cause, one, config)]
        if places:
            effects[places[0]].append(one.finding)
        else:
            causes.append(one)
            effects.append([])
    told = [_with_effects(cause, its_effects) for cause, its_effects in zip(causes, effects, strict=True)]
    of_columns = [one.finding for one in told]
    told = [one for one in told if not any(_is_restated_by(one.finding, other, config) for other in of_columns)]
    order = {key: place for place, key in enumerate(gravest)}
    return sorted(told, key=lambda one: (-_rank(one.finding), order[one.finding.type, one.finding.column]))


def _with_other_losses(held: LocatedFinding, own: LostSegments, other: LostSegments) -> LocatedFinding:
    """A column has one finding for its lost segments, so that must tell of them all."""
    more = [one for one in other.absences if one.tag not in {known.tag for known in own.absences}]
    if not more:
        return held
    first_day = date_of(int(min(one.since for one in more) // DAY))
    others = "Another value has" if len(more) == 1 else f"{len(more)} other values have"
    found = replace(held.finding, message=f"{held.finding.message} {others} been missing since {first_day}.")
    return held._replace(finding=found, focus=LostSegments((*own.absences, *more)))


def _rank(found: GateFinding) -> int:
    return SEVERITY_RANK[found.severity]


def _is_regraded(found: GateFinding, config: TableConfig) -> bool:
    settings = [*(check for check in config.checks if check.severity), *config.mute]
    return any(setting.covers(found.type, found.column) for setting in settings)


def _likelihood_as_cause(one: LocatedFinding, findings: Sequence[LocatedFinding]) -> tuple[int, float]:
    """Among segments, the largest is the cause: a region that is lost takes its stores with it."""
    found, focus = one.finding, one.focus
    if isinstance(focus, LostSegments):
        return _LOST_SEGMENT, -focus.absences[0].share
    if isinstance(focus, Breaking):
        return _BROKEN_TIE, 0
    if found.segment and found.type == "category_shift":
        return _BROKEN_TIE, -abs(float(found.current or 0) - float(found.baseline or 0))
    if isinstance(focus, InSegments) and any(_spoils(other, focus.column) for other in findings):
        return _MIX_OF_ROWS, -_rank(found)
    if found.segment:
        return _ONE_SEGMENT, -_rank(found)
    if isinstance(focus, InSegments) or found.metric in _SHARES_OF_VALUES or found.column is None:
        return _MIX_OF_ROWS, -_rank(found)
    return _WHOLE_COLUMN, -_rank(found)


def _spoils(one: LocatedFinding, divider: str) -> bool:
    """Whether a finding says that a column which divides the batch has wrong values."""
    if isinstance(one.focus, Breaking):
        return divider in one.focus.suspects
    return one.finding.column == divider and one.finding.metric not in _OF_THE_MIX


def _may_fold(cause: LocatedFinding, effect: LocatedFinding, config: TableConfig) -> bool:
    if _is_regraded(cause.finding, config) or _is_regraded(effect.finding, config) or cause.finding.severity == "INFO":
        return False
    is_same_batch = cause.batch is not None and cause.batch is effect.batch
    are_both_standing = cause.batch is effect.batch is None and cause.finding.period == effect.finding.period
    if are_both_standing and isinstance(cause.focus, LostSegments):
        return isinstance(effect.focus, LostSegments)
    return is_same_batch and _explains(cause, effect)


def _explains(cause: LocatedFinding, effect: LocatedFinding) -> bool:
    """Whether one finding of a batch follows from another."""
    reason, result = cause.finding, effect.finding
    divider = effect.focus.column if isinstance(effect.focus, InSegments) else None
    if isinstance(effect.focus, Breaking) and reason.column in effect.focus.involved:
        # A segment looks wrong in a column that is itself broken, since it now holds other rows.
        is_by_a_suspect = isinstance(cause.focus, InSegments) and cause.focus.column in effect.focus.suspects
        return not (is_by_a_suspect or isinstance(cause.focus, LostSegments))
    if isinstance(cause.focus, Breaking):
        return result.column in cause.focus.involved or divider in cause.focus.involved
    if reason.type in ("category_missing", "category_shift") and isinstance(cause.focus, LostSegments | InSegments):
        # Rows that come or go do not change the size of the numbers in another of the same segments, nor fivefold.
        if result.metric == "segment_scale" and (divider == reason.column or result.severity == "CRITICAL"):
            return False
        if result.type == "duplicate_rows":
            return float(reason.current or 0) > float(reason.baseline or 0)
        is_about_size = result.column is None and result.type.startswith("volume")
        return isinstance(effect.focus, LostSegments) or (
            (is_about_size or result.metric in _OF_THE_MIX) and _rank(result) <= _rank(reason)
        )
    if isinstance(cause.focus, InSegments) and isinstance(effect.focus, InSegments):
        return (cause.focus.column, cause.focus.tags[0]) == (effect.focus.column, effect.focus.tags[0])
    if reason.type == result.type == "time_of_day_shift":
        return True
    # A trait that was unheard of, in just as many rows of two columns, is surely in the same rows.
    if isinstance(cause.focus, WithTrait) and cause.focus == effect.focus:
        return reason.current == result.current
    # Whatever is wrong with a column that divides the batch also puts other rows into its segments.
    return divider is not None and divider == reason.column


def _with_effects(cause: LocatedFinding, effects: Sequence[GateFinding]) -> LocatedFinding:
    """A cause is as grave as the gravest of its effects, and names their columns."""
    found = cause.finding
    severities: list[Severity] = [one.severity for one in (found, *effects)]
    found = replace(found, severity=max(severities, key=SEVERITY_RANK.__getitem__))
    if any(one.type == "duplicate_rows" for one in effects):
        found = replace(found, message=f"{found.message} Many of the rows are repeats.")
    own = (found.column or "").split(",")
    others = list(dict.fromkeys(one.column for one in effects if one.column and one.column not in own))
    if others:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        found = replace(found, message=f"{found.message} It also shows in {'; '.join(others[:_MOST_NAMED])}{more}.")
    return cause._replace(finding=found)


def _is_restated_by(effect: GateFinding, cause: GateFinding, config: TableConfig) -> bool:
    """Whether a finding only says again what another says. A finding never hides a graver one."""
    if cause is effect or _rank(cause) < _rank(effect) or _is_regraded(cause, config):
        return False
    is_same_column = cause.column == effect.column
    if is_same_column and cause.type == "type_changed" and cause.severity != "INFO":
        return True
    if is_same_column and cause.type in ("null_rate_change", "category_missing"):
        return effect.metric == "distinct_count"
    if is_same_column and cause.type == "range_change":
        return effect.metric == "mean"
    if is_same_column and cause.type == "orphan_keys":
        return effect.type in ("category_new", "range_change", "text_shape_change") or effect.metric == "distinct_count"
    is_repeated_key = cause.metric == "distinct_ratio" and cause.severity == "CRITICAL"
    if is_repeated_key and effect.type == "duplicate_keys":
        return is_same_column
    # When rows repeat, so do the values of every column.
    if is_repeated_key or cause.type == "duplicate_rows":
        is_about_repeats = effect.type == "cardinality_change" and effect.metric != "distinct_count"
        return is_about_repeats and effect.severity != "CRITICAL"
    return False
