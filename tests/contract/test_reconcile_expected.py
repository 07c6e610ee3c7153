"""Differences that are expected: transforms, globs, queries over files, roll-ups and repeated keys."""

from collections import Counter, defaultdict
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tieout
from tests.reconciling import differences, reconcile, refusal, saved

METHODS = ("exact", "checksum")


def counts(result):
    return tuple(result["rows"][name] for name in ("changed", "missing", "unexpected"))


# Transforms


def test_a_transform_is_compared_as_its_column_and_is_stated(cli, any_db):
    any_db.load("s", "id int, amount int, name text", [(1, 19, "a"), (2, 5, "b"), (3, None, "c")])
    any_db.load("t", "id int, amount int, name text", [(1, 1900, "a"), (2, 500, "b"), (3, None, "c")])
    # Snowflake's columns are in lower case only in quotes, which MySQL would take for text.
    expression = 'amount="amount" * 100' if any_db.url.startswith("snowflake") else "amount=amount * 100"
    for method in METHODS:
        result = reconcile(
            cli, any_db, any_db, f"--key id --sum amount --rows --method {method}", "--transform", expression
        ).json
        assert result["passed"], result
        assert result["source"]["sums"] == {"amount": 2400}
        assert result["leniency"] == [f"--transform {expression}"]
        assert expression in result["verdict"]


@settings(max_examples=8)
@given(row=st.integers(1, 30), column=st.sampled_from(["cents", "name"]))
def test_a_transform_hides_no_other_difference(cli, new_db, row, column):
    source, target = new_db("sqlite"), new_db("postgres")
    source.load("s", "id int primary key, cents int, name text", [(n, n * 7, f"n{n}") for n in range(1, 31)])
    rows = [(n, Decimal(n * 7) / 100, f"N{n}") for n in range(1, 31)]
    target.load("t", "id int primary key, amount decimal, name text", rows)
    flags = ["--key", "id", "--transform", "name=upper(name)", "--target-transform", "cents=amount * 100"]
    flags += ["--exclude", "amount"]
    assert differences(cli, source, target, *flags) == {}
    source.execute(f"UPDATE s SET {column} = {column} || '1' WHERE id = {row}")
    assert differences(cli, source, target, *flags) == {row: "changed"}


def test_a_transformed_key_is_not_taken_to_be_unique(cli, db):
    db.load("s", "id int primary key, qty int", [(1, 5), (-1, 5)])
    db.load("t", "id int primary key, qty int", [(1, 5)])
    assert reconcile(cli, db, db, "--key auto --rows --transform id=abs(id)").json["source"]["duplicate_keys"] == 1


def test_transforms_and_filters_see_the_columns_as_they_were(cli, db):
    db.load("s", "id int, a int, b int", [(1, 1, 2), (2, 30, 4)])
    db.load("t", "id int, a int, b int", [(1, 2, 1)])
    flags = ["--source-where", "a < :most", "--param", "most=2", "--transform", "a=b", "--transform", "b=a"]
    assert reconcile(cli, db, db, "--key id --rows", *flags).json["passed"]


def test_a_transform_on_a_text_file_leaves_its_other_columns_to_their_partners(cli, db):
    db.load("t", "ref text, cents int, price text, sold date", [("A-007", 123450, "1.50", "2030-01-31")])
    flags = ["--transform", "ref=region || '-' || code", "--transform", "cents=amount * 100", "--key", "ref"]
    flags += ["--exclude", "region", "--exclude", "code", "--exclude", "amount", "--source-where", "amount > 5"]
    lines = "region;code;amount;price;sold\nA;007;1.234,50;{};31.01.2030\nB;008;1,00;2;01.02.2030\n"
    assert reconcile(cli, saved("s.csv", lines.format("1.50")), db, "--rows --sum cents --decimal-comma", *flags).json[
        "passed"
    ]
    result = reconcile(cli, saved("s.csv", lines.format("1.5")), db, "--rows --decimal-comma", *flags).json
    assert list(result["rows"]["columns"]) == ["price"]


@pytest.mark.parametrize(
    "expression",
    ["qty=max(qty)", "qty=1; DROP TABLE s", "qty=1, 2", "qty", "qty=nextval('x')", "qty=unnest([1])", "qty=*"],
)
def test_a_transform_must_be_one_value_for_each_row(cli, new_db, expression):
    db = new_db("duckdb")
    for table in "st":
        db.load(table, "id int, qty int", [(1, 1)])
    assert "--transform" in refusal(reconcile(cli, db, db, "--rows --transform", expression))


def test_a_transform_that_the_engine_rejects_is_named(cli, db):
    for table in "st":
        db.load(table, "id int, qty int", [(1, 1)])
    assert "--target-transform 'qty'" in refusal(reconcile(cli, db, db, "--rows --target-transform qty=nothing"))


# Globs


def test_a_glob_leaves_out_what_it_matches_and_may_match_nothing(cli):
    saved("s.csv", "id,qty,paid?\n1,5,y\n2,6,y\n")
    saved("t.csv", "id,qty,paid?,paids,_FIVETRAN_synced,_fivetran_id\n1,5,n,1,x,y\n2,6,y,1,x,y\n")
    flags = "--key id --rows --exclude _fivetran_* --exclude _airbyte_* --exclude paid?"
    assert reconcile(cli, "s.csv", "t.csv", flags).types == ["column_mismatch"]
    result = reconcile(cli, "s.csv", "t.csv", f"{flags} --exclude paids").json
    assert result["passed"]
    assert result["leniency"] == ["--exclude _fivetran_*"]
    assert "paid?, paids, _FIVETRAN_synced, _fivetran_id not compared" in result["verdict"]
    saved("s.csv", "id,qty,paid?\n1,5,y\n2,7,y\n")
    assert reconcile(cli, "s.csv", "t.csv", f"{flags} --exclude paids").types == ["changed_rows"]


# Queries over files


def query_against(query, target, **flags):
    return tieout.reconcile(source_query=query, target=target, rows=True, key="id", show=9, **flags)


def test_a_query_reads_files_by_the_rules_and_flags_of_a_side():
    lines = [
        "id;code;amount;big;day",
        "1;00123;1.019,904;12345678901234567890123;31.01.2030",
        "2;00124;NA;1;01.02.2030",
    ]
    saved("export.csv", "\ufeff" + "\r\n".join([*lines, "3;00125;5;1;02.02.2030"]))
    duckdb.sql("COPY (SELECT 1 AS id UNION SELECT 2) TO 'kept.parquet'")
    query = (
        "select id, code, amount * 2 as amount, big, day + 1 as day from 'export.csv' join 'kept.parquet' using (id)"
    )

    def changed(code, big):
        rows = f"(1, '{code}', 2039.808, {big}::DECIMAL(38, 0), DATE '2030-02-01'), (2, '00124', NULL, 1, '2030-02-02')"
        duckdb.sql(f"COPY (FROM (VALUES {rows}) AS t(id, code, amount, big, day)) TO 't.parquet'")
        return list(query_against(query, "t.parquet", decimal_comma=True, null_text="NA").rows.columns)

    assert changed("00123", "12345678901234567890123") == []
    assert "code" in changed("123", "12345678901234567890123")
    assert "big" in changed("00123", "12345678901234567890124")


def test_a_queried_column_stays_text_where_the_other_side_has_text(new_db):
    db = new_db("postgres")
    db.load("t", "id int, zip text", [(1, "1.5")])
    saved("s.csv", "id,zip,note\n1,1.50,x\n")
    assert list(query_against("select id, zip from 's.csv'", "t", connection=db.url).rows.columns) == ["zip"]


def test_both_sides_may_be_queries_over_files():
    saved("day/1.csv", "id,qty\n1,2\n1,3\n")
    saved("day/2.csv", "id,qty\n2,4\n")
    saved("t.jsonl", '{"id": 1, "qty": 5}\n{"id": 2, "qty": 4}\n{"id": 9, "qty": 0}\n')
    queries = {
        "source_query": "select id, sum(qty) as qty from 'day/*.csv' group by id",
        "target_query": "select * from 't.jsonl' where qty > :least",
    }
    assert tieout.reconcile(**queries, key="id", rows=True, param={"least": 0}).passed
    assert not tieout.reconcile(**queries, key="id", rows=True, param={"least": -1}).passed


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("select * from 'absent.csv'", "No file matches"),
        ("select * from 's.csv' union all select * from read_csv('s.csv')", "single quotes"),
        ("select * from read_csv('s.csv')", "single quotes"),
        ("select id, qty from 'na.csv'", "line 3"),
    ],
)
def test_a_query_over_files_that_cannot_be_read_says_why(query, words):
    saved("s.csv", "id,qty\n1,2\n")
    saved("na.csv", "id,qty\n1,2\n2,NA\n")
    with pytest.raises(tieout.TieoutError, match=words):
        query_against(query, "s.csv")


# Roll-ups

CENTS = st.integers(-(10**6), 10**6).map(lambda cents: Decimal(cents).scaleb(-2))


@settings(max_examples=10)
@given(
    lines=st.lists(st.tuples(st.sampled_from(["a", "A", "a ", "b", "c"]), CENTS), min_size=1, max_size=12),
    data=st.data(),
)
def test_a_rollup_finds_each_total_that_is_off_by_a_cent(cli, db, lines, data):
    totals = defaultdict(Decimal)
    for payment, amount in lines:
        totals[payment] += amount
    db.load("t", "id text, amount float, memo text", [(payment, float(amount), "x") for payment, amount in lines])

    def compared():
        saved("s.csv", "id,amount\n" + "".join(f'"{payment}",{total}\n' for payment, total in totals.items()))
        return reconcile(cli, "s.csv", db, "--key id --sum amount --rollup target --show 9").json

    result = compared()
    assert result["passed"], result
    assert (result["target"]["row_count"], result["rows"]["unchanged"]) == (len(lines), len(totals))
    assert "--rollup target" in result["verdict"]
    planted = data.draw(st.sampled_from(sorted(totals)))
    totals[planted] += Decimal("0.01")
    result = compared()
    assert not result["passed"]
    assert [row["key"]["id"] for row in result["rows"]["sample"]] == [planted]


def test_a_rollup_adds_past_the_columns_own_type_and_keeps_rows_without_a_key_apart(cli, any_db):
    most = 2**62
    any_db.load("s", "id int, qty int", [(1, most), (1, most), (1, most), (2, None), (None, 1), (None, 1), (3, 7)])
    saved("t.csv", f"id,qty\n1,{3 * most}\n2,\n,1\n,1\n4,7\n")
    result = reconcile(cli, any_db, "t.csv", "--key id --sum qty --rollup source")
    assert counts(result.json) == (0, 1, 1)
    assert result.types == ["missing_keys", "extra_keys"]


def test_only_the_rolled_up_side_may_repeat_a_key(cli):
    saved("s.csv", "id,qty,day\n1,1,a\n1,1,a\n")
    saved("t.csv", "id,qty,day\n1,2,a\n")
    assert reconcile(cli, "s.csv", "t.csv", "--key id --sum qty --rollup source --by day").json["passed"]
    assert reconcile(cli, "s.csv", "t.csv", "--key id --sum qty --rollup target").types == ["invalid_keys"]
    assert "--sum" in refusal(reconcile(cli, "s.csv", "t.csv", "--key id --rollup source"))


# Repeated keys

ROWS = st.lists(st.tuples(st.sampled_from([1, 2, 3, 4, None]), st.sampled_from(["a", "b", None])), max_size=8)


def expected_of_repeats(source, target):
    keys = [Counter(key for key, _ in side if key is not None) for side in (source, target)]
    repeated = {key for side in keys for key, count in side.items() if count > 1}
    paired = (set(keys[0]) & set(keys[1])) - repeated
    changed = sum(dict(source)[key] != dict(target)[key] for key in paired)
    before, after = (Counter(row for row in side if row[0] not in paired) for side in (source, target))
    lone = len(set(keys[0]) - set(keys[1])), len(set(keys[1]) - set(keys[0]))
    return (changed, (before - after).total(), (after - before).total()), len(repeated), lone


@settings(max_examples=12)
@given(shared=ROWS, only_source=ROWS.map(lambda rows: rows[:2]), only_target=ROWS.map(lambda rows: rows[:2]))
def test_repeated_keys_are_compared_as_multisets(cli, db, shared, only_source, only_target):
    source, target = shared + only_source, shared + only_target
    db.load("s", "id int, name text", source)
    db.load("t", "id int, name text", target)
    for method in METHODS:
        result = reconcile(cli, db, db, f"--key id --rows --repeated-keys compare --method {method}").json
        lone = result["missing_keys"], result["extra_keys"]
        assert (counts(result), result["rows"]["repeated_keys"], lone) == expected_of_repeats(source, target)
        assert result["passed"] == (Counter(source) == Counter(target))
        assert "--repeated-keys compare" in result["verdict"]


def test_sides_that_repeat_alike_pass_until_one_has_a_row_more(cli, any_db):
    rows = [(1, "a"), (1, "a"), (1, "b"), (2, "c")]
    for table in "st":
        any_db.load(table, "id int, name text", rows)
    assert reconcile(cli, any_db, any_db, "--key id --rows").json["rows"]["status"] == "invalid_keys"
    assert reconcile(cli, any_db, any_db, "--key id --rows --repeated-keys compare").json["passed"]
    any_db.load("t", "id int, name text", [(1, "a"), (1, "b"), (1, "b"), (2, "c")])
    assert reconcile(cli, any_db, any_db, "--key id --rows --repeated-keys compare").types == [
        "missing_rows",
        "extra_rows",
    ]


@pytest.mark.parametrize(
    ("engine", "expression"),
    [("postgres", "(regexp_matches(phone, '[0-9]+'))[1]"), ("duckdb", "regexp_split_to_table(phone, ' ')")],
)
def test_a_function_that_gives_a_set_is_refused(cli, new_db, engine, expression):
    db = new_db(engine)
    db.load("s", "id int, phone text", [(1, "555"), (2, None)])
    db.load("t", "id int, phone text", [(1, "555")])
    assert "one value for each row" in refusal(
        reconcile(cli, db, db, "--key id --rows --transform", f"phone={expression}")
    )


@pytest.mark.parametrize(("ours", "theirs"), [("2134", "02134"), ("02134", "2134"), ("+4412", "4412"), ("1e3", "1000")])
def test_sql_over_a_text_file_does_not_make_two_codes_one(ours, theirs):
    saved("s.csv", f"id,zip\n1,{ours}\n")
    saved("t.csv", f"id,zip\n1,{theirs}\n")
    assert not query_against("select * from 's.csv' where id > 0", "t.csv").passed
    assert not tieout.reconcile(source="s.csv", target="t.csv", key="id", rows=True, transform={"zip": "zip"}).passed
    saved("t.csv", f"id,zip\n1,{ours}\n")
    assert query_against("select * from 's.csv' where id > 0", "t.csv").passed


@pytest.mark.parametrize(
    ("cell", "expression", "expected"),
    [
        ("1.10", "'v' || a", "v1.10"),
        ("20300102", "strptime(a, '%Y%m%d')", "2030-01-02"),
        ("", "10 - coalesce(a, 0)", "10"),
        ("", "a / 100", ""),
        ("", "a", ""),
        ("5", "'USD'", "USD"),
    ],
)
def test_a_cell_has_the_type_that_its_sql_needs(cell, expression, expected):
    saved("s.csv", f"id,a\n1,{cell}\n")
    saved("t.csv", f"id,a\n1,{expected}\n")
    tieout.reconcile(source="s.csv", target="t.csv", key="id", rows=True, transform={"a": expression}).assert_passed()
    query_against(f"select id, {expression} as a from 's.csv'", "t.csv").assert_passed()


def test_sql_that_does_not_fit_a_columns_type_is_told_that_type():
    saved("s.csv", "id,a\n1,x\n")
    with pytest.raises(tieout.TieoutError, match="'a' as VARCHAR"):
        query_against("select id, a / 2 as a from 's.csv'", "s.csv")
    with pytest.raises(tieout.TieoutError, match="'a' as VARCHAR"):
        tieout.reconcile(source="s.csv", target="s.csv", rows=True, transform={"a": "a / 2"})


def test_sql_sees_a_workbooks_numbers_as_the_workbook_shows_them():
    book = openpyxl.Workbook()
    for line in (["id", "a"], [1, 53.26000000000001]):
        book.active.append(line)
    book.save("s.xlsx")
    assert query_against("select id, a * 100 as a from 's.xlsx'", saved("t.csv", "id,a\n1,5326\n")).passed


def test_columns_of_one_letter_hide_no_name_in_tieouts_own_sql():
    rows = {"id": ["1e3"], "n": [1], "d": [1], "p": [1]}
    assert tieout.reconcile(source=pa.table(rows), target=pa.table(rows | {"id": [1000]}), key="id", rows=True).passed
