"""The commands that run the gate and learn, and ``accept``. This is where the gate meets the store."""

from collections.abc import Callable
from contextlib import ExitStack

from tieout import settings
from tieout.api.failed_runs import errors_recorded
from tieout.api.publishing import with_alerts
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.gate.collect.database import Database
from tieout.gate.config import read_gate_config
from tieout.gate.outcome import GateRun
from tieout.gate.request import (
    CHECK,
    CI,
    INVESTIGATE,
    WATCH,
    AcceptRequest,
    CheckRequest,
    Command,
    ProfileRequest,
    VerifyRequest,
)
from tieout.gate.result import Approval, GateResult
from tieout.gate.run import run_gate_on_tables
from tieout.gate.saving import with_accepted_orphans
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError
from tieout.model.output import to_json, write_text
from tieout.model.records import Save
from tieout.model.request import takes
from tieout.store import open_store


def run_gate(
    request: ProfileRequest,
    command: Command,
    perform: Callable[[GateRun], tuple[GateResult, Save]] = run_gate_on_tables,
) -> GateResult:
    """Every command that checks tables comes through here. dbt's commands bring a ``perform`` of their own."""
    connection = settings.connection(request.connection) if request.data is None else None
    scope = connection.scope if connection else settings.files_scope()
    with errors_recorded(request, command, scope):
        config = read_gate_config(request.config, request.contracts)

    def work() -> tuple[GateResult, Save]:
        if connection is None:
            # The readers of files are slow to import, and most runs need none.
            from tieout.api.files import gate_file

            return gate_file(request, command, config, store, run)
        against = _against_scope(request, connection.scope, store.scopes())
        stored = store.scope(against or connection.scope)
        database = Database(open_engine(connection, run))
        gate = GateRun(
            database=database, request=request, command=command, config=config, stored=stored, against=against
        )
        return perform(gate)

    # The store's download, locks and upload all count toward --timeout.
    with Run(request) as run, ExitStack() as opened:
        store = run.do(lambda: opened.enter_context(open_store(request.store)))
        with errors_recorded(request, command, scope):
            result, save = run.do(work)
            run.check()
        if not request.dry_run:
            run.do(lambda: store.save(save, run.check))
            if isinstance(request, VerifyRequest) and request.record is not None:
                write_text(request.record, to_json(save.record) + "\n", append=True)
    return result


def _against_scope(request: ProfileRequest, own_scope: str, stored_scopes: list[str]) -> str | None:
    """The scope whose baselines ``--against`` names."""
    if not isinstance(request, VerifyRequest) or request.against is None:
        return None
    scope = request.against.strip()
    if not scope:
        raise TieoutError("usage", "--against is empty. If it comes from a CI variable, check that it exists.")
    if scope not in stored_scopes and "://" in scope:
        named = without_credentials(scope)
        scope = named if named in stored_scopes else parse_connection(scope).scope
    if scope == own_scope:
        cure = "If the build is another schema of production's database, give it a scope of its own: TIEOUT_SCOPE=build"
        raise TieoutError("usage", f"--against names the scope being verified, {scope}. {cure}. Else omit --against.")
    if scope not in stored_scopes:
        held = f"It has: {', '.join(stored_scopes[:5])}." if stored_scopes else "It has none; check --store."
        # Text that is no URL may be a connection string of another kind, with its password.
        asked = scope if "://" in scope else "the scope that --against names"
        raise TieoutError("not_found", f"The store has no baseline for {asked}. {held}")
    return scope


def run_accept(request: AcceptRequest, confirm: Callable[[Approval], None] | None = None) -> Approval:
    """``confirm`` sees what would change, with the connection closed, and raises to refuse it."""
    from tieout.api.files import propose_file
    from tieout.gate.accept import Proposal, propose

    connection = settings.connection(request.connection) if request.data is None else None
    config = read_gate_config(request.config)

    def work() -> Proposal:
        if connection is None:
            return propose_file(request, config, store, run)
        stored = store.scope(connection.scope)
        return propose(Database(open_engine(connection, run)), request, config, stored)

    with ExitStack() as opened:
        with Run(request) as run:
            store = run.do(lambda: opened.enter_context(open_store(request.store)))
            proposal = run.do(work)
            run.check()
        if not request.dry_run:
            if confirm:
                confirm(proposal.approval)
            save = with_accepted_orphans(proposal.save, proposal.approval)
            # The time that a person took to answer does not count toward --timeout.
            with Run(request) as saving:
                saving.do(lambda: store.save(save, saving.check))
    return proposal.approval


@takes(ProfileRequest)
@with_alerts
def investigate(request: ProfileRequest) -> GateResult:
    """Profile the tables and learn them. No finding fails it, but a CRITICAL reading is not learned."""
    return run_gate(request, INVESTIGATE)


@takes(ProfileRequest)
@with_alerts
def watch(request: ProfileRequest) -> GateResult:
    """Compare the tables with their baselines once, and learn. A CRITICAL finding fails it."""
    return run_gate(request, WATCH)


@takes(CheckRequest)
@with_alerts
def ci(request: CheckRequest) -> GateResult:
    """Compare the tables with their baselines, and learn."""
    return run_gate(request, CI)


@takes(CheckRequest)
@with_alerts
def check(request: CheckRequest) -> GateResult:
    """As ``ci``, under its own name in the run record."""
    return run_gate(request, CHECK)


@takes(AcceptRequest)
def accept(request: AcceptRequest) -> Approval:
    """Make a table's present state its baseline, without asking."""
    return run_accept(request)
