"""How Snowflake spells a script that changes rows."""

import re

from tieout.engines.writing import Writer, check_ordinary_day, float_digits, in_pieces, parse_json
from tieout.model.declarations import Capacity
from tieout.model.fitting import Unwritable, check_json_numbers
from tieout.model.schema import Kind

# A backslash is an escape. The others can start a variable in Snowflake's clients, even inside a string.
_SPECIAL = re.compile(r"[\\&<{$]")
_SHAPES = {"OBJECT": dict, "ARRAY": list, "VARIANT": object}


class SnowflakeWriter(Writer):
    how_to_run = "Run it with: snow sql -f FILE. After an error, do not commit."

    def string(self, text: str) -> str:
        pieces = in_pieces(text, _is_plain, lambda others: self.dialect.concat([f"CHR({ord(one)})" for one in others]))
        return pieces[0] if len(pieces) == 1 else self.dialect.concat(pieces)

    def literal(self, text: str, capacity: Capacity) -> str:
        """Times name their format, since an account can change the default ones."""
        column = capacity.column
        match column.kind:
            case Kind.BOOLEAN:
                return "TRUE" if text == "1" else "FALSE"
            case Kind.INTEGER | Kind.DECIMAL:
                return text
            case Kind.TEXT | Kind.UUID:
                return self.string(text)
            case Kind.BINARY:
                return f"HEX_DECODE_BINARY('{text}')"
            case Kind.FLOAT if not text.startswith("?"):
                return f"CAST('{float_digits(text).replace('Infinity', 'inf')}' AS FLOAT)"
            case Kind.DATE:
                check_ordinary_day(text)
                return f"DATE_FROM_PARTS({', '.join(str(int(part)) for part in text.split('-'))})"
            case Kind.TIMESTAMP:
                check_ordinary_day(text)
                return f"TO_{column.type}('{text}{'+00:00' if column.zoned else ''}', 'AUTO')"
            case Kind.TIME:
                return f"TO_TIME('{text}', 'AUTO')"
            case Kind.JSON if column.type in _SHAPES and not text.startswith('{"hash":'):
                document = parse_json(text)
                check_json_numbers(document)
                if not isinstance(document, _SHAPES[column.type]):
                    raise Unwritable("has another shape")
                return f"PARSE_JSON({self.string(text)})"
        raise Unwritable("would have to be written in that type, which tieout cannot do")


def _is_plain(text: str) -> bool:
    return text.isprintable() and not _SPECIAL.search(text)
