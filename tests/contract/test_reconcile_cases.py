"""The contract's worked cases and JSON shapes, on every engine."""

import pytest

SOURCE = [(101, 10), (102, 20), (103, None), (104, 0)]
FINDING_FIELDS = {
    "table",
    "column",
    "type",
    "severity",
    "message",
    "metric",
    "baseline",
    "current",
    "change_pct",
    "hint",
}


@pytest.fixture
def case(any_db, cli):
    def run(target, *flags, source=SOURCE):
        for name, rows in (("s", source), ("t", target)):
            batches = [(*row, "load-17") for row in rows] + [(999, 500, "load-18")]
            any_db.load(name, "id int, qty int, batch text", batches)
        sides = ["--connection", any_db.url, "--source", "s", "--target", "t", "--key", "id", "--sum", "qty"]
        batch = f"{any_db.quote('batch')} = :b" if any_db.engine == "snowflake" else "batch = :b"
        outcome = cli("reconcile", *sides, "--where", batch, "--param", "b=load-17", "--output", "json", *flags)
        assert "error" not in outcome.json
        assert outcome.code == (not outcome.json["passed"])
        return outcome

    return run


def counts(result):
    rows, target = result["rows"], result["target"]
    totals = (target["row_count"], target["non_null"]["qty"], target["sums"]["qty"])
    return totals, (rows["status"], rows["changed"], rows["missing"], rows["unexpected"], rows["unchanged"])


def test_reversed_rows_match_with_equal_fingerprints(case):
    result = case(SOURCE[::-1], "--rows", "--fingerprint").json
    assert counts(result) == ((4, 3, 30), ("match", 0, 0, 0, 4))
    assert result["source"]["fingerprint"] == result["target"]["fingerprint"] == "v1:6dcffd7431cabd0488e099b1cd661381"
    assert result["source"]["where"].endswith("= :b")
    assert "load-17" not in str(result)


def test_errors_that_cancel_need_rows(case):
    target = [(101, 11), (102, 19), *SOURCE[2:]]
    assert case(target).json["passed"]
    outcome = case(target, "--rows", "--show", "1", "--method", "exact")
    assert outcome.json["rows"] == {
        "status": "mismatch",
        "method": "exact",
        "missing": 0,
        "unexpected": 0,
        "changed": 2,
        "unchanged": 2,
        "columns": {"qty": {"changed": 2, "to_null": 0, "from_null": 0}},
        "sample": [{"kind": "changed", "key": {"id": 101}, "source": {"qty": 10}, "target": {"qty": 11}}],
    }
    (finding,) = outcome.json["anomalies"]
    assert set(finding) == FINDING_FIELDS
    assert [finding[name] for name in ("type", "metric", "baseline", "current")] == [
        "changed_rows",
        "changed_rows",
        0,
        2,
    ]
    assert outcome.json["diagnosis"] == []


@pytest.mark.parametrize("method", ["exact", "checksum"])
@pytest.mark.parametrize(
    ("target", "expected", "types"),
    [
        ([*SOURCE[:2], (103, 0), (104, 0)], ((4, 4, 30), ("mismatch", 1, 0, 0, 3)), ["changed_rows"]),
        ([*SOURCE[:3], (105, 0)], ((4, 3, 30), ("mismatch", 0, 1, 1, 3)), ["missing_keys", "extra_keys"]),
        (
            [(101, 10), (101, 20), *SOURCE[2:]],
            ((4, 3, 30), ("invalid_keys", *[None] * 4)),
            ["duplicate_keys", "missing_keys"],
        ),
        ([*SOURCE, (106, 0)], ((5, 4, 30), ("mismatch", 0, 0, 1, 4)), ["row_count_mismatch", "extra_keys"]),
    ],
)
def test_what_equal_totals_hide(case, method, target, expected, types):
    outcome = case(target, "--rows", "--method", method)
    assert (counts(outcome.json), outcome.types, outcome.json["rows"]["method"]) == (expected, types, method)


def test_a_value_that_became_null(case):
    result = case(SOURCE, "--rows", source=[*SOURCE[:2], (103, 5), (104, 0)]).json
    assert result["rows"]["columns"] == {"qty": {"changed": 1, "to_null": 1, "from_null": 0}}


def test_a_row_lost_on_both_sides_needs_evidence(case):
    result = case(SOURCE[:3], "--rows", source=SOURCE[:3]).json
    assert (result["passed"], result["completeness"]) == (True, "not_checked")
    outcome = case(SOURCE[:3], "--rows", "--expect-rows", "4", source=SOURCE[:3])
    assert (outcome.types, outcome.json["completeness"]) == (["expected_rows_mismatch"], "incomplete")


def test_nothing_compared_is_said(case):
    result = case([], "--rows", source=[]).json
    assert counts(result) == ((0, 0, 0), ("match", 0, 0, 0, 0))
    assert "nothing was compared" in result["verdict"]
    nulls = [(key, None) for key, _ in SOURCE]
    result = case(nulls, "--rows", source=nulls).json
    assert counts(result) == ((4, 0, 0), ("match", 0, 0, 0, 4))
    assert "only NULLs" in result["verdict"]


def test_a_join_that_fans_out(any_db, cli):
    rows = [(n, n + 125.125) for n in range(1, 1001)]
    any_db.load("s", "order_id int, amount decimal", rows)
    any_db.load("t", "order_id int, amount decimal", rows + rows[9::10])
    flags = ["--connection", any_db.url, "--source", "s", "--target", "t", "--output", "json"]
    outcome = cli("reconcile", *flags, "--key", "order_id", "--sum", "amount", "--tolerance", "0.001")
    result = outcome.json
    names = ("table", "row_count", "null_keys", "distinct_keys", "duplicate_keys", "duplicate_rows", "sums", "non_null")
    assert [result["source"][name] for name in names] == [
        "s",
        1000,
        0,
        1000,
        0,
        0,
        {"amount": 625625},
        {"amount": 1000},
    ]
    assert [result["target"][name] for name in names] == [
        "t",
        1100,
        0,
        1000,
        100,
        100,
        {"amount": 688637.5},
        {"amount": 1100},
    ]
    expected = {"passed": False, "key": ["order_id"], "sum": ["amount"], "tolerance": 0.001, "missing_keys": 0}
    expected |= {"extra_keys": 0, "rows": None, "completeness": "not_checked", "anomaly_count": 3, "critical": 3}
    assert {name: result[name] for name in expected} == expected
    assert outcome.types == ["row_count_mismatch", "duplicate_keys", "sum_mismatch"]
    assert (outcome.code, len(outcome.err.splitlines())) == (1, 1)
    keyless = cli("reconcile", *flags).json
    assert {keyless["missing_keys"], keyless["extra_keys"], *(keyless["source"][name] for name in names[2:6])} == {None}
