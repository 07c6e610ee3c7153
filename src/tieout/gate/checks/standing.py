"""How long a finding has stood."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from tieout.gate.findings import GateFinding
from tieout.gate.state.clock import DAY, HOUR, MINUTE
from tieout.model.records import FindingId


def with_since(found: GateFinding, first_raised: Mapping[FindingId, str], now: datetime) -> GateFinding:
    """``first_raised`` holds the findings of the table's last check."""
    since = first_raised.get(FindingId.of(found.type, found.column, found.period, found.rule))
    if since is None:
        return found
    seconds = (now - datetime.fromisoformat(since)).total_seconds()
    return replace(found, since=since, message=f"{found.message} It has stood for {_duration(seconds)}.")


def _duration(seconds: float) -> str:
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        if seconds >= length:
            # Scheduled checks are never exactly a day apart, so the count is rounded to the nearest.
            count = round(seconds / length)
            return f"{count:,} {unit}{'' if count == 1 else 's'}"
    return "less than a minute"
