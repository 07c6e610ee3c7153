"""The steps of action.yml, run as a runner would, against a stand-in for GitHub's API."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.dbt_artifacts import Artifacts
from tests.servers import PASSWORD, require
from tests.services import ROOT, GitHub, tool
from tests.shop import ROW_VALUE, load_orders, load_standing_orphans
from tieout.action.start import secrets

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class Job:
    failed: bool
    outputs: dict
    log: str
    summary: str


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture
def db(new_db, cli):
    db = new_db("sqlite")
    load_orders(db, 100)
    assert cli("investigate", "--connection", db.url, "--store", "store.db").code == 0
    return db


@pytest.fixture
def action(github, db, tmp_path):
    """Runs the action. Unless ``install`` is set, the tests' own environment stands in for the installed one."""

    def run(head="acme/shop", install=False, **inputs):
        temp = Path(tempfile.mkdtemp(dir=tmp_path))
        pull_request = {"number": 7, "head": {"repo": head and {"full_name": head}}}
        (temp / "event").write_text(json.dumps({} if head == "push" else {"pull_request": pull_request}))
        (temp / "summary").touch()
        runner = {"GITHUB_ACTION_PATH": ROOT, "GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "acme/shop"}
        runner |= {"GITHUB_EVENT_PATH": temp / "event", "GITHUB_STEP_SUMMARY": temp / "summary", "RUNNER_TEMP": temp}
        runner |= {"GITHUB_OUTPUT": temp / "output"}
        values = {"github.token": github.token}

        def fill(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda match: values.get(match[1], ""), text)

        given = {"connection": db.url, "store": "store.db"} | {k.replace("_", "-"): v for k, v in inputs.items()}
        for name, spec in ACTION["inputs"].items():
            values[f"inputs.{name}"] = given[name] if name in given else fill(spec["default"])
        failed, log = False, ""
        for step in ACTION["runs"]["steps"]:
            test = re.fullmatch(r"\$\{\{ (\S+) == '(\w+)' }}", step.get("if", ""))
            if step.get("if") != "${{ !cancelled() }}" and (failed or (test and values[test[1]] != test[2])):
                continue
            if step["name"] == "Install tieout" and not install:
                Path(values["steps.start.outputs.folder"], "venv").symlink_to(sys.prefix)
                continue
            (temp / "output").write_text("")
            env = os.environ | runner | {name: fill(value) for name, value in step["env"].items()}
            done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True)
            failed, log = failed or done.returncode != 0, log + (done.stdout + done.stderr).decode()
            for line in (temp / "output").read_text().splitlines():
                name, _, value = line.partition("=")
                values[f"steps.{step.get('id')}.outputs.{name}"] = value
        outputs = {name: fill(spec["value"]) for name, spec in ACTION["outputs"].items()}
        return Job(failed, outputs, log, (temp / "summary").read_text())

    return run


def test_one_comment_is_kept_through_a_pass_a_failure_and_an_error(action, db, github):
    github.add("<!-- tieout -->\npasted by a person")
    for number in range(120):
        github.add(f"comment {number}")
    store = Path("store.db").read_bytes()

    job = action()
    comment = github.comments[-1]
    assert (job.failed, job.outputs["result"], job.outputs["anomaly-count"]) == (False, "passed", "0")
    assert job.outputs["comment-url"] == comment["html_url"]
    assert "tieout passed" in job.summary
    assert "Checked by" in comment["body"]

    load_orders(db, 30)
    job = action(footer="false", tables="orders,\n")
    report = json.loads(Path(job.outputs["report"]).read_text())
    assert (job.failed, job.outputs["result"]) == (True, "failed")
    assert int(job.outputs["anomaly-count"]) == report["anomaly_count"] > 0
    assert "| CRITICAL | orders |  | row_count | 100 | 30 | -70.0% |" in job.summary
    assert comment["body"] == f"<!-- tieout -->\n{job.summary}"
    assert ROW_VALUE not in job.log + job.summary

    job = action(store="")
    assert (job.failed, job.outputs["result"]) == (True, "error")
    assert "The store input is empty" in comment["body"]
    assert len(github.comments) == 122
    assert "pasted by a person" in github.comments[0]["body"]
    assert Path("store.db").read_bytes() == store


def test_a_store_that_is_not_there_yet_is_a_first_run(action):
    assert action(store="new.db").outputs["result"] == "passed"
    assert action(store="new.db", require_baseline="true").outputs["result"] == "failed"
    assert not Path("new.db").exists()


def test_inputs_reach_verify(action, db, new_db):
    build = new_db("sqlite")
    load_orders(build, 70)
    against = {"connection": build.url, "against": db.url, "fail_on": "warning"}
    assert action(**against).outputs["result"] == "failed"
    assert action(**against, ignore="volume").outputs["result"] == "passed"
    assert action(dbt_project=".").outputs["result"] == "error"


def test_a_file_is_verified_with_or_without_a_connection(action):
    Path("next.csv").write_text("id\nx\n")
    inputs = {"file": "next.csv", "as": "orders"}
    by_the_table, alone = action(**inputs), action(**inputs, connection="")
    assert (by_the_table.outputs["result"], alone.outputs["result"]) == ("failed", "passed")
    assert "the table that the file is to be loaded into" in by_the_table.summary
    assert "the file's earlier readings" in alone.summary


def test_a_config_adds_its_suite(action, db):
    load_orders(db, 99, "copy")
    Path("suite.yml").write_text("reconcile: [{source: orders, target: copy, key: [id]}]")
    job = action(config="suite.yml")
    assert (job.failed, job.outputs["result"], job.outputs["anomaly-count"]) == (True, "failed", "2")
    assert "missing_keys" in job.summary


@pytest.mark.parametrize("head", ["stranger/shop", None])
def test_a_fork_is_skipped(action, github, head):
    job = action(head, connection="", install=True)
    assert (job.failed, job.outputs["result"], github.requests) == (False, "skipped", [])
    assert "fork" in job.log
    assert "fork" in job.summary


@pytest.mark.parametrize("options", [{"head": "push"}, {"comment": "false"}])
def test_no_comment_is_asked_for(action, github, options):
    assert (action(**options).outputs["result"], github.requests) == ("passed", [])


def test_a_comment_that_is_refused_is_a_warning(action):
    job = action(github_token="read-only")
    assert (job.failed, job.outputs["result"], job.outputs["comment-url"]) == (False, "passed", "")
    assert "::warning title=tieout::The comment was not posted: GitHub answered 401" in job.log


def test_hostile_names_and_inputs_stay_text(action, db, github):
    name = "<img src=x> @acme/all [a](b) | `c` $(touch ran) ##[error]x"
    load_orders(db, 0, name)
    job = action(tables=name)
    assert job.outputs["result"] == "failed"
    assert not re.search(r"<img|@acme|[^\\]\[a", github.comments[0]["body"] + job.summary)
    assert "##[" not in job.log
    assert not Path("ran").exists()


def test_no_piece_of_the_connection_is_shown(action, github, new_db):
    server = new_db("postgres")
    url = server.url.replace(PASSWORD, "wr%40ng-planted") + "?sslpassword=other-planted"
    job = action(connection=url)
    assert job.outputs["result"] == "error"
    assert "refused the sign-in" in job.summary
    masks = [line.removeprefix("::add-mask::") for line in job.log.splitlines() if line.startswith("::add-mask::")]
    assert {url.replace("%", "%25"), "wr%2540ng-planted", "wr@ng-planted", "other-planted"} <= set(masks)
    shown = "".join(job.log.splitlines()[len(masks) :]) + job.summary + github.comments[0]["body"]
    for piece in ("planted", "tester", "127.0.0.1", str(server.server.port), server.name):
        assert piece not in shown


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("postgres://me:a/b@c#d@host/db", "a/b@c#d"),
        ("snowflake://me@shop.example:p%20w@acct/db", "p w"),
        ("sc://host:15002/;use_ssl=true;token=abc", "abc"),
        ("snowflake://acct/db?role=r&private_key_file_pwd=a+b", "a b"),
    ],
)
def test_credentials_are_masked_wherever_they_stand(url, secret):
    assert secret in secrets(url)


def test_no_step_has_both_secrets_or_pastes_an_input():
    for step in ACTION["runs"]["steps"]:
        assert "${{" not in step["run"]
        assert not ("inputs.connection" in str(step) and "inputs.github-token" in str(step))


def test_it_installs_apart_from_the_jobs_packages(action, monkeypatch, tmp_path):
    require(shutil.which("uv"), "uv: pip install uv")
    Path("click.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = action(install=True, extras="mysql, postgres")
    assert job.outputs["result"] == "passed", job.log
    assert list(Path(job.outputs["report"]).parent.glob("venv/lib/*/site-packages/pymysql"))


def test_a_failed_install_replaces_the_comment(action, github):
    github.add("<!-- tieout -->\n### tieout passed", "Bot")
    job = action(install=True, install_from="no/such/folder")
    assert (job.failed, job.outputs["result"]) == (True, "error")
    assert "could not be installed" in github.comments[0]["body"]


def test_the_example_workflows_pass_actionlint(tmp_path):
    # Pointed at a local copy, actionlint also checks the inputs against action.yml.
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    for example in (ROOT / "examples" / "github").iterdir():
        (workflows / example.name).write_text(example.read_text().replace("OWNER/tieout@main", "./"))
    done = subprocess.run([tool("actionlint", "actionlint")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_findings_period_and_since_reach_the_log_the_summary_and_the_comment(action, db, github, cli, monkeypatch):
    monkeypatch.setenv("TIEOUT_NOW", "2030-01-10T03:00:00+00:00")
    load_standing_orphans(db, cli, "--store", "store.db")
    job = action()
    for text in (job.log, job.summary, github.comments[-1]["body"]):
        assert "Period: 2030-01-09. Since: 2030-01-10 03:00:00 UTC." in text


@pytest.fixture
def dbt_build(new_db):
    project = Artifacts(new_db("duckdb"))
    rows = f"SELECT n AS id, {{}} AS amount, '{ROW_VALUE}' AS note, random() AS noise FROM range(10) AS series (n)"
    project.model("orders", rows.format(10), rows.format(9), config={"unique_key": "id"})
    project.db.execute("CREATE TABLE main.users AS SELECT 1 AS id")
    project.exposure("revenue", "orders")
    project.write()
    return {"connection": project.db.url, "dbt_state": "state", "dbt_exclude": "noise", "store": "none"}


def test_a_dbt_diff_is_the_comment_and_needs_no_store(action, github, dbt_build):
    job = action(**dbt_build)
    comment = github.comments[-1]["body"]
    assert (job.failed, job.outputs["result"]) == (False, "passed")
    assert comment.startswith("<!-- tieout -->\n### dbt diff: 1 model changed\n\n**Exposures affected:** revenue")
    assert "| amount | 10 | 100 | 90 | -10.0% |" in comment
    assert "noise not compared" in job.summary
    assert ROW_VALUE not in job.log + comment
    assert json.loads(Path(job.outputs["report"]).read_text())["dbt_diff"]["results"][0]["status"] == "changed"
    assert action(**dbt_build, fail_on_change="true").outputs["result"] == "failed"
    assert action(**dbt_build, fail_on_change="true", dbt_column_tolerance="amount=1").outputs["result"] == "passed"


def test_a_dbt_diff_follows_verify_when_there_is_a_store(action, dbt_build):
    job = action(**dbt_build | {"store": "new.db", "require_baseline": "true"})
    assert job.outputs["result"] == "failed"
    assert re.match(r"### tieout failed.*No baseline yet.*### dbt diff: 1 model changed", job.summary, re.DOTALL)


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"store": ""}, "The store input is empty"),
        ({"dbt_state": ""}, "Give the store input"),
        ({"dbt_state": "absent"}, "does not exist"),
        ({"tables": "orders"}, "needs the store input"),
        ({"dbt_state_connection": "duckdb:///hidden.duckdb"}, "Error"),
    ],
)
def test_a_dbt_diff_that_cannot_do_as_asked_is_an_error(action, dbt_build, inputs, said):
    job = action(**dbt_build | inputs)
    assert (job.failed, job.outputs["result"]) == (True, "error")
    assert said in job.summary
    assert "hidden" not in job.summary
