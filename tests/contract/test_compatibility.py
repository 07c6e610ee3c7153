"""What programs may rely on. A line of public_surface.txt may be added, but never changed or removed.

To add lines, or to refresh the config's JSON Schema, run this file with TIEOUT_TEST_UPDATE=1.
"""

import dataclasses
import inspect
import json
import os
import re
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import get_args

import anyio
import click
import yaml
from pydantic import ConfigDict, create_model

import tieout
from tests.reconciling import saved
from tests.services import ROOT
from tieout import plugins
from tieout.cli import COMMANDS
from tieout.cli import tieout as root
from tieout.gate.config import TableConfig
from tieout.gate.findings import HINTS as GATE_FINDINGS
from tieout.mcp_server.server import build_server
from tieout.model.errors import ErrorType
from tieout.recon.checks import HINTS as RECONCILE_FINDINGS
from tieout.recon.suite.config import PairConfig

SURFACE = Path(__file__).with_name("public_surface.txt")
SCHEMA = Path(tieout.__file__).with_name("tieout.schema.json")
UPDATE = bool(os.environ.get("TIEOUT_TEST_UPDATE"))
PRODUCTION = "--connection sqlite:///production.db"
PAIR = f"reconcile {PRODUCTION} --source orders --target orders --target-connection duckdb:///warehouse.duckdb"
RUNS = [
    f"{PAIR} --key order_id --sum amount --rows --by country --show 1",
    f"{PAIR} --key auto --rows --repeated-keys compare --schema-diff --diff-file agreed.csv --repair-sql repair.sql",
    f"{PAIR} --key order_id --rows --accepted agreed.csv --recheck 1 --recheck-wait 0",
    f"{PAIR} --dry-run",
    "reconcile --config suite.yml",
    "reconcile --source nothing",
    "ci sqlite:///production.db",
    "verify --connection sqlite:///build.db --against sqlite:///production.db",
    "check --connection sqlite:///odd.db",
    "accept --table orders --reason checked --yes",
    *("status", "report", "history", "history --runs", "history --approvals", "config", "version"),
]
NAMED_BY_USERS = {"sums", "non_null", "columns", "key", "group"}


def python_names():
    for name in tieout.__all__:
        found = getattr(tieout, name)
        yield f"python {name}"
        if inspect.isclass(found):
            fields = [field.name for field in dataclasses.fields(found)] if dataclasses.is_dataclass(found) else []
            yield from (
                f"python {name}.{member}"
                for member in {*fields, *dir(found)} - {*dir(Exception)}
                if not member.startswith("_")
            )
            continue
        for at, argument in enumerate(inspect.signature(found).parameters.values()):
            place = f" at {at}" if argument.kind == argument.POSITIONAL_OR_KEYWORD else ""
            default = "" if argument.default is argument.empty else f"={argument.default!r}"
            yield f"python {name}({argument.name}{default}){place}"


def plugin_names():
    """What a plugin implements or calls. A new abstract method would break every plugin, so those are one line."""
    yield from (f"plugin {name}" for name in plugins.__all__)
    yield f"plugin Reader must have {' '.join(sorted(plugins.Reader.__abstractmethods__))}"
    methods = inspect.getmembers(plugins.Reader, inspect.isfunction)
    for function in (plugins.check_laws, *(method for _, method in methods)):
        for at, name in enumerate(inspect.signature(function).parameters):
            yield f"plugin {function.__qualname__}({name}) at {at}"


def other_names():
    """The MCP tools, the action's inputs and outputs, the variables and the types of error."""
    for tool in anyio.run(build_server(None, None, connection="sqlite:///production.db").list_tools):
        yield from (f"mcp {tool.name} {name}".strip() for name in ("", *tool.input_schema["properties"]))
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    yield from (f"action {part} {name}" for part in ("inputs", "outputs") for name in action[part])
    for path in (ROOT / "src").rglob("*.py"):
        yield from (f"variable {name}" for name in re.findall(r"TIEOUT_[A-Z_]+", path.read_text()))
    yield from (f"error {name}" for name in get_args(ErrorType))
    yield from (f"python TieoutError.{name}" for name in vars(tieout.TieoutError("usage", "")))


def json_fields(value, path):
    for item in value if isinstance(value, list) else ():
        yield from json_fields(item, f"{path}[]")
    for name, item in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{name}"
        is_row = path.endswith("rows.sample[]") or (name in NAMED_BY_USERS and isinstance(item, dict))
        yield from () if is_row else json_fields(item, f"{path}.{name}")


def test_nothing_public_is_lost(cli):
    runpy.run_path(ROOT / "examples/make_samples.py")
    saved("suite.yml", "reconcile: [{source: vendor.csv, target: nothing}]")
    with closing(sqlite3.connect("odd.db")) as db:
        db.executescript("CREATE TABLE empty (data BLOB); CREATE VIEW broken AS SELECT * FROM gone")
    found = {*python_names(), *plugin_names(), *other_names()}
    found |= {f"finding {name}" for name in GATE_FINDINGS | RECONCILE_FINDINGS}
    for name in COMMANDS:
        options = root.get_command(click.Context(root), name).params
        found |= {f"command {name}", *(f"command {name} {flag}" for option in options for flag in option.opts)}
    for line in RUNS:
        found |= set(json_fields(cli(*line.split(), "--output", "json").json, f"json {line.split()[0]} "))
    promised = set(SURFACE.read_text().splitlines())
    assert sorted(promised - found) == [], "programs rely on these"
    if UPDATE:
        SURFACE.write_text("".join(f"{line}\n" for line in sorted(found)))
    assert sorted(found - set(SURFACE.read_text().splitlines())) == [], "new, and to be kept for good"


def test_the_shipped_json_schema_is_current():
    config = create_model(
        "tieout.yml",
        __config__=ConfigDict(extra="forbid"),
        connections=(dict[str, str], {}),
        defaults=(PairConfig, None),
        reconcile=(list[PairConfig], []),
        tables=(dict[str, TableConfig], {}),
    )
    schema = config.model_json_schema()
    if UPDATE:
        SCHEMA.write_text(json.dumps(schema, indent=1) + "\n")
    assert json.loads(SCHEMA.read_text()) == schema
    assert schema["$defs"]["PairConfig"]["additionalProperties"] is False
