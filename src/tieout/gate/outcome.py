"""What a run of the gate works from, and what it has found in each table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from tieout import settings
from tieout.gate.collect.catalog import Catalog
from tieout.gate.collect.database import Database
from tieout.gate.config import GateConfig, TableConfig
from tieout.gate.findings import GateFinding, NotChecked
from tieout.gate.plan.late_parents import Notes
from tieout.gate.request import CheckRequest, Command, ProfileRequest, VerifyRequest
from tieout.gate.rules import Rule, RuleResult
from tieout.gate.selection import Selection
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.context import RunContext
from tieout.gate.state.references import Link
from tieout.gate.table import CheckedTable
from tieout.gate.table_rules import TestedRules, check_with_rules
from tieout.model.errors import TieoutError
from tieout.model.findings import FailOn
from tieout.model.records import (
    BaselineUpdate,
    StoredBaseline,
    StoredScope,
    TableId,
)
from tieout.model.schema import ForeignKey, Table

TableCheck = Callable[
    [Database, Catalog, Table, TableConfig, Sequence[Rule], Baseline | None, RunContext],
    tuple[CheckedTable, TestedRules],
]
Baselines = Mapping[TableId, StoredBaseline]


@dataclass(frozen=True, kw_only=True)
class GateRun:
    """What one run over one connection works from."""

    database: Database
    request: ProfileRequest
    command: Command
    config: GateConfig
    stored: StoredScope
    against: str | None = None
    """The scope that ``stored`` is of, if that is not the connection's own."""
    tested_keys: Mapping[TableId, Sequence[ForeignKey]] = field(default_factory=dict)
    """The references that a build tool's tests state."""
    check: TableCheck = check_with_rules
    """How one table is checked. A file brings its own way."""
    started: datetime = field(default_factory=settings.now)

    @property
    def ignored(self) -> tuple[str, ...]:
        return tuple(self.request.ignore) if isinstance(self.request, VerifyRequest) else ()

    @property
    def fail_on(self) -> FailOn:
        return self.request.fail_on if isinstance(self.request, CheckRequest) else "critical"


@dataclass(frozen=True, kw_only=True)
class TableOutcome:
    name: TableId
    label: str
    findings: Sequence[GateFinding] = ()
    """They have the config's severities and mutes."""
    checked: CheckedTable | None = None
    """It is None if the table is gone, or could not be read."""
    links: Sequence[Link] = ()
    unread_links: Sequence[NotChecked] = ()
    notes: Notes | None = None
    """It is None if the earlier notes still hold."""
    error: TieoutError | None = None
    is_refused: bool = False
    """Whether a finding, or a day off, keeps the reading out of the baseline."""
    update: BaselineUpdate | None = None
    rules: TestedRules = field(default_factory=TestedRules)

    @property
    def rule_results(self) -> list[RuleResult]:
        return [replace(result, table=self.label) for result in self.rules.results]

    @property
    def not_checked(self) -> list[NotChecked]:
        return [*self.rules.not_checked, *self.unread_links, *(self.checked.not_checked if self.checked else ())]

    @property
    def had_baseline(self) -> bool:
        return self.checked is None or self.checked.was_compared


@dataclass(frozen=True)
class RunOutcome:
    selection: Selection
    tables: Sequence[TableOutcome]
