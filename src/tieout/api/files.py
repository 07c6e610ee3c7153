"""The gate on a file: which of its two kinds of check it gets, and under which scope it is stored."""

from dataclasses import replace
from functools import cache
from typing import Literal

from tieout import settings
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.gate.accept import Proposal, propose
from tieout.gate.collect.database import Database
from tieout.gate.collect.file_table import FileSpace
from tieout.gate.config import GateConfig, read_contracts
from tieout.gate.file_readings import FileReading
from tieout.gate.file_rules import Connect, with_own_rules_only
from tieout.gate.next_batch import NextBatch
from tieout.gate.outcome import GateRun
from tieout.gate.request import AcceptRequest, Command, ProfileRequest
from tieout.gate.result import GateResult
from tieout.gate.run import check_tables
from tieout.gate.run_result import result_of
from tieout.gate.saving import save_of
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.records import Save
from tieout.store.local import Store


def gate_file(
    request: ProfileRequest, command: Command, config: GateConfig, store: Store, run: Run
) -> tuple[GateResult, Save]:
    as_table, connect = request.as_table or "", _connector(request, run)
    space = FileSpace(run, request, settings.files_scope())
    basis: Literal["earlier_readings", "table"]
    if connect and not command.learns and (tables := connect().table_named(as_table)):
        basis, database, check = "table", connect(), NextBatch(space).check
        stored = store.scope(database.scope)
    else:
        basis, database = "earlier_readings", space.database
        stored = store.scope(database.scope)
        reading = replace(FileReading.of(space, as_table, stored, config), connect=connect)
        tables, check = {reading.name: reading.file.table}, reading.check

    (name,) = tables
    if config.of(name, database.default_schema).exclude:
        raise TieoutError("usage", f"The config excludes {shown(name.name)}. Drop that, or use another name.")
    for path in request.contracts:
        if not read_contracts([path]).rules_of(name, database.default_schema):
            raise TieoutError("usage", f"The contract {path} has no table {shown(name.name)}. Pass its name to --as.")
    config = with_own_rules_only(config, name, database.default_schema)
    gate = GateRun(database=database, request=request, command=command, config=config, stored=stored, check=check)
    outcome = check_tables(gate, stored.baselines, built=tables)
    result = replace(result_of(gate, outcome), judged_against=basis)
    if connect and not command.learns and basis != "table" and result.tables_without_baseline:
        reason = f"{connect().scope} has no table of this name, so the file was judged by none. Check --as."
        gap = {"table": name.name, "column": None, "check": "all", "reason": reason}
        result = replace(result, not_checked=[gap, *result.not_checked])
    return result, save_of(gate, outcome, result)


def propose_file(request: AcceptRequest, config: GateConfig, store: Store, run: Run) -> Proposal:
    """A column whose values no longer fit is accepted with the type that they show."""
    scope = settings.files_scope()
    stored = store.scope(scope)
    reading = FileReading.of(FileSpace(run, request, scope), request.table, stored, config)
    misfits = reading.file.misfits if request.type in (None, "type_changed") else {}
    retyped = [name for name in misfits if (request.column or name).casefold() == name.casefold()]
    if retyped:
        reading = FileReading.of(FileSpace(run, request, scope), request.table, stored, config, relearned=retyped)
    return propose(reading.space.database, request, config, stored, reading)


def _connector(request: ProfileRequest, run: Run) -> Connect | None:
    """The connection is opened only if it is needed."""
    if not settings.has_connection(request.connection):
        return None
    return cache(lambda: Database(open_engine(settings.connection(request.connection), run)))
