"""Choosing the columns that are fetched from a streamed engine."""

from tieout.recon.arguments import transforms_of
from tieout.recon.opening.needs import needs_of
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import ROLES
from tieout.sources.database import within_reach
from tieout.sources.dataset import Dataset


def side_within_reach(dataset: Dataset, request: ReconcileRequest, role: int) -> Dataset:
    """Call it once the side has its filters, which the server applies, and before it has its transforms."""
    if dataset.engine.copies is None:
        return dataset
    may_read = needs_of(request, ROLES[role]).may_read
    # Under a wildcard, a declared key is used though the request does not name it.
    in_keys = {name for key in (dataset.table.keys if dataset.table else ()) for name in key.columns}
    columns = [column for column in dataset.columns if may_read(column.name) or column.name in in_keys]
    if transforms_of(request, role):
        # Of a refused type only the NULLs arrive. A transform could make that pass for the column's values.
        columns = [column for column in columns if column.has_text]
    return within_reach(dataset, [column.name for column in columns])
