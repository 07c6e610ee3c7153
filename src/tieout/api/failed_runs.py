"""The record of a run that an error ended. Without it, the store would go on telling of the last good run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from tieout import settings
from tieout.engines.run import Run
from tieout.gate.request import Command, ProfileRequest
from tieout.gate.saving import save_of_error
from tieout.model.errors import TieoutError
from tieout.model.request import Request
from tieout.store import open_store

# A mistyped flag or a Ctrl-C says nothing of the data, and a store that has just failed is left alone.
_NOT_RECORDED = ("usage", "cancelled", "store")
# The run may have used up its own time, so the record gets at most this much more.
_SECONDS_TO_RECORD = 5


@contextmanager
def errors_recorded(request: ProfileRequest, command: Command, scope: str) -> Iterator[None]:
    """Only a scope that the store knows gets a record, so a mistyped URL leaves nothing behind."""
    started = settings.now()

    def record(error: TieoutError, saving: Run) -> None:
        with open_store(request.store) as store:
            if scope in store.scopes():
                store.save(save_of_error(request, command, scope, started, error), saving.check)

    try:
        yield
    except TieoutError as error:
        if command.records and not request.dry_run and error.type not in _NOT_RECORDED:
            # If the record cannot be saved either, the first error is still the one to report.
            with suppress(TieoutError), Run(Request(timeout=_SECONDS_TO_RECORD)) as saving:
                saving.do(partial(record, error, saving))
        raise
