"""What passes between the gate and the store. Times are ISO 8601 in UTC, so they sort as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple


def timestamp(moment: datetime | float) -> str:
    """A time, or seconds since 1970, as the store and the JSON output spell it."""
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(UTC).isoformat()


class TableId(NamedTuple):
    schema: str
    name: str

    def label(self, default_schema: str | None) -> str:
        """The name in findings, which ``--table`` accepts: bare in the default schema."""
        parts = (self.name,) if self.schema == default_schema else self
        return ".".join('"' + part.replace('"', '""') + '"' if "." in part else part for part in parts)


class FindingId(NamedTuple):
    """What a table's finding keeps from one check to the next, for as long as it stands."""

    type: str
    column: str | None
    case: str | None = None
    """The period or the rule, where another one is another fault."""

    @classmethod
    def of(cls, type: str, column: str | None, period: str | None, rule: str | None) -> "FindingId":
        """Each rewritten day is a fault of its own. Any other fault may go on from one day's batch to the next."""
        return cls(type, column, period if type == "history_changed" else rule)


@dataclass(frozen=True)
class StoredBaseline:
    """A table's baseline in the gate's own encoding."""

    revision: str
    state: str
    past: bytes
    """The earlier batches, apart from the state because an unchanged table does not need them."""


@dataclass(frozen=True)
class StoredScope:
    """All that a run needs from the store."""

    default_schema: str | None = None
    baselines: Mapping[TableId, StoredBaseline] = field(default_factory=dict)
    checked_at: Mapping[TableId, str] = field(default_factory=dict)
    refused: Mapping[TableId, Sequence[tuple[str, int]]] = field(default_factory=dict)
    """The time and row count of the readings that a finding, or a day off, kept out of each baseline."""
    first_raised: Mapping[TableId, Mapping[FindingId, str]] = field(default_factory=dict)
    """The findings of each table's last check, each with the time since which it has stood."""
    notes: Mapping[TableId, Mapping[str, Any]] = field(default_factory=dict)
    """What each table's last check left for the next one."""


@dataclass(frozen=True)
class BaselineUpdate:
    """A new baseline for one table, or None to forget it."""

    table: TableId
    read: str | None
    """The revision that it was built on. If the store holds another by now, only an approval replaces that."""
    baseline: StoredBaseline | None


class Point(NamedTuple):
    """One measure, with the range that was expected of it if there was one."""

    column: str | None
    metric: str
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Reading:
    """The measures of a whole table (series ``table``) or of a batch (``batch``), for drawing over time."""

    table: TableId
    series: str
    at: str
    rows: int
    points: Sequence[Point]
    refused: bool = False


Measures = tuple[tuple[str | None, str], ...]
"""Columns, each with a metric."""


class StoredReading(NamedTuple):
    """A reading as the store gives it back. A dashboard reads millions of points, so they stay plain numbers."""

    series: str
    at: str
    rows: int
    measures: Measures
    numbers: Sequence[float]
    """Each measure's value, low and high in turn, with NaN for a limit that it lacked."""


@dataclass(frozen=True)
class Health:
    """A table at its last check. ``details`` is its entry in ``status``."""

    table: TableId
    details: Mapping[str, Any]
    standing: Sequence[FindingId] | None = None
    """Its findings. It is None if the table could not be read, which ends none of the earlier ones."""
    notes: Mapping[str, Any] | None = None
    """What the next check must know, even if this one learned nothing. None keeps the earlier notes."""


@dataclass(frozen=True, kw_only=True)
class Save:
    """Everything that one command writes. It can be applied to any copy of the store, and more than once."""

    run_id: str
    scope: str
    default_schema: str
    at: str
    record: Mapping[str, Any] | None = None
    outcome: Mapping[str, Any] | None = None
    """The run's ``anomalies`` and ``errors``, which are kept with its record and are no part of it."""
    approval: Mapping[str, Any] | None = None
    findings: Sequence[Mapping[str, Any]] = ()
    lessons: Sequence[BaselineUpdate] = ()
    readings: Sequence[Reading] = ()
    health: Sequence[Health] = ()
    unwatched: Sequence[TableId] = ()
    """Tables that no run will check again, whose last health must not stand for ever."""
    local_only: bool = False
    """A ``verify`` run's record, which never goes to a remote store."""


@dataclass(frozen=True)
class Prune:
    """Drops the runs, findings and readings from before a time. Baselines and approvals stay."""

    before: str
    scope: str | None = None
