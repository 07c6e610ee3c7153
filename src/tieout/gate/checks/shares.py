"""What the column checks have in common: what they yield, and how a share that left its band is graded and told."""

from collections.abc import Callable, Iterator

from tieout.gate.checks.metrics import SHARES, Share
from tieout.gate.checks.series import Comparison, Series
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.judgement import Focused, Metric
from tieout.model.findings import Severity
from tieout.model.records import Point

Outcomes = Iterator[GateFinding | Focused | Point | Metric]
"""A check yields its findings, and a ``Point`` for each metric that it judged by a learned band.

That metric's fixed limit then no longer applies. A bare ``Metric`` lifts a fixed limit without drawing a point.
"""
ColumnCheck = Callable[[Series], Outcomes]

NEVER = 0.01
"""A share that has never passed this counts as unheard of."""
FAR_OUTSIDE = 1.5
"""A CRITICAL finding lies this many band widths from the usual value, so that it is no near miss."""
SURE_FACTOR = 5
"""Business does not grow fivefold overnight, but a change of unit does that and more."""

# A share is surely broken if it leaps this far past its record: less for a trait that was unheard of.
_LEAP_IF_UNHEARD_OF = 0.1
_LEAP = 0.3
# The leap must also dwarf the share's earlier swings.
_LEAP_IN_SWINGS = 4


def severity_of(share: Comparison) -> Severity:
    """It is CRITICAL if many rows are affected, far past anything before, in a share that had been calm."""
    leap = abs(share.value - share.worst)
    largest_swing = abs(share.worst - share.usual)
    was_unheard_of = min(share.worst, 1 - share.worst) <= NEVER and largest_swing <= NEVER
    least_leap = _LEAP_IF_UNHEARD_OF if was_unheard_of else max(_LEAP, _LEAP_IN_SWINGS * largest_swing)
    return "CRITICAL" if share.excess >= FAR_OUTSIDE and leap >= least_leap else "WARNING"


def share_finding(
    series: Series, type: str, metric: str, share: Comparison, trait: str, severity: Severity | None = None
) -> GateFinding:
    """``trait`` completes "12% of ...". Unless a severity is given, ``severity_of`` decides."""
    message = f"{share.value:.1%} of {trait}, where {share.low:.1%} to {share.high:.1%} was expected."
    severity = severity or severity_of(share)
    return finding(type, severity, series.column, metric, share.usual, share.value, message, share.band)


def check_rise(
    series: Series,
    type: str,
    metric: str,
    trait: str,
    *,
    matters: float,
    severity: Severity | None = None,
    share: Share | None = None,
) -> Outcomes:
    """The whole check for a share that must not rise. Unless ``share`` is given, it is that of the metric's name."""
    if compared := series.compare_share(type, share or SHARES[metric], matters):
        yield series.point(metric, compared)
        if compared.is_outside:
            yield share_finding(series, type, metric, compared, trait, severity)
