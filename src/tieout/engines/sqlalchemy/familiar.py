"""Three of tieout's own engines, for a URL that asks for them through SQLAlchemy."""

from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from tieout.engines.sqlalchemy.backend import Backend
from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Passage

_UNSIGNED_DIGITS = 20
_TRUTHS = {0: False, 1: True}


class PostgreSQL(Backend):
    grammar = "postgres"
    time_places = passages.MICROSECOND_PLACES

    def begin(self) -> bool:
        self.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        self.execute("SET LOCAL TimeZone = 'UTC'")
        self.execute("SET LOCAL extra_float_digits = 3")
        # No table is locked, and a snapshot does not survive TRUNCATE.
        return False

    def reflected(self, declared: TypeEngine[Any]) -> Passage | None:
        if isinstance(declared, sa.REAL):
            return passages.SINGLE
        return passages.PADDED_TEXT if isinstance(declared, sa.CHAR) else super().reflected(declared)


class MySQL(Backend):
    grammar = "mysql"
    # A time that states no digits after its seconds has none.
    time_places = 0

    def begin(self) -> bool:
        self.execute("SET time_zone = '+00:00'")
        self.execute("START TRANSACTION READ ONLY")
        return False

    def reflected(self, declared: TypeEngine[Any]) -> Passage | None:
        if isinstance(declared, sa.BigInteger) and getattr(declared, "unsigned", False):
            return passages.decimal(_UNSIGNED_DIGITS, 0)
        # Its TIME is a duration, which may be negative.
        return None if isinstance(declared, sa.Time) else super().reflected(declared)


class SQLite(Backend):
    grammar = "sqlite"

    @classmethod
    def completed(cls, url: sa.URL) -> sa.URL:
        # Without the mode, SQLite would create a file that is missing.
        return url.set(database=Path(url.database or "").resolve().as_uri(), query={"mode": "ro", "uri": "true"})

    def begin(self) -> bool:
        self.execute("BEGIN")
        return True

    def reflected(self, declared: TypeEngine[Any]) -> Passage | None:
        """SQLite stores only integers, doubles, text and bytes, whatever a column declares."""
        if isinstance(declared, sa.Float):
            return passages.DOUBLE
        if isinstance(declared, sa.Numeric):
            return passages.ANY_NUMBER.converted(lambda number: Decimal(repr(number)))
        if isinstance(declared, sa.Boolean):
            return passages.BOOLEAN.converted(lambda number: _TRUTHS.get(number, number))
        if isinstance(declared, sa.DateTime):
            return passages.timestamp_text(passages.NANOSECOND_PLACES)
        if isinstance(declared, sa.Date):
            return passages.DATE.converted(date.fromisoformat)
        return super().reflected(declared)
