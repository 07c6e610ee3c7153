"""The query that shows the rows which fail a rule, and some of those rows if they were asked for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tieout.gate import rules
from tieout.gate.collect.evidence import sample_of
from tieout.gate.collect.faulty_rows import shown_relation
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import is_orphan
from tieout.gate.collect.rule_sql import guarded, guarded_query, row_condition, spelled, with_every_column
from tieout.gate.collect.rule_types import misfit_rows
from tieout.gate.collect.rules import (
    RuleSetting,
    has_whole_key,
    key_values,
    link_of,
    narrowed,
    time_column_of,
    value_query,
)
from tieout.gate.findings import GateFinding
from tieout.gate.rules import Rule
from tieout.sql.relation import Relation

Sample = Sequence[dict[str, str | None]]


def with_failing_rows(
    watched: TableReader, found: GateFinding, rule: Rule, setting: RuleSetting, show: int
) -> GateFinding:
    reader, test = with_every_column(watched), rule.test
    if isinstance(test, rules.FailingRows):
        query = guarded_query(reader, test.query, "sql").sql
        return replace(found, sql=query[1:-1], sample=_sample_of_query(reader, query, show) if show else None)

    rows = narrowed(
        reader, rule, shown_relation(reader, setting.new_rows.shown) if rule.only_batch else reader.relation
    )
    if isinstance(test, rules.QueryValue):
        return replace(found, sql=value_query(reader, test)[1:-1], sample=[] if show else None)
    if isinstance(test, rules.Aggregate | rules.Fresh | rules.RowCount):
        sql = reader.for_a_person(rows.select([_measured(reader, test, setting)]))
        return replace(found, sql=sql, sample=[] if show else None)

    failing = _failing(reader, rule, rows, setting)
    if failing is None:
        return replace(found, sample=[] if show else None)
    sql = _with_values(reader, failing.select(["*"]), failing)
    if isinstance(test, rules.Matches | rules.Valid) and reader.dialect.needs_added_functions:
        value = reader.value(spelled(reader, test.column))
        sql = f"{rows.select([value, 'COUNT(*) AS times'], [value])} ORDER BY times"
    return replace(found, sql=reader.for_a_person(sql), sample=sample_of(watched, failing, show) if show else None)


def _measured(reader: TableReader, test: rules.Aggregate | rules.Fresh | rules.RowCount, setting: RuleSetting) -> str:
    from tieout.sql.guard import guard_aggregate

    if isinstance(test, rules.RowCount):
        return "COUNT(*)"
    if isinstance(test, rules.Aggregate):
        return guarded(reader, guard_aggregate, test.expression, "metric").sql
    return f"MAX({reader.value(time_column_of(reader, test.column or setting.time_column))})"


def _failing(reader: TableReader, rule: Rule, rows: Relation, setting: RuleSetting) -> Relation | None:
    """None means that no row is to blame, as when a column is missing."""
    test = rule.test
    if isinstance(test, rules.HasColumn):
        return misfit_rows(reader, test, rows)
    if isinstance(test, rules.References):
        return rows.where(is_orphan(reader, link_of(reader, test, setting.catalog)))
    if isinstance(test, rules.Unique):
        return _repeating(reader, rule, [spelled(reader, name) for name in test.columns], rows)
    if not isinstance(test, rules.RowTest):
        return None
    condition = row_condition(reader, replace(rule, where=None), test, 0)
    return rows.where(condition.is_failing, condition.params)


def _repeating(reader: TableReader, rule: Rule, names: Sequence[str], rows: Relation) -> Relation:
    """Each row past its key's first. A row that the rule is about is the first only if no other row is."""
    is_met = f"CASE WHEN {' AND '.join(f'({one})' for one in rows.filters) or '1 = 1'} THEN 1 ELSE 0 END"
    keyed = narrowed(reader, rule, reader.relation).where(has_whole_key(reader, names))
    flagged = Relation(f"({keyed.select(['*', f'{is_met} AS tie_is_met'])}) AS tie_flagged")
    place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(key_values(reader, names))} ORDER BY tie_is_met)"
    numbered = flagged.select(["tie_flagged.*", f"{place} AS tie_repeat"])
    return Relation(f"({numbered}) AS tie_numbered", ("tie_repeat > 1 AND tie_is_met = 1",))


def _with_values(reader: TableReader, sql: str, rows: Relation) -> str:
    """The only parameters are the rule's own values, so they may be printed."""
    from tieout.sql.guard import literal

    pieces = sql.split("\0")
    pieces[1::2] = [literal(rows.params[name], reader.dialect.sqlglot_dialect) for name in pieces[1::2]]
    return "".join(pieces)


def _sample_of_query(reader: TableReader, query: str, show: int) -> Sample:
    """A name that two of the query's columns share cannot be selected, so those are left out."""
    columns = reader.engine.describe(Relation(f"{query} AS tie_rule"))
    times = Counter(column.name.lower() for column in columns)
    named = {column.name: column for column in columns if times[column.name.lower()] == 1}
    rows = reader.rows_of_query(query, with_values=True)
    return sample_of(replace(reader, outline=replace(reader.outline, columns=named)), rows, show)
