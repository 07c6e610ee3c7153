"""Data contracts: how they are read, when they fail a run, and what they leave unchecked."""

import re
import textwrap
from pathlib import Path

import pytest

from tieout.gate.config import read_gate_config
from tieout.sql.patterns import portable

HEAD = "apiVersion: v3.1.0\nkind: DataContract\n"


def contract(body, entry="orders", head=HEAD):
    Path("c.yaml").write_text(head + textwrap.dedent(body).strip() + "\n")
    Path("tieout.yml").write_text(f"tables:\n  {entry}: {{contract: c.yaml}}\n")


def of_amount(fields, head=HEAD):
    """The property is on line 6."""
    contract(f"schema:\n- name: orders\n  properties:\n  - {{name: amount, {fields}}}", head=head)


def results(report):
    return {rule["name"]: rule["passed"] for rule in report["rules"]}


@pytest.mark.parametrize(
    ("limit", "passes"),
    [
        ("mustBe: 4", True),
        ("mustBe: 0", False),
        ("mustNotBe: 4", False),
        ("mustNotBe: 0", True),
        ("mustBeGreaterThan: 4", False),
        ("mustBeGreaterOrEqualTo: 4", True),
        ("mustBeLessThan: 4", False),
        ("mustBeLessOrEqualTo: 4", True),
        ("mustBeBetween: [3, 5]", True),
        ("mustBeBetween: [0, 4]", False),
        ("mustNotBeBetween: [3, 5]", False),
        ("mustNotBeBetween: [4, 9]", True),
        ("mustBeGreaterThan: 1, mustBeLessThan: 3", False),
        ("mustBeLessThan: 2, unit: percent", False),
        ("mustBeLessOrEqualTo: 2, unit: percent", True),
        ("mustBe: 0, severity: warning", True),
        ("mustBe: 0, severity: blocker", False),
    ],
)
def test_operators_units_and_severities(gate, limit, passes):
    gate.orders(200, nulls=4)
    of_amount(f"quality: [{{metric: nullValues, {limit}}}]")
    outcome = gate("verify")
    assert (outcome.code, outcome.json["errors"]) == (0 if passes else 1, [])


@pytest.mark.parametrize(
    ("query", "outcome"),
    [
        ('SELECT COUNT(*) FROM ${table} WHERE "{column}" IS NULL', "passed"),
        ("SELECT COUNT(*) FROM {object}", "failed"),
        ("SELECT 1 FROM {object} WHERE 1 = 0", "failed"),
        ("SELECT MAX({property}) FROM {object} WHERE 1 = 0", "failed"),
        ("SELECT 1 FROM {object}", "error"),
        ("SELECT 1, 1", "error"),
        ("SELECT status FROM {object} WHERE id = 1", "error"),
        ("DELETE FROM {object}", "error"),
    ],
)
def test_a_query_gives_one_number(gate, query, outcome):
    gate.orders(20, nulls=1)
    of_amount(f"quality: [{{type: sql, name: q, query: '{query}', mustBe: 1}}]")
    report = gate("verify")
    assert results(report.json)["q"] == (outcome == "passed")
    assert ["c.yaml, line 6" in error["message"] for error in report.json["errors"]] == [True] * (outcome == "error")
    assert "paid" not in report.out


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ("requird: true", "Did you mean required?"),
        ("required: maybe", "true or false"),
        ("logicalType: numbr", "Did you mean number?"),
        ("logicalTypeOptions: {minimun: 0}", "Did you mean minimum?"),
        ("logicalTypeOptions: {multipleOf: 0}", "above 0"),
        ("quality: [{metric: nullValue, mustBe: 0}]", "Did you mean nullValues?"),
        ("quality: [{rule: duplicateCont, mustBe: 0}]", "Did you mean duplicateCount?"),
        ("quality: [{metric: nullValues, mustbe: 0}]", "Did you mean mustBe?"),
        ("quality: [{metric: nullValues}]", "needs an operator"),
        ("quality: [{metric: nullValues, mustBe: 0, unit: percnt}]", "Did you mean percent?"),
        ("quality: [{metric: nullValues, mustBeBetween: [5, 1]}]", "lower number first"),
        ("quality: [{metric: invalidValues, mustBe: 0}]", "needs validValues"),
        ("quality: [{metric: invalidValues, arguments: {validvalues: [a]}, mustBe: 0}]", "Did you mean validValues?"),
        ("quality: [{type: sql, mustBe: 0}]", "query needs one value"),
        ("quality: {metric: nullValues}", "takes a list"),
        ("relationships: [{to: schema/a/properties/b}]", "No property has the ids"),
        ("relationships: [{to: [a.b, a.c]}]", "For each of its columns"),
    ],
)
def test_a_mistake_is_an_error_that_names_its_line(gate, fields, told):
    of_amount(fields)
    message = gate("verify").json["error"]["message"]
    assert told in message
    assert "c.yaml, line 6" in message


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("dataContractSpecification: 1.1.0", "no document of the Open Data Contract Standard"),
        ("", "no document of the Open Data Contract Standard"),
        ("kind: DataContract\napiVersion: v2.2.2", "v3.0.x or v3.1.x"),
        (HEAD + "schemas: []", "Did you mean schema?"),
        (HEAD + "schema: []\nschema: []", "a field is repeated"),
        (HEAD + "schema: [{name: a}, {name: b}]", "None of its tables is 'orders'"),
    ],
)
def test_a_file_that_is_no_contract_of_the_table_is_an_error(gate, text, told):
    contract(text, head="")
    assert told in gate("verify").json["error"]["message"]


def test_a_table_that_is_not_there_is_an_error(gate):
    gate.orders(5)
    contract("schema: [{name: orders}, {name: refunds}]")
    outcome = gate("verify")
    assert (outcome.code, [error["table"] for error in outcome.json["errors"]]) == (1, ["refunds"])


def test_keys_and_relationships_use_physical_names(gate):
    gate.db.load("orders", "id int, line int", [(1, 1), (1, 2), (2, None)])
    gate.db.load("refunds", "order_id int, line int", [(1, 2), (2, 2), (2, 2)])
    contract("""
        schema:
        - name: Order
          physicalName: orders
          id: o
          properties:
          - {name: Line, physicalName: line, id: l, primaryKey: true, primaryKeyPosition: 2}
          - {name: Number, physicalName: id, primaryKey: true, primaryKeyPosition: 1}
        - name: refunds
          properties:
          - {name: Order, physicalName: order_id, relationships: [{to: Order.Number}]}
          relationships:
          - {from: [refunds.Order, refunds.line], to: [Order.Number, schema/o/properties/l]}
          quality:
          - {metric: duplicateValues, arguments: {properties: [Order, line]}, mustBe: 0}
    """)
    counts = {rule["name"]: rule["failing_rows"] for rule in gate("verify").json["rules"]}
    assert {name: count for name, count in counts.items() if count is not None} == {
        "line not null": 1,
        "id not null": 0,
        "id, line unique": 0,
        "order_id references orders.id": 0,
        "order_id, line references orders.id, orders.line": 2,
        "order_id, line duplicateValues exactly 0": 1,
    }


def test_values_count_where_a_declared_type_binds_nothing(gate):
    gate.db.execute(
        "CREATE TABLE orders (units INTEGER, due TEXT, paid INTEGER)",
        "INSERT INTO orders VALUES (1, '2030-01-01', 1), ('many', 'soon', 2), (1.5, NULL, 0)",
    )
    contract("""
        schema:
        - name: orders
          properties:
          - {name: units, logicalType: integer}
          - {name: due, logicalType: date}
          - {name: paid, logicalType: boolean}
          - {name: paid, physicalType: varchar(3)}
    """)
    found = [(rule["passed"], rule["failing_rows"]) for rule in gate("verify").json["rules"]]
    assert found == [(False, 2), (False, 1), (False, 1), (False, None)]


def test_the_spellings_of_version_3_0(gate):
    gate.orders(20)
    of_amount(
        "logicalTypeOptions: {minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false},"
        " quality: [{rule: nullCheck}, {rule: validValues, validValues: [1]}]",
        head=HEAD.replace("3.1.0", "3.0.2"),
    )
    assert results(gate("verify").json) == {
        "amount exists": True,
        "amount above 0": False,
        "amount at most 9": True,
        "amount nullValues exactly 0": True,
        "amount invalidValues exactly 0": False,
    }


def test_what_is_not_tested_is_listed_with_its_line(gate):
    gate.orders(5)
    contract("""
        schema:
        - name: orders
          properties:
          - name: status
            logicalTypeOptions: {format: email}
            properties: [{name: inner, required: true}]
            relationships: [{to: "other.yaml#schema/a/properties/b"}]
          quality:
          - {type: text, description: It is right.}
          - {type: custom, engine: soda, implementation: x}
          - {rule: businessCheck, mustBe: 0}
          - {rule: duplicateCount, mustBe: 0}
        slaProperties:
        - {property: latency, value: 4, unit: d}
    """)
    report = gate("verify").json
    reasons = " ".join(gap["reason"] for gap in report["not_checked"] if gap["check"] == "contract")
    assert re.findall(r"c\.yaml, line (\d+)", reasons) == ["7", "8", "9", "11", "12", "13", "14", "16"]
    assert results(report) == {"status exists": True}


def test_a_path_is_relative_to_the_config_and_one_table_takes_the_entrys_name(gate):
    gate.orders(5, nulls=1)
    Path("conf").mkdir()
    Path("conf/c.yaml").write_text(HEAD + "schema: [{name: sales, properties: [{name: amount, required: true}]}]")
    Path("conf/tieout.yml").write_text("tables: {'ord*': {contract: [c.yaml, c.yaml]}}")
    report = gate("verify", "--config", "conf/tieout.yml").json
    assert results(report) == {"amount exists": True, "amount not null": False}
    assert list(read_gate_config(None, ["conf/c.yaml"]).rules) == ["sales"]


@pytest.mark.parametrize("pattern", ["b", "^a", "c$", "^a|c$", "(^a|b)c", "a(b|c$)", "^", "$", "ab|ac", "(?i)B", "b*"])
def test_a_search_finds_what_pythons_does(pattern):
    for text in ("", "a", "abc", "cba", "xac", "ac", "acx", "x\nb\n", "bc"):
        is_found = re.search(pattern.replace("$", r"\Z"), text) is not None
        assert (re.fullmatch(portable(pattern, is_search=True), text) is not None) == is_found, text
