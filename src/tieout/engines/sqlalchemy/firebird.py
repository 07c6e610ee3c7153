"""Firebird, through firebird-driver."""

from typing import Any, ClassVar

import sqlalchemy as sa

from tieout.engines.sqlalchemy.backend import Backend
from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Fields, Passage
from tieout.sql.text import Params

_TIME_PLACES = 4
_OCTETS = 1
"""The character set of text that is bytes."""
_TEXT_BLOB = 1
_CANCEL_RAISE = 3
"""The option that stops the running statement, and keeps the connection."""
# A decimal may hold all that the integer beneath it holds, whatever precision it declares.
_DIGITS = {"SHORT": 5, "LONG": 10, "INT64": 19}
_PLAIN_TYPES = {
    "BOOLEAN": passages.BOOLEAN,
    "INT128": passages.ANY_NUMBER,
    "FLOAT": passages.SINGLE,
    "DOUBLE": passages.DOUBLE,
    "DATE": passages.DATE,
    "TIME": passages.time(_TIME_PLACES),
    "TIMESTAMP": passages.timestamp(_TIME_PLACES),
}
_SQL_NAMES = {
    "DEC16": "DECFLOAT(16)",
    "DEC34": "DECFLOAT(34)",
    "TIME_TZ": "TIME WITH TIME ZONE",
    "TIMESTAMP_TZ": "TIMESTAMP WITH TIME ZONE",
}


class Firebird(Backend):
    extra = "firebird"
    describes_tables = True
    acting_functions = ("gen_id", "rdb$set_context")
    # A database that is missing gives the server's own error, so this one is about the library.
    missing_libraries: ClassVar = {"FileNotFoundError": "Firebird's client library"}

    @classmethod
    def completed(cls, url: sa.URL) -> sa.URL:
        # With no character set, the server hands over each column's bytes as they are stored.
        return url if "charset" in url.query else url.update_query_dict({"charset": "UTF8"})

    def begin(self) -> bool:
        driver = self.connection.dialect.loaded_dbapi
        transaction = self.driver_connection.main_transaction
        transaction.default_tpb = driver.tpb(driver.Isolation.SNAPSHOT, access_mode=driver.TraAccessMode.READ)
        transaction.begin()
        return True

    def cancel(self, cursor: Any) -> None:
        self.driver_connection._att.cancel_operation(_CANCEL_RAISE)

    def describe(self, select: str, params: Params) -> Fields:
        text, _ = self.bound(select, params)
        with self.driver_connection.cursor() as cursor, cursor.prepare(text) as statement:
            # The public description tells neither CHAR from VARCHAR, nor text from bytes, nor a zoned time from others.
            return [(described.alias, _passage(described)) for described in statement._out_desc]


def _passage(described: Any) -> Passage:
    name = described.datatype.name
    if name in _DIGITS:
        is_decimal = described.subtype or described.scale
        return passages.decimal(_DIGITS[name], -described.scale) if is_decimal else passages.INTEGER
    if name in ("TEXT", "VARYING"):
        text = passages.PADDED_TEXT if name == "TEXT" else passages.TEXT
        return passages.BINARY if described.charset == _OCTETS else text
    if name == "BLOB":
        return passages.TEXT if described.subtype == _TEXT_BLOB else passages.BINARY
    return _PLAIN_TYPES.get(name) or passages.refused(_SQL_NAMES.get(name, name))
