"""What tieout asks of the two cloud warehouses, and how it takes their refusals, through the official clients."""

import base64
import json
import re
import threading
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.gate import Gate, Shop
from tests.reconciling import reconcile, refusal
from tests.servers import PASSWORD, free_port
from tests.warehouses.gateway import Gateway
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.model.request import Request
from tieout.model.schema import PartialView

pytestmark = pytest.mark.slow

GB = 10**9


@pytest.fixture
def watched(new_db):
    """Tables s and t, which differ in one cell, behind a gateway."""
    with ExitStack() as stack:

        def make(engine):
            db = new_db(engine)
            if not hasattr(db.server, "port"):
                pytest.skip("needs the emulator")
            db.load("s", "id int, qty int", [(1, 10), (2, 20)])
            db.load("t", "id int, qty int", [(1, 10), (2, 21)])
            gateway = stack.enter_context(closing(Gateway(db)))
            gateway.db = db
            return gateway

        yield make


def logins(gateway):
    return [(path, body["data"]) for path, body in gateway.requests if "login-request" in path]


def jobs(gateway):
    """Those that read a table. Dry runs are left out."""
    found = [body["configuration"] for _, body in gateway.requests if "configuration" in body]
    return [job for job in found if "FROM `" in job["query"]["query"] and not job.get("dryRun")]


def test_snowflake_reads_one_moment_under_a_tag(watched, cli):
    gateway = watched("snowflake")
    gateway.url += "&warehouse=small&role=checker"
    result = reconcile(cli, gateway, gateway, "--key id --rows").json
    assert (result["rows"]["changed"], result["source"]["consistency"]) == (1, "snapshot")
    sent = [body.get("sqlText", "") for _, body in gateway.requests]
    reads = [sql for sql in sent if sql.startswith("SELECT") and '."s"' in sql]
    assert reads
    assert all(f""""s" AT(TIMESTAMP => TO_TIMESTAMP_TZ('{result["source"]["version"]}'""" in sql for sql in reads)
    ((path, login),) = logins(gateway)
    assert "warehouse=small" in path
    assert "roleName=checker" in path
    assert (login["SESSION_PARAMETERS"]["QUERY_TAG"], login["PASSWORD"]) == ("tieout", PASSWORD)
    gateway.url += "&time_travel=false"
    assert reconcile(cli, gateway, gateway).json["source"]["consistency"] == "per_statement"


def test_snowflake_reads_a_share_at_the_present(watched, cli):
    gateway = watched("snowflake")
    gateway.db.execute("CREATE DATABASE IF NOT EXISTS shared", "CREATE SCHEMA IF NOT EXISTS shared.sales")
    gateway.db.execute("CREATE OR REPLACE TABLE shared.sales.t AS SELECT 1 AS id")
    result = reconcile(cli, gateway, gateway, "--target shared.sales.t").json
    assert (result["target"]["row_count"], result["target"]["consistency"]) == (1, "per_statement")


def private_key(password=None):
    key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes()
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    key = serialization.load_pem_private_key(key, None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock).decode()


def test_snowflake_signs_in_with_a_key_or_a_token(watched, cli):
    gateway = watched("snowflake")
    for name, password in (("key.pem", None), ("locked.pem", PASSWORD)):
        Path(name).write_text(private_key(password))
        Path(name).chmod(0o600)
    url, locked = gateway.url.replace(f":{PASSWORD}", ""), "private_key_file=locked.pem&private_key_file_pwd="
    for options in ("private_key_file=key.pem", locked + PASSWORD, "authenticator=oauth&token=abc"):
        gateway.url = f"{url}&{options}"
        assert reconcile(cli, gateway, gateway).json["passed"]
    assert [login["AUTHENTICATOR"].upper() for _, login in logins(gateway)] == [*["SNOWFLAKE_JWT"] * 2, "OAUTH"]
    for options in ("private_key_file=absent.pem", f"{locked}planted-value"):
        gateway.url = f"{url}&{options}"
        message = refusal(reconcile(cli, gateway, gateway))
        assert "sign-in" in message
        assert "planted-value" not in message


def test_snowflake_signs_in_through_a_browser(watched, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("SF_TEST_BROWSER_OPENER", "noop")
    monkeypatch.setenv("SF_TEMPORARY_CREDENTIAL_CACHE_DIR", str(tmp_path))
    gateway = watched("snowflake")
    gateway.url = gateway.url.replace(f":{PASSWORD}", "") + "&authenticator=externalbrowser"

    def provider(path, body):
        if "authenticator-request" not in path:
            return None
        back = f"http://127.0.0.1:{body['data']['BROWSER_MODE_REDIRECT_PORT']}/?token=vouched"
        threading.Thread(target=lambda: build_opener(ProxyHandler({})).open(back).close(), daemon=True).start()
        return 200, {"success": True, "data": {"ssoUrl": "https://127.0.0.1:1/sso", "proofKey": "proof"}}

    gateway.instead = provider
    assert reconcile(cli, gateway, gateway, "--timeout 20s").json["passed"]
    ((_, login),) = logins(gateway)
    assert (login["AUTHENTICATOR"], login["TOKEN"], login["PROOF_KEY"]) == ("EXTERNALBROWSER", "vouched", "proof")


def test_snowflake_folds_names_and_enforces_no_key(new_db, cli):
    db = new_db("snowflake")
    db.execute("CREATE TABLE s (order_no INT PRIMARY KEY)", "INSERT INTO s VALUES (1), (2)")
    other = new_db("duckdb")
    other.load("t", "order_no int", [(1,)])
    result = reconcile(cli, db, other, "--key auto --rows", "--source-where", "order_no < 2").json
    assert (result["passed"], result["key"]) == (True, ["ORDER_NO"])
    statements = reconcile(cli, db, db, "--key auto --dry-run", "--target", "s", "--target-where", "order_no < 2").json
    assert any("GROUP BY" in statement["sql"] for statement in statements["statements"])


@pytest.mark.parametrize(
    ("where", "code", "state", "kind", "said"),
    [
        ("login-request", "390100", None, "authentication", "refused the sign-in"),
        ("login-request", "390189", None, "permission", "denied"),
        ("login-request", "390201", None, "connection", "does not exist"),
        ("COUNT", "003001", "42501", "permission", "Grant"),
        ("COUNT", "000606", "57P03", "connection", "no running warehouse"),
        ("COUNT", "090073", "22000", "limit", "quota"),
        ("login-request", "390422", None, "authentication", "network policy"),
        ("login-request", "399999", None, "connection", "does not know (code 399999)"),
        ("COUNT", "000604", "57014", "query", "cancelled"),
        ("COUNT", "000630", "57014", "timeout", "time limit"),
        ("COUNT", "000603", "XX000", "query", "does not know (code 603)"),
        ("COUNT", "000707", "02000", "query", "time_travel=false"),
    ],
)
def test_snowflake_refusals(watched, cli, where, code, state, kind, said):
    gateway = watched("snowflake")
    answer = {
        "success": False,
        "code": code,
        "message": "planted-value of a user",
        "data": {"sqlState": state, "errorCode": code},
    }
    gateway.instead = lambda path, body: (200, answer) if where in path + body.get("sqlText", "") else None
    outcome = reconcile(cli, gateway, gateway)
    assert (outcome.json["error"]["type"], said in refusal(outcome)) == (kind, True)
    assert not any(secret in outcome.out + outcome.err for secret in ("planted-value", PASSWORD))


@pytest.mark.parametrize(("engine", "cancel"), [("snowflake", "CANCEL_ALL_QUERIES"), ("bigquery", "/cancel")])
def test_a_timeout_cancels_the_query(watched, cli, engine, cancel):
    gateway, cancelled = watched(engine), threading.Event()

    def stall(path, body):
        if cancel in path + str(body):
            cancelled.set()
        elif "COUNT" in body.get("sqlText", "") or ("/queries/" in path and jobs(gateway)):
            cancelled.wait(30)

    gateway.instead = stall
    assert reconcile(cli, gateway, gateway, "--timeout 4s").json["error"]["type"] == "timeout"
    assert cancelled.is_set()


@pytest.mark.parametrize("flags", ["--key id --sum qty", "--key id --sum qty --rows", "--rows"])
def test_bigquery_reads_each_table_once(watched, cli, flags):
    gateway = watched("bigquery")
    result = reconcile(cli, gateway, gateway, flags).json
    assert (result["passed"], result["source"]["consistency"]) == (False, "snapshot")
    (job,) = jobs(gateway)
    assert job["labels"] == {"tool": "tieout"}
    moment = f"FOR SYSTEM_TIME AS OF TIMESTAMP '{result['source']['version']}'"
    assert [job["query"]["query"].count(f"`{name}` {moment}") for name in "st"] == [1, 1]


def invalid_query(message):
    return 400, {"error": {"code": 400, "message": message, "errors": [{"reason": "invalidQuery"}]}}


@pytest.mark.parametrize("flags", ["--rows", "--rows --max-bytes 1GB"])
def test_bigquery_reads_a_table_beside_a_view_of_it(watched, cli, flags):
    gateway = watched("bigquery")
    gateway.db.execute(f"CREATE VIEW {gateway.db.name}.v AS SELECT * FROM {gateway.db.name}.s")
    mixed = invalid_query("Table 's' is referenced with and without 'FOR SYSTEM_TIME AS OF' expression.")
    gateway.instead = lambda path, body: mixed if "`v`" in str(body) and "SYSTEM_TIME" in str(body) else None
    result = reconcile(cli, gateway, gateway, f"--key id --target v {flags}").json
    assert (result["passed"], result["source"]["consistency"]) == (True, "per_statement")


def test_bigquery_estimates_and_bounds_the_whole_run(watched, cli):
    gateway = watched("bigquery")

    def bill(path, body, answer):
        if body.get("configuration", {}).get("dryRun"):
            answer["statistics"]["query"]["totalBytesProcessed"] = str(GB)
        return answer

    gateway.amend = bill
    statements = reconcile(cli, gateway, gateway, "--key id --by qty --dry-run").json["statements"]
    assert [statement["estimated_bytes"] for statement in statements] == [GB] * 3
    assert "--max-bytes" in refusal(reconcile(cli, gateway, gateway, "--key id --max-bytes 999MB"))
    assert jobs(gateway) == []
    assert "3,000,000,000" in refusal(reconcile(cli, gateway, gateway, "--key id --by qty --max-bytes 2.5GB"))
    billed = [job["query"]["maximumBytesBilled"] for job in jobs(gateway)]
    assert billed == ["2500000000", "1500000000"]


def test_bigquery_tables_that_demand_a_partition_filter(new_db, cli, monkeypatch):
    db = new_db("bigquery")
    db.needs("a demand for a partition filter")
    db.execute(
        f"CREATE TABLE {db.name}.events PARTITION BY day OPTIONS (require_partition_filter = true) AS"
        " SELECT id, DATE_ADD(DATE '2030-01-01', INTERVAL MOD(id, 9) DAY) AS day"
        " FROM UNNEST(GENERATE_ARRAY(1, 90)) AS id"
    )
    report = Gate(db, cli, monkeypatch)("investigate", "--table", "events").json
    assert (report["errors"], report["tables_learned"]) == ([], ["events"])
    assert "partition column" in refusal(reconcile(cli, db, db, "--source events --target events"))


def test_the_gate_keeps_every_row_of_a_table_that_demands_a_partition_filter(watched, cli, monkeypatch):
    gateway = watched("bigquery")
    gateway.db.load("events", "id int, day date", [(1, date.min), (2, date(2030, 1, 1)), (3, None)])
    demand = {"timePartitioning": {"type": "DAY", "field": "day"}, "requirePartitionFilter": True}
    gateway.amend = lambda path, body, answer: answer | demand if "/tables/events" in path else answer
    gate = Gate(gateway, cli, monkeypatch)
    assert gate.alarms("investigate", "--table", "events") == set()
    assert jobs(gateway)
    assert all("`day` >= " in job["query"]["query"] for job in jobs(gateway))
    gateway.db.load("events", "id int, day date", [(2, date(2030, 1, 1))])
    assert ("volume_drop", None, "CRITICAL") in gate.alarms("verify", "--table", "events")


def test_a_daily_gate_scans_a_bigquery_table_once(watched, cli, monkeypatch):
    """Its other statements hold the bare time column between two constants, which is what prunes partitions."""
    gateway = watched("bigquery")
    shop = Shop(Gate(gateway.db, cli, monkeypatch), rows=lambda day: 30, days=5)
    monkeypatch.setenv("TIEOUT_CONNECTION", gateway.url)
    monkeypatch.setattr("tieout.gate.plan.table_scan.SMALL_ROWS", 10)
    monkeypatch.setattr("tieout.gate.plan.batches.SMALL_ROWS", 10)
    shop.alarms("check", "--table", "sales")
    gateway.requests.clear()
    shop.insert(shop.sales(shop.day))
    shop.day += 1
    shop.alarms("check", "--table", "sales")
    bounded = r"WHERE \(\(`sold_at` >= CAST\(@p\d+ AS DATETIME\)\) AND \(`sold_at` < CAST\(@p\d+ AS DATETIME\)\)\)"
    table_scan, *others = [bool(re.search(bounded, job["query"]["query"])) for job in jobs(gateway)]
    assert not table_scan
    assert set(others) == {True}


@pytest.mark.parametrize(
    ("status", "reason", "kind"),
    [(401, "authError", "authentication"), (403, "accessDenied", "permission"), (403, "quotaExceeded", "limit")],
)
def test_bigquery_refusals(watched, cli, status, reason, kind):
    gateway = watched("bigquery")
    answer = {"error": {"code": status, "message": "planted-value", "errors": [{"reason": reason}]}}
    gateway.instead = lambda path, body: (status, answer) if "COUNT" in str(body) else None
    outcome = reconcile(cli, gateway, gateway)
    assert outcome.json["error"]["type"] == kind
    assert "planted-value" not in refusal(outcome) + outcome.err


@pytest.mark.parametrize("named_in_url", [False, True])
def test_bigquery_trades_a_key_file_for_a_token(watched, cli, monkeypatch, named_in_url):
    gateway, authority = watched("bigquery"), trustme.CA()
    gateway.encrypt(authority)
    authority.cert_pem.write_to_path("ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    account = {"type": "service_account", "client_email": "tester@example.com", "project_id": "test-project"}
    account |= {"private_key": private_key(), "token_uri": f"https://127.0.0.1:{gateway.server_port}/token"}
    Path("key.json").write_text(json.dumps(account))
    if named_in_url:
        gateway.url += "&credentials_path=key.json"
    else:
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    granted = 200, {"access_token": "granted", "expires_in": 3600}
    gateway.instead = lambda path, body: granted if path == "/token" else None
    assert reconcile(cli, gateway, gateway, "--key id --rows").json["rows"]["changed"] == 1
    assert gateway.authorizations == {None, "Bearer granted"}
    assertion = next(body["assertion"] for path, body in gateway.requests if path == "/token")
    claims = json.loads(base64.urlsafe_b64decode(assertion.split(".")[1] + "=="))
    assert "https://www.googleapis.com/auth/drive.readonly" in claims["scope"].split()
    revoked = 400, {"error": "invalid_grant", "error_description": "planted-value"}
    gateway.instead = lambda path, body: revoked if path == "/token" else None
    outcome = reconcile(cli, gateway, gateway)
    assert outcome.json["error"]["type"] == "authentication"
    assert "planted-value" not in refusal(outcome) + outcome.err


def test_bigquery_with_a_broken_key_file(cli):
    pytest.importorskip("google.cloud.bigquery")
    Path("key.json").write_text("planted-value")
    url = "bigquery://project/dataset?credentials_path=key.json&endpoint=https://127.0.0.1:1"
    message = refusal(cli("reconcile", "--connection", url, "--source", "s", "--target", "t", "--output", "json"))
    assert "credentials" in message
    assert "planted-value" not in message


def test_snowflake_signs_in_with_an_inline_key(watched, cli):
    gateway = watched("snowflake")
    url, pem = gateway.url.replace(f":{PASSWORD}", ""), private_key()
    bare = "".join(pem.splitlines()[1:-1])  # dbt also takes a key as base64 alone
    locked = f"{quote(private_key(PASSWORD), safe='')}&private_key_file_pwd={PASSWORD}"
    for key in (quote(pem, safe=""), quote(bare, safe=""), locked):
        gateway.url = f"{url}&private_key={key}"
        assert reconcile(cli, gateway, gateway).json["passed"]
    assert [login["AUTHENTICATOR"].upper() for _, login in logins(gateway)] == ["SNOWFLAKE_JWT"] * 3
    gateway.url = f"{url}&private_key=planted-value"
    message = refusal(reconcile(cli, gateway, gateway))
    assert "private key" in message
    assert "planted-value" not in message


def test_snowflake_tries_a_workload_identity(watched, cli):
    """With OIDC the token is given, so no cloud is asked. The client sends it only to Snowflake's own hosts."""
    gateway = watched("snowflake")
    gateway.url = gateway.url.replace(f":{PASSWORD}", "") + "&workload_identity_provider=oidc&token=planted-value"
    message = refusal(reconcile(cli, gateway, gateway))
    assert "workload identity" in message
    assert "planted-value" not in message + str(gateway.requests)


@pytest.mark.parametrize(("scale", "said"), [(None, "DECFLOAT"), (0, "'qty'")])
def test_snowflake_never_drops_the_fraction_of_a_decfloat(watched, cli, scale, said):
    gateway = watched("snowflake")
    gateway.db.load("s", "id int, qty decimal", [(1, 10.5), (2, 21)])

    def as_decfloat(path, body, answer):
        for field in (answer.get("data") or {}).get("rowtype") or ():
            if field["name"] == "qty":
                field.update(type="decfloat", precision=38, scale=scale)
        return answer

    gateway.amend = as_decfloat
    flags = ["--source-query", 'SELECT * FROM "s"', "--target", "t", "--sum", "qty", "--output", "json"]
    assert said in refusal(cli("reconcile", "--connection", gateway.url, *flags))


def partial_view(gateway):
    with Run(Request()) as run:
        engine = open_engine(parse_connection(gateway.url), run)
        table = engine.resolve("s")
        return engine.partial_view(engine.relation(table), table)


def snowflake_rows(name, value):
    """An answer of one text cell."""
    field = {"name": name, "type": "text", "nullable": True, "length": 999, "byteLength": 999}
    data = {"rowtype": [field], "rowset": [[value]], "total": 1, "returned": 1, "queryResultFormat": "json"}
    return 200, {"success": True, "data": data | {"queryId": "01", "statementTypeId": 4096}}


def test_snowflake_suspects_its_policies(watched):
    gateway = watched("snowflake")
    refused = 200, {"success": False, "code": "003001", "message": "no", "data": {"sqlState": "42501"}}
    plain = snowflake_rows("content", "TableScan SHOP.PUBLIC.S")
    filtered = snowflake_rows("content", 'DynamicSecureView "S (+ RowAccessPolicy)"')
    for plan, description, expected in (
        (plain, snowflake_rows("policy name", None), None),
        (filtered, refused, PartialView("a row access policy", certain=False)),
        (refused, snowflake_rows("policy name", "SHOP.PUBLIC.MASK"), PartialView("a masking policy", "values", False)),
        (refused, refused, None),
    ):
        answers = {"EXPLAIN": plan, "DESCRIBE": description}
        gateway.instead = lambda path, body, answers=answers: answers.get(body.get("sqlText", "").partition(" ")[0])
        assert partial_view(gateway) == expected


def test_bigquery_suspects_its_policies_and_bills_nothing(watched):
    gateway, rows = watched("bigquery"), PartialView("a row access policy", certain=False)
    listing = 403, {"error": {"code": 403, "message": "no", "errors": [{"reason": "accessDenied"}]}}
    gateway.instead = lambda path, body: listing if "rowAccessPolicies" in path else None
    assert partial_view(gateway) is None

    def tagged(path, body, answer):
        if "/tables/s" in path:
            answer["schema"]["fields"][1]["policyTags"] = {"names": ["projects/p/taxonomies/1/policyTags/2"]}
        return answer

    def filtered(path, body, answer):
        if body.get("configuration", {}).get("dryRun"):
            answer["statistics"]["rowLevelSecurityStatistics"] = {"rowLevelSecurityApplied": True}
        return answer

    gateway.amend = filtered
    assert partial_view(gateway) == rows
    gateway.amend = tagged
    assert partial_view(gateway) == PartialView("a policy tag", "values", certain=False)
    listing = 200, {"rowAccessPolicies": [{"filterPredicate": "qty > 10"}]}
    assert partial_view(gateway) == rows
    assert jobs(gateway) == []


def test_bigquery_runs_its_jobs_in_the_billing_project(watched, cli):
    gateway = watched("bigquery")
    gateway.url += "&billing_project=payer"
    result = reconcile(cli, gateway, gateway, "--key id --rows").json
    assert (result["rows"]["changed"], result["source"]["scope"]) == (1, f"bigquery://test-project/{gateway.db.name}")
    assert {path.split("/")[4] for path, body in gateway.requests if "configuration" in body} == {"payer"}


@pytest.mark.parametrize(
    ("status", "reason", "message", "said"),
    [
        (400, "invalid", "planted-value is bad by zero", "does not know (code invalid)"),
        (403, "blocked", "planted-value", "does not know (code blocked)"),
        (400, "invalidQuery", "Bad int64 value: planted-value overflow", "convert a value"),
        (400, "invalidQuery", "int64 overflow: planted-value", "too large"),
        (403, "accessDenied", "Permission denied while getting Drive credentials.", "Google Drive"),
        (403, "accessDenied", "User does not have bigquery.jobs.create permission", "billing_project"),
    ],
)
def test_bigquery_errors_get_their_own_sentence(watched, cli, status, reason, message, said):
    gateway = watched("bigquery")
    answer = {"error": {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}}
    gateway.instead = lambda path, body: (status, answer) if "COUNT" in str(body) else None
    sentence = refusal(reconcile(cli, gateway, gateway))
    assert said in sentence
    assert "planted-value" not in sentence


def test_an_absent_snowflake(cli):
    pytest.importorskip("snowflake.connector")
    url = f"snowflake://me:{PASSWORD}@acct/shop?host=127.0.0.1&port={free_port()}&protocol=http"
    flags = ["--source", "s", "--target", "t", "--output", "json"]
    assert "Cannot reach" in refusal(cli("reconcile", "--connection", url, *flags))


@pytest.mark.parametrize(
    ("field", "on_itself"),
    [
        ({"type": "GEOGRAPHY"}, True),
        ({"type": "RANGE", "rangeElementType": {"type": "DATE"}}, True),
        ({"type": "BYTES", "mode": "REPEATED"}, True),
        ({"type": "RECORD", "fields": [{"name": "price", "type": "NUMERIC"}]}, True),
        ({"type": "RECORD", "fields": [{"name": f"_field_{at}", "type": "INTEGER"} for at in (1, 2)]}, True),
        ({"type": "GEOGRAPHY", "mode": "REPEATED"}, False),
        ({"type": "TIMESTAMP", "timestampPrecision": "12"}, False),
        ({"type": "A_LATER_TYPE"}, False),
    ],
)
def test_bigquery_types_that_other_engines_spell_otherwise_are_refused(watched, cli, field, on_itself):
    gateway = watched("bigquery")

    def retyped(path, body, answer):
        if "/tables/s?" in f"{path}?":
            answer["schema"]["fields"][1] = {"name": "qty"} | field
        return answer

    gateway.amend = retyped
    assert "Column 'qty' has" in refusal(reconcile(cli, gateway, gateway, "--key id --rows"))
    with Run(Request()) as run:
        assert open_engine(parse_connection(gateway.url), run).resolve("s").columns[1].has_text == on_itself
