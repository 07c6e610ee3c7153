"""What ``reconcile`` is asked.

An option is declared only here. Its field is a keyword of the API, a field of a suite's pair, an entry in the config's
JSON Schema and a flag, which ``--help`` lists in this order. A field whose default is ``()`` can be repeated.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from tieout.model.flags import flag
from tieout.model.frame import as_side
from tieout.model.reading import Names, ReadFlags
from tieout.model.request import Request

Amount = str | int | float | Decimal
Side = str | Path | Any
"""A name or a path. In Python it may also be a frame, a DuckDB relation or an Arrow stream."""
Value = str | bool | int | float | Decimal | datetime | date | None


@dataclass(frozen=True, kw_only=True)
class ReconcileRequest(ReadFlags, Request):
    # The two sides
    source: Side = field(default=None, metadata=flag("The source: a table, a view, a file or a glob.", "NAME"))
    target: Side = field(default=None, metadata=flag("The target: a table, a view, a file or a glob.", "NAME"))
    source_query: str | None = field(default=None, metadata=flag("A SELECT, or @file.sql, as the source.", "SQL"))
    target_query: str | None = field(default=None, metadata=flag("A SELECT, or @file.sql, as the target.", "SQL"))
    source_connection: str | None = field(
        default=None, repr=False, metadata=flag("The source's database, if it has its own.", "URL")
    )
    target_connection: str | None = field(
        default=None, repr=False, metadata=flag("The target's database, if it has its own.", "URL")
    )
    where: str | None = field(default=None, metadata=flag("A filter for both sides.", "SQL"))
    source_where: str | None = field(default=None, metadata=flag("A filter for the source alone.", "SQL"))
    target_where: str | None = field(default=None, metadata=flag("A filter for the target alone.", "SQL"))
    param: Mapping[str, Value] | Names = field(
        default=(), repr=False, metadata=flag("Bind :NAME in a filter or query.", "NAME=VALUE")
    )
    show_params: bool = field(default=False, metadata=flag("Print the parameters' values, which are else withheld."))
    map: Mapping[str, str] | Names = field(
        default=(), metadata=flag("Pair a source column with a renamed target column.", "OLD=NEW")
    )
    transform: Mapping[str, str] | Names = field(
        default=(), metadata=flag("Compare this expression as the source's column.", "COL=EXPR")
    )
    target_transform: Mapping[str, str] | Names = field(
        default=(), metadata=flag("Compare this expression as the target's column.", "COL=EXPR")
    )
    allow_partial_view: bool = field(
        default=False, metadata=flag("Compare the visible rows of a table that a policy hides in part.")
    )
    source_timezone: str | None = field(
        default=None, metadata=flag("The zone of the source's naive timestamps. Default: UTC.", "ZONE")
    )
    target_timezone: str | None = field(
        default=None, metadata=flag("The zone of the target's naive timestamps. Default: UTC.", "ZONE")
    )
    source_as_of: str | int | datetime | None = field(
        default=None, metadata=flag("Read a Delta or Iceberg source at this version or time.", "WHEN")
    )
    target_as_of: str | int | datetime | None = field(
        default=None, metadata=flag("Read a Delta or Iceberg target at this version or time.", "WHEN")
    )
    source_version: str | None = field(default=None, metadata=flag("Your own label for what the source held.", "LABEL"))
    target_version: str | None = field(default=None, metadata=flag("Your own label for what the target held.", "LABEL"))

    # Counts, keys and totals
    key: Names = field(default=(), metadata=flag("A column of the key, or auto for the declared one.", "COL"))
    sum: Names = field(default=(), metadata=flag("Compare this column's exact total.", "COL"))
    non_null: Names = field(default=(), metadata=flag("Compare this column's count of values.", "COL"))
    tolerance: Amount = field(default=0, metadata=flag("The gap that totals may have. Default: 0.", "AMOUNT"))
    by: Names = field(default=(), metadata=flag("Also compare counts and totals for each group.", "COL[:day|:month]"))
    rollup: Literal["source", "target"] | None = field(
        default=None,
        metadata=flag("This side has many rows for each key: compare their totals.", needs=("key", "sum")),
    )

    # Row by row
    rows: bool = field(default=False, metadata=flag("Compare row by row, and diagnose the differences."))
    column: Names = field(
        default=(), metadata=flag("Compare only these columns.", "COL", needs=("rows",), unless="fingerprint")
    )
    exclude: Names = field(default=(), metadata=flag("Leave out this column, or those that a glob matches.", "COL"))
    column_tolerance: Mapping[str, Amount] | Names = field(
        default=(), metadata=flag("Allow a gap of 0.01, 0.1% or 1ms.", "COL=VALUE", needs=("rows", "key"))
    )
    trim: bool = field(default=False, metadata=flag("Ignore blanks around text."))
    ignore_case: bool = field(default=False, metadata=flag("Ignore the case of text."))
    empty_as_null: bool = field(default=False, metadata=flag("Take empty text as NULL."))
    exact_precision: bool = field(
        default=False, metadata=flag("Do not forgive digits that a coarser time column lost.")
    )
    repeated_keys: Literal["invalid_keys", "compare"] = field(
        default="invalid_keys", metadata=flag("Fail on a key that repeats, or compare its rows as a multiset.")
    )
    allow_differences: Amount | None = field(
        default=None,
        metadata=flag("Pass with this many differing rows, or a share such as 0.01%.", "N", needs=("rows",)),
    )
    method: Literal["auto", "exact", "checksum"] = field(default="auto", metadata=flag("How to find them."))
    show: int = field(default=0, metadata=flag("Print up to N differing rows or groups, values and all.", "N"))
    diff_file: str | Path | None = field(
        default=None,
        metadata=flag("Write every difference to .parquet, .csv, .jsonl or .xlsx.", "PATH", needs=("rows",)),
    )
    accepted: str | Path | None = field(
        default=None, metadata=flag("Excuse the differences that were kept in this diff file.", "FILE", needs=("rows",))
    )
    recheck: int = field(
        default=0, metadata=flag("Read the differing keys again, up to N times.", "N", needs=("rows", "key"))
    )
    recheck_wait: str | float | None = field(
        default=None, metadata=flag("The wait before each recheck. Default: 10s.", "DURATION", needs=("recheck",))
    )
    repair_sql: str | Path | None = field(
        default=None,
        metadata=flag("Write the statements that would make the target match.", "PATH", needs=("rows", "key")),
    )
    redact: Names = field(default=(), metadata=flag("Never print this column's values.", "COL"))
    fingerprint: bool = field(default=False, metadata=flag("Add a digest of each side's rows."))

    # The schema
    schema_diff: bool = field(default=False, metadata=flag("Also compare declared types, keys and sequences."))

    # Completeness, and the record
    expect_rows: int | None = field(default=None, metadata=flag("The target must have exactly this many rows.", "N"))
    min_rows: int | None = field(default=None, metadata=flag("The target must have at least this many rows.", "N"))
    expect_keys: Side = field(
        default=None, metadata=flag("A table or file that lists the keys the target must have.", "NAME", needs=("key",))
    )
    manifest: str | Path | None = field(
        default=None, metadata=flag("JSON with the row_count and sums that the target must have.", "FILE")
    )
    record: str | Path | None = field(
        default=None, metadata=flag("Append the result, without samples, as a line of JSON.", "PATH")
    )

    allow_files: bool = True
    """False makes every side's name a table's, for a service that takes names from others."""
    keep_differences: bool = False
    """Keep every difference in memory, for ``differences()``."""

    def __post_init__(self) -> None:
        for name in ("source", "target", "expect_keys"):
            object.__setattr__(self, name, as_side(getattr(self, name)))
