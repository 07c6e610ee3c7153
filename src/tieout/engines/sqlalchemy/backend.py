"""What tieout takes for granted of any database behind SQLAlchemy. A subclass knows more of one of them."""

from collections.abc import Mapping
from contextlib import closing
from datetime import date
from decimal import Decimal
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Fields, Passage
from tieout.sql.text import Params, render

# Many drivers describe a query's column by the class of its values. A float or a time may be rounded on its way.
_BY_CLASS = {
    bool: passages.BOOLEAN,
    int: passages.INTEGER,
    Decimal: passages.ANY_NUMBER,
    str: passages.TEXT,
    bytes: passages.BINARY,
    bytearray: passages.BINARY,
    date: passages.DATE,
}
# Other drivers describe it by a code that equals one of the type objects of Python's database API.
_BY_TYPE_OBJECT = {"STRING": passages.TEXT, "NUMBER": passages.ANY_NUMBER}
_PLAIN_TYPES = (
    (sa.Boolean, passages.BOOLEAN),
    (sa.Integer, passages.INTEGER),
    (sa.Double, passages.DOUBLE),
    (sa.String, passages.TEXT),
    (sa.LargeBinary | sa.BINARY | sa.VARBINARY, passages.BINARY),
    (sa.Uuid, passages.UUID),
    (sa.Date, passages.DATE),
)
_PLACEHOLDERS = {"qmark": "?", "format": "%s", "pyformat": "%(p{})s", "named": ":p{}"}
_NUMBERED_PLACEHOLDERS = {"numeric": ":{}", "numeric_dollar": "${}"}


class Backend:
    grammar: ClassVar[str] = ""
    """The dialect of sqlglot that users' filters and queries are checked against. Its default is standard SQL."""
    extra: ClassVar[str | None] = None
    """The extra of tieout that installs its usual driver."""
    describes_tables: ClassVar[bool] = False
    """Whether ``describe`` knows a table's types better than SQLAlchemy's reflection does."""
    acting_functions: ClassVar[tuple[str, ...]] = ()
    """Functions that can change something from inside a SELECT, even in a transaction that only reads."""
    time_places: ClassVar[int | None] = None
    """The most digits after the seconds that any of its times has, if that is known."""
    causes: ClassVar[Mapping[str, str]] = {}
    """The cause of an error, by the server's own code for it."""
    missing_libraries: ClassVar[Mapping[str, str]] = {}
    """What the driver needs beside itself, by the code of the error with which it fails to connect without that."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.driver_connection: Any = connection.connection.dbapi_connection

    @classmethod
    def completed(cls, url: sa.URL) -> sa.URL:
        """The URL with whatever tieout needs of every connection."""
        return url

    def begin(self) -> bool:
        """Set up the transaction that is about to start. The result says whether it reads one snapshot."""
        return False

    def cancel(self, cursor: Any) -> None:
        """Stop the running statement, if the driver can. Called from another thread."""
        for owner in (self.driver_connection, cursor):
            if stop := getattr(owner, "cancel", None) or getattr(owner, "interrupt", None):
                stop()
                return

    # Statements

    def bound(self, sql: str, params: Params) -> tuple[str, Any]:
        """The statement with the driver's placeholders, and its values as the driver takes them."""
        style = self.connection.dialect.paramstyle

        def placeholder(at: int) -> str:
            is_numbered = style in _NUMBERED_PLACEHOLDERS
            return _NUMBERED_PLACEHOLDERS[style].format(at + 1) if is_numbered else _PLACEHOLDERS[style].format(at)

        text, names = render(sql, placeholder, lambda text: text.replace("%", "%%") if "format" in style else text)
        values = tuple(params[name] for name in names)
        is_named = style in ("named", "pyformat")
        return text, {f"p{at}": value for at, value in enumerate(values)} if is_named else values

    def execute(self, sql: str) -> sa.CursorResult[Any]:
        return self.connection.exec_driver_sql(sql)

    # Types

    def describe(self, select: str, params: Params) -> Fields:
        """The columns of a SELECT that has no WHERE, without reading its rows."""
        with closing(self.connection.exec_driver_sql(*self.bound(f"{select} WHERE 1 = 0", params))) as result:
            return [(name, self._described(code)) for name, code, *_ in result.cursor.description]

    def _described(self, code: Any) -> Passage:
        if isinstance(code, type):
            return _BY_CLASS.get(code) or passages.refused(code.__name__)
        driver = self.connection.dialect.loaded_dbapi
        for name, passage in _BY_TYPE_OBJECT.items():
            if hasattr(driver, name) and code == getattr(driver, name):
                return passage
        return passages.refused("a type that its driver does not name")

    def reflected(self, declared: TypeEngine[Any]) -> Passage | None:
        """The passage of a type in a table's catalog, if it is known to arrive whole."""
        for kind, passage in _PLAIN_TYPES:
            if isinstance(declared, kind):
                return passage
        if isinstance(declared, sa.Numeric) and not isinstance(declared, sa.Float):
            return passages.decimal(declared.precision, declared.scale)
        if isinstance(declared, sa.DateTime | sa.Time):
            return self._reflected_time(declared)
        return None

    def _reflected_time(self, declared: sa.DateTime | sa.Time) -> Passage | None:
        stated = (getattr(declared, "precision", None), getattr(declared, "fsp", None), self.time_places)
        places = next((places for places in stated if places is not None), None)
        if places is None or places > passages.MICROSECOND_PLACES:
            return None
        if isinstance(declared, sa.DateTime):
            return passages.timestamp(places, zoned=declared.timezone)
        return None if declared.timezone else passages.time(places)
