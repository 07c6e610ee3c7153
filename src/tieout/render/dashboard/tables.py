"""One table's part of the page: its row in the list, what a search finds it by, and its packed history."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tieout.model.records import StoredReading
from tieout.render.dashboard.charts import charts
from tieout.render.dashboard.episodes import Episode, episodes_of, mark_of
from tieout.render.outcome import Json, segment_name

STATUS_TONES = {"critical": "bad", "error": "bad", "warning": "warn", "healthy": "good"}
"""Each status, worst first, with its colour."""


class TableHistory(NamedTuple):
    health: Json
    """Its entry in ``status``."""
    columns: Sequence[Json]
    """Its columns in ``report``."""
    readings: Sequence[StoredReading]


@dataclass(frozen=True, kw_only=True)
class TableRow:
    health: Json
    columns: Sequence[str]
    open: Sequence[Episode]
    earlier: Sequence[Episode]
    approvals: Sequence[Json]

    @property
    def key(self) -> tuple[str, str]:
        return self.health["scope"], self.health["table"]

    @property
    def gravity(self) -> tuple[int, int, int]:
        """The worst table has the least."""
        return list(STATUS_TONES).index(self.health["status"]), -self.health["critical"], -self.health["warning"]

    @property
    def muted(self) -> list[Episode]:
        return [episode for episode in self.open if episode.is_muted]

    @property
    def past_alarms(self) -> int:
        return sum(episode.is_alarm for episode in self.earlier)

    @property
    def index(self) -> Json:
        """The columns, and the words that were said of each. The words of no column are the table's own."""
        said = defaultdict[str | None, list[str | None]](list)
        for episode in (*self.open, *self.earlier):
            found = episode.finding
            said[found["column"]] += [found["type"], found["message"], segment_name(found.get("segment"))]
            said[found["column"]] += [found.get("period"), found["metric"]]
        for approval in self.approvals:
            said[approval["column"]] += ["accepted", approval["approver"], approval["reason"]]
        said[None] += [rule["name"] for rule in self.health.get("rules", ())]
        said[None].append((self.health.get("error") or {}).get("message"))
        own = _each_word_once(said.pop(None))
        names = dict.fromkeys([*self.columns, *said])
        return {"words": own, "columns": [(name, _each_word_once(said.get(name, ()))) for name in names]}


def row_of(table: TableHistory, findings: Sequence[Json], approvals: Sequence[Json], since: str) -> TableRow:
    present, earlier = episodes_of(table.health, findings, approvals)
    measures = dict.fromkeys(reading.measures for reading in table.readings)
    measured = [column for own in measures for column, _ in own if column is not None]
    return TableRow(
        health=table.health,
        columns=list(dict.fromkeys([*(column["column"] for column in table.columns), *measured])),
        open=present,
        earlier=[episode for episode in earlier if episode.last_at >= since],
        approvals=[approval for approval in approvals if approval["approved_at"] >= since],
    )


def history_of(table: TableHistory, row: TableRow, findings: Sequence[Json], since: str) -> Json:
    """What the page draws when the table is opened."""
    health = table.health
    # The reading that was in force at the start is drawn there, unless no check has seen the table since.
    start = min(since, health["checked_at"])
    readings = [reading if reading.at >= start else reading._replace(at=start) for reading in table.readings]
    marks = [mark_of(episode.finding, episode.last_at) for episode in row.open]
    marks += [mark_of(found, found["detected_at"]) for found in findings if found["detected_at"] >= since]
    return {
        "measures": list(charts(readings)),
        "marks": marks,
        "approvals": [{"column": one["column"], "at": one["approved_at"]} for one in row.approvals],
        "types": [(column["column"], column["column_type"]) for column in table.columns],
        "seen_at": None if health["row_count"] is None else health["checked_at"],
    }


def _each_word_once(texts: Sequence[str | None]) -> str:
    return " ".join(dict.fromkeys(word for text in texts if text for word in text.lower().split()))
