"""A baseline as the store holds it.

Every stored name is written out in this package, so renaming a field elsewhere leaves the format as it is. Changing
a name here changes the format, which needs a migration and a sample store in ``tests/stores``.
"""

import json
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from tieout.gate.state.baseline import (
    Baseline,
    Calendar,
    Completeness,
    EarlierBatches,
    HistoryEntry,
    MeasuredUnder,
    NewestDay,
    Restart,
    Watermark,
)
from tieout.gate.state.codec.batches import Json, read_batch, with_number_keys, write_batch
from tieout.gate.state.codec.deliveries import read_deliveries, write_deliveries
from tieout.gate.state.codec.past import read_past, read_period, write_past, write_period
from tieout.gate.state.codec.references import read_references, write_references
from tieout.gate.state.codec.segments import read_absences, write_absences
from tieout.gate.state.past import Period
from tieout.gate.state.profile import ColumnProfile, Profile
from tieout.model.errors import TieoutError
from tieout.model.records import StoredBaseline
from tieout.model.schema import without_labels

_FASTEST_COMPRESSION = 1


def encode(baseline: Baseline) -> StoredBaseline:
    """The baseline under a new revision."""
    measured_under = baseline.measured_under
    state = {
        "profile": _write_profile(baseline.profile),
        "measured_under": _write_measured_under(measured_under) if measured_under else None,
        "steps": [_write_entry(entry) for entry in baseline.history],
        "layout": _write_watermark(baseline.watermark),
        "calendar": _write_calendar(baseline.calendar),
        "restarts": [[restart.column, restart.type, restart.at] for restart in baseline.restarts],
        "absences": write_absences(baseline.absences),
        "references": write_references(baseline.references),
        "past": write_past(baseline.past) if baseline.past else None,
        "deliveries": write_deliveries(baseline.deliveries) if baseline.deliveries else None,
        "salt": baseline.salt,
        "secret": baseline.secret,
    }
    batches = {
        "arrivals": [write_batch(batch) for batch in baseline.batches.arrivals],
        "wholes": [write_batch(batch) for batch in baseline.batches.wholes],
        "periods": [write_period(period) for period in baseline.past.periods] if baseline.past else [],
    }
    packed = zlib.compress(json.dumps(batches).encode(), _FASTEST_COMPRESSION)
    return StoredBaseline(secrets.token_hex(8), json.dumps(state), packed)


def decode(stored: StoredBaseline) -> Baseline:
    with _damage_as_error():
        state = json.loads(stored.state)
        measured_under = state.get("measured_under")
        unpacked = cache(lambda: _unpack(stored.past))
        load_periods = cache(lambda: _read_periods(unpacked()))
        return Baseline(
            profile=_read_profile(state["profile"]),
            measured_under=_read_measured_under(measured_under) if measured_under else None,
            history=[_read_entry(entry) for entry in state["steps"]],
            watermark=_read_watermark(state["layout"]),
            calendar=_read_calendar(state["calendar"]),
            restarts=[Restart(column=column, type=type, at=at) for column, type, at in state["restarts"]],
            absences=read_absences(state.get("absences", [])),
            references=read_references(state.get("references", [])),
            deliveries=read_deliveries(state["deliveries"]) if state.get("deliveries") else None,
            salt=state["salt"],
            secret=state["secret"],
            past=read_past(state["past"], load_periods) if state.get("past") else None,
            load_batches=cache(lambda: _read_batches(unpacked())),
        )


@contextmanager
def _damage_as_error() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error):
        raise TieoutError("store", "A baseline in the store is damaged. Restore a copy of the store.") from None


def _write_profile(profile: Profile) -> Json:
    return {
        "rows": profile.rows,
        "columns": {name: _write_column(column) for name, column in profile.columns.items()},
        "keys": {name: _write_column(key) for name, key in profile.keys.items()},
        "checksum": profile.checksum,
    }


def _read_profile(stored: Json) -> Profile:
    return Profile(
        rows=stored["rows"],
        columns={name: _read_column(column) for name, column in stored["columns"].items()},
        keys={name: _read_column(key) for name, key in stored["keys"].items()},
        checksum=stored["checksum"],
    )


def _write_column(column: ColumnProfile) -> Json:
    return {
        "type": column.type,
        "rows": column.rows,
        "nulls": column.nulls,
        "mean": column.mean,
        "deviation": column.deviation,
        "unfit": column.unfit,
        "distinct": column.distinct,
        "among": column.among,
        "counted": column.counted,
    }


def _read_column(stored: Json) -> ColumnProfile:
    return ColumnProfile(
        # A store of format 1 may hold the labels of an enum that is nested in another type.
        type=without_labels(stored["type"]),
        rows=stored["rows"],
        nulls=stored["nulls"],
        mean=stored["mean"],
        deviation=stored["deviation"],
        unfit=stored["unfit"],
        distinct=stored["distinct"],
        among=stored["among"],
        counted=stored["counted"],
    )


def _write_measured_under(config: MeasuredUnder) -> Json:
    return {
        "filter_hash": config.filter_hash,
        "excluded": config.excluded,
        "key": config.key,
        "watermark_column": config.watermark_column,
    }


def _read_measured_under(stored: Json) -> MeasuredUnder:
    return MeasuredUnder(
        filter_hash=stored["filter_hash"],
        excluded=tuple(stored["excluded"]),
        key=tuple(stored["key"]),
        watermark_column=stored["watermark_column"],
    )


def _write_entry(entry: HistoryEntry) -> list[Any]:
    return [entry.at, entry.rows, entry.lost, entry.moved, entry.age, entry.unwatched, entry.unusual]


def _read_entry(stored: list[Any]) -> HistoryEntry:
    at, rows, lost, moved, age, unwatched, unusual = stored
    return HistoryEntry(at=at, rows=rows, lost=lost, moved=moved, age=age, unwatched=unwatched, unusual=unusual)


def _write_watermark(watermark: Watermark) -> Json:
    return {
        "time_column": watermark.time_column,
        "rising_key": watermark.rising_key,
        "mark": watermark.value,
        "ahead": watermark.future_rows,
        "by_day": watermark.by_day,
        "rejected": watermark.rejected,
    }


def _read_watermark(stored: Json) -> Watermark:
    return Watermark(
        time_column=stored["time_column"],
        rising_key=stored["rising_key"],
        value=stored["mark"],
        future_rows=stored["ahead"],
        by_day=stored["by_day"],
        rejected=tuple(stored["rejected"]),
    )


def _write_calendar(calendar: Calendar) -> Json:
    newest = calendar.newest
    return {
        "days": calendar.days,
        "hours": calendar.hours,
        "last_day": calendar.last_day,
        "last_hour": calendar.last_hour,
        "tail": [newest.day, newest.rows, newest.lag] if newest else None,
        "ripeness": [[point.lag, point.share] for point in calendar.completeness],
    }


def _read_calendar(stored: Json) -> Calendar:
    newest = None
    if stored["tail"]:
        day, rows, lag = stored["tail"]
        newest = NewestDay(day=day, rows=rows, lag=lag)
    return Calendar(
        days=with_number_keys(stored["days"]),
        hours=with_number_keys(stored["hours"]),
        last_day=stored["last_day"],
        last_hour=stored["last_hour"],
        newest=newest,
        completeness=[Completeness(lag=lag, share=share) for lag, share in stored["ripeness"]],
    )


def _unpack(packed: bytes) -> Json:
    with _damage_as_error():
        stored: Json = json.loads(zlib.decompress(packed)) if packed else {"arrivals": [], "wholes": []}
        return stored


def _read_periods(stored: Json) -> list[Period]:
    with _damage_as_error():
        return [read_period(period) for period in stored["periods"]]


def _read_batches(stored: Json) -> EarlierBatches:
    with _damage_as_error():
        return EarlierBatches(
            arrivals=[read_batch(batch) for batch in stored["arrivals"]],
            wholes=[read_batch(batch) for batch in stored["wholes"]],
        )
