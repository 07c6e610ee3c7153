"""SQL Server. This follows the manuals of Microsoft and pyodbc, and has not met a real server."""

from datetime import date, datetime
from decimal import Decimal
from typing import ClassVar

from tieout.engines.sqlalchemy.backend import Backend
from tieout.engines.sqlalchemy.errors import ServerError
from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Fields, Passage
from tieout.sql.text import Params, bind, render

# Style 121 is yyyy-mm-dd hh:mi:ss with all of the type's digits. Python's own times would drop the seventh.
_AS_TEXT = "CONVERT(varchar(40), {}, 121)"
_IN_UTC = _AS_TEXT.format("CAST(SWITCHOFFSET({}, '+00:00') AS datetime2(7))")
_PLAIN_TYPES = {
    "bit": passages.BOOLEAN,
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), passages.INTEGER),
    "money": passages.decimal(19, 4),
    "smallmoney": passages.decimal(10, 4),
    "real": passages.SINGLE,
    "float": passages.DOUBLE,
    **dict.fromkeys(("char", "nchar"), passages.PADDED_TEXT),
    **dict.fromkeys(("varchar", "nvarchar", "text", "ntext"), passages.TEXT),
    # The type that SQL Server calls timestamp is a row's version.
    **dict.fromkeys(("binary", "varbinary", "image", "timestamp"), passages.BINARY),
    "uniqueidentifier": passages.UUID,
    "date": passages.DATE.spelled(_AS_TEXT).converted(date.fromisoformat),
    "smalldatetime": passages.timestamp_text(0).spelled(_AS_TEXT),
    # Its ticks are 1/300 of a second, and three digits tell each from the next.
    "datetime": passages.timestamp_text(3).spelled(_AS_TEXT),
}
_PARAMETER_TYPES = {
    bool: "bit",
    int: "bigint",
    float: "float",
    bytes: "varbinary(max)",
    date: "date",
    datetime: "datetime2",
}
_DESCRIPTION = f"""
SELECT name, COALESCE(system_type_name, user_type_name), [precision], scale, error_number
FROM sys.dm_exec_describe_first_result_set(
  CAST({bind("select")} AS nvarchar(max)), NULLIF(CAST({bind("declared")} AS nvarchar(max)), N''), 0)
ORDER BY column_ordinal
"""
_ALLOWS_SNAPSHOTS = "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()"
_LONGEST_TEXT = 2**31 - 1


class SQLServer(Backend):
    grammar = "tsql"
    extra = "mssql"
    describes_tables = True
    acting_functions = ("openquery", "openrowset", "opendatasource")
    causes: ClassVar = {"102": "invalid", "207": "unknown_name", "208": "unknown_name", "229": "denied"}
    missing_libraries: ClassVar = dict.fromkeys(("IM002", "01000"), "The ODBC driver or DSN that the URL names")

    def begin(self) -> bool:
        """SQL Server has no transaction that only reads, and has snapshots only where a database allows them."""
        has_snapshots = self.execute(_ALLOWS_SNAPSHOTS).scalar() == 1
        # A transaction cannot become a snapshot once it has read.
        self.connection.rollback()
        self.execute(f"SET TRANSACTION ISOLATION LEVEL {'SNAPSHOT' if has_snapshots else 'READ COMMITTED'}")
        # Some drivers set a small limit, at which the server cuts long values short in silence.
        self.execute(f"SET TEXTSIZE {_LONGEST_TEXT}")
        return has_snapshots

    def describe(self, select: str, params: Params) -> Fields:
        text, names = render(select, lambda at: f"@p{at}")
        declared = ", ".join(f"@p{at} {_parameter_type(params[name])}" for at, name in enumerate(names))
        described = self.connection.exec_driver_sql(*self.bound(_DESCRIPTION, {"select": text, "declared": declared}))
        fields = []
        for name, type_name, digits, places, error_number in described.all():
            if error_number:
                raise ServerError(str(error_number))
            fields.append((name, passage_of(type_name or "a user-defined type", digits, places)))
        return fields


def passage_of(type_name: str, digits: int, places: int) -> Passage:
    match base := type_name.partition("(")[0]:
        case "decimal" | "numeric":
            return passages.decimal(digits, places)
        case "time":
            return passages.time_text(places).spelled(_AS_TEXT)
        case "datetime2":
            return passages.timestamp_text(places).spelled(_AS_TEXT)
        case "datetimeoffset":
            return passages.timestamp_text(places, zoned=True).spelled(_IN_UTC)
    return _PLAIN_TYPES.get(base) or passages.refused(type_name)


def _parameter_type(value: object) -> str:
    if isinstance(value, Decimal):
        places = len(f"{value:f}".partition(".")[2])
        return f"decimal({passages.WIDEST_DECIMAL}, {places})"
    return _PARAMETER_TYPES.get(type(value), "nvarchar(max)")
