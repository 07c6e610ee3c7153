"""What --show looks up is printed, and is neither stored nor sent."""

from dataclasses import replace
from pathlib import Path

import pytest

import tieout
from tests.services import Endpoint
from tieout.gate import table_rules
from tieout.gate.findings import Segment
from tieout.notify.news import news

LABEL, CELL = "label-from-a-row", "cell-from-a-row\x1b[2J"


@pytest.fixture
def with_evidence(gate, monkeypatch):
    """Breaks a table, and gives its findings a segment and a sample whose values are easy to search for."""

    def prepare(is_public, **fields):
        gate.orders(100)
        gate("check")
        gate.orders(10)
        check_table = table_rules.check_table

        def with_values(reader, baseline, context):
            checked = check_table(reader, baseline, context)
            segment = Segment(column="status", value=LABEL, share_of_fault=1, share_of_rows=0.1, is_public=is_public)
            sample = [{"id": "1", "status": CELL, "amount": None}] * context.show
            evidence = {"period": "2030-01-07", "segment": segment, "sample": sample} | fields
            findings = [replace(one, **evidence) for one in checked.findings]
            return replace(checked, findings=findings)

        monkeypatch.setattr(table_rules, "check_table", with_values)

    return prepare


@pytest.mark.parametrize("is_public", [False, True])
def test_rows_are_only_printed_and_a_label_travels_only_if_the_config_allows(
    gate, with_evidence, monkeypatch, is_public
):
    with_evidence(is_public)
    with Endpoint() as hook, Endpoint() as model:
        monkeypatch.setenv("TIEOUT_EXPLAIN_MODEL", "openai:any")
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        files = ("--junit", "out.xml", "--markdown", "out.md")
        printed = gate.cli("check", "--show", 2, "--webhook", hook.url, "--explain", *files).out

    assert f"Period: 2030-01-07. Segment: status = {LABEL}." in printed
    assert "  | 1   cell-from-a-row\\x1b[2J  NULL\n" * 2 in printed
    elsewhere = [
        hook.requests[0].body.decode(),
        model.requests[0].body.decode(),
        Path("out.xml").read_text(),
        Path("out.md").read_text(),
        Path("home/profiles.db").read_bytes().decode(errors="replace"),
        gate.cli("history").out,
    ]
    for text in elsewhere:
        assert "2030-01-07" in text
        assert "cell-from-a-row" not in text
        assert (LABEL in text) == is_public


def test_python_and_json_give_the_sample(gate, with_evidence):
    with_evidence(is_public=False)
    assert len(tieout.verify(show=3).anomalies[0].sample) == 3
    found = gate("ci", "--show", 1).json["anomalies"][0]
    assert (found["segment"]["value"], found["sample"][0]["status"]) == (LABEL, CELL)
    with pytest.raises(tieout.TieoutError, match="--show"):
        tieout.verify(show=-1)


@pytest.mark.parametrize("is_public", [False, True])
def test_without_show_a_result_has_no_rows_and_only_an_allowed_label(gate, with_evidence, is_public):
    with_evidence(is_public)
    found = tieout.verify().to_dict()["anomalies"][0]
    assert "sample" not in found
    assert found["segment"]["value"] == (LABEL if is_public else None)


def test_another_rewritten_day_is_another_finding(gate, with_evidence):
    with_evidence(is_public=False, type="history_changed")
    first = gate("check").json
    again = gate("check").json
    assert all(found["since"] for found in again["anomalies"])

    rewrite = table_rules.check_table

    def on_another_day(*arguments):
        checked = rewrite(*arguments)
        return replace(checked, findings=[replace(one, period="2030-01-02") for one in checked.findings])

    gate.monkeypatch.setattr(table_rules, "check_table", on_another_day)
    other = gate("check").json
    assert {found["since"] for found in other["anomalies"]} == {None}

    _, announced = news({}, first)
    assert news(announced, again)[0] == []
    assert "started" in {event.change for event in news(announced, other)[0]}
