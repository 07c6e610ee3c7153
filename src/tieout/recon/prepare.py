"""A text file's cells, given their kinds: checked, every one, and put in the spelling that decides equality."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.local.datafile import Reading
from tieout.local.grid import Grid
from tieout.local.workspace import Workspace, literal
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, Column, Kind
from tieout.recon.equality import TEXTS, Rule
from tieout.recon.sides import Side
from tieout.recon.spelling import MACROS, TEXT, Spelled, select_spelled
from tieout.sql.relation import Relation
from tieout.sql.text import every

_NUMBER_ADVICE = (
    "a number. Pass --decimal-comma for 1,5 or --null-text for words such as NA; thousands marks and units must go"
)
_TIME_ADVICE = "in ISO 8601. Pass its --date-format, such as %d/%m/%Y, or --null-text for words such as NA"
_EXPECTED = {
    **dict.fromkeys(NUMBERS | TEXTS, _NUMBER_ADVICE),
    Kind.DATE: f"a date {_TIME_ADVICE}",
    Kind.TIMESTAMP: f"a timestamp {_TIME_ADVICE}",
    Kind.BOOLEAN: "true, false, 1 or 0. Pass --null-text for words such as NA",
    Kind.BINARY: "bytes in hex. Pass --null-text for words such as NA",
}
_FILTER_TYPES = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.UNTYPED), "DECIMAL(38, 12)"),
    **{kind: kind.upper() for kind in (Kind.BOOLEAN, Kind.DATE, Kind.TIME, Kind.TIMESTAMP, Kind.UUID)},
    Kind.FLOAT: "DOUBLE",
}


def prepare(
    side: Side, role: int, rules: Sequence[Rule], summed: Collection[Column], reading: Reading, workspace: Workspace
) -> Side:
    """The side as a table that queries can read by column name. The first rule for a column is the one that counts."""
    if side.grid is None:
        return side
    grid, engine = side.grid, workspace.engine
    workspace.define(MACROS)
    _check_date_formats(reading, workspace)
    ruled = {rule.columns[role]: rule for rule in reversed(rules)}
    cells = {"n": Spelled(f"rowid - (SELECT min(rowid) FROM {grid.table})")}
    spelled = {"n": Spelled("n")}
    for at, column in enumerate(grid.columns):
        rule = ruled.get(column)
        cells[f"c{at}"] = Spelled(grid.cell(column), _cell(TEXT, rule, reading))
        spelled[f"c{at}"] = Spelled(f"c{at}", rule.spell(role, TEXT) if rule else TEXT)
    table, plain = workspace.new_name(), Relation(f"({select_spelled(Relation(grid.table), cells)})")
    engine.look_up(f"CREATE TEMP TABLE {table} AS {select_spelled(plain, spelled)}")
    _check_cells(grid, table, ruled, summed, workspace)
    engine.look_up(f"DROP TABLE {grid.table}")
    names = [engine.quote(column.name) for column in grid.columns]
    source = f"SELECT {', '.join(f'c{at} AS {name}' for at, name in enumerate(names))} FROM {table}"
    if side.relation.filters:
        typed = [
            f"{_for_filter(f'c{at}', ruled.get(column), table, workspace)} AS {names[at]}"
            for at, column in enumerate(grid.columns)
            if column.name.lower() in side.filter_columns
        ]
        rows = f"SELECT {', '.join(['n AS tie_row', *typed])} FROM {table}"
        source += f" WHERE n IN (SELECT tie_row FROM ({rows}) WHERE {every(side.relation.filters)})"
    return replace(side, relation=Relation(f"({source})", params=side.relation.params))


def _cell(cell: str, rule: Rule | None, reading: Reading) -> str:
    """A cell with the file's own ways undone."""
    if reading.null_text:
        cell = f"if({cell} IN ({', '.join(map(literal, reading.null_text))}), NULL, {cell})"
    kind = rule.kind if rule else Kind.UNTYPED
    if kind not in TEXTS:
        cell = f"if(trim({cell}) = '', {cell}, trim({cell}))"  # blanks around a number or a date mean nothing
    if reading.decimal_comma and kind in NUMBERS | {Kind.UNTYPED}:
        # Between two text files only one may have decimal commas, so there a number needs its comma to be changed.
        whole = "[+-]?([0-9]+|[1-9][0-9]{0,2}([. \u00a0\u202f][0-9]{3})+)"
        number = f"{whole}(,[0-9]+){'?' if kind in NUMBERS else ''}([eE][+-]?[0-9]+)?"
        converted = f"replace(regexp_replace({cell}, '[. \u00a0\u202f]', '', 'g'), ',', '.')"
        rest = f"replace({cell}, '.', '?')" if kind in NUMBERS else cell
        cell = f"if(regexp_full_match({cell}, '{number}'), {converted}, {rest})"
    if reading.date_format and kind in INSTANTS | {Kind.UNTYPED}:
        tries = [_parsed(cell, spelling, kind) for spelling in reading.date_format]
        cell = f"coalesce({', '.join(tries)}, {cell})"
    return cell


def _parsed(cell: str, spelling: str, kind: Kind) -> str:
    moment = f"try_strptime({cell}, {literal(spelling)})"
    if kind == Kind.UNTYPED and not any(field in spelling for field in ("%H", "%I", "%-H", "%-I")):
        moment = f"CAST({moment} AS DATE)"
    # %Y takes a year of two digits as one in the first century.
    return f"if(year({moment}) < 100 AND NOT regexp_matches({cell}, '[0-9]{{4}}'), NULL, {moment} || '')"


def _check_cells(
    grid: Grid, table: str, ruled: dict[Column, Rule], summed: Collection[Column], workspace: Workspace
) -> None:
    checks: list[tuple[Column, Kind, str, str]] = []
    for at, column in enumerate(grid.columns):
        kind = ruled[column].kind if column in ruled else Kind.TEXT
        if kind == Kind.JSON:
            checks.append((column, kind, f"c{at}", f"NOT json_valid(c{at})"))
        elif kind not in TEXTS:
            checks.append((column, kind, f"c{at}", f"starts_with(c{at}, '?')"))
        elif column in summed:
            checks.append((column, kind, f"c{at}", f"NOT regexp_full_match(c{at}, '{NUMBER_PATTERN}')"))
    if not checks:
        return
    firsts = [f"min((n, {cell} IN ('?', ''))) FILTER ({wrong})" for *_, cell, wrong in checks]
    found = workspace.engine.look_up(f"SELECT {', '.join(firsts)} FROM {table}")[0]
    faults = [(*first, at) for at, first in enumerate(found) if first]
    if faults:
        row, empty, at = min(faults)
        column, kind = checks[at][:2]
        expected = _EXPECTED.get(kind, f"valid as {kind}. Pass --null-text for words such as NA")
        problem = "is quoted but empty. Pass --null-text '' if that means NULL" if empty else f"is not {expected}"
        raise grid.fault(row, f"column {shown(column.name)}, {problem}")


def _for_filter(cell: str, rule: Rule | None, table: str, workspace: Workspace) -> str:
    """A column as a filter sees it: of its kind or, between text files, a number if every one of its cells is."""
    kind = rule.kind if rule else Kind.UNTYPED
    if kind == Kind.UNTYPED:
        plain = f"bool_and(regexp_full_match({cell}, '-?(0|[1-9][0-9]{{0,25}})([.][0-9]{{1,12}})?'))"
        kind = kind if workspace.engine.look_up(f"SELECT {plain} FROM {table}")[0][0] else Kind.TEXT
    return f"CAST({cell} AS {_FILTER_TYPES[kind]})" if kind in _FILTER_TYPES else cell


def _check_date_formats(reading: Reading, workspace: Workspace) -> None:
    for spelling in reading.date_format:
        try:
            workspace.engine.look_up(f"SELECT try_strptime('', {literal(spelling)})")
        except TieoutError:
            raise TieoutError("usage", "--date-format is not a strptime format. Write it as %d/%m/%Y.") from None
