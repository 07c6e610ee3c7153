"""The part of a result that is about single rows: counts, samples, the diagnosis, and the file of differences."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis import diagnose
from tieout.recon.excusing.remainder import Remainder
from tieout.recon.measure.keys import with_repeated_keys
from tieout.recon.plan.columns import Plan
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import ReconcileResult, RowsResult
from tieout.recon.roles import SOURCE
from tieout.recon.rows.diff_file import Listing, write_listing
from tieout.recon.rows.differences import RowCounts
from tieout.recon.rows.samples import list_repeated_keys, sample_differences, sample_repeated_keys


def with_rows(
    result: ReconcileResult, request: ReconcileRequest, plan: Plan, found: Comparison, remainder: Remainder | None
) -> ReconcileResult:
    found = found.paired
    at_first = found.matching.row_counts
    if remainder and remainder.rest is not remainder.found:
        matching = replace(found.matching.with_counts(remainder.rest.counts), differences=remainder.rest)
        found = replace(found, matching=matching)
    if at_first is None:
        sample, listing = _repeated_keys(request, plan, found)
        rows = RowsResult(status="invalid_keys", method=found.method, sample=sample)
        result = _with_only_keys_compared(result)
    else:
        rows = _paired_rows(request, found, at_first, remainder)
        listing = Listing.of_differences(remainder.rest) if remainder else None
    if listing and request.diff_file is not None and not request.dry_run:
        write_listing(listing, request.diff_file)
    return replace(
        result,
        rows=rows,
        _kept=listing.as_table() if listing and request.keep_differences else None,
        diagnosis=diagnose(found, plan, show_values=request.show > 0),
        leniency=[*result.leniency, *_excuses(request, rows)],
        notes=[*result.notes, *(remainder.notes if remainder else ())],
    )


def _with_only_keys_compared(result: ReconcileResult) -> ReconcileResult:
    """Rows that could not be paired were not compared, whatever the plan was. A column may still have been totalled."""
    measured = {*result.key, *result.source.non_null}
    unreached = [column.name for column in result.compared if column.name not in measured]
    keys = [column for column in result.compared if column.name in result.key]
    return replace(result, compared=keys, not_compared=[*unreached, *result.not_compared])


def _paired_rows(
    request: ReconcileRequest, found: Comparison, at_first: RowCounts, remainder: Remainder | None
) -> RowsResult:
    counts = found.matching.row_counts or at_first
    differences = (found.sample or found).matching.differences
    sample = sample_differences(differences, request.show) if differences and request.show else []
    in_flight = 0
    if remainder and remainder.in_flight:
        in_flight = remainder.in_flight.counts.in_all
        moving = sample_differences(remainder.in_flight, request.show - len(sample))
        sample += [{**row, "in_flight": True} for row in moving]
    return RowsResult(
        status="mismatch" if counts.in_all or in_flight else "match",
        method=found.method,
        missing=counts.missing,
        unexpected=counts.unexpected,
        changed=counts.changed,
        unchanged=found.totals[SOURCE].row_count - at_first.missing - at_first.changed,
        accepted=remainder.accepted if remainder and request.accepted is not None else None,
        settled=remainder.settled if remainder and request.recheck else None,
        in_flight=in_flight if request.recheck else None,
        repeated_keys=found.matching.repeated_keys if request.repeated_keys == "compare" else None,
        columns=counts.columns,
        sample=sample,
    )


def _repeated_keys(
    request: ReconcileRequest, plan: Plan, found: Comparison
) -> tuple[list[dict[str, Any]], Listing | None]:
    """A sample of the keys that repeat, and all of them. They are read only if something asks for them."""
    if not request.show and request.diff_file is None and not request.keep_differences:
        return [], None
    whole, local = found.whole, found.matching.local
    if local is None or not found.matching.local_is_whole:
        local = whole.changed(lambda side: with_repeated_keys(whole, side, plan.keys, plan.keys)).fetch(plan.keys)
    repeated = list_repeated_keys(local, plan.keys)
    sample = sample_repeated_keys(repeated, plan.keys, request.show, whole.workspace)
    return sample, Listing.of_repeated_keys(repeated, plan.keys, whole.workspace)


def _excuses(request: ReconcileRequest, rows: RowsResult) -> Iterator[str]:
    if request.accepted is not None:
        yield f"--accepted {request.accepted} ({rows.accepted or 0:,} excused)"
    if request.recheck:
        yield f"--recheck {request.recheck} ({rows.settled or 0:,} settled)"
