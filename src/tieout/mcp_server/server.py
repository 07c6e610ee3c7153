"""The tools. None takes a connection, SQL or a path, and none passes on an argument that could show a row."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations

import tieout
from tieout import settings
from tieout.api.catalog import list_tables as read_catalog
from tieout.api.gate import run_gate
from tieout.gate.request import (
    CHECK,
    INVESTIGATE,
    VERIFY,
    WATCH,
    CheckRequest,
    Command,
    Learn,
    ProfileRequest,
    VerifyRequest,
)
from tieout.mcp_server.schemas import GateReport, History, ReconcileReport, Tables
from tieout.model.errors import TieoutError
from tieout.model.findings import FailOn
from tieout.model.names import shown
from tieout.model.output import to_json
from tieout.model.request import Request
from tieout.store import open_store

_INSTRUCTIONS = (
    "Checks data without showing it. After changing a table, call verify; to compare a copy with its source, call "
    "reconcile. A change that is right but CRITICAL has to be accepted by a person, who runs `tieout accept`."
)
_MOST_SCOPES_NAMED = 20
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_LEARNS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_Gate = Annotated[CallToolResult, GateReport]


class _Server(MCPServer[None]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Any = None
    ) -> CallToolResult | InputRequiredResult:
        # The SDK silently drops an unknown argument, so a caller could believe that its filter had been applied.
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := sorted(set(arguments) - set(known))):
                message = f"{name} has no argument {shown(unknown[0])}. It takes: {', '.join(known) or 'none'}."
                return _failure(TieoutError("usage", message))
        return await super().call_tool(name, arguments, context)


def build_server(store: str | None, config: str | None, rescan: str | None = None, **reading: Any) -> MCPServer[None]:
    """``reading`` holds fields of ``Request``."""
    # A missing connection or a mistyped duration should fail at the start, where a person sees it.
    ProfileRequest(rescan=rescan)
    settings.connection(reading["connection"])
    server = _Server("tieout", instructions=_INSTRUCTIONS, version=tieout.__version__, log_level="CRITICAL")

    def gate(command: Command, request: type[ProfileRequest], **fields: Any) -> Mapping[str, Any]:
        if (against := fields.get("against")) is not None:
            with open_store(store) as opened:
                scopes = opened.scopes()
            if against not in scopes:
                known = ", ".join(scopes[:_MOST_SCOPES_NAMED]) or "there is none"
                message = f"against takes a scope that the store holds: {known}."
                raise TieoutError("not_found", message)
        named = replace(command, name=f"mcp:{command.name}")
        return run_gate(request(store=store, config=config, rescan=rescan, **reading, **fields), named).to_dict()

    @server.tool(annotations=_READS)
    def list_tables(schemas: Sequence[str] = ()) -> Annotated[CallToolResult, Tables]:
        """List the tables and columns of the default schema and any named ones, and the names of all schemas."""
        return _answer(lambda: read_catalog(Request(**reading), schemas))

    @server.tool(annotations=_LEARNS)
    def investigate(tables: Sequence[str] = (), schemas: Sequence[str] = ()) -> _Gate:
        """Profile the tables (default: all) and learn their baselines. A CRITICAL reading is never learned."""
        return _answer(lambda: gate(INVESTIGATE, ProfileRequest, tables=tables, schemas=schemas))

    @server.tool(annotations=_LEARNS)
    def watch(tables: Sequence[str] = (), schemas: Sequence[str] = ()) -> _Gate:
        """Compare the tables (default: all) with their baselines once, and learn. A CRITICAL finding fails it."""
        return _answer(lambda: gate(WATCH, ProfileRequest, tables=tables, schemas=schemas))

    @server.tool(annotations=_LEARNS)
    def check(
        tables: Sequence[str] = (),
        schemas: Sequence[str] = (),
        fail_on: FailOn = "critical",
        learn: Learn = "noncritical",
    ) -> _Gate:
        """Compare the tables (default: all) with their baselines, and learn. To test a change, use verify.

        learn: "passed" learns nothing from a table whose findings fail the run, so that a retry fails again.
        """
        fields = {"tables": tables, "schemas": schemas, "fail_on": fail_on, "learn": learn}
        return _answer(lambda: gate(CHECK, CheckRequest, **fields))

    @server.tool(annotations=_READS)
    def verify(
        tables: Sequence[str] = (),
        fail_on: FailOn = "critical",
        against: str | None = None,
        ignore: Sequence[Literal["volume"]] = (),
    ) -> _Gate:
        """Compare the tables (default: all) with their baselines, and learn nothing. Named tables count as just built.

        against: the scope whose baselines to use, such as production's. ignore: ["volume"] for a build on a sample.
        """
        fields = {"tables": tables, "fail_on": fail_on, "against": against, "ignore": ignore}
        return _answer(lambda: gate(VERIFY, VerifyRequest, **fields))

    @server.tool(annotations=_READS)
    def reconcile(
        source: str,
        target: str,
        key_columns: Sequence[str] = (),
        sum_columns: Sequence[str] = (),
        tolerance: float | str = 0,
        rows: bool = False,
    ) -> Annotated[CallToolResult, ReconcileReport]:
        """Check that the target table agrees with the source table in row count, keys and exact totals.

        tolerance: absolute, for the totals. rows: also compare every column, and return counts and a diagnosis.
        """
        pair = {"source": source, "target": target, "key": key_columns, "sum": sum_columns}
        fields: dict[str, Any] = reading | pair | {"tolerance": tolerance, "rows": rows}
        return _answer(lambda: tieout.reconcile(**fields, allow_files=False).to_dict())

    @server.tool(annotations=_READS)
    def status() -> Annotated[CallToolResult, Tables]:
        """Each table's health at its last check."""
        return _answer(lambda: tieout.status(connection=reading["connection"], store=store).to_dict())

    @server.tool(annotations=_READS)
    def history(days: int = 30, runs: bool = False, approvals: bool = False) -> Annotated[CallToolResult, History]:
        """Saved findings, newest first; or the run records, or the approvals."""
        return _answer(lambda: tieout.history(days=days, runs=runs, approvals=approvals, store=store).to_dict())

    return server


def _answer(work: Callable[[], Mapping[str, Any]]) -> CallToolResult:
    try:
        text = to_json(work())
    except TieoutError as error:
        return _failure(error)
    return CallToolResult(content=[TextContent(text=text)], structured_content=json.loads(text))


def _failure(error: TieoutError) -> CallToolResult:
    report = {"passed": False, "error": error.to_dict()}
    return CallToolResult(content=[TextContent(text=to_json(report))], is_error=True)
