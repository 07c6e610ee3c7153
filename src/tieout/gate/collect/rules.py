"""Measuring one rule on its own. Only counts and a metric's own value leave the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation

from tieout.gate import rules
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import compare_keys
from tieout.gate.collect.row_rules import count_rows
from tieout.gate.collect.rule_sql import (
    guarded,
    guarded_query,
    guarded_where,
    row_condition,
    spelled,
    with_every_column,
    with_names,
)
from tieout.gate.collect.rule_types import measure_column
from tieout.gate.collect.stacking import exact_value
from tieout.gate.rules import Rule
from tieout.gate.state.clock import HOUR
from tieout.gate.state.outline import can_hold_times
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link, ParentKeys
from tieout.gate.state.rule_counts import NewRows, RuleCount
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.schema import INSTANTS
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import every


@dataclass(frozen=True, kw_only=True)
class RuleSetting:
    """What rules are tested in the light of."""

    catalog: Catalog
    new_rows: NewRows
    time_column: str | None
    now: float


def rows_of(reader: TableReader, rule: Rule, setting: RuleSetting) -> Relation:
    """The table or its batch, before the rule's ``where``."""
    return reader.narrowed_to(setting.new_rows.counted) if rule.only_batch else reader.relation


def narrowed(reader: TableReader, rule: Rule, rows: Relation) -> Relation:
    where = guarded_where(reader, rule)
    return rows.where(where.sql) if where else rows


def measure(watched: TableReader, rule: Rule, setting: RuleSetting) -> RuleCount:
    reader, test = with_every_column(watched), rule.test
    if isinstance(test, rules.RowTest):
        return count_rows(reader, rows_of(reader, rule, setting), {rule: row_condition(reader, rule, test, 0)})[rule]
    rows = narrowed(reader, rule, rows_of(reader, rule, setting))
    match test:
        case rules.Unique(columns):
            earlier = narrowed(reader, rule, reader.relation) if rule.only_batch else None
            return _repeats(reader, [spelled(reader, name) for name in columns], rows, earlier)
        case rules.References():
            link = link_of(reader, test, setting.catalog)
            orphans = compare_keys(reader, link, rows).orphans
            return RuleCount(rows=_count(reader, rows), failing=orphans, column=key_name(link.columns))
        case rules.FailingRows(query):
            from tieout.sql.guard import for_counting

            counted = for_counting(guarded_query(reader, query, "sql"), reader.engine.grammar)
            failing = reader.rows_of_query(counted, with_values=False)
            return RuleCount(rows=_count(reader, rows), failing=_count(reader, failing))
        case rules.Aggregate(expression):
            return _aggregate(reader, expression, rows)
        case rules.Fresh(_, column):
            return _age(reader, time_column_of(reader, column or setting.time_column), rows, setting.now)
        case rules.HasColumn():
            return measure_column(reader, test, rows)
        case rules.RowCount():
            met = _count(reader, rows)
            return RuleCount(rows=met, value=Decimal(met))
        case rules.QueryValue():
            return _query_value(reader, test, rows)
        case rules.Unchecked(_, reason):
            raise TieoutError("unsupported", reason)


def value_query(reader: TableReader, test: rules.QueryValue) -> str:
    """The query as it is run, in brackets."""
    return guarded_query(reader, with_names(reader, test), "query").sql


def _query_value(reader: TableReader, test: rules.QueryValue, rows: Relation) -> RuleCount:
    # Two rows are enough to tell that there is more than one.
    answer = reader.rows_of_query(value_query(reader, test), with_values=True)
    found = reader.engine.rows(reader.dialect.limit(answer.select(["*"]), 2))
    if len(found) > 1 or any(len(row) != 1 for row in found):
        raise TieoutError("config", "Its query must give one value: a single row with a single column.")
    value = _as_number(found[0][0], "query") if found else None
    column = spelled(reader, test.column) if test.column else None
    return RuleCount(rows=_count(reader, rows), value=value, column=column)


def _as_number(value: object, field: str) -> Decimal | None:
    try:
        return None if value is None else Decimal(str(int(value) if isinstance(value, bool) else value))
    except InvalidOperation:
        raise TieoutError("config", f"Its {field} gives no number.") from None


def _count(reader: TableReader, rows: Relation) -> int:
    return int(reader.engine.scan(rows, ["COUNT(*)"])[0] or 0)


def has_whole_key(reader: TableReader, names: Sequence[str]) -> str:
    """As in SQL's own UNIQUE, a key with a NULL in it repeats no other."""
    return every(f"{reader.value(name)} IS NOT NULL" for name in names)


def key_values(reader: TableReader, names: Sequence[str]) -> list[str]:
    for name in names:
        if not reader.outline.columns[name].has_text:
            raise TieoutError("unsupported", f"The values of the column {shown(name)} cannot be compared.")
    return [exact_value(reader, name) for name in names]


def _repeats(reader: TableReader, names: Sequence[str], rows: Relation, all_rows: Relation | None) -> RuleCount:
    """The rows past each key's first. If ``all_rows`` are given, a key's first row may be any of those."""
    dialect, values, has_key = reader.dialect, key_values(reader, names), has_whole_key(reader, names)
    is_counted = every(rows.filters) if all_rows else "1 = 1"
    # The rows with no whole key make groups too, so that one statement also counts all the rows.
    each_key = (all_rows or rows).select(
        [
            *aliased(values, "tie_key_"),
            f"{dialect.count_if(has_key)} AS tie_keyed",
            f"{dialect.count_if(is_counted)} AS tie_counted",
        ],
        dialect.group_by_first(values),
    )
    first_rows = "CASE WHEN tie_counted = tie_keyed THEN 1 ELSE 0 END"
    repeats = f"CASE WHEN tie_keyed > 0 THEN tie_counted - {first_rows} ELSE 0 END"
    groups = Relation(f"({each_key}) AS tie_keys", params=rows.params)
    met, failing = reader.engine.scan(groups, ["SUM(tie_counted)", f"SUM({repeats})"])
    return RuleCount(rows=int(met or 0), failing=int(failing or 0), column=key_name(tuple(names)))


def link_of(reader: TableReader, test: rules.References, catalog: Catalog) -> Link:
    """A parent that is named without a schema is looked for in the default one, and then in the table's own."""
    ((_, parent),) = catalog.named([test.parent], [reader.outline.table.schema]).items()
    if parent is None:
        raise TieoutError("not_found", f"The table {test.parent} is gone.")
    names = [column.name for column in parent.columns]
    parent_columns = tuple(find_name(name, names, "column", shown(parent.name)) for name in test.parent_columns)
    columns = tuple(spelled(reader, name) for name in test.columns)
    return Link(columns, parent, parent_columns, is_declared=True, parent_keys=ParentKeys(0, ""))


def _aggregate(reader: TableReader, expression: str, rows: Relation) -> RuleCount:
    from tieout.sql.guard import guard_aggregate

    metric = guarded(reader, guard_aggregate, expression, "metric")
    met, value = reader.engine.scan(rows, ["COUNT(*)", metric.sql])
    tested = [name for name in reader.outline.columns if name.lower() in metric.columns]
    column = tested[0] if len(tested) == 1 else None
    return RuleCount(rows=int(met or 0), value=_as_number(value, "metric"), column=column)


def time_column_of(reader: TableReader, name: str | None) -> str:
    columns = reader.outline.columns
    times = [spelled(reader, name)] if name else [one for one in columns if columns[one].kind in INSTANTS]
    if len(times) != 1 or not can_hold_times(columns[times[0]]):
        raise TieoutError("config", "It needs a column of dates or timestamps. Name one under column.")
    return times[0]


def _age(reader: TableReader, name: str, rows: Relation, now: float) -> RuleCount:
    """A time in the future says nothing of the last load, so it is passed over."""
    until_now, bounds = reader.compare_time(name, "<=", now, "now")
    newest_time = f"MAX(CASE WHEN {until_now} THEN {reader.seconds(name)} END)"
    met, newest = reader.engine.scan(replace(rows, params={**rows.params, **bounds}), ["COUNT(*)", newest_time])
    hours = None if newest is None else Decimal(now - float(newest)) / HOUR
    return RuleCount(rows=int(met or 0), value=hours, column=name)
