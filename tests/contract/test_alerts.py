"""--webhook, --email, --explain, --schedule, --junit and --markdown, against servers on loopback."""

import json
import ssl
from pathlib import Path

import pytest
import trustme
from junitparser import JUnitXml

import tieout
from tests.services import Endpoint
from tests.shop import ROW_VALUE, load_orders, shop  # noqa: F401
from tieout.notify import delivery

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def broken(shop):  # noqa: F811
    load_orders(shop, 30)
    return shop


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


def test_a_webhook_hears_of_a_finding_and_not_of_a_pass(cli, shop, endpoint):  # noqa: F811
    assert cli("ci", "--webhook", endpoint.url).code == 0
    assert endpoint.requests == []
    load_orders(shop, 30)
    outcome = cli("ci", "--webhook", endpoint.url, "--output", "json")
    (request,) = endpoint.requests
    assert request.json["anomalies"] == outcome.json["anomalies"] != []
    assert ROW_VALUE.encode() not in request.body


def test_python_alerts_only_when_it_is_asked_to(broken, endpoint, monkeypatch):
    monkeypatch.setenv("TIEOUT_WEBHOOK", endpoint.url)
    assert not tieout.verify()
    assert endpoint.requests == []
    result = tieout.verify(webhook=endpoint.url, show=3)
    (request,) = endpoint.requests
    assert len(request.json["anomalies"]) == len(result.anomalies) > 0
    assert ROW_VALUE.encode() not in request.body
    endpoint.script = [(404, {}, {})]
    with pytest.warns(UserWarning, match="answered 404"):
        tieout.ci(webhook=endpoint.url)
    with pytest.raises(tieout.TieoutError):
        tieout.watch(tables="nope", webhook=endpoint.url)
    assert "No table 'nope'" in endpoint.requests[-1].json["events"][0]["message"]


def test_a_run_that_cannot_start_is_published_too(cli, endpoint, monkeypatch):
    monkeypatch.setenv("TIEOUT_WEBHOOK", endpoint.url)
    assert cli("verify", "--table", "nope", "--junit", "out.xml", "--markdown", "out.md").code == 1
    assert "No table 'nope'" in endpoint.requests[0].json["events"][0]["message"]
    assert JUnitXml.fromfile("out.xml").errors == 1
    assert "could not run" in Path("out.md").read_text()


@pytest.mark.parametrize(
    ("script", "attempts", "warning"),
    [
        ([(429, {}, {"Retry-After": "0.01"}), (503, {}, {})], 3, None),
        (["silence"], 2, None),
        ([(500, {}, {})] * 9, 3, "answered 500"),
        ([(429, {}, {"Retry-After": "3600"})], 1, "answered 429"),
        ([(404, {}, {})], 1, "answered 404"),
        ([(302, {}, {"Location": "/elsewhere"})], 1, "answered 302"),
    ],
)
def test_delivery_is_retried_within_bounds(cli, shop, endpoint, monkeypatch, script, attempts, warning):  # noqa: F811
    if "silence" in script:
        monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 1)
    load_orders(shop, 70)
    endpoint.script = list(script)
    outcome = cli("verify", "--webhook", f"{endpoint.url}/secret-planted")
    assert (outcome.code, len(endpoint.requests)) == (0, attempts)
    assert warning in outcome.err if warning else "not delivered" not in outcome.err
    assert "planted" not in outcome.out + outcome.err


def test_one_destination_that_is_down_stops_no_other(cli, broken, endpoint):
    with Endpoint() as gone:
        pass
    outcome = cli("verify", "--webhook", gone.url, "--webhook", endpoint.url, "--output", "json")
    assert "could not be reached" in outcome.err
    assert (outcome.code, len(endpoint.requests)) == (1, 1)
    assert "volume_drop" in outcome.types


@pytest.mark.parametrize(
    "flag", ["--webhook=", "--webhook=file:///planted", "--email=a@example.com\nBcc: b@example.com"]
)
def test_a_bad_destination_is_refused_before_the_run(cli, flag):
    assert cli("ci", flag, "--output", "json").json["error"]["type"] == "usage"
    assert cli("history", "--runs", "--output", "json").json["runs"] == []


def test_mail_is_retried_after_a_passing_refusal_only(cli, broken, mail_server):
    inbox = mail_server()
    inbox.refusals = ["451 Later"]
    assert "not delivered" not in cli("verify", "--email", "data@example.com").err
    (message,) = inbox.messages
    assert message["Subject"].startswith("tieout failed: 1 critical")
    assert "CRITICAL orders" in message.get_content()

    inbox.refusals = ["550 Never"]
    assert "answered 550" in cli("verify", "--email", "data@example.com").err
    assert len(inbox.messages) == 1


@pytest.mark.parametrize(("scheme", "option"), [("smtp", "tls_context"), ("smtps", "ssl_context")])
def test_a_mail_password_travels_under_trusted_tls_only(cli, broken, mail_server, monkeypatch, scheme, option):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    for options in ({}, {"scheme": scheme, option: context}):
        inbox = mail_server("me:p%40ss@", **options)
        assert "no trusted TLS" in cli("verify", "--email", "data@example.com").err
        assert inbox.logins == []

    authority.cert_pem.write_to_path("authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    cli("verify", "--email", "data@example.com")
    assert (inbox.logins, len(inbox.messages)) == ([(b"me", b"p@ss")], 1)


@pytest.fixture
def model(endpoint, monkeypatch):
    monkeypatch.setenv("TIEOUT_EXPLAIN_MODEL", "openai:small:1b")
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", endpoint.url)
        monkeypatch.setenv(f"{provider}_API_KEY", "key-planted")
    endpoint.answer = lambda request: (200, ANSWERS[request.path], {})
    return endpoint


ANSWERS = {
    "/chat/completions": {"choices": [{"message": {"content": "A load was cut short."}}]},
    "/v1/messages": {"content": [{"type": "text", "text": "A load was cut short."}]},
}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_explain_asks_once_and_labels_the_answer(cli, broken, model, monkeypatch, provider):
    monkeypatch.setenv("TIEOUT_EXPLAIN_MODEL", f"{provider}:small:1b")
    outcome = cli("verify", "--explain", "--output", "json")
    guess = {"label": "a language model's guess", "model": "small:1b", "text": "A load was cut short."}
    assert (outcome.code, outcome.json["explanation"]) == (1, guess)
    (request,) = model.requests
    assert json.loads(request.json["messages"][-1]["content"])["findings"] == outcome.json["anomalies"]
    assert b"planted" not in request.body
    assert "guess (small:1b), which may be wrong:\n  A load was cut short." in cli("verify", "--explain").out


def test_explain_asks_nothing_when_nothing_was_found(cli, model):
    assert cli("verify", "--explain", "--output", "json").json["explanation"] is None
    assert model.requests == []


@pytest.mark.parametrize("answer", [(500, {}, {}), (200, b"<html>", {}), (200, {"choices": []}, {})])
def test_a_failed_explanation_leaves_the_verdict(cli, shop, model, answer):  # noqa: F811
    load_orders(shop, 70)
    model.script = [answer]
    outcome = cli("verify", "--explain")
    assert (outcome.code, len(model.requests)) == (0, 1)
    assert "--explain got no answer" in outcome.err


def test_rows_that_reconcile_shows_reach_no_model_alert_or_report(cli, shop, model):  # noqa: F811
    load_orders(shop, 100, "copy")
    shop.execute("UPDATE copy SET note = upper(note)")
    pair = ["--source=orders", "--target=copy", "--key=id", "--rows", "--show=5"]
    with Endpoint() as hook:
        outcome = cli("reconcile", *pair, "--explain", "--webhook", hook.url, "--junit=out.xml", "--markdown=out.md")
    assert ROW_VALUE in outcome.out
    sent = [model.requests[0].body, hook.requests[0].body, Path("out.xml").read_bytes(), Path("out.md").read_bytes()]
    assert all(b"changed_rows" in text and ROW_VALUE.encode() not in text.lower() for text in sent)
    assert JUnitXml.fromfile("out.xml").failures == 1


@pytest.mark.parametrize("command", ["verify", "ci"])
def test_report_files(cli, broken, command):
    assert cli(command, "--junit=out.xml", "--markdown=out.md").code == 1
    report = JUnitXml.fromfile("out.xml")
    assert (report.tests, report.failures, report.errors) == (1, 1, 0)
    assert "| CRITICAL | orders |  | row_count | 100 | 30 | -70.0% |" in Path("out.md").read_text()


def test_a_report_that_cannot_be_written_is_an_error(cli):
    outcome = cli("verify", "--junit", "no/such/folder.xml", "--output", "json")
    assert (outcome.code, outcome.json["error"]["type"]) == (1, "file")


def test_a_schedule_announces_changes_and_outlives_errors(cli, shop, endpoint, monkeypatch):  # noqa: F811
    def refuse_delivery():
        load_orders(shop, 30)
        endpoint.script = [(404, {}, {})]

    before_each_tick = [
        lambda: None,
        refuse_delivery,
        lambda: None,
        lambda: None,
        lambda: shop.path.rename("away"),
        lambda: Path("away").rename(shop.path),
        lambda: load_orders(shop, 100),
    ]

    def wait(_):
        if not before_each_tick:
            raise KeyboardInterrupt
        before_each_tick.pop(0)()

    monkeypatch.setattr("tieout.cli.schedule.wait_until", wait)
    outcome = cli("watch", "--schedule", "*/5 * * * *", "--webhook", endpoint.url, "--output", "json")
    assert [json.loads(line)["passed"] for line in outcome.out.splitlines()] == [True, *[False] * 5, True]
    told = [
        (event["change"], event["type"])
        for request in endpoint.requests[1:]
        for event in request.json["events"]
        if event["type"] in ("volume_drop", "error")
    ]
    assert told == [("started", "volume_drop"), ("started", "error"), ("ended", "error"), ("ended", "volume_drop")]
    runs = cli("history", "--runs", "--output", "json").json["runs"]
    assert (len(runs), sum("error" in run for run in runs)) == (7, 1)


def test_a_schedule_ticks_by_the_clock(cli, monkeypatch):
    def stop_after_one(result, output):
        raise KeyboardInterrupt

    monkeypatch.setattr("tieout.api.publishing.Publisher.__call__", stop_after_one)
    assert cli("watch", "--schedule", "* * * * * *").code == 0
    assert len(cli("history", "--runs", "--output", "json").json["runs"]) == 1


@pytest.mark.parametrize("schedule", ["", "daily", "61 * * * *", "0 0 30 2 *"])
def test_a_bad_schedule_is_refused(cli, schedule):
    outcome = cli("watch", "--schedule", schedule)
    assert outcome.code == 1
    assert "--schedule takes" in outcome.err
