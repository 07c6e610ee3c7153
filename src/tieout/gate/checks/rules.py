"""Judging a rule by what was measured for it."""

from dataclasses import replace
from decimal import Decimal

from tieout.gate import rules
from tieout.gate.findings import GateFinding, finding
from tieout.gate.rules import Bound, Limit, Rule
from tieout.gate.state.clock import HOUR
from tieout.gate.state.rule_counts import RuleCount
from tieout.model.names import shown

_TYPE = "rule_failed"
_WHAT_FAILING_ROWS_DO = {
    rules.Check: "fail it",
    rules.NotNull: "are NULL",
    rules.Accepted: "have a value that it does not accept",
    rules.Matches: "do not match its pattern",
    rules.Within: "are outside its bounds",
    rules.Valid: "have a value that is not valid",
    rules.NotMissing: "have no value, or one that stands for none",
    rules.Length: "are too short or too long",
    rules.MultipleOf: "are no multiple of its number",
    rules.HasColumn: "hold a value of another type",
    rules.Unique: "repeat the key of another",
    rules.References: "have a key that is not in the other table",
}


def judge_rule(rule: Rule, count: RuleCount) -> GateFinding | None:
    """None means that the rule holds."""
    found: GateFinding | None
    if count.flaw:
        found = finding(_TYPE, rule.severity, count.column, "column_type", None, None, count.flaw)
    elif rule.limit:
        found = _limited(rule, rule.limit, count)
    elif isinstance(rule.test, rules.Aggregate):
        found = _metric(rule, rule.test, count)
    elif isinstance(rule.test, rules.Fresh):
        found = _freshness(rule, rule.test, count)
    else:
        found = _failing_rows(rule, count)
    if found is None:
        return None
    where = " in the batch" if rule.only_batch else ""
    return replace(found, rule=rule.name, message=f"The rule {shown(rule.name)} failed{where}: {found.message}")


def _failing_rows(rule: Rule, count: RuleCount) -> GateFinding | None:
    failing, allowed = count.failing or 0, rule.allow.among(count.rows)
    if failing <= allowed:
        return None
    if isinstance(rule.test, rules.FailingRows):
        what = f"its query gives {failing:,} row{'' if failing == 1 else 's'}"
    else:
        what = f"{failing:,} of {count.rows:,} rows {_WHAT_FAILING_ROWS_DO[type(rule.test)]}"
    message = f"{what}, where it allows {allowed:,}." if rule.allow.amount else f"{what}."
    return finding(_TYPE, rule.severity, count.column, "failing_rows", allowed, failing, message, (0, allowed))


def _limited(rule: Rule, limit: Limit, count: RuleCount) -> GateFinding | None:
    if count.failing is None:
        metric, value = "row_count" if isinstance(rule.test, rules.RowCount) else "query_value", count.value
        current = value if value is not None and value.is_finite() else None
        what = "it gives no finite number" if current is None else f"it gives {current:,f}"
    else:
        metric, current = "failing_rows", Decimal(count.failing)
        what = f"{count.failing:,} of {count.rows:,} rows {_WHAT_FAILING_ROWS_DO[type(rule.test)]}"
    if current is not None:
        is_share = limit.is_percent and count.rows > 0
        if _keeps_to(current * 100 / count.rows if is_share else current, limit):
            return None
    message = f"{what}, and that must be {limit.words}."
    reported = current if count.failing is None else count.failing
    return finding(_TYPE, rule.severity, count.column, metric, None, reported, message)


def _keeps_to(value: Decimal, limit: Limit) -> bool:
    is_high_enough = limit.low is None or _reaches(value, limit.low)
    is_low_enough = limit.high is None or _reaches(value, limit.high, is_upper=True)
    return (is_high_enough and is_low_enough) != limit.is_outside


def _metric(rule: Rule, test: rules.Aggregate, count: RuleCount) -> GateFinding | None:
    value = count.value
    if value is None or value.is_nan():
        message = f"the metric is {'NULL' if value is None else 'NaN'}{'' if count.rows else ', since it met no rows'}."
        limit = None
    elif test.low and not _reaches(value, test.low):
        message, limit = f"the metric is {value:,f}, which is too low.", Decimal(test.low.value)
    elif test.high and not _reaches(value, test.high, is_upper=True):
        message, limit = f"the metric is {value:,f}, which is too high.", Decimal(test.high.value)
    else:
        return None
    low, high = (float(end.value) if end else None for end in (test.low, test.high))
    current = value if value is not None and value.is_finite() else None
    return finding(
        _TYPE, rule.severity, count.column, test.expression, _plain(limit), _plain(current), message, (low, high)
    )


def _plain(number: Decimal | None) -> int | float | None:
    """The message has every digit. A result's fields hold what any JSON writer takes."""
    if number is None:
        return None
    return int(number) if number == number.to_integral_value() else float(number)


def _reaches(value: Decimal, bound: Bound, *, is_upper: bool = False) -> bool:
    limit = Decimal(bound.value)
    if value == limit:
        return bound.is_inclusive
    return value < limit if is_upper else value > limit


def _freshness(rule: Rule, test: rules.Fresh, count: RuleCount) -> GateFinding | None:
    allowed, age = test.seconds / HOUR, None if count.value is None else float(count.value)
    if age is None:
        message = "no row has a time that has come."
    elif age > allowed:
        message = f"the newest row is {age:,.1f} hours old."
    else:
        return None
    return finding(_TYPE, rule.severity, count.column, "hours_since_update", allowed, age, message, (0, allowed))
