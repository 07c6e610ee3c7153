"""A pandas or polars frame, a DuckDB relation or an Arrow stream. Neither pandas nor polars is imported here."""
