"""The ``tables:`` section of ``tieout.yml``: a user's way to disagree with the gate."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, cast

from tieout.gate.findings import HINTS, GateFinding
from tieout.gate.rule_config import RuleConfig, read_rules
from tieout.gate.rules import Rule, with_distinct_names
from tieout.model.errors import TieoutError
from tieout.model.findings import Severity
from tieout.model.names import find_name, shown
from tieout.model.records import TableId
from tieout.model.units import parse_duration

# These checks have a limit that is a number. Rates are in points, the mean in standard deviations, freshness in hours.
_WITH_LIMIT = (
    *("volume_drop", "volume_spike", "cardinality_change", "distribution_shift", "freshness_stale"),
    *("null_rate_change", "blank_rate_change", "zero_rate_change", "negative_values", "duplicate_rows"),
)


class _Strict:
    """It makes pydantic refuse unknown fields, without pydantic being imported until there is a file to read."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True, kw_only=True)
class _ForCheck(_Strict):
    type: str
    column: str | None = None
    rule: str | None = None

    def covers(self, type: str, column: str | None, rule: str | None = None) -> bool:
        is_its_column = self.column is None or _matches(column or "", self.column)
        is_its_rule = self.rule is None or _matches(rule or "", self.rule)
        return self.type == type and is_its_column and is_its_rule


@dataclass(frozen=True, kw_only=True)
class Override(_ForCheck):
    limit: float | None = None
    severity: Literal["info", "warning", "critical", "INFO", "WARNING", "CRITICAL"] | None = None


@dataclass(frozen=True, kw_only=True)
class Mute(_ForCheck):
    until: date
    reason: str


@dataclass(frozen=True, kw_only=True)
class TableConfig(_Strict):
    exclude: bool = False
    exclude_columns: tuple[str, ...] = ()
    time_column: str | None = None
    rising_key: str | None = None
    key: tuple[str, ...] | str = ()
    filter: str | None = None
    allow_wider_types: bool = False
    segments: tuple[str, ...] = ()
    rescan: str | None = None
    checks: tuple[Override, ...] = ()
    mute: tuple[Mute, ...] = ()
    contract: tuple[str, ...] | str = ()
    rules: tuple[RuleConfig, ...] = ()
    """This field gives the JSON Schema its shape. The rules that were read are in ``GateConfig.rules``."""

    @property
    def key_columns(self) -> tuple[str, ...]:
        return (self.key,) if isinstance(self.key, str) else self.key

    def excludes(self, column: str) -> bool:
        return any(_matches(column, pattern) for pattern in self.exclude_columns)

    def limit(self, type: str, column: str | None = None) -> float | None:
        """The user's own limit for a check. Of several, the last wins."""
        limits = [check.limit for check in self.checks if check.covers(type, column) and check.limit is not None]
        return limits[-1] if limits else None

    def graded(self, found: GateFinding) -> GateFinding:
        """The finding with the severity that the user has set for it."""
        for check in self.checks:
            if check.severity and check.covers(found.type, found.column, found.rule):
                found = replace(found, severity=cast(Severity, check.severity.upper()))
        return found

    def muted(self, found: GateFinding, today: date) -> GateFinding:
        for mute in self.mute:
            if today <= mute.until and mute.covers(found.type, found.column, found.rule):
                message = f"{found.message[:-1]} (muted until {mute.until}: {mute.reason})."
                return replace(found, severity="INFO", message=message, _muted_from=found.severity)
        return found


@dataclass(frozen=True)
class GateConfig:
    entries: Mapping[str, TableConfig] = field(default_factory=dict)
    """Each is under a table's name, or a pattern with ``*`` and ``?``."""
    rules: Mapping[str, Sequence[Rule]] = field(default_factory=dict)
    """They are under the same names."""

    def patterns_for(self, table: TableId, default_schema: str) -> list[str]:
        return [pattern for pattern in self.entries if names_table(pattern, table, default_schema)]

    def rules_of(self, table: TableId, default_schema: str) -> list[Rule]:
        lists = [rules for pattern, rules in self.rules.items() if names_table(pattern, table, default_schema)]
        return with_distinct_names([rule for rules in lists for rule in rules])

    def of(self, table: TableId, default_schema: str) -> TableConfig:
        """Every entry that matches, in the file's order: lists add up, and a later setting wins."""
        merged = TableConfig()
        for pattern in self.patterns_for(table, default_schema):
            entry = self.entries[pattern]
            merged = TableConfig(
                exclude=entry.exclude or merged.exclude,
                exclude_columns=merged.exclude_columns + entry.exclude_columns,
                time_column=entry.time_column or merged.time_column,
                rising_key=entry.rising_key or merged.rising_key,
                key=entry.key or merged.key,
                filter=entry.filter or merged.filter,
                allow_wider_types=entry.allow_wider_types or merged.allow_wider_types,
                segments=merged.segments + entry.segments,
                rescan=entry.rescan or merged.rescan,
                checks=merged.checks + entry.checks,
                mute=merged.mute + entry.mute,
            )
        return merged


def read_gate_config(path: str | Path | None, contracts: Sequence[str | Path] = ()) -> GateConfig:
    """``contracts`` are data contracts whose rules are added to those of the config."""
    if path is None and Path("tieout.yml").exists():
        path = "tieout.yml"
    config = GateConfig() if path is None else _read_tables(path)
    folder = Path(path or "").parent
    for name, entry in config.entries.items():
        for file in (entry.contract,) if isinstance(entry.contract, str) else entry.contract:
            config = _with_contract(config, folder / file, name)
    return read_contracts(contracts, config)


def read_contracts(paths: Sequence[str | Path], beside: GateConfig | None = None) -> GateConfig:
    """In these contracts, each table goes by its own name."""
    config = beside or GateConfig()
    for path in paths:
        config = _with_contract(config, path, None)
    return config


def _with_contract(config: GateConfig, path: str | Path, entry: str | None) -> GateConfig:
    from tieout.gate.contracts.tables import read_contract

    rules = dict(config.rules)
    for pattern, stated in read_contract(path, entry).items():
        # A contract that is named twice still states each rule once.
        earlier = rules.get(pattern, ())
        rules[pattern] = [*earlier, *(rule for rule in stated if rule not in earlier)]
    return replace(config, rules=rules)


def _read_tables(path: str | Path) -> GateConfig:
    from pydantic import TypeAdapter

    from tieout.config_file import checked, read_config

    section = read_config(path).get("tables") or {}
    rules = _take_rules(section, str(path))
    entries = checked(TypeAdapter(dict[str, TableConfig]), section, f"{path}: tables")
    for name, entry in entries.items():
        place = f"{path}: tables.{shown(name)}"
        for setting in (*entry.checks, *entry.mute):
            if setting.type not in HINTS:
                meant = find_name(setting.type, HINTS, "check", place)
                raise TieoutError("config", f"{place}: write the check as {meant}.")
        for check in entry.checks:
            if check.limit is not None and check.type not in _WITH_LIMIT:
                raise TieoutError("config", f"{place}: {check.type} has no limit. Set its severity, or mute it.")
            if check.limit is not None and not 0 < check.limit < 1e9:
                raise TieoutError("config", f"{place}: the limit of {check.type} must be a number above 0.")
        if not all(mute.reason.strip() for mute in entry.mute):
            raise TieoutError("config", f"{place}: a mute needs a reason.")
        if entry.rescan is not None and not _is_positive_duration(entry.rescan):
            raise TieoutError("config", f"{place}: rescan takes a duration above 0, such as 7d or 12h.")
    return GateConfig(entries, rules)


def _take_rules(section: object, path: str) -> dict[str, list[Rule]]:
    """The rules are taken out of the section and read apart, so that an error can name a rule and its line."""
    rules = {}
    for name, entry in section.items() if isinstance(section, dict) else ():
        if isinstance(entry, dict) and isinstance(entry.get("rules"), list):
            written = entry["rules"]
            section[name] = {field: value for field, value in entry.items() if field != "rules"}  # type: ignore[index]
            rules[str(name)] = [rule for one in written for rule in read_rules(one, path)]
    return {name: stated for name, stated in rules.items() if stated}


def names_table(pattern: str, table: TableId, default_schema: str) -> bool:
    return any(_matches(name, pattern) for name in (table.label(default_schema), table.label(None)))


def _is_positive_duration(text: str) -> bool:
    try:
        return parse_duration(text, "rescan") > 0
    except TieoutError:
        return False


def _matches(name: str, pattern: str) -> bool:
    # Only * and ? are wildcards, so a bracket is escaped, except where it makes one of them a plain character.
    escaped = re.sub(r"\[(?![*?]\])", "[[]", pattern.casefold())
    return name.casefold() == pattern.casefold() or fnmatchcase(name.casefold(), escaped)
