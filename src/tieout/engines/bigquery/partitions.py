"""What BigQuery's own metadata says of a table's partitions."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from tieout.engines.base import Row
from tieout.model.schema import Partition
from tieout.sql.text import bind

LISTING = (
    "SELECT partition_id, total_rows, UNIX_MICROS(last_modified_time) AS modified"
    " FROM {place}.INFORMATION_SCHEMA.PARTITIONS"
    f" WHERE table_name = {bind('table')}"
)
_WITHOUT_A_TIME = "__NULL__"
# A partition's id is a year, a month, a day or an hour, with these many digits.
_YEAR, _MONTH, _DAY, _HOUR = 4, 6, 8, 10
# The listing shows the present, and the run reads the table as it was at its start. A write near that time may be
# in the one and not in the other.
_TOO_RECENT = timedelta(minutes=1)
_EPOCH = date(1970, 1, 1)


def as_partitions(listed: Sequence[Row], snapshot: datetime) -> list[Partition] | None:
    """None means that some rows lie in no dated partition, as streamed ones do at first, and so could be of any day."""
    settled_by = (snapshot - _TOO_RECENT).timestamp() * 1e6
    partitions = []
    for name, rows, modified in listed:
        if name == _WITHOUT_A_TIME:
            continue
        if not (name and name.isdigit() and len(name) in (_YEAR, _MONTH, _DAY, _HOUR)):
            return None
        first, last = _days_of(name)
        version = f"{name} {rows} {modified}" if modified is not None and modified < settled_by else None
        partitions.append(Partition((first - _EPOCH).days, (last - _EPOCH).days, version))
    return partitions or None


def _days_of(name: str) -> tuple[date, date]:
    year = int(name[:_YEAR])
    if len(name) == _YEAR:
        return date(year, 1, 1), date(year, 12, 31)
    month = int(name[_YEAR:_MONTH])
    if len(name) == _MONTH:
        return date(year, month, 1), date(year, month, monthrange(year, month)[1])
    day = date(year, month, int(name[_MONTH:_DAY]))
    return day, day
