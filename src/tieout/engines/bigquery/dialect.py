"""How BigQuery spells what tieout asks of it."""

from tieout.engines.digits import BoundedDigits, FloatWindow, first_exact, trimmed
from tieout.model.schema import Column, Kind


class BigQueryDialect(BoundedDigits):
    name = "BigQuery"
    sqlglot_dialect = "bigquery"
    bills_bytes = True
    distributed = True
    double_type = "FLOAT64"
    integer_type = "INT64"
    summed_digits = 38
    float_windows = (FloatWindow("1e-21", "1e27", places=38),)

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def text(self, value: str, column: Column) -> str:
        plain = f"CAST({value} AS STRING)"
        match column.kind:
            case Kind.BOOLEAN:
                return f"CAST(CAST({value} AS INT64) AS STRING)"
            case Kind.DECIMAL:
                return f"IF(STRPOS({plain}, '.') > 0, {trimmed(plain)}, {plain})"
            case Kind.FLOAT:
                # The plain cast is only promised to be near. The least floats need a single digit.
                *shorter, longest = (f"FORMAT('%.{digits}g', {value})" for digits in (15, 16, 17))
                shorter.insert(0, f"IF(ABS({value}) < 1e-307, FORMAT('%.1g', {value}), NULL)")
                return first_exact(value, shorter, "SAFE_CAST({} AS FLOAT64)", f"IF({value} IS NULL, NULL, {longest})")
            case Kind.DATE | Kind.INTEGER:
                return plain
            case Kind.TIMESTAMP | Kind.TIME:
                text = f"REPLACE({plain}, '+00', '')" if column.zoned else plain
                return f"IF(STRPOS({text}, '.') > 0, {trimmed(text)}, {text})"
            case Kind.INTERVAL:
                year, month, day, hour, minute, second, micro = (
                    f"EXTRACT({part} FROM {value})"
                    for part in ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND")
                )
                micros = f"((({day} * 24 + {hour}) * 60 + {minute}) * 60 + {second}) * 1000000 + {micro}"
                return f"CONCAT(CAST({year} * 12 + {month} AS STRING), ' ', CAST({micros} AS STRING))"
            case Kind.BINARY:
                return f"TO_HEX({value})"
            case Kind.TEXT:
                return self.by_code_points(value)
            case Kind.OTHER if column.type == "GEOGRAPHY":
                return f"TO_HEX(ST_ASBINARY({value}))"
        return f"IF({value} IS NULL, NULL, TO_JSON_STRING({value}))"

    def by_code_points(self, text: str) -> str:
        return f"COLLATE({text}, '')"

    def _sum(self, number: str, scale: int) -> str:
        return f"SUM(CAST({number} AS BIGNUMERIC))"

    def _decimal(self, text: str, scale: int) -> str:
        return f"CAST({text} AS BIGNUMERIC)"

    def estimate_distinct(self, value: str) -> str | None:
        # The function takes no interval, and no text with a collation.
        return f"APPROX_COUNT_DISTINCT({self.by_code_points(f'CAST({value} AS STRING)')})"

    def digest(self, text: str) -> str:
        # A cast refuses hex of 2**63 or more, so the sign is put back by hand.
        high, low = (f"CAST(CONCAT('0x', SUBSTR(TO_HEX(SHA256({text})), {at}, 8)) AS INT64)" for at in (1, 9))
        return f"(({high} - IF({high} >= 2147483648, 4294967296, 0)) * 4294967296 + {low})"

    def sum_hashes(self, hashes: str) -> str:
        return self._sum(hashes, 0)

    def quotient(self, number: str, divisor: int) -> str:
        return f"DIV({number}, {divisor})"

    def remainder(self, number: str, divisor: int) -> str:
        return f"MOD(MOD({number}, {divisor}) + {divisor}, {divisor})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"REGEXP_CONTAINS({self.by_code_points(text)}, {whole_pattern})"

    def epoch_seconds(self, value: str, column: Column) -> str:
        # The result is a decimal, since a window cannot be partitioned by a float.
        return f"(CAST(UNIX_MICROS(CAST({value} AS TIMESTAMP)) AS BIGNUMERIC) / 1000000)"

    def as_instant(self, text: str, column: Column) -> str:
        # Only a value of the column's own type prunes partitions.
        moment = f"CAST({text} AS {'TIMESTAMP' if column.zoned else 'DATETIME'})"
        return f"CAST({moment} AS DATE)" if column.kind == Kind.DATE else moment
