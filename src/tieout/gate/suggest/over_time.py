"""What takes a table's time into account: sets of values that have stopped growing, and steady arrivals."""

from collections.abc import Iterator
from itertools import pairwise

from tieout.gate import naming, rules
from tieout.gate.checks.rules import judge_rule
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.rule_values import as_text
from tieout.gate.collect.rules import RuleSetting, measure
from tieout.gate.state.clock import DAY
from tieout.gate.suggest.facts import ColumnFacts, Facts
from tieout.gate.suggest.result import Suggestion
from tieout.gate.suggest.trial import Candidate
from tieout.model.schema import INSTANTS, Kind
from tieout.sql.relation import Relation, aliased

_MOST_IN_A_SET = 20
_LONGEST_IN_A_SET = 100
# Where one value is rarer than this, others are likely to exist that have not been seen.
_FEWEST_OF_EACH_VALUE = 20
# Arrivals are steady if, over this many days, none came later than the longest gap after the one before.
_DAYS_LOOKED_AT = 28
_LONGEST_GAP_IN_DAYS = 4
# A day's rows may be loaded a day later, and a date counts from its midnight.
_SPARE_DAYS = 2


def time_column(reader: TableReader, facts: Facts) -> ColumnFacts | None:
    """The column that best tells when a row arrived."""
    times = [one for one in facts.well_filled(*INSTANTS) if naming.time_role(one.name) != naming.TimeRole.OTHER_EVENT]
    configured = facts.columns.get(reader.outline.config.time_column or "")
    best = min(times, key=lambda one: naming.time_role(one.name), default=None)
    return configured if configured and configured.kind in INSTANTS else best


def closed_sets(reader: TableReader, facts: Facts, time: ColumnFacts | None) -> Iterator[ColumnFacts]:
    """The columns whose few values are all common, and all came in the first half of the table's time."""
    for column in facts.well_filled(Kind.TEXT):
        if not 1 < column.distinct <= _MOST_IN_A_SET or column.most > _LONGEST_IN_A_SET:
            continue
        first_time = f"MIN({reader.seconds(time.name)})" if time else "0"
        groups = _each_value(reader, column.name, "COUNT(*) AS tie_rows", f"{first_time} AS tie_first")
        rarest, last_to_come = reader.engine.scan(groups, ["MIN(tie_rows)", "MAX(tie_first)"])
        is_growing = time is not None and float(last_to_come or 0) > (time.least + time.most) / 2
        if int(rarest or 0) >= _FEWEST_OF_EACH_VALUE and not is_growing:
            yield column


def accepted_values(reader: TableReader, column: ColumnFacts) -> Candidate:
    """This is the only place where row values leave the engine."""
    # Some engines compare text as bytes, so the text itself is fetched beside its exact form.
    groups = _each_value(reader, column.name, f"MIN({as_text(reader, column.name)}) AS tie_text")
    listed = reader.dialect.limit(groups.select(["tie_text"]), _MOST_IN_A_SET)
    values = tuple(sorted(str(value) for (value,) in reader.engine.rows(listed, groups.params)))
    claim = f"each of the {len(values)} values is common in the"
    return Candidate(rules.Accepted(column.name, values), claim, (column.name,))


def _each_value(reader: TableReader, name: str, *aggregates: str) -> Relation:
    value = [reader.dialect.by_code_points(as_text(reader, name))]
    rows = reader.relation.where(f"{reader.value(name)} IS NOT NULL")
    groups = rows.select([*aliased(value, "tie_value_"), *aggregates], reader.dialect.group_by_first(value))
    return Relation(f"({groups}) AS tie_values", params=rows.params)


def freshness(reader: TableReader, time: ColumnFacts, setting: RuleSetting) -> Suggestion | None:
    today = int(setting.now // DAY)
    start = today - _DAYS_LOOKED_AT
    if time.least > start * DAY or time.most < start * DAY:
        return None
    day = reader.day_number(time.name)
    has_rows = [f"MAX(CASE WHEN {day} = {number} THEN 1 ELSE 0 END)" for number in range(start, today)]
    found = reader.engine.scan(
        reader.relation.where(*reader.compare_time(time.name, ">=", start * DAY, "start")), has_rows
    )
    days = [number for number, has_any in enumerate(found, start) if has_any]
    gap = max(later - earlier for earlier, later in pairwise([start - 1, *days, today]))
    if gap > _LONGEST_GAP_IN_DAYS:
        return None
    rule = rules.Rule(name="", place="", test=rules.Fresh((gap + _SPARE_DAYS) * DAY, time.name))
    if judge_rule(rule, measure(reader, rule, setting)):
        return None
    return Suggestion(rule.test, f"rows came on {len(days)} of the last {_DAYS_LOOKED_AT} days, at most {gap}d apart")
