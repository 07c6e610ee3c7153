"""Differences that lie past the target's newest row, as those of a copy that lags do."""

from collections.abc import Iterator
from decimal import Decimal

from tieout.model.schema import Kind
from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis.pattern import Diagnosis, diagnosis, portion, stands_out
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import SOURCE, TARGET
from tieout.recon.rows.differences import MISSING, Differences

_LEAST_SHARE = 0.5
_SLACK_SECONDS = 1
"""Transactions commit a little out of the order of their times."""
_MOST_COLUMNS = 3
"""Each column that is tried costs a scan of the target."""


def suggests_lag(item: Diagnosis) -> bool:
    return item.pattern in ("lag", "newest_rows")


def explain_lag(found: Comparison, differences: Differences, *, missing_are_explained: bool) -> Iterator[Diagnosis]:
    counts = differences.counts
    # A file does not catch up, and a copy that differs in most of its rows is more than late.
    target = found.whole.target
    if not target.dataset.is_in_a_database or target.fields or 2 * counts.in_all > found.totals[SOURCE].row_count:
        return
    if newer := _newer_versions(found, differences):
        yield newer
    if counts.missing and differences.keys and not missing_are_explained:
        yield from _later_keys(found, differences)


def _newer_versions(found: Comparison, differences: Differences) -> Diagnosis | None:
    """Changed rows whose source was stamped after everything that the target has."""
    changed = differences.counts.changed
    times = [at for at, value in enumerate(differences.values) if _is_a_changed_time(value, differences)]
    for at in times[:_MOST_COLUMNS]:
        pairing, target = differences.values[at], found.whole.target
        source_time, target_time = (f"epoch(TRY_CAST({cell} AS TIMESTAMP))" for cell in (f"s{at}", f"t{at}"))
        is_older = f"x{at} AND {target_time} < {source_time}"
        if not _is_most(_count(differences, is_older), changed):
            continue
        (newest,) = target.engine.scan(
            target.relation, [f"MAX({target.dialect.epoch_seconds(*target.field(pairing))})"]
        )
        # After a recheck the target may have moved on, which only makes this test stricter.
        rows = _count(differences, f"{is_older} AND {source_time} >= {float(newest or 0) - _SLACK_SECONDS}")
        if _is_most(rows, changed):
            where = portion(rows, changed, "changed row")
            detail = f"By {pairing.name}, {where} changed in the source after the target's newest change: lag."
            return diagnosis("lag", pairing.name, rows, changed, detail)
    return None


def _later_keys(found: Comparison, differences: Differences) -> Iterator[Diagnosis]:
    """Missing rows whose keys come after the target's last one."""
    key, *more = differences.keys
    missing, target = differences.counts.missing, found.whole.target
    if more or not key.columns[TARGET].whole:
        return
    (last,) = target.engine.scan(target.relation, [f"MAX({target.value(key)})"])
    if not isinstance(last, int | Decimal):
        return
    rows = _count(differences, f"kind = {MISSING} AND TRY_CAST(k0 AS HUGEINT) > {int(last)}")
    if _is_most(rows, missing):
        where = portion(rows, missing, "missing row")
        detail = f"By {key.name}, {where} come after the target's last row: lag, or a load that was cut short."
        yield diagnosis("lag", key.name, rows, missing, detail)


def _is_a_changed_time(pairing: Pairing, differences: Differences) -> bool:
    is_a_time = pairing.columns[TARGET].kind == Kind.TIMESTAMP and not pairing.zones[TARGET]
    return is_a_time and pairing.name in differences.counts.columns


def _count(differences: Differences, condition: str) -> int:
    (rows,) = differences.scan(["count(*)"], condition)
    return int(rows)


def _is_most(rows: int, of: int) -> bool:
    return stands_out(rows, of, of, _LEAST_SHARE)
