"""dbt-diff on the example project, built by the real dbt."""

import os
import shutil
from pathlib import Path

import pytest

from tests.contract.test_dbt import dbt
from tests.reconciling import refusal, saved
from tests.servers import PASSWORD
from tests.services import ROOT

pytestmark = pytest.mark.slow

LINES = "select order_id, 1 as line, amount from {{ ref('stg_orders') }}"
MORE_FILES = {
    "models/lines.sql": "{{ config(materialized='incremental', unique_key=['order_id', 'line']) }}" + LINES,
    "models/tested_lines.sql": LINES,
    "models/contracted.sql": "select 1 as a, 2 as b",
    "models/versioned.sql": "select 1 as n",
    "models/retired.sql": "select 1 as n",
    # This has the name and the arguments of the test in dbt_utils.
    "macros/tests.sql": "{% test unique_combination_of_columns(model, combination_of_columns) %}"
    "select 1 as n where false{% endtest %}",
    "models/more.yml": """
models:
  - name: tested_lines
    data_tests: [unique_combination_of_columns: {arguments: {combination_of_columns: [line, order_id]}}]
  - name: contracted
    config: {contract: {enforced: true}}
    constraints: [{type: primary_key, columns: [b, a]}]
    columns: [{name: a, data_type: int}, {name: b, data_type: int}]
""",
}
VERSIONS = "models: [{name: versioned, latest_version: 1, versions: [{v: 1, config: {alias: versioned}}, {v: 2}]}]"


@pytest.fixture(autouse=True)
def project(monkeypatch):
    for name in [name for name in os.environ if name.startswith("DBT_")]:
        monkeypatch.delenv(name)
    shutil.copytree(ROOT / "examples" / "dbt", "shop", ignore=shutil.ignore_patterns("target", "*.duckdb"))


@pytest.fixture
def diff(cli):
    return lambda *flags: cli("dbt-diff", "--project-dir=shop", "--state=shop/prod", *flags)


def discount_japan():
    path = Path("shop/models/marts/fct_orders.sql")
    amount = "cast(case when c.code = 'JP' then o.amount * 0.8 else o.amount end as decimal(10, 2)) as amount"
    path.write_text(path.read_text().replace("o.amount\n", f"{amount}\n"))


def assert_the_comment_is_the_manuals(diff):
    outcome = diff("--markdown=comment.md")
    assert outcome.code == 0, outcome.out + outcome.err
    assert f"```markdown\n{Path('comment.md').read_text()}```" in (ROOT / "docs" / "dbt-diff.md").read_text()


def test_production_in_another_duckdb_file(diff):
    dbt("build", "--target=prod", "--target-path=prod")
    discount_japan()
    dbt("build", "--target=ci")
    dbt("test", "--target=ci", "--no-write-json")
    assert_the_comment_is_the_manuals(diff)
    assert diff("--fail-on-change", "--state-target=prod").code == 1
    Path("shop/prod.duckdb").rename("copy.duckdb")
    copied = diff("--state-connection=duckdb:///copy.duckdb", "--select=countries", "--output=json")
    assert copied.json["results"][0]["status"] == "identical"

    dbt("parse", "--target=prod")
    assert "rewrote manifest.json" in refusal(diff("--output=json"))
    dbt("test", "--target=ci")
    assert "'test', which builds nothing" in refusal(diff("--output=json"))


def test_a_build_that_defers_to_an_attached_duckdb_file(diff):
    dbt("build", "--target=prod", "--target-path=prod")
    discount_japan()
    output = "{type: duckdb, path: ci.duckdb, attach: [{path: prod.duckdb, read_only: true}]}"
    saved("shop/profiles.yml", f"shop: {{target: ci, outputs: {{ci: {output}}}}}")
    dbt("build", "--select=state:modified+", "--defer", "--state=prod")
    models = diff("--output=json").json["results"]
    assert {model["name"]: model["rows"]["changed"] for model in models} == {"fct_orders": 250, "order_values": 250}


@pytest.fixture
def postgres(new_db, monkeypatch):
    db = new_db("postgres")
    profile = {"SHOP_HOST": "127.0.0.1", "SHOP_PORT": db.server.port, "SHOP_USER": "tester", "SHOP_DATABASE": db.name}
    for name, value in (profile | {"DBT_ENV_SECRET_SHOP_PASSWORD": PASSWORD}).items():
        monkeypatch.setenv(name, str(value))
    return db


def test_production_in_another_schema_of_postgres(diff, postgres, monkeypatch):
    dbt("build", "--target=postgres", "--target-path=prod")
    discount_japan()
    monkeypatch.setenv("SHOP_SCHEMA", "pr_7")
    dbt("build", "--target=postgres")
    assert_the_comment_is_the_manuals(diff)

    dbt("build", "--target=postgres", "--select=order_values", "--defer", "--state=prod", "--empty")
    outcome = diff("--output=json")
    assert [(model["name"], model["rows"]["removed"]) for model in outcome.json["results"]] == [("order_values", 1000)]
    assert outcome.json["not_built"] == ["fct_orders"]
    assert "--empty" in outcome.json["notes"][0]
    assert PASSWORD not in outcome.out + outcome.err


def test_every_kind_of_model_with_production_in_another_database(diff, postgres, new_db, monkeypatch):
    for name, text in MORE_FILES.items():
        saved(f"shop/{name}", text)
    dbt("build", "--target=postgres", "--target-path=prod")
    # Production's snapshot has a history, which the build's lacks.
    postgres.execute(
        "INSERT INTO analytics.country_history SELECT code, 'old', 'x', now(), now(), now() FROM analytics.countries"
    )
    Path("shop/models/retired.sql").unlink()
    saved("shop/models/versions.yml", VERSIONS)
    saved("shop/models/versioned_v2.sql", "select 2 as n")
    saved("shop/models/broken.sql", "select nonsense")
    saved("shop/models/after_broken.sql", "select * from {{ ref('broken') }}")
    saved("shop/seeds/countries.csv", Path("shop/seeds/countries.csv").read_text() + "NO,Norway\n")
    monkeypatch.setenv("SHOP_DATABASE", new_db("postgres").name)
    with pytest.raises(AssertionError, match="ERROR=1"):
        dbt("build", "--target=postgres")

    outcome = diff("--output=json")
    models = {model["name"]: model for model in outcome.json["results"]}
    assert {name: (model["status"], model["key"]) for name, model in models.items()} == {
        "broken": ("error", []),
        "after_broken": ("error", []),
        "countries": ("changed", []),
        "country_history": ("changed", ["code"]),
        "stg_orders": ("identical", []),
        "fct_orders": ("identical", ["order_id"]),
        "order_values": ("identical", ["order_id"]),
        "lines": ("identical", ["order_id", "line"]),
        "tested_lines": ("identical", ["line", "order_id"]),
        "contracted": ("identical", ["b", "a"]),
        "versioned.v1": ("identical", []),
        "versioned.v2": ("new", []),
        "retired": ("removed", []),
    }
    assert models["country_history"]["rows"] == {"added": 1, "removed": 0, "changed": 0, "unchanged": 4, "sample": []}
    assert (outcome.code, models["lines"]["production"]["scope"].endswith(postgres.name)) == (1, True)
    selected = diff("--select=versioned", "--output=json").json["results"]
    assert sorted(model["name"] for model in selected) == ["versioned.v1", "versioned.v2"]
