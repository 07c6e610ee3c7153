"""The query that shows a finding's rows. It runs as it stands, and holds no value from the table."""

from typing import NamedTuple

from tieout.gate.collect.faulty_rows import in_broken_groups, is_faulty, shown_relation, within_days
from tieout.gate.collect.ranking import Ranking
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import exact_value, number
from tieout.gate.collect.tie_scan import determinant
from tieout.gate.collect.traits import is_found_by_pattern
from tieout.gate.findings import GateFinding
from tieout.gate.state.focus import Breaking, InSegments, LostSegments, Strangers, WithTrait
from tieout.gate.state.inside import Grouping
from tieout.gate.state.judgement import LocatedFinding
from tieout.gate.state.profile import key_name
from tieout.gate.state.rows import AllRows, OneDay
from tieout.gate.state.segments import NO_VALUE, Tally
from tieout.gate.state.ties import TieKind
from tieout.sql.relation import Relation

# A query that cannot pick out the faulty rows shows this many, which is enough to look through.
_ROWS_TO_BROWSE = 100
# A lost segment is looked for in this many days before it went.
_DAYS_BEFORE_A_LOSS = 14


class DrillDown(NamedTuple):
    sql: str
    rows: Relation | None
    """The rows that a sample is taken from. It is None if the table no longer holds them."""
    label: str | None = None
    """The value of the finding's segment, if that was asked for."""


def drill_down(reader: TableReader, located: LocatedFinding, secret: str, *, with_label: bool) -> DrillDown:
    found, focus, rows = located.finding, located.focus, shown_relation(reader, located.rows)
    name, condition = found.column or "", is_faulty(reader, found, focus)
    match focus:
        case LostSegments():
            return _lost_segments(reader, located, focus, secret, with_label)
        case InSegments(column, tags) if tags[0] == NO_VALUE:
            without_value = rows.where(f"{reader.value(column)} IS NULL").where(condition or "1 = 1")
            return DrillDown(without_value.select(["*"]), without_value)
        case InSegments(column, tags, tally):
            ranking = Ranking(reader, rows, column, _measure(reader, name, tally, condition))
            return _in_segments(ranking, tags, condition, secret, with_label)
        case Strangers(Grouping.VALUE, tags):
            return _in_segments(Ranking(reader, rows, name), tags, None, secret, with_label=False)
        case Breaking(tie) if tie.kind == TieKind.DETERMINES:
            broken = rows.where(in_broken_groups(reader, tie, rows))
            return DrillDown(f"{broken.select(['*'])} ORDER BY {determinant(reader, tie.columns[0])}", broken)
    if condition:
        faulty = rows.where(condition)
        is_runnable = not (reader.dialect.needs_added_functions and _matches_patterns(located))
        return DrillDown(faulty.select(["*"]) if is_runnable else _commonest_values(reader, name, rows), faulty)
    if found.metric in ("duplicate_rate", "distinct_ratio") or found.type == "duplicate_keys":
        return _repeats(reader, found, rows)
    return DrillDown(_to_browse(reader, found, rows), rows)


def _matches_patterns(located: LocatedFinding) -> bool:
    focus = located.focus
    is_of_shapes = isinstance(focus, Strangers) and focus.grouping == Grouping.SHAPE
    return is_of_shapes or (isinstance(focus, WithTrait) and is_found_by_pattern(focus.trait))


def _measure(reader: TableReader, name: str, tally: Tally | None, condition: str | None) -> str:
    """Ranked by what is wrong in it, a segment tends to stand apart, and so keeps its place when late rows come."""
    if condition:
        return reader.dialect.count_if(condition)
    return f"AVG(ABS({number(reader, name)}))" if tally else "COUNT(*)"


def _in_segments(
    ranking: Ranking, tags: tuple[str, ...], condition: str | None, secret: str, with_label: bool
) -> DrillDown:
    ranked = ranking.look_up(tags, secret, with_labels=with_label)
    if not ranked:
        return DrillDown(_commonest_values(ranking.reader, ranking.column, ranking.rows), None)
    rows = ranking.rows.where(condition) if condition else ranking.rows
    rows = rows.where(ranking.is_at([one.place for one in ranked.values()]))
    return DrillDown(rows.select(["*"]), rows, ranked[tags[0]].label if tags[0] in ranked else None)


def _lost_segments(
    reader: TableReader, located: LocatedFinding, focus: LostSegments, secret: str, with_label: bool
) -> DrillDown:
    """The values that earlier rows had and the batch lacks. A rebuilt table can show only those that are left."""
    name, shown, batch = focus.absences[0].column, located.rows, shown_relation(reader, located.rows)
    if isinstance(shown, AllRows):
        return DrillDown(_commonest_values(reader, name, batch, most=None), None)
    earlier = reader.relation
    if isinstance(shown, OneDay):
        earlier = within_days(reader, shown.column, shown.day - _DAYS_BEFORE_A_LOSS, shown.day)
    value = exact_value(reader, name)
    left = batch.where(f"{reader.value(name)} IS NOT NULL").select([value])
    ranking = Ranking(
        reader, earlier.where(f"{reader.value(name)} IS NOT NULL").where(f"{value} NOT IN ({left})"), name
    )
    tags = [absence.tag for absence in focus.absences]
    ranked = ranking.look_up(tags, secret, with_labels=with_label)
    places = [one.place for one in ranked.values()]
    sql = _commonest_values(reader, name, ranking.rows, most=max(places, default=_ROWS_TO_BROWSE))
    rows = earlier.where(ranking.is_at(places)) if places else None
    return DrillDown(sql, rows, ranked[tags[0]].label if tags[0] in ranked else None)


def _repeats(reader: TableReader, found: GateFinding, rows: Relation) -> DrillDown:
    if found.type == "duplicate_rows":
        names = tuple(reader.outline.row_content)
    else:
        keys = {key_name(key): key for key in reader.outline.keys}
        name = found.column or ""
        names = keys.get(name, (name,))
    values = [reader.value(name) for name in names]
    sql = rows.select([*values, "COUNT(*) AS times"], values) + " HAVING COUNT(*) > 1"
    packed = reader.dialect.by_code_points(reader.packed(names))
    repeated = rows.select([packed], reader.dialect.group_by_first([packed])) + " HAVING COUNT(*) > 1"
    return DrillDown(sql, rows.where(f"{packed} IN ({repeated})"))


def _to_browse(reader: TableReader, found: GateFinding, rows: Relation) -> str:
    name = found.column or ""
    if name not in reader.outline.columns:
        every_row = rows.select(["*"])
        return every_row if found.metric == "row_count" else reader.dialect.limit(every_row, _ROWS_TO_BROWSE)
    if found.metric == "column_type":
        return reader.dialect.limit(rows.select([reader.value(name)]), _ROWS_TO_BROWSE)
    return _commonest_values(reader, name, rows)


def _commonest_values(reader: TableReader, name: str, rows: Relation, most: int | None = _ROWS_TO_BROWSE) -> str:
    value = reader.value(name)
    commonest_first = rows.select([value, "COUNT(*) AS times"], [value]) + f" ORDER BY times DESC, {value}"
    return commonest_first if most is None else reader.dialect.limit(commonest_first, most)
