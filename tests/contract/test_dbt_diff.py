"""dbt-diff on hand-made artifacts and real tables."""

import random
import re
from decimal import Decimal
from pathlib import Path

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

import tieout
from tests.dbt_artifacts import Artifacts
from tests.reconciling import refusal
from tieout.render.markdown import to_markdown

KEYED = {"unique_key": "id"}


def orders(amount="n * 10", note="'secret' || n", more="", where="true", id="n"):
    columns = f"{id} AS id, n % 3 AS shop_id, CAST({amount} AS decimal(12, 2)) AS amount, {note} AS note{more}"
    return f"SELECT {columns} FROM generate_series(1, 20) AS series (n) WHERE {where}"


@pytest.fixture
def project(new_db):
    return Artifacts(new_db("duckdb"))


@pytest.fixture
def diff(project, cli):
    def run(*flags, output="json"):
        project.write()
        return cli("dbt-diff", "--state=state", "--connection", project.db.url, f"--output={output}", *flags)

    return run


def statuses(outcome):
    return {model["name"]: model["status"] for model in outcome.json["results"]}


def only(outcome):
    (model,) = outcome.json["results"]
    return model


def reports(diff, *flags):
    """The terminal's text, the Markdown and the JUnit."""
    text = diff(*flags, "--markdown=out.md", "--junit=out.xml", output="text").out
    return text, Path("out.md").read_text(), Path("out.xml").read_text()


def test_each_status_and_the_exit_code(project, diff):
    project.model("same", orders(), orders())
    project.model("orders", orders(), orders("n * 9"), config=KEYED)
    project.model("fresh", None, orders())
    project.model("gone", orders(), None)
    project.exposure("board", "gone")
    outcome = diff()
    assert statuses(outcome) == {"same": "identical", "orders": "changed", "fresh": "new", "gone": "removed"}
    assert (outcome.code, outcome.json["verdict"]) == (0, "PASSED: 1 model changed, 1 removed, 1 new, 1 identical.")
    assert outcome.json["results"][-1]["downstream_exposures"] == ["board"]
    failed = diff("--fail-on-change", "--junit=out.xml", "--jobs=2")
    assert (failed.code, failed.types) == (1, ["model_changed", "model_new", "model_removed"])
    (suite,) = JUnitXml.fromfile("out.xml")
    assert {case.name: case.is_passed for case in suite} == {
        "orders": False,
        "fresh": False,
        "gone": False,
        "same": True,
    }
    assert diff("--fail-on-change", "--select=same").code == 0


def test_a_changed_model_has_its_rows_and_totals_and_no_value_without_show(project, diff):
    after = orders("CASE WHEN n > 10 THEN n * 9 ELSE n * 10 END", "nullif('secret' || n, 'secret2')", where="n <> 1")
    project.model("orders", orders(), after, config=KEYED)
    project.write()
    (model,) = tieout.dbt_diff(state="state", connection=project.db.url).results
    assert (model.rows.added, model.rows.removed, model.rows.changed, model.rows.unchanged) == (0, 1, 11, 8)
    amount, note = model.columns
    assert (amount.name, amount.changed, vars(amount.total)) == (
        "amount",
        10,
        {"before": 2100, "after": 1935, "change_pct": -7.9},
    )
    assert (note.name, note.to_null, note.total) == ("note", 1, None)
    assert not any("secret" in report for report in (*reports(diff), diff().out))
    assert all("secret2" in report for report in reports(diff, "--show=3"))
    hidden = reports(diff, "--show=30", "--redact=NOTE", "--redact=amount", "--diff-file={table}.csv")
    assert not any(re.search("secret|2,?100", report) for report in (*hidden, Path("orders.csv").read_text()))
    assert "Check the spelling" in refusal(diff("--show=3", "--redact=notes"))


def test_the_total_of_one_row_needs_show(project, diff):
    project.model("kpi", "SELECT 1 AS id, 7771 AS revenue", "SELECT 1 AS id, 8881 AS revenue", config=KEYED)
    assert not any(re.search("7,?771|8,?881", report) for report in (*reports(diff), diff().out))
    assert only(diff("--show=1"))["columns"][0]["total"]["after"] == 8881


def test_a_total_that_is_not_finite_is_still_reported(project, diff):
    select = "SELECT n AS id, CAST({} AS double) AS x FROM range(5) AS series (n)"
    project.model("floats", select.format("n / 3"), select.format("if(n = 1, 'nan'::double, n / 3)"), config=KEYED)
    assert "| x | 1 | 3.33 | NaN |  |" in reports(diff)[1]


def test_a_model_with_no_key_has_its_differing_columns_named(project, diff):
    project.model("orders", orders(), orders("CASE WHEN n < 4 THEN 0 ELSE n * 10 END", "'secret' || n || ' '"))
    model = only(diff())
    assert (model["key"], model["rows"]["added"], model["rows"]["removed"]) == ([], 20, 20)
    assert {column["name"]: column["replaced"] for column in model["columns"]} == {"amount": 3, "note": 20}
    assert [column["name"] for column in only(diff("--trim"))["columns"]] == ["amount"]


def test_a_key_that_repeats_is_still_compared(project, diff):
    project.model("alike", orders(id="n // 2"), orders(id="n // 2"), config=KEYED)
    project.model("orders", orders(id="n // 2"), orders("if(n = 4, 1, n * 10)", id="n // 2"), config=KEYED)
    alike, changed = diff().json["results"]
    assert (alike["status"], changed["status"]) == ("identical", "changed")
    assert [(column["name"], column["replaced"]) for column in changed["columns"]] == [("amount", 1)]
    assert "The key is not unique" in changed["notes"][0]


@pytest.mark.parametrize(
    ("fields", "tests", "key"),
    [
        ({"config": {"unique_key": ["shop_id", '"ID"']}}, [], ["shop_id", "id"]),
        ({"config": {"unique_key": "shop_id, id"}}, [], ["shop_id", "id"]),
        ({"config": {"unique_key": "shop_id || id"}}, [], []),
        (
            {"constraints": [{"type": "primary_key", "columns": ["id", "note"]}]},
            [("unique", None, "id")],
            ["id", "note"],
        ),
        ({"columns": {"note": {"constraints": [{"type": "unique"}]}}}, [], ["note"]),
        ({"config": {"unique_key": "shop_id"}}, [("unique", None, "amount"), ("unique", None, "id")], ["id"]),
        ({}, [("unique", None, "id"), ("unique", None, "note"), ("not_null", None, "note")], ["note"]),
        (
            {"config": KEYED},
            [("unique", {"where": "n > 1"}, "note"), ("unique", {"severity": "WARN"}, "amount")],
            ["id"],
        ),
        ({}, [("unique", {"severity": "warn"}, "note"), ("unique", None, "absent")], ["note"]),
    ],
)
def test_where_a_key_comes_from(project, diff, fields, tests, key):
    project.model("orders", orders(), orders(), **fields)
    for name, config, column in tests:
        project.test("orders", name, config, column_name=column)
    assert only(diff())["key"] == key


@pytest.mark.parametrize(
    ("after", "changes"),
    [
        (orders(more=", 1 AS extra"), [("extra", "added")]),
        (f"SELECT * EXCLUDE (note) FROM ({orders()})", [("note", "removed")]),
        (f"SELECT * REPLACE (amount::double AS amount) FROM ({orders()})", [("amount", "retyped")]),
        (f"SELECT * REPLACE (DATE '2030-01-01' AS id) FROM ({orders()})", [("id", "retyped")]),
        (f'SELECT id, shop_id, amount, note AS "Note" FROM ({orders()})', [("note", "renamed")]),
        ("SELECT 1 AS x", [*((name, "removed") for name in ("id", "shop_id", "amount", "note")), ("x", "added")]),
    ],
)
def test_a_change_of_columns_alone_is_a_change(project, diff, after, changes):
    project.model("orders", orders(), after, config=KEYED)
    model = only(diff("--markdown=out.md"))
    assert model["status"] == "changed"
    assert [(one["column"], one["change"]) for one in model["schema_changes"]] == changes
    assert " ".join(changes[0]) in Path("out.md").read_text()


def test_a_renamed_column_is_compared_under_map(project, diff):
    project.model("orders", orders(), f"SELECT * RENAME (amount AS net) FROM ({orders('n')})", config=KEYED)
    project.model("other", orders(), orders())
    changed, other = diff("--map=amount=net").json["results"]
    assert (changed["columns"][0]["changed"], other["status"]) == (20, "identical")


@pytest.mark.parametrize(
    ("flag", "stated"),
    [
        ("--exclude=AMOUNT", "amount not compared"),
        ("--exclude=amo*", "amount not compared"),
        ("--column=note", "only id, note compared"),
        ("--column-tolerance=amount=0.01", "amount within 0.01"),
        ("--where=amount = round(amount) AND id <> 7", "only rows where amount = round(amount)"),
    ],
)
def test_a_flag_applies_to_the_models_that_have_its_column_and_is_stated(project, diff, flag, stated):
    project.model("orders", orders(), orders("if(n = 7, 70.01, n * 10)"), config=KEYED)
    project.model("other", "SELECT 1 AS id, 'a' AS label", "SELECT 1 AS id, 'b' AS label", config=KEYED)
    outcome = diff(flag)
    assert statuses(outcome) == {"orders": "identical", "other": "changed"}
    assert all(stated in report for report in (outcome.json["verdict"], *reports(diff, flag)))


def test_a_flag_that_cannot_apply_says_so(project, diff):
    project.model("orders", orders(), orders("n * 10.0001"))
    outcome = diff("--column-tolerance=amount=1", "--column-tolerance=note=1", "--exclude=typo")
    assert only(outcome)["notes"] == ["--column-tolerance was not applied, since it needs a key."]
    assert outcome.json["notes"] == ["--exclude names 'typo', which no compared model has."]
    assert only(diff("--exclude=*"))["status"] == "error"


@pytest.mark.parametrize("status", ["error", "skipped", "partial success"])
def test_a_model_that_dbt_did_not_finish_is_never_identical(project, diff, status):
    project.model("orders", orders(), orders(), status=status)
    project.model("same", orders(), orders())
    outcome = diff("--error-exit-code=3")
    assert (outcome.code, statuses(outcome)) == (3, {"orders": "error", "same": "identical"})
    assert all("Not compared. dbt" in report for report in reports(diff))


def test_a_table_is_never_compared_with_itself(project, diff):
    project.model("orders", orders(), orders(), schema="prod")
    assert "very same table" in only(diff())["error"]["message"]
    assert "very same table" in only(diff("--state-connection", f"{project.db.url}?again"))["error"]["message"]


def test_a_table_that_production_lacks_is_an_error(project, diff):
    project.model("orders", orders(), orders())
    project.db.execute("DROP TABLE prod.orders")
    assert (diff().code, only(diff())["error"]["type"]) == (1, "not_found")


def test_a_connection_to_another_database_is_not_taken_for_the_builds(project, diff):
    project.model("orders", orders(), orders(), database="elsewhere")
    assert "dbt built it in the database 'elsewhere'" in only(diff())["error"]["message"]


def test_when_nothing_was_built_the_reports_say_so(project, diff):
    project.model("edited", orders(), orders("n"), status=None)
    project.model("untouched", orders(), orders(), status="reused")
    outcome = diff()
    assert (outcome.code, outcome.json["results"], outcome.json["not_built"]) == (0, [], ["edited"])
    assert all("dbt built no model, so nothing was compared" in report for report in reports(diff))
    for command in ("test", "clone"):
        project.arguments["which"] = command
        assert command in refusal(diff())


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("b", "b"),
        ("b+", "bcd"),
        ("b+1", "bc"),
        ("1+c", "bc"),
        ("a d", "ad"),
        ("+c,tag:daily", "b"),
        ("shop.marts", "abcd"),
        ("marts.*,config.materialized:view", "d"),
        ("models/marts/,a.sql", "a"),
    ],
)
def test_select(project, diff, selector, names):
    for name, parents in zip("abcd", ("", "a", "b", "c"), strict=True):
        config = {"materialized": "view" if name == "d" else "table"}
        project.model(name, None, "SELECT 1", parents=parents, tags=["daily"] * (name in "bd"), config=config)
    outcome = diff("--select", selector)
    assert ("".join(statuses(outcome)), outcome.json["skipped"]) == (names, 4 - len(names))


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--select=order", "matches no model"),
        ("--select=", "cannot read"),
        ("--select=state:modified", "Give any other selector to dbt"),
        ("--state=", "needs a folder"),
        ("--state=absent", "production's manifest.json"),
        ("--diff-file=one.csv", "{table}"),
        ("--column-tolerance=amount", "name=value"),
        ("--state-target=prod", "needs a profiles.yml"),
    ],
)
def test_a_bad_flag_is_one_error(project, diff, monkeypatch, flag, said):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    project.model("orders", orders(), orders())
    assert said in refusal(diff(flag))


def test_a_dry_run_prints_sql_and_never_passes(project, diff):
    project.model("orders", orders(), orders())
    assert '"prod"."orders"' in diff("--dry-run", output="text").out
    assert not tieout.dbt_diff(state="state", connection=project.db.url, dry_run=True).passed


@pytest.mark.slow
def test_names_stay_text_and_long_markdown_is_folded_and_cut(project, diff):
    name = "<b>a|b</b> @team"
    for number in range(8):
        selects = (f'SELECT n AS id, {value} AS "{name}" FROM range(3) AS series (n)' for value in (1, 2))
        project.model(f"{name}.{number}", *selects, config=KEYED)
    project.exposure(name, f"{name}.0")
    result = diff("--trim").exact_json
    page = MarkdownIt("commonmark").enable("table").render(to_markdown(result))
    assert "<b>" not in page
    assert "@team" not in page
    assert (page.count("<table>"), page.count("<summary>3 more models</summary>")) == (8, 1)
    short = to_markdown(result, 1500, "footer")
    assert len(short.encode()) <= 1500
    assert re.search(r"more models, in the JSON report.*--trim.*footer", short, re.DOTALL)


# Each column has the values that it may take. Neighbours are the ones that a careless comparison would confuse.
VALUES = {
    "qty int": [None, 0, 1, -1],
    "price decimal": [None, Decimal("0.0001"), Decimal(0), Decimal("99999999999999.9999")],
    "ratio float": [None, 0.1 + 0.2, 0.3, 1e-300],
    "label text": [None, "", " ", "a", "A", "a ", "é"],
    "ok bool": [None, True, False],
}


def plant(rows, chance):
    """The rows with exactly one difference."""
    rows, at = [list(row) for row in rows], chance.randrange(len(rows))
    fault = chance.choice(["cell", "cell", "cell", "lost", "repeated", "key"])
    if fault == "cell":
        column, values = chance.choice(list(enumerate(VALUES.values(), start=1)))
        rows[at][column] = chance.choice([value for value in values if value != rows[at][column]])
    elif fault == "key":
        rows[at][0] = 1000
    else:
        rows[at : at + 1] = [] if fault == "lost" else [rows[at]] * 2
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_one_planted_difference_is_always_a_change(new_db, engine):
    project, chance, expected = Artifacts(new_db(engine)), random.Random(f"dbt-diff on {engine}"), {}
    for number in range(24):
        ids = chance.choice([range(30), [None, None, *range(28)], [n // 3 for n in range(30)]])
        rows = [[id, *map(chance.choice, VALUES.values())] for id in ids]
        config = chance.choice([KEYED, KEYED, {}, {"unique_key": ["id", "label"]}])
        variants = {"before": rows, "identical": chance.sample(rows, len(rows)), "changed": plant(rows, chance)}
        for name, held in variants.items():
            project.db.load(name, ", ".join(["id int", *VALUES]), held)
        for status in ("identical", "changed"):
            project.model(f"{status}_{number}", "SELECT * FROM before", f"SELECT * FROM {status}", config=config)
            expected[f"{status}_{number}"] = status
    project.write()
    for method in ("exact", "checksum"):
        result = tieout.dbt_diff(state="state", connection=project.db.url, method=method, exclude="absent*")
        assert {model.name: model.status for model in result.results} == expected


def test_a_filter_that_fits_no_model_is_noted(project, diff):
    project.model("orders", orders(), orders(), config=KEYED)
    assert "filtered nothing" in diff("--where=amont > 0").json["notes"][0]
