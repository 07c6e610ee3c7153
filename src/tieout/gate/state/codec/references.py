"""References as the store holds them."""

from collections.abc import Sequence
from typing import Any

from tieout.gate.state.references import LinkId, OrphanCount, Orphans, ParentKeys


def write_references(references: Sequence[Orphans]) -> list[Any]:
    return [
        {
            "columns": one.link.columns,
            "parent_schema": one.parent_schema,
            "parent": one.link.parent,
            "parent_columns": one.link.parent_columns,
            "trusted": one.is_trusted,
            "counts": [[count.rows, count.orphans] for count in one.counts],
            "parent_keys": [one.parent_keys.rows, one.parent_keys.checksum] if one.parent_keys else None,
            "all_read_at": one.all_read_at,
        }
        for one in references
    ]


def read_references(stored: list[Any]) -> list[Orphans]:
    return [
        Orphans(
            link=LinkId(tuple(one["columns"]), one["parent"], tuple(one["parent_columns"])),
            parent_schema=one["parent_schema"],
            is_trusted=one["trusted"],
            counts=[OrphanCount(rows=rows, orphans=orphans) for rows, orphans in one["counts"]],
            parent_keys=ParentKeys(*one["parent_keys"]) if one["parent_keys"] else None,
            all_read_at=one["all_read_at"],
        )
        for one in stored
    ]
