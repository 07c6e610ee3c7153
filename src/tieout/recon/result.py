"""What ``reconcile`` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

from tieout.engines.run import Statement
from tieout.model.errors import TieoutError
from tieout.model.findings import Finding, findings_json, passes
from tieout.model.flags import flag_name
from tieout.recon.diagnosis.pattern import Diagnosis
from tieout.recon.equality.pairing import SPREADSHEET_DIGITS
from tieout.recon.measure.groups import Groups
from tieout.recon.repair.result import Repair
from tieout.recon.rows.differences import ColumnChanges
from tieout.recon.schema_diff.result import SchemaDifference
from tieout.render.caveats import not_compared_phrase
from tieout.render.lines import Line
from tieout.render.outcome import Json, counted
from tieout.render.pair_text import pair_lines
from tieout.render.reportable import Reportable

if TYPE_CHECKING:
    import pyarrow as pa

LOST_DIGITS = " lost digits"
"""How an entry of ``leniency`` ends if it counts the cells that a coarser type could not hold whole."""
_ONLY_DECODING = ("--encoding ", "--delimiter ")
"""These entries of ``reading`` cannot make two values agree, so they are not in force."""
_ONLY_WITH_THEIR_FLAGS = ("accepted", "settled", "in_flight", "repeated_keys")


@dataclass(frozen=True, kw_only=True)
class SideResult:
    table: str
    scope: str | None
    """None for files."""
    row_count: int
    null_keys: int | None
    distinct_keys: int | None
    duplicate_keys: int | None
    duplicate_rows: int | None
    sums: Mapping[str, Decimal]
    non_null: Mapping[str, int]
    query: str | None = None
    """Its text, without comments and credentials. The same is cut from ``where``."""
    where: str | None
    as_of: str | None = None
    read_at: str
    version: str | None
    consistency: str
    timezone: str | None
    fingerprint: str | None


@dataclass(frozen=True, kw_only=True)
class RowsResult:
    status: Literal["match", "mismatch", "invalid_keys"]
    method: str
    missing: int | None = None
    unexpected: int | None = None
    changed: int | None = None
    unchanged: int | None = None
    accepted: int | None = None
    settled: int | None = None
    in_flight: int | None = None
    repeated_keys: int | None = None
    columns: Mapping[str, ColumnChanges] = field(default_factory=dict)
    sample: Sequence[Mapping[str, Any]] = field(default_factory=list, repr=False)


@dataclass(frozen=True, kw_only=True)
class ComparedColumn:
    name: str
    target_name: str
    source_type: str
    target_type: str
    compared_as: str
    tolerance: str | None
    second_digits: int | None = None
    """For times of two precisions: the digits after the second that the coarser holds. Later ones are forgiven."""


@dataclass(frozen=True)
class Parameter:
    name: str
    value: str | None
    """None if it is withheld, or NULL."""
    withheld: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class ReconcileResult(Reportable):
    """One source against one target. ``to_dict()`` is what ``--output json`` prints."""

    source: SideResult
    target: SideResult
    key: Sequence[str]
    sum: Sequence[str]
    tolerance: Decimal
    missing_keys: int | None
    extra_keys: int | None
    rows: RowsResult | None
    groups: Groups | None
    diagnosis: Sequence[Diagnosis]
    compared: Sequence[ComparedColumn]
    not_compared: Sequence[str]
    leniency: Sequence[str]
    allow_differences: str | None
    notes: Sequence[str]
    params: Sequence[Parameter] = ()
    reading: Sequence[str] = ()
    """The flags that say how files and naive times were read."""
    requirements: Sequence[str] = ()
    """The flags that held the target against something other than the source."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The source's columns whose partners have other names."""
    rounded: Sequence[str] = ()
    """The columns whose numbers were compared only in the digits that a spreadsheet keeps."""
    scales: Mapping[str, int] = field(default_factory=dict)
    """The decimal places that each totalled column declares."""
    schema: Sequence[SchemaDifference] | None = None
    repair: Repair | None = None
    completeness: Literal["not_checked", "complete", "incomplete"] = "not_checked"
    completeness_basis: Sequence[str] = ()
    anomalies: Sequence[Finding] = ()
    statements: Sequence[Statement] | None = None
    """What a dry run would have sent. A dry run checks nothing, so it never passes."""
    _kept: "pa.Table | None" = field(default=None, compare=False)

    def differences(self) -> "pa.Table":
        """Every difference that is not excused, in the columns of a diff file. It holds row values."""
        if self._kept is None:
            raise TieoutError("usage", "The differences were not kept. Pass keep_differences=True.")
        return self._kept

    @property
    def passed(self) -> bool:
        return self.statements is None and passes(self.anomalies)

    @property
    def in_force(self) -> list[str]:
        """Everything that made a pass easier, each as a short phrase."""
        # An entry of the leniency is either the name of a flag or a phrase.
        found = [flag_name(entry) if entry.isidentifier() else entry for entry in self.leniency]
        found += [entry for entry in self.reading if not entry.startswith(_ONLY_DECODING)]
        found += [
            f"{column.name} compared to {counted(column.second_digits, 'digit')} after the second"
            for column in self.compared
            if column.second_digits is not None
        ]
        if self.rounded:
            found.append(f"{', '.join(self.rounded)} compared to a spreadsheet's {SPREADSHEET_DIGITS} digits")
        found += [f"{column.name} within {column.tolerance}" for column in self.compared if column.tolerance]
        if self.tolerance:
            found.append(f"totals within {self.tolerance:,f}")
        if self.allow_differences:
            found.append(f"up to {self.allow_differences} of the rows may differ")
        if self.rows and self.not_compared:
            found.append(not_compared_phrase(self.not_compared))
        return found

    @property
    def verdict(self) -> str:
        if self.statements is not None:
            return "DRY RUN: nothing was checked."
        completeness = {
            "not_checked": "Completeness was not checked: a row lost on both sides would still match.",
            "complete": f"The target is complete by {', '.join(self.completeness_basis)}.",
            "incomplete": "The target is incomplete.",
        }[self.completeness]
        if not self.passed:
            types = ", ".join(dict.fromkeys(finding.type for finding in self.anomalies))
            outcome = f"FAILED: {self.target.table} does not tie out with {self.source.table} ({types})."
            return " ".join([outcome, *_stated(self.in_force), completeness])
        return " ".join(["PASSED:", self._agreement(), *self._caveats(), completeness])

    def _caveats(self) -> list[str]:
        caveats = []
        if lost := [entry for entry in self.leniency if entry.endswith(LOST_DIGITS)]:
            caveats.append(f"{'; '.join(lost)} to a coarser type, which --exact-precision would fail.")
        if "allow_partial_view" in self.leniency:
            caveats.append("Only what this account can see was compared.")
        return [*caveats, *_stated([entry for entry in self.in_force if entry not in lost])]

    def _excused(self) -> str:
        """The start of a passing verdict, if some differences were excused."""
        counts = {"accepted": self.rows.accepted, "settled": self.rows.settled} if self.rows else {}
        phrases = [f"{count:,} {how} difference{'s' * (count > 1)}" for how, count in counts.items() if count]
        return f"{self.target.table} passed with {' and '.join(phrases)}; otherwise " if phrases else ""

    def _agreement(self) -> str:
        count = self.source.row_count
        if not count and not self.target.row_count:
            return "both sides are empty, so nothing was compared."
        if self.rows and self.rows.status != "match":
            return f"{self._excused()}the rows that differ are within --allow-differences {self.allow_differences}."
        is_rolled_up = any(entry.startswith("--rollup") for entry in self.leniency)
        asked = {"counts": not is_rolled_up, "keys": self.key, "totals": self.sum, "rows": self.rows}
        *others, last = [name for name, was_asked in asked.items() if was_asked]
        listed = f"{', '.join(others)} and {last}" if others else last
        empty = [name for name in self.sum if not self.source.non_null[name] and not self.target.non_null[name]]
        caveat = f" Nothing was compared in {', '.join(empty)}: it holds only NULLs." if empty else ""
        rows = "1 row" if count == 1 else f"{count:,} rows"
        return f"{self._excused()}{listed} agree over {rows}.{caveat}"

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(replace(self, _kept=None))
        for name in ("anomalies", "statements", "_kept"):
            del fields[name]
        if self.groups:
            del fields["groups"]["differing_totals"]
        for name in _ONLY_WITH_THEIR_FLAGS:
            if self.rows and getattr(self.rows, name) is None:
                del fields["rows"][name]
        stated = {"in_force": self.in_force, "verdict": self.verdict}
        return {"passed": self.passed, **fields, **stated, **findings_json(self.anomalies)}

    @property
    def _command(self) -> str:
        return "reconcile"

    @property
    def _is_dry_run(self) -> bool:
        return self.statements is not None

    def _lines(self, report: Json) -> Iterable[Line]:
        return pair_lines(report)

    def _page(self, report: Json) -> str:
        from tieout.render.signoff import to_signoff

        return to_signoff(report)

    def __repr__(self) -> str:
        return f"<ReconcileResult {' '.join([self.verdict, *(finding.message for finding in self.anomalies)])}>"


def _stated(in_force: Sequence[str]) -> list[str]:
    return [f"In force: {'; '.join(in_force)}."] if in_force else []
