"""How Spark spells what tieout asks of it."""

from collections.abc import Sequence

from tieout.engines.dialect import Hashed
from tieout.engines.digits import BoundedDigits
from tieout.engines.spark.types import text_of
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation


class SparkDialect(BoundedDigits):
    name = "Spark"
    sqlglot_dialect = "spark"
    # In Java, $ also matches before a last line end. The look-ahead matches only at the very end.
    whole_pattern = "^(?:{})(?!(?s).)"
    prefers_concat = True
    quote_mark = "`"
    distributed = True

    def text(self, value: str, column: Column) -> str:
        return text_of(value, column)

    def by_code_points(self, text: str) -> str:
        # The method ``text`` has dropped any collation.
        return text

    def _sum(self, number: str, scale: int) -> str:
        return f"SUM(CAST({number} AS DECIMAL(38, {scale})))"

    def _decimal(self, text: str, scale: int) -> str:
        return f"CAST({text} AS DECIMAL(38, {scale}))"

    def estimate_distinct(self, value: str) -> str | None:
        # approx_count_distinct keeps its sketch in hundreds of columns, and the plan grows with each of them.
        hashed = f"CASE WHEN {value} IS NOT NULL THEN xxhash64({value}) END"
        return f"hll_sketch_estimate(hll_sketch_agg({hashed}))"

    def distinct_counts(self, relation: Relation, values: Sequence[tuple[str, Column]]) -> str | None:
        # Beside a COUNT(DISTINCT), Spark keeps every other aggregate once for each distinct value.
        # For several of them, it also copies the whole row once for each.
        texts = []
        for value, column in values:
            form = self.comparable(value, column, column)
            # Adding 0 turns -0.0 into 0.0.
            texts.append(f"CAST({form} + 0 AS STRING)" if column.kind == Kind.FLOAT else f"CAST({form} AS STRING)")
        cells = relation.select([f"posexplode(array({', '.join(texts)})) AS (tie_slot, tie_text)"])
        return f"SELECT tie_slot, COUNT(DISTINCT tie_text), COUNT(tie_text) FROM ({cells}) AS cells GROUP BY tie_slot"

    def digest(self, text: str) -> str:
        return f"CAST(conv(substr(sha2({text}, 256), 1, 16), 16, -10) AS BIGINT)"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        inputs = [f"{salt}L"]
        for value, column, other in values:
            form = f"CAST({value} AS BIGINT)" if column.kind == other.kind == Kind.INTEGER else value
            # The hash skips NULLs, so that (NULL, 1) would equal (1, NULL).
            inputs += [f"isnull({value})", self.comparable(form, column, other)]
        return f"xxhash64({', '.join(inputs)})"

    def sum_hashes(self, hashes: str) -> str:
        return self._sum(hashes, 0)

    def quotient(self, number: str, divisor: int) -> str:
        return f"({number} div {divisor})"

    def remainder(self, number: str, divisor: int) -> str:
        return f"pmod({number}, {divisor})"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"({text} RLIKE {whole_pattern})"

    def floor(self, number: str) -> str:
        # FLOOR gives a BIGINT, which overflows. A float of that size has no fraction.
        return f"(CASE WHEN ABS({number}) < 1e18 THEN FLOOR({number}) ELSE {number} END)"

    def epoch_seconds(self, value: str, column: Column) -> str:
        return f"(unix_micros(CAST({value} AS TIMESTAMP)) / 1e6)"

    def as_instant(self, text: str, column: Column) -> str:
        return f"CAST({text} AS {'TIMESTAMP_NTZ' if 'ntz' in column.type else 'TIMESTAMP_LTZ'})"
