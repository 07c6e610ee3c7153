"""How Snowflake spells what tieout asks of it."""

from collections.abc import Sequence

from tieout.engines.dialect import Hashed, Total
from tieout.engines.digits import BoundedDigits, first_exact, trimmed
from tieout.model.schema import Column, Kind

_FLOAT_FORMATS = [*(f"FM9.{'0' * places}EE" for places in (14, 15, 16)), "TME"]
# Unlike YYYY, UUUU has a sign for the years before Christ.
_DAY = "UUUU-MM-DD"
_CLOCK = "HH24:MI:SS.FF9"


def _unspelled(number: str) -> str:
    """A stand-in for a number that no format spells exactly. It equals only the stand-in of the same number."""
    return f"CASE WHEN {number} IS NOT NULL THEN '?' || CAST(HASH({number}) AS VARCHAR) END"


def _json(variant: str) -> str:
    """TO_JSON keeps 16 of a float's 17 digits, and cuts times short. What does not read back carries its hash."""
    text = f"TO_JSON({variant})"
    marked = f"""'{{"hash":' || CAST(HASH({variant}) AS VARCHAR) || ',"roughly":' || {text} || '}}'"""
    return first_exact(variant, [text], "TRY_PARSE_JSON({})", marked)


class SnowflakeDialect(BoundedDigits):
    name = "Snowflake"
    sqlglot_dialect = "snowflake"
    whole_pattern = "({})"
    distributed = True

    def text(self, value: str, column: Column) -> str:
        """Times get a format of their own, since an account can change the default ones."""
        plain = f"CAST({value} AS VARCHAR)"
        match column.kind:
            case Kind.BOOLEAN:
                return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
            case Kind.DECIMAL if column.scale:
                return trimmed(plain)
            case Kind.FLOAT:
                # The plain cast drops digits. Text that does not read back is never passed off as the number.
                texts = [f"REGEXP_REPLACE({plain}, '[.]0$', '')"]
                texts += [f"TO_VARCHAR({value}, '{model}')" for model in _FLOAT_FORMATS]
                return first_exact(value, texts, "TRY_CAST({} AS DOUBLE)", _unspelled(value))
            case Kind.DATE:
                return f"TO_VARCHAR({value}, '{_DAY}')"
            case Kind.TIME:
                return trimmed(f"TO_VARCHAR({value}, '{_CLOCK}')")
            case Kind.TIMESTAMP:
                moment = f"CONVERT_TIMEZONE('UTC', {value})" if column.zoned else value
                return trimmed(f"TO_VARCHAR({moment}, '{_DAY} {_CLOCK}')")
            case Kind.JSON:
                return _json(f"CAST({value} AS VARIANT)")
            case Kind.BINARY:
                return f"LOWER(HEX_ENCODE({value}))"
            case Kind.TEXT:
                return self.by_code_points(value)
            case Kind.OTHER if column.type == "DECFLOAT":
                return first_exact(value, [plain], "TRY_CAST({} AS DECFLOAT)", _unspelled(value))
            case Kind.OTHER if column.type in ("GEOGRAPHY", "GEOMETRY"):
                return f"HEX_ENCODE(ST_ASEWKB({value}))"
            case Kind.OTHER if column.type == "VECTOR":
                return _json(f"CAST(CAST({value} AS ARRAY) AS VARIANT)")
        return plain

    def by_code_points(self, text: str) -> str:
        return f"COLLATE({text}, '')"

    def total(self, value: str, column: Column) -> Total:
        total = super().total(value, column)
        if column.type != "NUMBER(38,0)":
            return total
        # Should a query's DECFLOAT be described with a scale of 0, its fractions are an error and are not dropped.
        return Total(total.parts, self.count_if(f"{value} <> FLOOR({value})"))

    def _sum(self, number: str, scale: int) -> str:
        return f"SUM({number})"

    def _decimal(self, text: str, scale: int) -> str:
        return f"CAST({text} AS NUMBER(38, {scale}))"

    def estimate_distinct(self, value: str) -> str | None:
        return f"APPROX_COUNT_DISTINCT({value})"

    def random(self) -> str:
        return "UNIFORM(0::FLOAT, 1::FLOAT, RANDOM())"

    def quotient(self, number: str, divisor: int) -> str:
        # Its division rounds, so the remainder is taken off first.
        return f"CAST(({number} - MOD({number}, {divisor})) / {divisor} AS BIGINT)"

    def digest(self, text: str) -> str:
        return f"TO_NUMBER(SUBSTR(SHA2({text}, 256), 1, 16), '{'X' * 16}')"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        inputs = [str(salt)]
        for value, column, other in values:
            inputs += [f"{value} IS NULL", self.comparable(value, column, other)]
        return f"HASH({', '.join(inputs)})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"REGEXP_LIKE({self.by_code_points(text)}, {whole_pattern})"

    def epoch_seconds(self, value: str, column: Column) -> str:
        moment = value if column.kind == Kind.TIMESTAMP else f"CAST({value} AS TIMESTAMP_NTZ)"
        return f"(CAST(DATE_PART(EPOCH_MICROSECOND, {moment}) AS DOUBLE) / 1000000)"

    def as_instant(self, text: str, column: Column) -> str:
        # A cast would expect the account's own input format.
        return f"TO_TIMESTAMP_{'LTZ' if column.zoned else 'NTZ'}({text}, 'AUTO')"
