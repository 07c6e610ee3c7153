"""Markdown, JUnit, chat messages and news, from hand-made results."""

import html
import json
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from tieout.model.findings import Finding, findings_json
from tieout.model.names import printable
from tieout.notify.news import Announcement, news
from tieout.notify.webhook import Webhook, payload
from tieout.render.junit import to_junit
from tieout.render.markdown import to_markdown

PIECES = [
    *"\\`*_[]()<>|~$#@!&:\n\r\0 a1é",
    "<b>",
    "-->",
    "@team",
    "http://a.example",
    "www.a.example",
    "&amp;",
    ":tada:",
]
names = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: f"t{''.join(pieces)}t")
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def finding(table="orders", severity="CRITICAL", **fields):
    usual = {"type": "volume_drop", "metric": "row_count", "baseline": 1000, "current": 300, "hint": "Look."}
    return Finding(table=table, severity=severity, **({"message": f"{table} shrank."} | usual | fields))


def result(*found, **fields):
    passed = all(one.severity != "CRITICAL" for one in found)
    return {"passed": passed, "tables_verified": ["users"], **findings_json(found), **fields}


def test_markdown_has_a_row_per_finding_with_the_worst_first():
    exact = finding("b", baseline=Decimal("12345678901234567890.10"), current=None, column="order_id")
    assert to_markdown(result(finding("a", "INFO"), exact)).splitlines()[:6] == [
        "### tieout failed: 1 critical, 1 info",
        "",
        "| Severity | Table | Column | Metric | Baseline | Current | Change | Finding |",
        "|---|---|---|---|--:|--:|--:|---|",
        "| CRITICAL | b | order_id | row_count | 12,345,678,901,234,567,890.10 |  |  | b shrank.<br>Look. |",
        "| INFO | a |  | row_count | 1,000 | 300 | -70.0% | a shrank.<br>Look. |",
    ]


@given(names)
def test_a_name_renders_as_itself_and_mentions_nobody(name):
    page = MARKDOWN.render(to_markdown(result(finding(name))))
    cells = re.findall("<td[^>]*>(.*?)</td>", page)
    assert len(cells) == 8
    assert "<" not in cells[1]
    assert html.unescape(cells[1]).replace("\u200b", "") == printable(name)
    assert not re.search(r"@\w|#\w|://|www\.|:tada:", page)


def test_markdown_is_cut_to_size_with_a_count_of_the_rest():
    found = [finding(f"tablé{number}", "WARNING") for number in range(2000)] + [finding("worst")]
    text = to_markdown(result(*found), 65_000, "the footer")
    assert 64_000 < len(text.encode()) <= 65_000
    assert "| CRITICAL | worst |" in text
    assert f"and {2000 - text.count('| WARNING'):,} more findings" in text
    assert text.endswith("the footer\n")


def cases(report):
    (suite,) = JUnitXml.fromstring(to_junit(report, "verify").encode())
    return {case.name: [type(outcome).__name__ for outcome in case.result] for case in suite}


@pytest.mark.parametrize(("fail_on", "warned"), [("critical", []), ("warning", ["Failure"])])
def test_junit_fails_the_tables_that_reach_the_gate(fail_on, warned):
    errors = [{"table": "locked", "type": "permission", "message": "Denied."}]
    report = result(finding(), finding("items", "WARNING"), fail_on=fail_on, errors=errors)
    assert cases(report) == {"users": [], "orders": ["Failure"], "items": warned, "locked": ["Error"]}


def test_junit_is_never_green_for_a_run_that_failed():
    assert cases(result(passed=False)) == {"users": [], "verify": ["Failure"]}
    assert cases({"passed": False, "error": {"type": "usage", "message": "No."}}) == {"verify": ["Error"]}


@given(names)
def test_junit_parses_whatever_the_name(name):
    assert cases(result(finding(name)))[printable(name)] == ["Failure"]


def test_a_problem_is_news_when_it_starts_worsens_and_ends():
    down = {"passed": False, "error": {"type": "connection", "message": "Down."}}
    unread = result(errors=[{"table": "orders", "message": "Denied."}])
    ticks = [
        (result(finding(severity="INFO")), []),
        (result(finding(severity="WARNING")), [("started", "volume_drop")]),
        (result(finding(severity="WARNING", current=290)), []),
        (result(finding()), [("worsened", "volume_drop")]),
        (down, [("started", "error")]),
        (down, []),
        (unread, [("started", "error"), ("ended", "error")]),
        (result(finding()), [("ended", "error")]),
        (result(), [("ended", "volume_drop")]),
        (result(), []),
    ]
    known = {}
    for report, expected in ticks:
        events, known = news(known, report)
        assert [(event.change, event.problem.type) for event in events] == expected


def message(url, *found):
    report = result(*found)
    return payload(url, Announcement("ci", report, news({}, report)[0]))


SLACK, DISCORD = "https://hooks.slack.com/services/T/B/x", "https://discord.com/api/webhooks/1/x"
TEAMS = "https://default1.environment.api.powerplatform.com:443/powerautomate/x?sig=y"


def test_chat_messages_keep_names_as_text():
    hostile = finding("<!channel> @everyone ```[a](b)")
    slack, discord, teams = (message(url, hostile) for url in (SLACK, DISCORD, TEAMS))
    assert "&lt;!channel&gt;" in slack["text"]
    assert slack["mrkdwn"] is False
    assert discord["content"].count("`") == 6
    assert discord["allowed_mentions"] == {"parse": []}
    (run,) = teams["attachments"][0]["content"]["body"][1]["inlines"]
    assert run["type"] == "TextRun"
    assert hostile.table in run["text"]


def test_chat_messages_fit_their_service_and_count_the_rest():
    found = [finding(f"таблица{number}") for number in range(1000)]
    sent = [message(SLACK, *found)["text"], message(DISCORD, *found)["content"], json.dumps(message(TEAMS, *found))]
    for text, limit in zip(sent, (13_000, 2_000, 28_000), strict=True):
        assert len(text) <= limit
        assert f"and {1000 - text.count('CRITICAL'):,} more" in text


@pytest.mark.parametrize("url", ["https://me:pw@chat.example.com/x", "https://chat.example.com?token=a@secret"])
def test_a_webhook_is_named_by_its_host_alone(url):
    assert str(Webhook(url)) == "the webhook at chat.example.com"


def test_a_pair_states_its_leniency_its_schema_and_its_repair():
    side = {"table": "orders", "row_count": 2}
    pair = {"passed": True, "source": side, "target": side, "rows": None, "completeness": "not_checked"}
    pair |= {"in_force": ["--trim"], "repair": {"path": "fix.sql", "inserts": 1, "updates": 0, "deletes": 2}}
    pair |= {"schema": [{"column": "id", "aspect": "default", "source": "0", "target": None}]}
    for report in (to_markdown(pair), to_junit(pair, "reconcile")):
        assert "In force: --trim." in report
        assert "Schema, default of id: 0 in the source, none in the target." in report
        assert "fix.sql has the repair" in report
