"""Turning measurements into findings. Nothing here uses SQL, the clock or the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from tieout.model.exact import EXACT
from tieout.model.findings import Finding, Reading
from tieout.model.schema import Column
from tieout.recon.arguments import Tolerance
from tieout.recon.diagnosis.lag import suggests_lag
from tieout.recon.measure.keys import Unmatched
from tieout.recon.measure.manifest import Manifest
from tieout.recon.measure.totals import Totals, totals_differ, without_trailing_zeros
from tieout.recon.result import ReconcileResult, RowsResult
from tieout.recon.roles import ROLES, SOURCE
from tieout.recon.schema_diff.review import SchemaReview
from tieout.render.reconciliation import at_one_scale

HINTS = {
    "row_count_mismatch": "Look for a filter or inner join that drops rows, or a join that multiplies them.",
    "duplicate_keys": "Look for a join that fans out, or a load that ran twice.",
    "invalid_keys": "Add the columns that make the source's key unique, or compare with no --key.",
    "missing_keys": "Look for an inner join or filter that drops rows, or a load that is late or was cut short.",
    "extra_keys": "Look for deletes that were not applied, or rows left by an earlier load.",
    "null_keys_mismatch": "Look for an outer join or a failed cast that leaves the key NULL.",
    "sum_mismatch": "Look for lost or repeated rows, a change of unit, or rounding; --rows finds the rows.",
    "non_null_mismatch": "Look for an outer join or a failed cast that makes NULLs, or a default that fills them.",
    "group_mismatch": "Rerun with --show N to list the groups, then narrow to one with --where.",
    "column_mismatch": "Pair a renamed column with --map, or leave it out with --exclude.",
    "changed_rows": "Rerun with --show N to print the rows, or with --diff-file to save them all.",
    "missing_rows": "Rerun with --show N to see them; with a whole key, changed rows are told from lost ones.",
    "extra_rows": "Rerun with --show N to see them; with a whole key, changed rows are told from added ones.",
    "rows_in_flight": "Raise --recheck, or make --recheck-wait longer than the target's lag.",
    "expected_rows_mismatch": "Rows may be lost or added before the source; check the extract that feeds it.",
    "expected_sum_mismatch": "Rows may be lost or changed before the source; check the extract that feeds it.",
    "expected_keys_missing": "Check whether the source ever received these keys.",
    "expected_keys_extra": "Check that the ledger and the filter cover the same batch.",
    "schema_mismatch": "Alter the target's column, key or sequence before the target takes writes.",
    "table_missing": "Check that the table was migrated, and to this schema.",
}
_HINTS_WITH_SAMPLE = {
    "group_mismatch": "Narrow the run to one of the listed groups with --where.",
    "changed_rows": "Compare the sampled rows' values, and look for the step that writes this column.",
    "missing_rows": "Look at the sampled rows. With a whole key, changed rows are told from lost ones.",
    "extra_rows": "Look at the sampled rows. With a whole key, changed rows are told from added ones.",
}
_HINTS_WITH_FILE = {
    "changed_rows": "Compare the values in the diff file, and look for the step that writes this column.",
    "missing_rows": "The diff file lists them. With a whole key, changed rows are told from lost ones.",
    "extra_rows": "The diff file lists them. With a whole key, changed rows are told from added ones.",
}
_LAG_HINT = "If the target is a live copy, --recheck 3 reads these keys again, and tells lag from drift."
_TOTALLED = ("row_count_mismatch", "null_keys_mismatch", "sum_mismatch", "non_null_mismatch")
_CAUSED_BY_LAG = ("missing_keys", "extra_keys", "changed_rows")
_FLOAT_NOISE = Decimal("1e-9")
"""Adding floats in another order can move a total by this share of its size."""
_ORDER_HINT = "The gap is as small as float rounding or summation order makes; allow for it with --tolerance."


@dataclass(frozen=True)
class Expectations:
    non_null: Sequence[str] = ()
    one_sided: Sequence[tuple[int, Column]] = ()
    float_sums: Sequence[str] = ()
    shows_rows: bool = False
    saves_rows: bool = False
    allowance: Tolerance | None = None
    expect_rows: int | None = None
    min_rows: int | None = None
    manifest: Manifest | None = None
    ledger: tuple[int, int] | None = None
    """The ledger's keys that the target lacks, and the target's keys that the ledger lacks."""
    rolled_up: str | None = None
    """The side that has many rows for each key."""
    compares_repeats: bool = False
    could_recheck: bool = False
    totals: Sequence[Totals] | None = None
    """If differences were excused: each side's totals without those rows."""
    unmatched: Unmatched | None = None
    """If differences were excused: the keys that still lack a partner."""


def finding(
    table: str, type: str, column: str | None, metric: str, before: Reading, now: Reading, message: str
) -> Finding:
    return Finding(
        table=table,
        column=column,
        type=type,
        severity="CRITICAL",
        message=message,
        metric=metric,
        baseline=before,
        current=now,
        hint=HINTS[type],
    )


def with_findings(result: ReconcileResult, expected: Expectations) -> ReconcileResult:
    """The result with its findings and its completeness."""
    checks = _Checks(result, expected)
    gaps = list(checks.completeness())
    findings = [*_Checks(_without_excused_rows(result, expected), expected).agreement(), *gaps, *checks.least_rows()]
    given = {"expect_rows": expected.expect_rows, "expect_keys": expected.ledger, "manifest": expected.manifest}
    basis = [name for name, value in given.items() if value is not None]
    result = replace(result, completeness_basis=basis)
    if basis:
        result = replace(result, completeness="incomplete" if gaps else "complete")
    return replace(
        result,
        anomalies=[replace(found, hint=_fitting_hint(found, result, expected)) for found in findings],
    )


def _without_excused_rows(result: ReconcileResult, expected: Expectations) -> ReconcileResult:
    if expected.totals is None:
        return result
    source, target = (
        replace(
            side,
            row_count=totals.row_count,
            sums=totals.sums,
            non_null=totals.non_null,
            null_keys=totals.null_keys if result.key else None,
        )
        for side, totals in zip((result.source, result.target), expected.totals, strict=True)
    )
    missing_keys, extra_keys = expected.unmatched or (None, None)
    return replace(result, source=source, target=target, missing_keys=missing_keys, extra_keys=extra_keys)


def with_schema_review(result: ReconcileResult, review: SchemaReview) -> ReconcileResult:
    """The result with the catalogs' differences, and with a hint for each column that was only renamed."""
    hints = {}
    for old, new in review.renamed.items():
        hints[old] = hints[new] = f"{old} and {new} hold the same values. Pair them with --map {old}={new}."
    findings = [
        replace(found, hint=hints.get(found.column or "", found.hint)) if found.type == "column_mismatch" else found
        for found in (*result.anomalies, *review.findings)
    ]
    return replace(result, schema=review.differences, anomalies=findings, notes=[*result.notes, *review.notes])


def _fitting_hint(found: Finding, result: ReconcileResult, expected: Expectations) -> str:
    """A hint that points to nothing which the result lacks, and asks for no flag that was passed."""
    if found.type in _CAUSED_BY_LAG and expected.could_recheck and any(map(suggests_lag, result.diagnosis)):
        return _LAG_HINT
    if found.type == "changed_rows" and any(item.column == found.column for item in result.diagnosis):
        return "The diagnosis says how the values changed: look for the step that does that."
    if found.hint == HINTS["sum_mismatch"] and result.rows:
        return "Look for lost or repeated rows, a change of unit, or rounding."
    if expected.shows_rows:
        return _HINTS_WITH_SAMPLE.get(found.type, found.hint)
    return _HINTS_WITH_FILE.get(found.type, found.hint) if expected.saves_rows else found.hint


def _count(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


class _Checks:
    def __init__(self, result: ReconcileResult, expected: Expectations) -> None:
        self.result, self.expected = result, expected
        self.source, self.target = result.source, result.target
        self.key = ",".join(result.key) or None

    def _found(
        self, type: str, column: str | None, metric: str, before: Reading, now: Reading, message: str
    ) -> Finding:
        if self.expected.totals and type in _TOTALLED:
            message += " Excused rows are left out of both."
        return finding(self.target.table, type, column, metric, before, now, message)

    def _compared(
        self, type: str, column: str | None, metric: str, before: int | None, now: int | None, thing: str
    ) -> Iterator[Finding]:
        if before != now:
            yield self._found(
                type, column, metric, before, now, f"{thing}: {before:,} in the source, {now:,} in the target."
            )

    def _counted(
        self, type: str, column: str | None, count: int | None, thing: str, sentence: str
    ) -> Iterator[Finding]:
        if count:
            yield self._found(type, column, type, 0, count, sentence.format(_count(count, thing)))

    def _is_allowed(self) -> bool:
        """Whether the differing rows are within ``--allow-differences``."""
        rows, allowance = self.result.rows, self.expected.allowance
        if rows is None or allowance is None or rows.status == "invalid_keys":
            return False
        differing = (rows.missing or 0) + (rows.unexpected or 0) + (rows.changed or 0) + (rows.in_flight or 0)
        is_a_share = allowance.unit == "%"
        most = allowance.amount * self.source.row_count if is_a_share else allowance.amount
        return differing <= most

    def agreement(self) -> Iterator[Finding]:
        result, source, target, allowed = self.result, self.source, self.target, self._is_allowed()
        if not allowed and not self.expected.rolled_up:
            yield from self._compared(
                "row_count_mismatch", None, "row_count", source.row_count, target.row_count, "Rows"
            )
        if not allowed:
            yield from self._keys()
        for name in result.sum:
            yield from self._total("sum_mismatch", name, source.sums[name], "source")
        if not allowed:
            yield from self._non_null()
        yield from self._groups(totals_only=allowed)
        for side, column in self.expected.one_sided:
            in_source, in_target = (column.type, None) if side == SOURCE else (None, column.type)
            message = f"Only the {ROLES[side]} has this column, so it was not compared."
            yield self._found("column_mismatch", column.name, "column_type", in_source, in_target, message)
        if result.rows and not allowed:
            yield from self._rows(result.rows)

    def _non_null(self) -> Iterator[Finding]:
        for name in self.expected.non_null:
            counts = self.source.non_null[name], self.target.non_null[name]
            yield from self._compared("non_null_mismatch", name, "non_null_count", *counts, "Values that are not NULL")

    def _groups(self, *, totals_only: bool) -> Iterator[Finding]:
        groups = self.result.groups
        if groups is None:
            return
        count = groups.differing_totals if totals_only else groups.differing
        if count:
            message = f"Counts or totals differ in {count:,} of {_count(groups.compared, 'group')}."
            yield self._found("group_mismatch", ",".join(groups.by), "differing_groups", 0, count, message)

    def _keys(self) -> Iterator[Finding]:
        source, target, key = self.source, self.target, self.key
        for type, side, role in (("duplicate_keys", target, "target"), ("invalid_keys", source, "source")):
            if self.expected.compares_repeats or self.expected.rolled_up == role:
                continue
            # Repeats in the source are a fault only if they keep rows from being paired.
            if side.duplicate_keys and (side is target or self.result.rows):
                extra = _count(side.duplicate_rows or 0, "extra row")
                message = f"The {role} repeats {_count(side.duplicate_keys, 'key')}, in {extra}."
                yield self._found(type, key, "duplicate_keys", source.duplicate_keys, target.duplicate_keys, message)
        yield from self._counted(
            "missing_keys", key, self.result.missing_keys, "key", "The target lacks {} of the source."
        )
        yield from self._counted(
            "extra_keys", key, self.result.extra_keys, "key", "The target has {} that the source lacks."
        )
        yield from self._compared(
            "null_keys_mismatch", key, "null_keys", source.null_keys, target.null_keys, "Rows with a NULL key"
        )

    def _rows(self, rows: RowsResult) -> Iterator[Finding]:
        if rows.missing is None or rows.unexpected is None:
            return
        which = " with a NULL key" if self.key else ""
        if rows.repeated_keys:
            which = " with a repeated or NULL key"
        # Rows that have a key were already reported as missing or extra keys.
        missing = rows.missing - (self.result.missing_keys or 0)
        extra = rows.unexpected - (self.result.extra_keys or 0)
        yield from self._counted(
            "missing_rows", self.key, missing, "row", f"The target lacks {{}}{which} of the source."
        )
        yield from self._counted(
            "extra_rows", self.key, extra, "row", f"The target has {{}}{which} that the source lacks."
        )
        sentence = "The source kept changing in {}, and the target never caught up with it."
        yield from self._counted("rows_in_flight", self.key, rows.in_flight, "row", sentence)
        for name, changes in rows.columns.items():
            nulls = [f"{n:,} {how} NULL" for n, how in ((changes.to_null, "to"), (changes.from_null, "from")) if n]
            detail = f" ({', '.join(nulls)})" if nulls else ""
            yield from self._counted(
                "changed_rows", name, changes.changed, "row", f"The value changed in {{}}{detail}."
            )

    def _total(self, type: str, name: str, before: Decimal, origin: str) -> Iterator[Finding]:
        now = self.target.sums[name]
        if not totals_differ(before, now, self.result.tolerance):
            return
        gap = without_trailing_zeros(EXACT.subtract(now, before))
        expected, actual, size = at_one_scale([before, now, gap.copy_abs()], self.result.scales.get(name, 0))
        message = f"Total: {expected} in the {origin}, {actual} in the target"
        if gap.is_finite():
            message += f", a gap of {'+' if gap > 0 else '-'}{size}."
        else:
            message += ". A total that is not finite agrees with nothing."
        found = self._found(type, name, "sum", before, now, message)
        is_tiny = gap.is_finite() and abs(gap) <= abs(before) * _FLOAT_NOISE
        yield replace(found, hint=_ORDER_HINT) if is_tiny and name in self.expected.float_sums else found

    def completeness(self) -> Iterator[Finding]:
        expected, count = self.expected, self.target.row_count
        manifest = expected.manifest or Manifest()
        for rows, origin in ((expected.expect_rows, "--expect-rows"), (manifest.row_count, "the manifest")):
            if rows is not None and rows != count:
                message = f"The target has {_count(count, 'row')}, and {origin} says {rows:,}."
                yield self._found("expected_rows_mismatch", None, "row_count", rows, count, message)
        for name, total in manifest.sums.items():
            yield from self._total("expected_sum_mismatch", name, total, "manifest")
        missing, extra = expected.ledger or (0, 0)
        yield from self._counted(
            "expected_keys_missing", self.key, missing, "key", "The target lacks {} of the ledger."
        )
        yield from self._counted(
            "expected_keys_extra", self.key, extra, "key", "The target has {} that the ledger lacks."
        )

    def least_rows(self) -> Iterator[Finding]:
        least, count = self.expected.min_rows, self.target.row_count
        if least is not None and count < least:
            message = f"The target has {_count(count, 'row')}, and --min-rows asks for {least:,}."
            yield self._found("expected_rows_mismatch", None, "row_count", least, count, message)
