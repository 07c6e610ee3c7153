"""Testing that a table has a column, and that the column is of the type that a contract states."""

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.rule_values import is_among
from tieout.gate.rules import KINDS_OF_TYPE, HasColumn
from tieout.gate.state.outline import can_hold_times
from tieout.gate.state.rule_counts import RuleCount
from tieout.model.names import match_name, shown
from tieout.model.schema import Column, Kind, without_labels
from tieout.sql.relation import Relation
from tieout.sql.text import every

_TYPES_OF_INSTANTS = ("date", "timestamp", "date or time")


def measure_column(reader: TableReader, test: HasColumn, rows: Relation) -> RuleCount:
    """Rows are read only where a column's declared type does not vouch for its values."""
    name = match_name(test.column, reader.outline.columns)
    if name is None:
        return RuleCount(rows=0, column=test.column, flaw="the table has no such column.")
    column = reader.outline.columns[name]
    reader.need([name])
    if not all(_fits(column, type) for type in test.types):
        return RuleCount(rows=0, column=name, flaw=f"the column's type is {shown(without_labels(column.type))}.")
    misfits = misfit_rows(reader, test, Relation(rows.source))
    if misfits is None:
        return RuleCount(rows=0, column=name)
    counted = Relation(rows.source, rows.filters, {**rows.params, **misfits.params})
    met, failing = reader.engine.scan(counted, ["COUNT(*)", reader.dialect.count_if(every(misfits.filters))])
    return RuleCount(rows=int(met or 0), failing=int(failing or 0), column=name)


def _fits(column: Column, type: str) -> bool:
    if column.kind in KINDS_OF_TYPE[type]:
        return True
    if type == "integer":
        return column.whole
    if type == "boolean":
        return column.may_be_boolean or (column.freeform and column.kind == Kind.INTEGER)
    return type in _TYPES_OF_INSTANTS and column.kind == Kind.TEXT and can_hold_times(column)


def misfit_rows(reader: TableReader, test: HasColumn, rows: Relation) -> Relation | None:
    """The rows with a value of another type, or None if the catalog alone decides."""
    name = match_name(test.column, reader.outline.columns)
    if name is None:
        return None
    column, value = reader.outline.columns[name], reader.value(name)
    if not all(_fits(column, type) for type in test.types):
        return None

    terms, params = [], dict[str, object]()
    if "boolean" in test.types and (column.freeform or column.kind != Kind.BOOLEAN):
        is_truth, truths = is_among(reader, name, ("true", "false"), "truth_")
        terms.append(is_truth)
        params.update(truths)
    if column.freeform and {"integer", "number"} & set(test.types):
        terms.append(reader.is_fit_number(name))
    if column.freeform and "integer" in test.types:
        terms.append(f"{reader.dialect.floor(value)} = {value}")
    if column.freeform and can_hold_times(column) and set(_TYPES_OF_INSTANTS) & set(test.types):
        terms.append(f"{reader.seconds(name)} IS NOT NULL")
    if not terms:
        return None
    return rows.where(f"{value} IS NOT NULL AND CASE WHEN {every(terms)} THEN 1 ELSE 0 END = 0", params)
