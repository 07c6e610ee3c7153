"""How unlikely a count is, where it is too small or too rare for a band."""

from collections.abc import Sequence
from math import exp, lgamma, log
from typing import NamedTuple

from tieout.gate.checks.forecast import median

# What has never happened is news at this chance. It also needs three rows, since any table has a stray one or two.
_UNLIKELY = 1e-3
_FEWEST_HITS = 3
# What has happened before comes in bursts, so it must be far less likely, and far past its record.
_VERY_UNLIKELY = 1e-6
_TIMES_THE_RECORD = 4
# A rate comes in bursts if it has been this many times its median, and this high, in three batches.
_BURST_IN_MEDIANS = 3
_LEAST_BURST = 0.01
_BURSTS_FOR_A_HABIT = 3
# The next burst may be this many times the largest so far, but not this much more.
_NEXT_BURST = 2.5
_LARGEST_STEP = 0.15
# Once the terms of a tail are this small beside their sum, the rest do not matter.
_NEGLIGIBLE = 1e-6


class Hits(NamedTuple):
    """How many rows had some trait, and among how many."""

    found: float
    trials: float

    @property
    def share(self) -> float:
        return self.found / self.trials if self.trials else 0.0


def pooled(counts: Sequence[Hits]) -> Hits:
    return Hits(sum(hits.found for hits in counts), sum(hits.trials for hits in counts))


def chance_of_at_least(hits: Hits, rate: float) -> float:
    """The upper tail of the binomial law. It is given as 1 for a count that is no more than its mean."""
    count, trials = round(hits.found), round(hits.trials)
    if count <= trials * rate or count > trials:
        return 1.0
    if rate <= 0:
        return 0.0
    ways = lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)
    term = total = exp(ways + count * log(rate) + (trials - count) * log(1 - rate))
    while count < trials and term > _NEGLIGIBLE * total:
        term *= (trials - count) / (count + 1) * rate / (1 - rate)
        total += term
        count += 1
    return total


def chance_of_none(expected: float, dispersion: float) -> float:
    """The chance of no rows, if their count has a variance of ``dispersion`` times its mean (negative binomial)."""
    if dispersion <= 1:
        return exp(-expected)
    return exp(-expected * log(dispersion) / (dispersion - 1))


def next_burst(rates: Sequence[float]) -> float:
    """How high a rate may go that comes in bursts, as cancellations do in storms. It is 0 for any other rate.

    Bursts have a long tail, so a new record is a multiple of the old one.
    """
    least = max(_BURST_IN_MEDIANS * median(rates), _LEAST_BURST)
    if sum(rate > least for rate in rates) < _BURSTS_FOR_A_HABIT:
        return 0.0
    return min(_NEXT_BURST * max(rates), max(rates) + _LARGEST_STEP)


def is_unheard_of(now: Hits, past: Sequence[Hits]) -> bool:
    """Whether a batch has more of something than a past with none or few of it allows."""
    if now.found < _FEWEST_HITS:
        return False
    before = pooled(past)
    # If nothing had changed, each hit would be in this batch only as often as any row is.
    share_of_rows = now.trials / (now.trials + before.trials)
    chance = chance_of_at_least(Hits(now.found, now.found + before.found), share_of_rows)
    if not before.found:
        return chance <= _UNLIKELY
    # One hit in a tiny batch is no record for a large one.
    record = max(hits.found / max(hits.trials, now.trials / 2) for hits in past)
    return chance <= _VERY_UNLIKELY and now.share >= _TIMES_THE_RECORD * record
