"""The MCP server, through the official client over stdio."""

import json
import os
import sys
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.shop import ROW_VALUE, load_orders, load_standing_orphans, shop  # noqa: F401


@pytest.fixture
def talk(shop):  # noqa: F811
    """Runs a conversation, and checks that no row value came back in it."""

    async def converse(conversation):
        server = StdioServerParameters(command=sys.executable, args=["-m", "tieout", "mcp"], env=dict(os.environ))
        async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()

            async def call(tool, **arguments):
                result = await session.call_tool(tool, arguments)
                assert ROW_VALUE not in result.model_dump_json().lower()
                if result.is_error:
                    return result.content[0].text
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            await conversation(session, call)

    return lambda conversation: anyio.run(converse, conversation)


def steady(report):
    """A result without what differs from run to run."""
    if not isinstance(report, dict):
        return report
    return {name: steady(value) for name, value in report.items() if name not in ("run_id", "read_at")}


def test_the_tools_give_the_command_lines_results(talk, shop, cli):  # noqa: F811
    async def conversation(session, call):
        tools = (await session.list_tools()).tools
        assert all(tool.output_schema and tool.description for tool in tools)
        assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
            **dict.fromkeys(["list_tables", "status", "history", "verify", "reconcile"], True),
            **dict.fromkeys(["investigate", "watch", "check"], False),
        }
        load_orders(shop, 100, "copy")
        load_orders(shop, 30)
        shop.execute("UPDATE copy SET note = upper(note)")
        listed = (await call("list_tables"))["tables"]
        assert {table["table"]: len(table["columns"]) for table in listed} == {"orders": 3, "copy": 3}

        verified = await call("verify", tables=["orders"], fail_on="warning")
        assert not verified["passed"]
        assert steady(verified) == steady(cli("verify", "--table=orders", "--fail-on=warning", "--output=json").json)

        pair = {"source": "orders", "target": "copy", "key_columns": ["id"], "sum_columns": ["amount"]}
        reconciled = await call("reconcile", **pair, tolerance=0.5, rows=True)
        flags = ["--source=orders", "--target=copy", "--key=id", "--sum=amount", "--tolerance=0.5", "--rows"]
        assert steady(reconciled) == steady(cli("reconcile", *flags, "--output=json").json)
        assert reconciled["rows"]["changed"] == 30

        await call("check")
        assert await call("status") == cli("status", "--output=json").json
        assert await call("history") == cli("history", "--output=json").json
        runs = (await call("history", runs=True))["runs"]
        assert [run["command"] for run in runs] == ["mcp:check", "verify", "mcp:verify"]

    talk(conversation)


def test_no_tool_makes_a_critical_reading_the_baseline(talk, shop):  # noqa: F811
    async def conversation(session, call):
        load_orders(shop, 30)
        for tool in ("investigate", "watch", "check", "verify") * 2:
            report = await call(tool)
            assert (report["anomalies"][0]["baseline"], report["critical"], report["tables_learned"]) == (100, 1, [])
        assert "Unknown tool" in await call("accept", table="orders")

    talk(conversation)


def test_no_tool_takes_a_file_sql_or_a_connection(talk, shop, new_db, cli):  # noqa: F811
    Path("private.csv").write_text(f"id\n{ROW_VALUE}\n")
    production = new_db("sqlite")
    load_orders(production, 100)
    scope = cli("ci", "--connection", production.url, "--output=json").json["scope"]

    async def conversation(session, call):
        async def refusal(tool, **arguments):
            return json.loads(await call(tool, **arguments))["error"]["type"]

        for name in ("private.csv", "./private.csv", "*.csv", "(SELECT * FROM orders)", "orders; DROP TABLE orders"):
            assert await refusal("reconcile", source=name, target="orders") in ("not_found", "usage")
            assert await refusal("verify", tables=[name]) in ("not_found", "usage")
        load_orders(shop, 100, "copy")
        pair = {"source": "orders", "target": "copy"}
        assert await refusal("reconcile", **pair, sum_columns=["amount + 1"]) == "not_found"
        for extra in ({"show": 5}, {"where": "id = 1"}, {"connection": production.url}, {"diff_file": "out.csv"}):
            assert await refusal("reconcile", **pair, **extra) == "usage"
        assert await refusal("verify", against=f"{production.url}?password=x") == "not_found"
        assert (await call("verify", against=scope))["tables_verified"] == ["orders"]

    talk(conversation)


def test_a_finding_has_its_period_and_since_and_no_rows(talk, shop, cli, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TIEOUT_NOW", "2030-01-10T03:00:00+00:00")
    load_standing_orphans(shop, cli)

    async def conversation(session, call):
        findings = (await call("verify", tables=["sales"]))["anomalies"]
        (found,) = [one for one in findings if one["type"] == "orphan_keys"]
        assert (found["period"], found["since"]) == ("2030-01-09", "2030-01-10T03:00:00+00:00")
        assert "segment" in found
        assert "sample" not in found

    talk(conversation)
