"""One table: measure it, judge it, and work out the baseline that would follow."""

from dataclasses import dataclass, replace
from typing import Any

from tieout.gate import fixed
from tieout.gate.baseline import Baseline, Step
from tieout.gate.findings import Verdict
from tieout.gate.profile import Profile
from tieout.gate.subject import Subject
from tieout.gate.survey import survey, unique_keys


@dataclass(frozen=True, kw_only=True)
class Occasion:
    now: float
    against: bool = False
    on_sample: bool = False
    just_built: bool = False


@dataclass(frozen=True)
class Examined:
    verdict: Verdict
    profile: Profile
    following: Baseline | None
    """The baseline after learning this reading; None if there is nothing new in it."""
    inferred: dict[str, Any]


def examine(subject: Subject, baseline: Baseline | None, occasion: Occasion) -> Examined:
    start = baseline or Baseline(profile=Profile(rows=0, columns={}), steps=[])
    found = survey(subject, baseline.profile if baseline else None, start.salt, {}, subject.relation)
    profile, verdict = found.profile, Verdict(not_checked=found.not_checked)
    if baseline is None:
        verdict.findings += fixed.new_table(profile, [", ".join(key) for key in subject.keys], occasion.just_built)
    else:
        before = baseline.profile
        verdict.findings += fixed.schema_changes(before, profile)
        if before.rows and not profile.rows:
            verdict.findings.append(fixed.emptied(before.rows, "WARNING" if occasion.on_sample else "CRITICAL"))
        else:
            if not occasion.on_sample:
                verdict += fixed.row_count(before.rows, baseline.peak, profile.rows, subject.rules)
            keys = unique_keys(subject, before)
            verdict += fixed.column_changes(before, profile, keys, subject.rules, occasion.on_sample)
    following = replace(start, profile=profile, steps=[*start.steps, Step(occasion.now, profile.rows)])
    return Examined(verdict, profile, None if baseline and profile.same_as(baseline.profile) else following, {})
