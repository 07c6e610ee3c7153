"""DuckDB's dialect with another engine's way of hashing, so that a file can meet a baseline which that engine made."""

from collections.abc import Sequence

from tieout.engines.duckdb.dialect import DuckDBDialect


class BorrowedHashes(DuckDBDialect):
    def __init__(self, *, is_signed: bool, separates_texts: bool) -> None:
        self._is_signed, self._separates_texts = is_signed, separates_texts

    def digest(self, text: str) -> str:
        unsigned = super().digest(text)
        if not self._is_signed:
            return unsigned
        return f"CAST((CAST({unsigned} AS HUGEINT) + {2**63}) % {2**64} - {2**63} AS BIGINT)"

    def concat(self, texts: Sequence[str]) -> str:
        return f"concat_ws('|', {', '.join(texts)})" if self._separates_texts else super().concat(texts)
