"""Whether the account sees the whole of each side. A part could match where the whole does not."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.model.errors import TieoutError
from tieout.model.schema import PartialView
from tieout.recon.request import ReconcileRequest
from tieout.sources.dataset import Dataset


@dataclass(frozen=True)
class Visibility:
    notes: Sequence[str]
    is_partial: bool
    """Whether something is surely hidden, which ``--allow-partial-view`` let pass."""


def check_visibility(datasets: Sequence[Dataset], request: ReconcileRequest) -> Visibility:
    """Refuse a dataset that this account sees only in part, unless the request allows that."""
    notes, is_partial = [], False
    for dataset in datasets:
        view = dataset.engine.partial_view(dataset.relation, dataset.table) if dataset.is_in_a_database else None
        if view is None:
            continue
        sentence = view.sentence(dataset.label)
        if view.certain and _could_hide_a_difference(view, request):
            if not request.allow_partial_view:
                advice = "Use an account that sees all of it, or pass --allow-partial-view to compare what is visible."
                raise TieoutError("permission", f"{sentence} {advice}")
            is_partial = True
        notes.append(f"{sentence} Only what is visible was compared.")
    return Visibility(notes, is_partial)


def _could_hide_a_difference(view: PartialView, request: ReconcileRequest) -> bool:
    compares_every_column = request.rows and not request.column
    return view.hides != "columns" or compares_every_column
