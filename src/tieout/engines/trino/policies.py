"""The row filters and column masks that Trino applied to a query, from its own record of that query."""

from collections.abc import Mapping
from typing import Any

from tieout.model.schema import PartialView

UNGRANTED_COLUMNS = PartialView("a missing grant", "columns")


def applied_policy(record: Mapping[str, Any]) -> PartialView | None:
    """A policy under a view may be meant for the view's owner, as a part of what the view is. So it is not certain."""
    found = []
    for table in record.get("referencedTables", ()):
        certain = bool(table.get("directlyReferenced"))
        if table.get("filters"):
            found.append(PartialView("a row filter", "rows", certain))
        if any(column.get("mask") for column in table.get("columns", ())):
            found.append(PartialView("a column mask", "values", certain))
    return max(found, key=lambda view: view.certain, default=None)
