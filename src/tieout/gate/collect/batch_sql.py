"""The statement that measures a batch.

All columns are stacked into one and grouped by value, so the costly measures see each distinct value once. The
statement has these steps, each a subquery of the next:

- ``batch``: each row's period (``span``), and its columns.
- ``cells``: one row for each cell. ``slot`` is its column, and its value is in ``word`` or in ``num``.
- ``counted``: one row for each distinct value, which is now ``txt`` or ``num``, with the ``times`` that it occurs.
- ``ranked``: the same, with the value's ``place`` among the commonest of its column.
- ``labelled``: the same, with the value's ``shape``, and a keyed hash (``tag``) if it is among the commonest.
  A text column's value is also in ``prose``, and in ``odd`` unless it is plain.
- The result: the sums for each period, column, tag and shape. No value leaves the engine.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from tieout.engines.dialect import Dialect
from tieout.gate import naming
from tieout.gate.collect import stacking
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import Periods, by_slot, in_slots, keyed_hash, pattern, shape_of, with_slots
from tieout.gate.collect.traits import mark_conditions, trait_conditions, unless_plain
from tieout.gate.state.batch import Part, RowView
from tieout.model.schema import NUMBERS, Column, Kind
from tieout.sql.relation import aliased

# This many of a column's commonest values are tracked. Numbers are categories less often than texts are.
_FREQUENT_TEXTS = 40
_FREQUENT_NUMBERS = 8
# A float holds every integer below this exactly.
_EXACT_IN_A_FLOAT = 2**52
# Every unfit number is stacked as this one, which is larger than any that is fit.
_UNFIT = "1e300"
_IS_UNFIT = "num > 1e299"
_IS_SIZED = "ABS(num) BETWEEN 1e-60 AND 1e61"
# The factor is 2 / ln(10). The small addition keeps an exact power of ten from being rounded down.
_HALF_POWER_OF_TEN = "FLOOR(LN(ABS(num)) * 0.8685889638065036 + 1e-9)"
_DOUBLE = Column("", "", Kind.FLOAT, 64)


class Role(Enum):
    """How a stacked column is measured."""

    NUMBER = auto()
    TEXT = auto()
    LABEL = auto()
    """Its values have no size or pattern, as with a key, a time or a boolean."""
    OPAQUE = auto()
    """Only its NULLs are counted."""
    ROW = auto()
    """It is the hash of several columns."""


class Stacked(NamedTuple):
    part: Part
    role: Role
    value: str


def stacked_columns(reader: TableReader, salt: int) -> list[Stacked]:
    """Every watched column, and then the views of the whole row that have more than one column."""
    dialect = reader.dialect
    columns = {name: _stacked_column(reader, name) for name in reader.outline.columns}
    content = reader.outline.row_content
    grain = [name for name in content if columns[name].role in (Role.TEXT, Role.LABEL) or naming.is_serial_like(name)]
    views = {RowView.CONTENT: content}
    if grain != content:
        views[RowView.GRAIN] = grain
    stacked = list(columns.values())
    for view, names in views.items():
        if len(names) > 1:
            hashed = dialect.remainder(reader.row_hash(names, salt), _EXACT_IN_A_FLOAT)
            stacked.append(Stacked(view, Role.ROW, dialect.as_double(hashed)))
    return stacked


def _stacked_column(reader: TableReader, name: str) -> Stacked:
    outline, dialect, value = reader.outline, reader.dialect, reader.value(name)
    kind = outline.columns[name].kind
    if outline.is_opaque(name):
        return Stacked(name, Role.OPAQUE, f"CASE WHEN {value} IS NOT NULL THEN 0 END")
    if kind in NUMBERS and not outline.is_identifier(name):
        if_fit = f"WHEN {reader.is_fit_number(name)} THEN {dialect.as_double(value)}"
        return Stacked(name, Role.NUMBER, f"CASE {if_fit} WHEN {value} IS NOT NULL THEN {_UNFIT} END")
    if kind in (Kind.TEXT, Kind.UNTYPED):
        return Stacked(name, Role.TEXT, stacking.word(reader, name))
    return Stacked(name, Role.LABEL, reader.text(name))


def batch_sums(dialect: Dialect) -> dict[str, str]:
    """The aggregates of the last step, by name."""
    is_present = "txt IS NOT NULL OR num IS NOT NULL"
    length = dialect.as_double(dialect.length("txt"))
    counted = {"values": is_present, **trait_conditions(dialect, "txt", "num"), "unfit": _IS_UNFIT, "sized": _IS_SIZED}
    counted |= mark_conditions(dialect, "prose", "odd")
    summed = {
        "total": "num",
        "squares": "num * num",
        "logs": "LN(ABS(num))",
        "log_squares": "LN(ABS(num)) * LN(ABS(num))",
    }
    return {
        "rows": "SUM(times)",
        **{name: f"SUM(CASE WHEN {condition} THEN times END)" for name, condition in counted.items()},
        "distinct": dialect.count_if(is_present),
        "repeated": dialect.count_if(f"({is_present}) AND times > 1"),
        **{name: f"SUM(CASE WHEN {_IS_SIZED} THEN {term} * times END)" for name, term in summed.items()},
        "length": f"SUM({length} * times)",
        "length_squares": f"SUM({length} * {length} * times)",
    }


def batch_statement(rows: Periods, columns: Sequence[Stacked]) -> str:
    """It selects the period, the slot, the tag, the shape and then ``batch_sums``. Its parameter is ``secret``."""
    dialect, batch = rows.reader.dialect, rows.select(column.value for column in columns)
    word = by_slot({slot: slot for slot in _slots(columns, Role.TEXT, Role.LABEL)})
    number_slots = _slots(columns, Role.NUMBER, Role.OPAQUE, Role.ROW)
    number = by_slot({slot: slot for slot in number_slots}, dialect.as_double("NULL"))
    cells = f"SELECT span, slot, {word} AS word, {number} AS num FROM {with_slots(batch, len(columns))}"
    counted = (
        f"SELECT span, slot, MIN(word) AS txt, num, COUNT(*) AS times FROM ({cells}) AS cells"
        f" GROUP BY span, slot, {dialect.by_code_points('word')}, num"
    )
    ranked = (
        "SELECT span, slot, txt, num, times,"
        f" ROW_NUMBER() OVER (PARTITION BY span, slot ORDER BY times DESC) AS place FROM ({counted}) AS counted"
    )
    is_number, is_text = in_slots(_slots(columns, Role.NUMBER)), in_slots(_slots(columns, Role.TEXT))
    tag = (
        f"CASE WHEN txt IS NOT NULL AND place <= {_FREQUENT_TEXTS} THEN {keyed_hash(dialect, 'txt')}"
        f" WHEN {is_number} AND num IS NOT NULL AND place <= {_FREQUENT_NUMBERS}"
        f" THEN {keyed_hash(dialect, dialect.text('num', _DOUBLE))} END"
    )
    shape = (
        f"CASE WHEN {is_text} AND txt IS NOT NULL THEN {shape_of(dialect, pattern(dialect, 'txt'))}"
        f" WHEN {is_number} AND {_IS_SIZED} THEN {_HALF_POWER_OF_TEN} END"
    )
    prose = f"CASE WHEN {is_text} THEN txt END"
    odd = f"CASE WHEN {is_text} THEN {unless_plain(dialect, 'txt')} END"
    labelled = (
        f"SELECT span, slot, txt, num, times, {tag} AS tag, {shape} AS shape, {prose} AS prose, {odd} AS odd"
        f" FROM ({ranked}) AS ranked"
    )
    sums = ", ".join(aliased(batch_sums(dialect).values()))
    return f"SELECT span, slot, tag, shape, {sums} FROM ({labelled}) AS labelled GROUP BY span, slot, tag, shape"


def _slots(columns: Sequence[Stacked], *roles: Role) -> list[int]:
    return [slot for slot, column in enumerate(columns) if column.role in roles]
