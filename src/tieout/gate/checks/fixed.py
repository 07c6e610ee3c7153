"""The checks with fixed limits: a profile's row count and columns against the profile before it."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from tieout.gate import naming
from tieout.gate.checks.series import SLACK, rounding_error
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, amount, finding
from tieout.gate.state.judgement import Judgement
from tieout.gate.state.profile import NEAR_UNIQUE, ColumnProfile, Profile
from tieout.model.findings import Severity
from tieout.model.records import Point


class Limits(NamedTuple):
    warning: float
    critical: float


# These are the limits that the manual promises. They are wide, since they must suit a table of which little is known.
DROP_PERCENT = Limits(20.0, 50.0)
GROWTH_PERCENT = Limits(100.0, 300.0)
NULL_POINTS = Limits(10.0, 30.0)
DEVIATIONS = 3.0
CARDINALITY_PERCENT = 50.0

# A column that is named as a key and was unique in this many rows is one. A few stray repeats prove nothing.
_ROWS_TO_PROVE_A_KEY = 100
_MORE_THAN_STRAY = 0.95
# If the ratio of distinct values changed by a factor in this range, the values only came and went with the rows.
_SAME_RATIO = (0.8, 1.25)
# A sample finds nearly all of so few values.
_FEW_VALUES = 5
# Chance decides which of the rare values a sample holds, so their count may move by this many standard deviations.
# A rise by half is a smaller step than a fall by half, and so needs more.
_NOISE_OF_A_FALL = 2
_NOISE_OF_A_RISE = 3.5


def grade(size: float, limits: Limits, own_limit: float | None = None) -> Severity | None:
    """Reaching a limit counts. A user's own limit replaces the WARNING one, and nothing below it is CRITICAL."""
    size += SLACK
    if size < (own_limit or limits.warning):
        return None
    return "CRITICAL" if size >= limits.critical else "WARNING"


def check_row_count(before: int, peak: int, rows: int, config: TableConfig) -> Judgement:
    """``peak`` is the count before the present run of drops, which add up."""
    drop, growth = config.limit("volume_drop"), config.limit("volume_spike")
    low = min(before, peak * (1 - (drop or DROP_PERCENT.warning) / 100))
    high = before * (1 + (growth or GROWTH_PERCENT.warning) / 100)
    findings = []
    if rows < min(before, peak) and (severity := grade((peak - rows) / peak * 100, DROP_PERCENT, drop)):
        message = f"The row count fell from {peak:,} to {rows:,} ({rows / peak - 1:+.1%})."
        findings.append(finding("volume_drop", severity, None, "row_count", peak, rows, message, (low, high)))
    elif 0 < before < rows and (severity := grade((rows - before) / before * 100, GROWTH_PERCENT, growth)):
        message = f"The row count rose from {before:,} to {rows:,} ({rows / before - 1:+.1%})."
        findings.append(finding("volume_spike", severity, None, "row_count", before, rows, message, (low, high)))
    return Judgement(findings, [Point(None, "row_count", rows, low, high)])


def check_columns(
    before: Profile, now: Profile, unique_keys: Collection[str], config: TableConfig, on_sample: bool
) -> Judgement:
    """``on_sample`` says that the table was built on part of the data, where fewer values are no fault."""
    judgement, earlier = Judgement(), {**before.columns, **before.keys}
    for name, new in {**now.columns, **now.keys}.items():
        old = earlier.get(name)
        if old is None or not old.rows or old.type != new.type:
            continue
        if name in now.columns:
            judgement += _null_rate(name, old, new, config.limit("null_rate_change", name))
            judgement += _mean(name, old, new, config.limit("distribution_shift", name) or DEVIATIONS)
        own_limit = config.limit("cardinality_change", name)
        if (old.distinct_ratio or 0) >= NEAR_UNIQUE:
            judgement += _distinct_ratio(name, old, new, own_limit, name in unique_keys)
        else:
            judgement += _distinct_count(name, old, new, own_limit, on_sample)
    return judgement


def _null_rate(name: str, old: ColumnProfile, new: ColumnProfile, own_limit: float | None) -> Judgement:
    usual, rate, width = old.null_rate, new.null_rate, (own_limit or NULL_POINTS.warning) / 100
    band = (max(0.0, usual - width), min(1.0, usual + width))
    judgement = Judgement(points=[Point(name, "null_rate", rate, *band)])
    severity = grade(abs(rate - usual) * 100, NULL_POINTS, own_limit)
    if severity is None:
        return judgement
    message = f"The share of NULLs went from {usual:.1%} to {rate:.1%}."
    found = finding("null_rate_change", severity, name, "null_rate", usual, rate, message, band)
    return replace(judgement, findings=[found])


def _mean(name: str, old: ColumnProfile, new: ColumnProfile, deviations: float) -> Judgement:
    if old.mean is None or new.mean is None:
        return Judgement()
    # A constant column has no deviation, and rounding alone must not count as a shift.
    width = max(deviations * (old.deviation or 0), rounding_error(old.mean))
    has_moved = abs(new.mean - old.mean) > width * (1 + SLACK)
    if old.mean_is_private or new.mean_is_private:
        return Judgement([private_shift(name, "mean", "WARNING")] if has_moved else [])
    band = (old.mean - width, old.mean + width)
    judgement = Judgement(points=[Point(name, "mean", new.mean, *band)])
    if not has_moved:
        return judgement
    message = (
        f"The mean went from {amount(old.mean)} to {amount(new.mean)},"
        f" where the standard deviation was {amount(old.deviation or 0)}."
    )
    found = finding("distribution_shift", "WARNING", name, "mean", old.mean, new.mean, message, band)
    return replace(judgement, findings=[found])


def private_shift(name: str | None, metric: str, severity: Severity) -> GateFinding:
    message = "The mean is outside its expected range. It is of too few rows to be shown without showing their values."
    return finding("distribution_shift", severity, name, metric, None, None, message)


def _allowed_change(own_limit: float | None) -> float:
    return (own_limit or CARDINALITY_PERCENT) / 100 - SLACK


def _distinct_ratio(
    name: str, old: ColumnProfile, new: ColumnProfile, own_limit: float | None, is_key: bool
) -> Judgement:
    was, ratio = old.distinct_ratio, new.distinct_ratio
    if not (was and ratio):
        return Judgement()
    least = was * (1 - _allowed_change(own_limit))
    band = (1.0 if is_key else least, 1.0)
    judgement = Judgement(points=[Point(name, "distinct_ratio", ratio, *band)])

    acted_as_key = old.unique and old.among >= _ROWS_TO_PROVE_A_KEY and naming.is_key_like(name)
    must_be_unique = is_key or (acted_as_key and ratio <= _MORE_THAN_STRAY)
    is_broken_key = must_be_unique and new.counted == "exact" and ratio < 1
    # A sample is more nearly unique than its whole, so a ratio from one cannot be held against a full count.
    is_comparable = old.counted != "sample" or new.counted == "sample"
    has_fallen = ratio <= least and is_comparable
    if not (has_fallen or (is_broken_key and own_limit is None)):
        return judgement
    message = f"Only {new.distinct:,} of {new.among:,} values are distinct ({ratio:.2%}), where {was:.2%} were."
    severity: Severity = "CRITICAL" if is_broken_key else "WARNING"
    found = finding("cardinality_change", severity, name, "distinct_ratio", was, ratio, message, band)
    return replace(judgement, findings=[found])


def _distinct_count(
    name: str, old: ColumnProfile, new: ColumnProfile, own_limit: float | None, on_sample: bool
) -> Judgement:
    if not (old.distinct and new.distinct and old.distinct_ratio and new.distinct_ratio):
        return Judgement()
    allowed = _allowed_change(own_limit)
    low, high = old.distinct * (1 - allowed), old.distinct * (1 + allowed)
    judgement = Judgement(points=[Point(name, "distinct_count", new.distinct, low, high)])

    rose, fell = new.distinct >= high, new.distinct <= low
    if on_sample:
        fell = False
    elif _SAME_RATIO[0] <= new.distinct_ratio / old.distinct_ratio <= _SAME_RATIO[1]:
        return judgement
    # A sample misses rare values. So a count that is newly sampled may fall, and one that no longer is may rise.
    was_sampled, is_sampled = old.counted == "sample", new.counted == "sample"
    if is_sampled and not was_sampled:
        fell = False
    if was_sampled and not is_sampled:
        rose = False
    is_noise = (was_sampled or is_sampled) and _is_sampling_noise(old.distinct, new.distinct)
    if is_noise or not (rose or fell):
        return judgement
    where = " in a sample" if is_sampled else ""
    message = f"The number of distinct values{where} went from {old.distinct:,} to {new.distinct:,}."
    band = (low, high)
    found = finding("cardinality_change", "WARNING", name, "distinct_count", old.distinct, new.distinct, message, band)
    return replace(judgement, findings=[found])


def _is_sampling_noise(before: int, now: int) -> bool:
    has_become_constant = now == 1 and before > 2
    deviations = _NOISE_OF_A_RISE if now > before else _NOISE_OF_A_FALL
    noise: float = 2 if min(before, now) <= _FEW_VALUES else deviations * (before + now) ** 0.5
    return abs(now - before) <= noise and not has_become_constant
