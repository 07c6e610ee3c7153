"""The tools' output schemas. They describe the command line's JSON, which may hold further fields."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Finding(_Open):
    table: str
    column: str | None
    type: str
    severity: Literal["INFO", "WARNING", "CRITICAL"]
    message: str
    metric: str
    baseline: float | str | None
    current: float | str | None
    change_pct: float | None
    hint: str


class Segment(_Open):
    column: str
    value: str | None = Field(description="Null unless the config lists the column under segments.")
    share_of_fault: float
    share_of_rows: float


class GateFinding(Finding):
    period: str | None = Field(description="The day or hour concerned, in ISO 8601.")
    segment: Segment | None = Field(description="The segment that holds most of the fault.")
    since: str | None = Field(description="When the finding was first raised, if it has stood since.")
    rule: str | None = Field(None, description="The name of the rule that failed.")


class Rule(_Open):
    table: str
    name: str
    passed: bool
    failing_rows: int | None
    rows: int | None = Field(description="The rows that it met. A rule that met none has tested nothing.")
    error: str | None = Field(description="Why it could not run.")


class _Findings(_Open):
    passed: bool
    anomaly_count: int
    info: int
    warning: int
    critical: int


class GateReport(_Findings):
    anomalies: list[GateFinding]
    fail_on: Literal["critical", "warning"] | None
    against: str | None
    ignored: list[str]
    tables_verified: list[str] = Field(description="The tables that were compared with a baseline.")
    tables_without_baseline: list[str]
    failed_tables_learned: list[str] = Field(description="Tables that failed and were learned, so a retry may pass.")
    rules: list[Rule] = Field(description="Every rule of the config, with its result.")
    not_checked: list[dict[str, Any]] = Field(description="Checks that could not be made. They did not pass.")
    errors: list[dict[str, Any]] = Field(description="Tables that could not be read, and rules that could not run.")


class Side(_Open):
    table: str
    row_count: int


class ReconcileReport(_Findings):
    anomalies: list[Finding]
    source: Side
    target: Side
    missing_keys: int | None
    extra_keys: int | None
    rows: dict[str, Any] | None = Field(description="Counts of missing, unexpected and changed rows.")
    completeness: str


class Table(_Open):
    table: str


class Tables(_Open):
    tables: list[Table]


class History(_Open):
    anomalies: list[GateFinding] | None = None
    runs: list[dict[str, Any]] | None = None
    approvals: list[dict[str, Any]] | None = None
