"""How BigQuery spells a script that changes rows."""

from collections.abc import Mapping

from tieout.engines.writing import Writer, check_ordinary_day, float_digits, in_pieces, parse_json
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, check_json_numbers
from tieout.model.schema import Kind


class BigQueryWriter(Writer):
    how_to_run = (
        "Run it with: bq query --nouse_legacy_sql < FILE. Each statement is billed for the columns that it reads."
    )
    opening = ("BEGIN TRANSACTION",)
    closing = ("COMMIT TRANSACTION",)

    def string(self, text: str) -> str:
        pieces = in_pieces(text, _is_plain, _from_bytes)
        return pieces[0] if len(pieces) == 1 else f"CONCAT({', '.join(pieces)})"

    def literal(self, text: str, capacity: Capacity) -> str:
        column = capacity.column
        match column.kind:
            case Kind.BOOLEAN:
                return "TRUE" if text == "1" else "FALSE"
            case Kind.INTEGER:
                return text
            case Kind.TEXT:
                return self.string(text)
            case Kind.BINARY:
                return f"FROM_HEX('{text}')"
            case Kind.FLOAT:
                return f"CAST('{float_digits(text)}' AS FLOAT64)"
            case Kind.DECIMAL | Kind.TIME:
                return f"CAST('{text}' AS {column.type})"
            case Kind.DATE | Kind.TIMESTAMP:
                check_ordinary_day(text)
                return f"CAST('{text}{'+00' if column.zoned else ''}' AS {column.type})"
            case Kind.JSON if column.type == "JSON":
                check_json_numbers(parse_json(text))
                return f"PARSE_JSON({self.string(text)})"
        raise Unwritable("would have to be written in that type, which tieout cannot do")

    def _equals(self, text: str, capacity: Capacity) -> str:
        if capacity.column.kind == Kind.FLOAT and float_digits(text) == "NaN":
            return f"IS_NAN({self._compared(capacity.column)})"
        return super()._equals(text, capacity)

    def _one_row(self, values: Mapping[str, str]) -> str:
        # A SELECT with a WHERE must have a FROM.
        return f"{super()._one_row(values)} FROM (SELECT 1)"


def _from_bytes(text: str) -> str:
    return f"SAFE_CONVERT_BYTES_TO_STRING(FROM_HEX('{text.encode().hex()}'))"


def _is_plain(text: str) -> bool:
    """A doubled quote is no escape here."""
    return text.isprintable() and "\\" not in text and "'" not in text
