"""How ClickHouse spells what tieout asks of it."""

from collections.abc import Sequence

from tieout.engines.clickhouse.types import text_of
from tieout.engines.dialect import Hashed
from tieout.engines.digits import BoundedDigits, FloatWindow
from tieout.model.schema import Column, Kind


class ClickHouseDialect(BoundedDigits):
    name = "ClickHouse"
    sqlglot_dialect = "clickhouse"
    utc_suffix = ""
    prefers_concat = True
    name_parts = 2
    distributed = True
    double_type = "Nullable(Float64)"
    integer_type = "Nullable(Int64)"
    summed_digits = 60
    float_windows = (FloatWindow("1e-21", "1e27", places=38),)

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def text(self, value: str, column: Column) -> str:
        return text_of(value, column)

    def by_code_points(self, text: str) -> str:
        return text

    def comparable(self, value: str, column: Column, other: Column) -> str:
        if column.kind == Kind.FLOAT and column.type == other.type:
            # Floats are grouped by their bits, which set -0 apart from 0. Adding 0 turns -0 into 0.
            return f"toString({value} + 0)"
        if column.type == other.type and column.type in ("String", "text"):
            return value
        return super().comparable(value, column, other)

    def _sum(self, number: str, scale: int) -> str:
        # A sum stays in its argument's type, and wraps without an error.
        return f"sum(toDecimal256({number}, {scale}))" if scale else f"sum(toInt256({number}))"

    def _decimal(self, text: str, scale: int) -> str:
        return f"toDecimal256OrNull({text}, {scale})"

    def count_values(self, value: str) -> str:
        # COUNT takes the NULLs of a Variant or a Dynamic for values.
        return self.count_if(f"isNotNull({value})")

    def count_if(self, condition: str) -> str:
        return f"countIf(ifNull({condition}, 0))"

    def variance(self, double: str) -> str:
        return f"varPopStable({double})"

    def estimate_distinct(self, value: str) -> str | None:
        return f"uniqCombined64({value})"

    def random(self) -> str:
        return "randCanonical()"

    def quotient(self, number: str, divisor: int) -> str:
        return f"intDiv({number}, {divisor})"

    def digest(self, text: str) -> str:
        return f"reinterpretAsUInt64(reverse(substring(SHA256({text}), 1, 8)))"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        inputs = [f"toUInt64({salt})"]
        for value, column, other in values:
            form = f"toInt64({value})" if column.kind == other.kind == Kind.INTEGER else value
            # One NULL would make the whole hash NULL.
            inputs += [f"ifNull(cityHash64({self.comparable(form, column, other)}), 0)", f"isNull({value})"]
        return f"cityHash64({', '.join(inputs)})"

    def length(self, text: str) -> str:
        return f"lengthUTF8({text})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"match({text}, {whole_pattern})"

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        return f"replaceRegexpAll({text}, '{pattern}', '{replacement}')"

    def epoch_seconds(self, value: str, column: Column) -> str:
        # The result is nullable, or the latest of no rows would be 1970.
        if column.kind == Kind.DATE:
            return f"({self.as_double(f'toInt32({value})')} * 86400)"
        return self.as_double(value)

    def as_instant(self, text: str, column: Column) -> str:
        return f"toDateTime64({text}, 6, 'UTC')"
