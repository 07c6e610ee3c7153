"""How MySQL and MariaDB spell a script that changes rows."""

import math
import re
from collections.abc import Mapping

from tieout.engines.dialect import Dialect
from tieout.engines.writing import Writer, in_pieces, is_plain_ascii, parse_json
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, as_float32, check_json_numbers
from tieout.model.schema import GEOMETRY_FORM, Column, Kind, Table

_SETTINGS = (
    *("sql_mode", "time_zone"),
    *("character_set_client", "character_set_results", "collation_connection"),
)
# A strict mode makes an error of a value that would be cut. The others let a key of 0 and any stored date be written.
_MODE = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES"
_NO_SRID = "00000000"


class MySQLWriter(Writer):
    how_to_run = "Run it with: mysql < FILE. That stops at the first error, as the client's source command does not."
    opening = (
        "SET " + ", ".join(f"@tieout_{name} = @@session.{name}" for name in _SETTINGS),
        "SET NAMES utf8mb4",
        f"SET SESSION sql_mode = '{_MODE}', time_zone = '+00:00'",
        "START TRANSACTION",
    )
    closing = ("COMMIT", "SET SESSION " + ", ".join(f"{name} = @tieout_{name}" for name in _SETTINGS))
    compared_by_value = Writer.compared_by_value | {Kind.TIME}

    def __init__(self, dialect: Dialect, table: Table, *, is_mariadb: bool) -> None:
        super().__init__(dialect, table)
        self._keeps_json_as_text = is_mariadb

    def string(self, text: str) -> str:
        pieces = in_pieces(text, is_plain_ascii, lambda others: f"_utf8mb4 X'{others.encode().hex()}'")
        return pieces[0] if len(pieces) == 1 else f"CONCAT({', '.join(pieces)})"

    def literal(self, text: str, capacity: Capacity) -> str:
        column = capacity.column
        match column.kind:
            case Kind.INTEGER | Kind.DECIMAL:
                return text
            case Kind.FLOAT:
                return _double(text, column)
            case Kind.BINARY:
                return f"X'{text}'"
            case Kind.OTHER:
                if not re.fullmatch("(?:[0-9A-Fa-f]{2})+", text):
                    raise Unwritable("is not of that type")
                return f"X'{_as_stored(text) if column.own_form == GEOMETRY_FORM else text}'"
            case Kind.DATE | Kind.TIMESTAMP if "BC" in text or text[4] != "-":
                raise Unwritable("is out of its range")
            case Kind.JSON if not self._keeps_json_as_text:
                check_json_numbers(parse_json(text))
        return self.string(text)

    def _exact_text(self, column: Column) -> str:
        return self.dialect.by_code_points(super()._exact_text(column))

    def _one_row(self, values: Mapping[str, str]) -> str:
        return f"{super()._one_row(values)} FROM DUAL"


def _double(text: str, column: Column) -> str:
    """A FLOAT is compared as a double, so it is written with all the digits that it has as one."""
    number = as_float32(float(text)) if column.precision == 32 else float(text)
    if not math.isfinite(number):
        raise Unwritable("is not a finite number")
    # Without an exponent, the literal would be a decimal.
    return repr(number) if "e" in repr(number) else f"{number!r}e0"


def _as_stored(extended_wkb: str) -> str:
    """The server keeps four bytes of SRID before the WKB. Extended WKB has them after the type, under a flag."""
    start, flags, srid, rest = extended_wkb[:8], extended_wkb[8:10], extended_wkb[10:18], extended_wkb[18:]
    return f"{srid}{start}00{rest}" if flags == "20" else _NO_SRID + extended_wkb
