"""What ClickHouse's own metadata says of a table's partitions. A part never changes: a write makes a new one."""

from collections.abc import Callable

from tieout.engines.base import Row
from tieout.model.schema import Column, Kind, Partition, Table
from tieout.sql.text import Params, bind

LookUp = Callable[[str, Params], list[Row] | None]
"""It gives None where the user lacks the grant."""

_OF_TABLE = f"database = {bind('schema')} AND table = {bind('table')}"
_DEFINITION = (
    "SELECT engine, concat(toString(uuid), toString(cityHash64(create_table_query))) FROM system.tables"
    f" WHERE database = {bind('schema')} AND name = {bind('table')}"
)
_COLUMNS = f"SELECT name, type, default_kind, is_in_partition_key FROM system.columns WHERE {_OF_TABLE}"
_PENDING_MUTATIONS = f"SELECT count() FROM system.mutations WHERE {_OF_TABLE} AND NOT is_done"
_PARTS = (
    "SELECT {first_day}, {last_day}, concat(name, ' ', hash_of_all_files) FROM system.parts"
    f" WHERE active AND rows > 0 AND {_OF_TABLE}"
)
_DAYS_OF_A_DATE = {"first_day": "toInt64(min_date)", "last_day": "toInt64(max_date)"}
_DAYS_OF_A_TIME = {"first_day": "intDiv(toInt64(min_time), 86400)", "last_day": "intDiv(toInt64(max_time), 86400)"}


def list_partitions(look_up: LookUp, table: Table, column: Column) -> list[Partition] | None:
    """One for each part. None means that the parts do not show all that decides the table's rows."""
    params = {"schema": table.schema, "table": table.name}
    definitions = look_up(_DEFINITION, params)
    if not definitions or not definitions[0][0].endswith("MergeTree"):
        return None
    columns = look_up(_COLUMNS, params) or []
    times_in_key = [name for name, type, _, is_in_key in columns if is_in_key and "Date" in type]
    # An alias is computed as it is read, perhaps from a dictionary or the clock.
    if times_in_key != [column.name] or any(default == "ALIAS" for _, _, default, _ in columns):
        return None
    # A mutation that has not reached a part may be applied to it as it is read.
    if look_up(_PENDING_MUTATIONS, params) != [(0,)]:
        return None

    parts = look_up(_PARTS.format_map(_DAYS_OF_A_DATE if column.kind == Kind.DATE else _DAYS_OF_A_TIME), params)
    # A part whose days are unknown shows the first day of 1970. So does a patch, which changes the rows of others.
    if not parts or any(not 0 < first_day <= last_day for first_day, last_day, _ in parts):
        return None
    definition = definitions[0][1]
    return [Partition(first_day, last_day, f"{definition} {part}") for first_day, last_day, part in parts]
