"""A rule as SQL: the rows that it is about, and the condition of those that fail it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tieout.gate import rules
from tieout.gate.collect.reader import Condition, TableReader
from tieout.gate.collect.rule_values import as_text, has_length, is_among, is_missing, is_multiple, is_within
from tieout.gate.rules import Rule
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.schema import Column, Kind
from tieout.sql.text import Params, bind, every

if TYPE_CHECKING:
    from tieout.sql.guard import Guarded

_WORDS_FOR_THE_TABLE = ("object", "table", "model")
# Quotes around a placeholder are replaced along with it, since the name brings its own.
_PLACEHOLDER = re.compile(r"""(?P<quote>["`]?)\$?\{(?P<word>object|table|model|property|column|field)\}(?P=quote)""")


@dataclass(frozen=True, kw_only=True)
class RowCondition:
    """A rule on single rows, ready to be counted."""

    is_met: str | None
    """The condition of the rule's ``where``."""
    is_failing: str
    """It includes that condition."""
    params: Params
    column: str | None
    """The column that it tests, if that is a single one."""
    can_ride: bool
    """Whether it can be counted in the scan of the whole table, which has only the watched columns."""


def with_every_column(reader: TableReader) -> TableReader:
    """A rule may test a column that the config leaves unwatched."""
    watched = reader.outline.columns
    columns = {column.name: watched.get(column.name, column) for column in reader.outline.table.columns}
    return replace(reader, outline=replace(reader.outline, columns=columns))


def spelled(reader: TableReader, name: str) -> str:
    found = find_name(name, reader.outline.columns, "column", shown(reader.outline.table.name))
    reader.need([found])
    return found


def guarded(reader: TableReader, guard: Callable[[str, str, str], "Guarded"], text: str, field: str) -> "Guarded":
    """An expression on the table's own rows."""
    checked = _without_parameters(guard(text, reader.dialect.sqlglot_dialect, f"Its {field}"), field)
    mentioned = [column for column in reader.outline.table.columns if column.name.lower() in checked.columns]
    for column in mentioned:
        # Of such a column, a streamed engine hands over only whether it is NULL.
        if reader.engine.copies and not column.has_text:
            problem = f"Its {field} reads the column {shown(column.name)}, whose type does not arrive whole"
            raise TieoutError("unsupported", f"{problem}. Write the rule as sql, which the server runs.")
    reader.need([column.name for column in mentioned])
    return checked


def guarded_query(reader: TableReader, text: str, field: str) -> "Guarded":
    """A whole query, which the server runs."""
    from tieout.sql.guard import guard_query

    return _without_parameters(guard_query(text, reader.engine.grammar, f"Its {field}"), field)


def _without_parameters(checked: "Guarded", field: str) -> "Guarded":
    if checked.names:
        raise TieoutError("config", f"Its {field} takes no :parameters. Write its values out.")
    return checked


def guarded_where(reader: TableReader, rule: Rule) -> "Guarded | None":
    return _guarded_condition(reader, rule.where, "where") if rule.where else None


def _guarded_condition(reader: TableReader, text: str, field: str) -> "Guarded":
    # The guard's parser is slow to import, and many rules have no SQL.
    from tieout.sql.guard import guard_filter

    return guarded(reader, guard_filter, text, field)


def row_condition(watched: TableReader, rule: Rule, test: rules.RowTest, number: int) -> RowCondition:
    """``number`` keeps the names of one rule's parameters apart from another's."""
    reader, where = with_every_column(watched), guarded_where(watched, rule)
    by_lower_case = {name.lower(): name for name in reader.outline.columns}
    written = [where] if where else []
    if isinstance(test, rules.Check):
        check = _guarded_condition(reader, test.expression, "check")
        if check.is_plain and not check.columns:
            raise TieoutError("config", "Its check names no column. See that no name is quoted as if it were text.")
        is_failing, params = f"NOT {check.sql}", dict[str, object]()
        tested = [by_lower_case[name] for name in check.columns if name in by_lower_case]
        if len(tested) == 1 and check.sql.strip('( )"`').lower() == tested[0].lower():
            _require_truths(reader.outline.columns[tested[0]])
        written.append(check)
    else:
        tested = [spelled(reader, test.column)]
        is_failing, bound = _fails_in_column(reader, tested[0], test, f"rule{number}_")
        params = dict(bound)

    used = [*tested, *(by_lower_case.get(name) for one in written for name in one.columns)]
    is_all_watched = all(name in watched.outline.columns for name in used)
    return RowCondition(
        is_met=where.sql if where else None,
        is_failing=every([where.sql, is_failing]) if where else is_failing,
        params=params,
        column=tested[0] if len(tested) == 1 else None,
        can_ride=is_all_watched and all(one.is_plain for one in written) and not rule.only_batch,
    )


def _require_truths(column: Column) -> None:
    """Some engines take any number for a truth, so a check that was left unfinished would pass."""
    if column.kind != Kind.BOOLEAN and not column.may_be_boolean:
        raise TieoutError("config", f"Its check is only the column {shown(column.name)}. Compare it with something.")


def _fails_in_column(reader: TableReader, name: str, test: rules.ColumnTest, prefix: str) -> Condition:
    params: Params = {}
    match test:
        case rules.NotNull():
            return f"{reader.value(name)} IS NULL", {}
        case rules.Accepted(_, values):
            holds, params = is_among(reader, name, values, prefix)
        case rules.Within(_, low, high):
            holds = is_within(reader, name, low, high)
        case rules.Matches(_, pattern, is_search):
            holds, params = _matches(reader, name, pattern, is_search, prefix)
        case rules.Valid(_, values, pattern):
            is_listed, listed = is_among(reader, name, values, prefix)
            has_match, searched = _matches(reader, name, pattern, is_search=True, parameter=prefix)
            holds, params = every([is_listed, has_match]), {**listed, **searched}
        case rules.NotMissing(_, values):
            return is_missing(reader, name, values, prefix)
        case rules.Length(_, least, most):
            holds = has_length(reader, name, least, most)
        case rules.MultipleOf(_, factor):
            holds = is_multiple(reader, name, factor)
    return f"{reader.value(name)} IS NOT NULL AND NOT ({holds})", params


def _matches(reader: TableReader, name: str, pattern: str, is_search: bool, parameter: str) -> Condition:
    from tieout.sql.patterns import portable

    whole_pattern = reader.dialect.whole_pattern.format(portable(pattern, is_search))
    return reader.dialect.matches_whole(as_text(reader, name), bind(parameter)), {parameter: whole_pattern}


def with_names(reader: TableReader, test: rules.QueryValue) -> str:
    """A contract's query, with the quoted names of the table and the column in place of its placeholders."""

    def name_for(placeholder: re.Match[str]) -> str:
        if placeholder["word"] in _WORDS_FOR_THE_TABLE:
            copies = reader.engine.copies
            return (reader.engine.relation(reader.outline.table) if copies else reader.relation).source
        if test.column is None:
            raise TieoutError("config", f"Its query has {placeholder[0]}, but it stands under no property.")
        return reader.dialect.quote(spelled(reader, test.column))

    return _PLACEHOLDER.sub(name_for, test.query)
