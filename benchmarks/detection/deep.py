"""Faults inside a table: in a few rows, one segment, a tie, a reference, the time of day, or an old day.

A fault's SQL names columns by their roles, and is tried on each data set that has those roles.
"""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from string import Formatter

import duckdb
from datasets import Dataset

# A segment is worth breaking if it is nearly always there, with several rows a day or always the same number.
_STEADY_DAYS = 0.95
_FEWEST_ROWS_A_DAY = 5
# Of the steady segments, the few that are nearest to this share of the rows are broken.
_WANTED_SHARE = 0.03
_SEGMENTS_TRIED = 4
# An old day is this many days back, which is well past any settling.
_OLD_DAYS = range(12, 60)


@dataclass(frozen=True)
class Fault:
    sql: str
    """A query over ``today`` that gives the day's rows, or a statement that is run after a clean load."""
    column: str | None = None
    """The role of the column that a finding should name."""

    @property
    def roles(self) -> set[str]:
        return {role for _, role, _, _ in Formatter().parse(self.sql) if role}


@dataclass(frozen=True)
class Trial:
    """A fault as it is put into one day, and the place that its finding should name."""

    sql: str | None
    column: str | None = None
    segment: str | None = None
    day: date | None = None
    """It is given only for a fault in one segment or one old day."""
    must_touch_rows: bool = False
    """Whether the trial is left out on a day when it changes nothing."""

    @property
    def is_statement(self) -> bool:
        return (self.sql or "").startswith(("UPDATE", "DELETE"))

    @property
    def tables(self) -> tuple[str, ...]:
        """A rebuilt table has no past to rewrite."""
        return ("log",) if (self.sql or "").startswith(("UPDATE log", "DELETE FROM log")) else ("log", "rebuilt")


def _where(condition: str, role: str, value: str) -> Fault:
    column = f"{{{role}}}"
    return Fault(
        f"SELECT * REPLACE (CASE WHEN {condition} THEN {value} ELSE {column} END AS {column}) FROM today", role
    )


def _from_another_row(role: str) -> str:
    in_random_order = "OVER (ORDER BY hash(rowid, 'another') ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    return f"lag({{{role}}}, 1, {{{role}}}) {in_random_order}"


def _hours_later(hours: int) -> Fault:
    return _where("true", "clock", f"{{clock}}::DATE + ({{clock}} + INTERVAL ({hours}) HOUR)::TIME")


_IN_SEGMENT = "{segment}::VARCHAR = {label}"
_ON_OLD_DAY = "{time}::DATE = {old_day}"

DEEP = {
    "segment gone": Fault(f"SELECT * FROM today WHERE ({_IN_SEGMENT}) IS NOT TRUE", "segment"),
    "segment times 6": Fault(
        f"SELECT today.* FROM today, range(6) AS copies(copy) WHERE copy = 0 OR {_IN_SEGMENT}", "segment"
    ),
    "segment tripled": _where(_IN_SEGMENT, "number", "{number} * 3"),
    "segment times 100": _where(_IN_SEGMENT, "number", "{number} * 100"),
    "segment zero": _where(_IN_SEGMENT, "number", "0"),
    "segment NULL": _where(_IN_SEGMENT, "number", "NULL"),
    "tie shuffled": _where("true", "tied", _from_another_row("tied")),
    "formula off in 4%": _where("dice < 4", "computed", "{computed} + 1"),
    "NULL twin filled": _where("{null_twin} IS NULL", "null_twin", "(SELECT mode({null_twin}) FROM today)"),
    "2% orphans": _where("dice < 2", "key", "(SELECT unused FROM spare_key)"),
    "dimension lost 5%": Fault("DELETE FROM {dimension} WHERE hash({key}) % 20 = 0", "key"),
    "2% negated": _where("dice < 2", "number", "-abs({number}) - 1"),
    "2% far out of range": _where("dice < 2", "number", "{number} + 50000"),
    "3% new shape": _where("dice < 3", "code", "'#' || {code} || '/0'"),
    "3% new member": _where("dice < 3", "category", "reverse({category}) || {category}[1]"),
    "5 hours early": _hours_later(-5),
    "9 hours late": _hours_later(9),
    "old day zeroed": Fault(f"UPDATE log SET {{number}} = 0 WHERE {_ON_OLD_DAY}", "number"),
    "old day times 1.2": Fault(f"UPDATE log SET {{number}} = {{number}} * 1.2 WHERE {_ON_OLD_DAY}", "number"),
    "old day 30% NULL": Fault(
        f"UPDATE log SET {{category}} = NULL WHERE {_ON_OLD_DAY} AND hash(rowid) % 10 < 3", "category"
    ),
    "old day 20% deleted": Fault(f"DELETE FROM log WHERE {_ON_OLD_DAY} AND hash(rowid) % 5 = 0"),
}


class DeepFaults:
    """The deep faults that fit one data set. ``past`` is a query for its rows before the replay."""

    def __init__(self, data: Dataset, past: str) -> None:
        self._data = data
        self._chance = random.Random(f"deep {data.name}")
        self._segments = _steady_segments(data, past)
        self._columns = {
            "time": (data.time,),
            "clock": (data.time,) if data.has_hours else (),
            "number": data.numbers,
            "category": data.categories,
            "tied": data.tied,
            "computed": data.computed,
            "null_twin": data.null_with_another,
            "code": data.codes,
            "key": (data.key,) if data.key else (),
        }
        lacking = {role for role, names in {**self._columns, "segment": self._segments}.items() if not names}
        self.names = [name for name, fault in DEEP.items() if not fault.roles & lacking]

    def trial(self, name: str, today: date) -> Trial:
        fault, chance = DEEP[name], self._chance
        segment, label = chance.choice(self._segments or [("", "")])
        columns = {"segment": segment}
        for role, names in self._columns.items():
            # A measure is spoiled in a segment of another column.
            others = [one for one in names if one != segment] if role == "number" else names
            columns[role] = chance.choice(others or [""])
        old_day = today - timedelta(chance.choice(_OLD_DAYS))
        sql = fault.sql.format(
            **{role: f'"{column}"' for role, column in columns.items()},
            label="'" + label.replace("'", "''") + "'",
            old_day=f"DATE '{old_day}'",
            dimension=dimension_name(self._data),
        )
        column = columns[fault.column] if fault.column else None
        if "segment" in fault.roles:
            return Trial(sql, column, segment, today, must_touch_rows=True)
        return Trial(sql, column, day=old_day if "old_day" in fault.roles else None, must_touch_rows=True)


def dimension_name(data: Dataset) -> str:
    """``products`` for ``product_id``."""
    return (data.key or "").rpartition("_")[0] + "s"


def _steady_segments(data: Dataset, past: str) -> list[tuple[str, str]]:
    """Columns, each with the label of a segment."""
    found = []
    with duckdb.connect() as db:
        db.execute(f'CREATE TABLE past AS SELECT *, "{data.time}"::DATE AS replay_day FROM ({past})')
        all_rows, all_days = db.execute("SELECT count(*), count(DISTINCT replay_day) FROM past").fetchone()
        for column in data.segments:
            daily = f'SELECT "{column}"::VARCHAR AS label, replay_day, count(*) AS n FROM past GROUP BY ALL'
            totals = f"SELECT label, count(*), sum(n), min(n) = max(n) FROM ({daily}) WHERE label NOT NULL GROUP BY ALL"
            for label, days, rows, is_constant in db.execute(totals).fetchall():
                if days >= _STEADY_DAYS * all_days and (is_constant or rows >= _FEWEST_ROWS_A_DAY * all_days):
                    found.append((abs(rows / all_rows - _WANTED_SHARE), column, label))
    return [(column, label) for _, column, label in sorted(found)[:_SEGMENTS_TRIED]]
