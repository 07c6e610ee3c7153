"""Oracle. This follows the manuals of Oracle Database and python-oracledb, and has not met a real server."""

from decimal import Decimal
from typing import ClassVar

from tieout.engines.sqlalchemy.backend import Backend
from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Fields, Passage
from tieout.sql.text import Params

# The driver would make a float of a NUMBER. The format TM9 gives all of its digits, and writes 0.71 as .71.
_NUMBER_AS_TEXT = "TO_CHAR({}, 'TM9', 'NLS_NUMERIC_CHARACTERS=''.,''')"
# The S gives a year before Christ its sign, so that it is refused and not taken for another year.
_DATE_AS_TEXT = "TO_CHAR({}, 'SYYYY-MM-DD HH24:MI:SS', 'NLS_CALENDAR=GREGORIAN')"
# The driver would drop the zone, and the digits past the sixth.
_TIMESTAMP_AS_TEXT = "TO_CHAR({}, 'SYYYY-MM-DD HH24:MI:SS.FF9', 'NLS_CALENDAR=GREGORIAN')"
_IN_UTC = _TIMESTAMP_AS_TEXT.format("SYS_EXTRACT_UTC({})")
_DIGITS_IN_64_BITS = 18
_PLAIN_TYPES = {
    "BOOLEAN": passages.BOOLEAN,
    "BINARY_FLOAT": passages.SINGLE,
    "BINARY_DOUBLE": passages.DOUBLE,
    **dict.fromkeys(("CHAR", "NCHAR"), passages.PADDED_TEXT),
    **dict.fromkeys(("VARCHAR", "NVARCHAR", "CLOB", "NCLOB", "LONG", "ROWID", "UROWID"), passages.TEXT),
    **dict.fromkeys(("RAW", "LONG_RAW", "BLOB"), passages.BINARY),
    # A DATE holds a time of day too.
    "DATE": passages.timestamp_text(0).spelled(_DATE_AS_TEXT),
}


class Oracle(Backend):
    grammar = "oracle"
    extra = "oracle"
    describes_tables = True
    causes: ClassVar = {
        **dict.fromkeys(("ORA-00904", "ORA-00942"), "unknown_name"),
        **dict.fromkeys(("ORA-01466", "ORA-08103"), "replaced"),
        **dict.fromkeys(("ORA-03113", "DPY-4011"), "lost"),
        **dict.fromkeys(("ORA-12541", "DPY-6005"), "unreachable"),
        **dict.fromkeys(("ORA-12514", "DPY-6001"), "no_database"),
        "ORA-01017": "credentials",
        "ORA-01031": "denied",
        "ORA-01555": "conflict",
        "ORA-01722": "value",
    }

    def begin(self) -> bool:
        self.execute("ALTER SESSION SET TIME_ZONE = '+00:00'")
        self.execute("SET TRANSACTION READ ONLY")
        return True

    def describe(self, select: str, params: Params) -> Fields:
        text, _ = self.bound(select, params)
        with self.driver_connection.cursor() as cursor:
            # SQLAlchemy's own handler would describe the types that it converts to.
            cursor.outputtypehandler = lambda cursor, column: None
            cursor.parse(text)
            return [
                (name, passage_of(code.name.removeprefix("DB_TYPE_"), digits, places))
                for name, code, _, _, digits, places, _ in cursor.description
            ]


def passage_of(type_name: str, digits: int | None, places: int | None) -> Passage:
    """``type_name`` is the driver's name for the type, without its prefix."""
    if type_name == "NUMBER":
        if digits and digits <= _DIGITS_IN_64_BITS and places == 0:
            return passages.INTEGER.spelled(_NUMBER_AS_TEXT).converted(int)
        return passages.decimal(digits, places).spelled(_NUMBER_AS_TEXT).converted(Decimal)
    if type_name in ("TIMESTAMP", "TIMESTAMP_TZ", "TIMESTAMP_LTZ"):
        zoned = type_name != "TIMESTAMP"
        # The driver describes no digits and an unknown number of them alike.
        text = passages.timestamp_text(places or passages.NANOSECOND_PLACES, zoned=zoned)
        return text.spelled(_IN_UTC if zoned else _TIMESTAMP_AS_TEXT)
    return _PLAIN_TYPES.get(type_name) or passages.refused(type_name)
