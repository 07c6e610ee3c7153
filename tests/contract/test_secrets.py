"""Secrets in cells, keys and the password reach nothing that tieout prints, saves or sends."""

import base64
import json
import os
import re
import sqlite3
import sys
import zlib
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.dbt_artifacts import Artifacts
from tests.gate import START
from tests.servers import PASSWORD
from tests.services import Endpoint, tool

COLUMNS = "code text, sold_at timestamp, tier text, note text, price float"
PACKED = rb'<script type="text/plain"(?: id="packed-runs")?>([^<]*)'
SECRET = re.compile(rb"hush-?(key|tier|note|new)|" + PASSWORD.encode(), re.IGNORECASE)


def sales(day, tier=None):
    moments = [START + timedelta(day, minutes=12 * n) for n in range(120)]
    return [
        (f"hush-key-{day}-{n}", at, tier or f"hush-tier-{n % 3}", f"hush-note-{day}-{n}", n % 9)
        for n, at in enumerate(moments)
    ]


def unpacked(path):
    """A file's bytes, with whatever the store or the dashboard holds compressed."""
    content = path.read_bytes()
    parts = [base64.b64decode(text) for text in re.findall(PACKED, content)]
    if path.name == "profiles.db":
        with closing(sqlite3.connect(path)) as db:
            parts += [blob for (blob,) in db.execute("SELECT past FROM baselines UNION SELECT points FROM readings")]
    for part in parts:
        with suppress(zlib.error):
            content += zlib.decompress(part)
    return content


def ask_every_tool():
    """All that the MCP server answers, and logs."""
    pair = {"source": "sales", "target": "copy", "key_columns": ["code"], "rows": True}
    calls = [(name, {}) for name in ("list_tables", "verify", "check", "watch", "investigate", "status", "history")]
    calls += [("reconcile", pair | more) for more in ({}, {"source": "broken"}, {"sum_columns": ["note"]})]

    async def ask(log):
        server = StdioServerParameters(command=sys.executable, args=["-m", "tieout", "mcp"], env=dict(os.environ))
        async with stdio_client(server, log) as streams, ClientSession(*streams) as session:
            await session.initialize()
            assert {one.name for one in (await session.list_tools()).tools} == {name for name, _ in calls}
            return [(await session.call_tool(*call)).model_dump_json() for call in calls]

    with Path("mcp.log").open("w") as log:
        return "".join(anyio.run(ask, log))


def dbt_project(db):
    """Two models over the tables with secrets, and a profile with the password."""
    output = {"type": "postgres", "host": "127.0.0.1", "port": db.server.port, "user": "tester", "schema": "public"}
    output |= {"password": "{{ env_var('PLANTED') }}", "dbname": db.name}
    Path("models").mkdir()
    Path("profiles.yml").write_text(json.dumps({"shop": {"outputs": {"default": output}}}))
    Path("dbt_project.yml").write_text("{name: shop, profile: shop}")
    Path("models/all_sales.sql").write_text("SELECT * FROM sales")
    Path("models/numbered.sql").write_text("SELECT note::int AS note FROM {{ ref('all_sales') }}")


@pytest.fixture
def planted(new_db, cli, monkeypatch, mail_server):
    """A database, the flags that send and write everything, and the means to run a command and search it all."""
    db, endpoint, inbox = new_db("postgres"), Endpoint(), mail_server()
    monkeypatch.setenv("TIEOUT_EXPLAIN_MODEL", "openai:any")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("TIEOUT_NOW", str(START + timedelta(14, hours=3)))
    db.load("sales", COLUMNS, [row for day in range(14) for row in sales(day)])

    def leaks(*arguments):
        """Where a secret stands after the command. Only config.json, which holds the connection, may have one."""
        outcome = cli(*arguments, "--debug")
        places = {str(path): unpacked(path) for path in Path().rglob("*") if path.is_file()}
        places |= {"printed": (outcome.out + outcome.err).encode()}
        places |= {"sent": b"".join(request.body for request in endpoint.requests)}
        places |= {"mailed": "".join(mail["Subject"] + mail.get_content() for mail in inbox.messages).encode()}
        assert b"hush" not in places.pop("home/config.json", b"")
        return outcome, {place for place, content in places.items() if SECRET.search(content)}

    def run(code, *arguments):
        for output in ("text", "json"):
            outcome, places = leaks(*arguments, "--output", output)
            assert (outcome.code, places) == (code, set()), (arguments, outcome)
        return outcome

    with endpoint:
        yield db, ["--webhook", endpoint.url, "--email=data@example.com", "--explain"], run, leaks
    assert {request.path for request in endpoint.requests} == {"/", "/chat/completions"}
    assert inbox.messages


@pytest.mark.slow
def test_no_dbt_command_lets_a_secret_out(planted, monkeypatch):
    db, alerts, run, _ = planted
    reports = [*alerts, "--junit=out.xml", "--markdown=out.md"]
    dbt_project(db)
    monkeypatch.setenv("PATH", str(Path(tool("dbt", "dbt")).parent), prepend=os.pathsep)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    monkeypatch.setenv("PLANTED", PASSWORD)
    run(0, "dbt-run-and-watch", "--select=all_sales", *reports)
    db.insert("sales", sales(14, tier="hush-new") + sales(14)[:60])
    monkeypatch.setenv("TIEOUT_NOW", str(START + timedelta(15, hours=3)))
    for command in (["dbt-run-and-watch"], ["dbt"], ["verify", "--dbt-project=."]):
        report = run(1, *command, *reports).json
        assert report["errors"] and report["anomalies"][0]["downstream_models"] == ["numbered"]
    monkeypatch.setenv("PLANTED", PASSWORD + "x")
    assert run(1, "dbt", *reports).json["error"]["type"] == "authentication"


def test_no_command_lets_a_secret_out_unless_asked_for_the_cells(planted, monkeypatch):
    db, alerts, run, leaks = planted
    reports = [*alerts, "--junit=out.xml", "--markdown=out.md"]
    db.load("copy", COLUMNS, [row for day in range(14) for row in sales(day)])
    run(0, "connect", db.url)
    run(0, "investigate")
    run(0, "ci", db.url, *reports)
    db.insert("sales", sales(14, tier="hush-new") + sales(14)[:60])
    db.execute("UPDATE copy SET note = upper(note) || ' ', tier = 'hush-new' WHERE price = 1")
    db.execute("DELETE FROM copy WHERE tier = 'hush-tier-2'")
    # PostgreSQL quotes the value that it cannot cast.
    db.execute("CREATE VIEW broken AS SELECT code, note::int AS note FROM sales")
    monkeypatch.setenv("TIEOUT_NOW", str(START + timedelta(15, hours=3)))
    for command, flags in [("verify", [*reports, "--record=runs.jsonl"]), ("check", reports), ("watch", alerts)]:
        report = run(1, command, *flags).json
        assert report["errors"] and {"tier", "code"} & {found["column"] for found in report["anomalies"]}
    answers = ask_every_tool()
    assert "CRITICAL" in answers and not SECRET.search(answers.encode())
    run(0, "verify", "--dry-run", "--table=sales")
    run(0, "accept", "--table=sales", "--reason=meant", "--yes")
    for command in ("status", "report", "history", "history --runs", "history --approvals", "config", "dashboard"):
        run(0, *command.split())
    assert b"null_rate" in unpacked(Path("tieout-dashboard.html"))
    Path("tieout-dashboard.html").unlink()
    for url in (db.url + "_gone", db.url.replace(PASSWORD, PASSWORD + "x"), db.url + "?sslmode=odd"):
        run(1, "ci", url, *reports)
    run(1, "verify", "--against", db.url + "_gone")

    pages = [*reports, "--html=out.html", "--record=pairs.jsonl"]
    pair = ["reconcile", "--source=sales", "--target=copy", *pages]
    rows = [*pair, "--key=code", "--rows", "--source-where=sold_at < '2030-01-21'"]
    assert run(1, *rows, "--by=tier", "--sum=price", "--fingerprint").json["diagnosis"]
    run(1, *rows, "--target-connection", db.url + "?application_name=other", "--method=checksum")
    run(1, *pair, "--key=code", "--rows", "--expect-keys=sales")
    run(1, *pair, "--rows")
    run(1, *pair, "--sum=note")
    assert "error" in run(1, *pair, "--where=note::int > 0").json
    assert "error" in run(1, "reconcile", "--source=broken", "--target=copy", "--rows", *pages).json
    pairs = [{"source": source, "target": "copy", "key": ["code"], "rows": True} for source in ("sales", "broken")]
    Path("suite.yml").write_text(json.dumps({"reconcile": pairs}))
    assert len(run(1, "reconcile", "--config=suite.yml", *pages).json["results"]) == 2

    assert leaks(*rows, "--diff-file=diff.csv")[1] == {"diff.csv"}
    Path("diff.csv").unlink()
    assert {"printed", "out.html"} <= leaks(*rows, "--show=3")[1] <= {"printed", "out.html", "out.md"}


@pytest.mark.slow
def test_a_dbt_diff_lets_no_secret_out(planted, monkeypatch):
    db, alerts, run, leaks = planted
    project, before = Artifacts(db), "SELECT * FROM sales"
    db.load("later", COLUMNS, sales(0, tier="hush-new") + sales(1) + sales(1)[:9] + sales(20))
    project.model("keyed", before, "SELECT * FROM later", config={"unique_key": "code"})
    project.model("keyless", before, "SELECT * FROM later")
    project.model("broken", "SELECT 1 AS note", "SELECT 1 AS note")
    db.execute("DROP TABLE ci.broken", "CREATE VIEW ci.broken AS SELECT note::int AS note FROM sales")
    project.write()
    monkeypatch.setenv("TIEOUT_CONNECTION", db.url)
    command = ["dbt-diff", "--state=state", "--state-connection", db.url, "--fail-on-change"]
    report = run(1, *command, *alerts, "--junit=out.xml", "--markdown=out.md").json
    assert [model["status"] for model in report["results"]] == ["changed", "changed", "error"]
    assert leaks(*command, *alerts, "--show=5")[1] == {"printed"}
