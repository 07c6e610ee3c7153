"""A row as one text: what checksums hash, what engines group by, and what drivers stream fastest.

Values are joined by ``|``. In text, ``^`` becomes ``^a`` and ``|`` becomes ``^b``; NULL is ``^n``. So two rows
have the same packing only if all their values have the same text.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tieout.engines.dialect import Dialect
from tieout.model.schema import Column, Kind

if TYPE_CHECKING:
    import pyarrow as pa

PACKED = Column("packed", "text", Kind.TEXT)


def _needs_escapes(column: Column) -> bool:
    return column.freeform or column.kind in (Kind.TEXT, Kind.JSON, Kind.UNTYPED)


def pack(dialect: Dialect, values: Iterable[tuple[str, Column]], prefix: str = "") -> str:
    pieces = [f"'{prefix}'"] if prefix else []
    for at, (value, column) in enumerate(values):
        text = dialect.text(value, column)
        if _needs_escapes(column):
            text = dialect.replace(dialect.replace(text, "^", "^a"), "|", "^b")
        pieces += ["'|'"] * (at > 0) + [f"COALESCE({text}, '^n')"]
    return dialect.concat(pieces)


def unpack(packed: "pa.Array", columns: Sequence[Column]) -> list["pa.Array"]:
    """An array of text for each column."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.split_pattern(packed.cast(pa.large_string()), "|")
    # A row cut short, or a NULL for one too long, fails here and is never read as values.
    rows = split.cast(pa.list_(pa.large_string(), len(columns)))
    if rows.null_count:
        raise pa.ArrowInvalid
    arrays = []
    for at, column in enumerate(columns):
        text = pc.list_element(rows, at)
        text = pc.if_else(pc.equal(text, "^n"), None, text)
        if _needs_escapes(column):
            text = pc.replace_substring(pc.replace_substring(text, "^b", "|"), "^a", "^")
        arrays.append(text)
    return arrays
