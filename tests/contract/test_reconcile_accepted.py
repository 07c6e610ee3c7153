"""Differences that are agreed: ``--accepted``, and the workbook that ``--diff-file`` writes."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tieout
from tests.reconciling import reconcile, refusal, saved

COLUMNS = "id int, code text, amount decimal, paid bool, sold timestamp"
FLAGS = "--key id --rows --sum amount --non-null code --by sold:day"
AWKWARD = ["00123", "=1+1", "", None, "a\r\nb\x01_x0041_", "1.50", "é" * 40_000]


def row(number, **changes):
    values = {"code": f"c{number}", "amount": Decimal(number) / 4, "paid": True, "sold": datetime(2030, 1, number, 6)}
    return (number, *(values | changes).values())


@pytest.fixture
def sides(new_db):
    """Row 1 is missing, row 2 changed and row 9 unexpected."""
    db = new_db("duckdb")
    db.load("s", COLUMNS, [row(number) for number in range(1, 9)])
    db.load("t", COLUMNS, [row(2, amount=7, code=None), *(row(number) for number in range(3, 10))])
    return db


def agreed(cli, db, path, flags=FLAGS):
    assert not reconcile(cli, db, db, flags, "--diff-file", path).json["passed"]
    return lambda *more: reconcile(cli, db, db, flags, "--accepted", path, *more)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_accepted_rows_are_excused_in_counts_keys_totals_and_groups(cli, sides, ending):
    result = agreed(cli, sides, f"agreed.{ending}")("--diff-file", "rest.csv").json
    assert result["passed"], result
    rows = result["rows"]
    assert [rows[name] for name in ("accepted", "missing", "unexpected", "changed", "unchanged")] == [3, 0, 0, 0, 6]
    assert "passed with 3 accepted differences" in result["verdict"]
    assert result["leniency"] == [f"--accepted agreed.{ending} (3 excused)"]
    assert len(Path("rest.csv").read_text().splitlines()) == 1


CHANGES = ["code = 'other'", "code = ''", "amount = amount + 0.0001", "paid = false", "sold = sold + INTERVAL 1 SECOND"]


@settings(max_examples=15)
@given(
    place=st.sampled_from([("s", 1), ("s", 2), ("t", 2), ("t", 9), ("t", 5)]), change=st.sampled_from([*CHANGES, None])
)
def test_one_more_difference_fails(cli, sides, place, change):
    table, number = place
    check = agreed(cli, sides, "agreed.csv")
    # Taking away a row that only one side has would mend it.
    statement = f"UPDATE {table} SET {change or CHANGES[0]}" if change or number in (1, 9) else f"DELETE FROM {table}"
    sides.execute(f"CREATE OR REPLACE TABLE kept AS FROM {table}", f"{statement} WHERE id = {number}")
    result = check("--show", "9").json
    sides.execute(f"CREATE OR REPLACE TABLE {table} AS FROM kept")
    assert not result["passed"]
    assert [found["key"]["id"] for found in result["rows"]["sample"]] == [number]


def test_totals_allow_for_the_accepted_rows_and_no_others(cli, sides):
    check = agreed(cli, sides, "agreed.csv")
    sides.execute("UPDATE t SET amount = amount + 0.01 WHERE id = 5")
    result = check("--column-tolerance", "amount=0.01")
    assert result.types == ["sum_mismatch", "group_mismatch"]
    assert "a gap of +0.01" in result.json["anomalies"][0]["message"]


def test_notes_give_the_reasons_and_count_the_entries_that_excuse_nothing(cli, sides):
    check = agreed(cli, sides, "agreed.csv")
    header, *lines = Path("agreed.csv").read_text().splitlines()
    saved("agreed.csv", "\n".join([f"{header},Reason", *(f"{line},ticket 7" for line in lines)]))
    sides.execute("DELETE FROM t WHERE id = 9", "UPDATE t SET amount = 8 WHERE id = 2")
    stale, reasons = "1 entry of agreed.csv no longer differs.", "Accepted, for 1 row: ticket 7"
    changed, *others = check().json["notes"]
    assert "1 entry of agreed.csv now differs in another way" in changed
    assert others == [stale, reasons]


def test_a_column_that_changed_alike_on_both_sides_keeps_a_row_excused(cli, sides):
    check = agreed(cli, sides, "agreed.csv")
    sides.execute(*(f"UPDATE {table} SET paid = false WHERE id = 2" for table in "st"))
    assert check().json["passed"]


@pytest.mark.parametrize("flags", ["--rows", "--rows --key kind --repeated-keys compare"])
def test_one_entry_excuses_one_of_several_equal_rows(cli, flags):
    saved("s.csv", "kind,qty\na,1\na,1\nb,2\n")
    saved("t.csv", "kind,qty\nb,2\n")
    reconcile(cli, "s.csv", "t.csv", flags, "--diff-file", "agreed.csv")
    assert reconcile(cli, "s.csv", "t.csv", flags, "--accepted", "agreed.csv").json["passed"]
    saved("s.csv", "kind,qty\na,1\na,1\na,1\nb,2\n")
    result = reconcile(cli, "s.csv", "t.csv", flags, "--accepted", "agreed.csv").json
    assert (result["passed"], result["rows"]["accepted"], result["rows"]["missing"]) == (False, 2, 1)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
def test_awkward_values_come_back_from_every_format(cli, new_db, ending):
    db = new_db("duckdb")
    columns = "id int, code VARCHAR, amount wide, sold timestamp, day date"
    values = Decimal("12345678901234567.000000001"), datetime(2030, 1, 2, 3, 4, 5, 6), date(1066, 10, 14)
    db.load("s", columns, [(2**62 + at, code, *values) for at, code in enumerate(AWKWARD)])
    db.load("t", columns, [(2**62 + at, "x", *values) for at in range(4)])
    assert agreed(cli, db, f"agreed.{ending}", "--key id --rows")().json["rows"]["accepted"] == len(AWKWARD)


HEADER = "kind,id,changed_columns," + ",".join(
    f"source_{name},target_{name}" for name in ("code", "amount", "paid", "sold")
)


def one_missing_row(cli, new_db, line, **changes):
    db = new_db("duckdb")
    db.load("s", COLUMNS, [(123456789012345, *row(14, **({"code": "00123"} | changes))[1:])])
    db.load("t", COLUMNS)
    header = HEADER.replace(",", ";") if ";" in line else HEADER
    return reconcile(cli, db, db, "--key id --rows --accepted", saved("agreed.csv", f"\ufeff{header}\r\n{line}\r\n"))


@pytest.mark.parametrize(
    "line",
    [
        "missing,123456789012345,,00123,,3.5,,TRUE,,1/14/2030 6:00,",
        "missing,123456789012345,,00123,,3.50,,1,,14/01/2030 06:00:00 AM,",
        "missing;123456789012345;;00123;;3,5;;WAHR;;14.01.2030 06:00;",
    ],
)
def test_a_spreadsheets_spellings_of_the_same_values_are_read(cli, new_db, line):
    assert one_missing_row(cli, new_db, line).json["passed"]


@pytest.mark.parametrize(
    ("line", "changes", "column"),
    [
        ("missing,1.23457E+14,,00123,,3.5,,1,,2030-01-14 06:00:00,", {}, "id"),
        ("missing,123456789012345,,123,,3.5,,1,,2030-01-14 06:00:00,", {}, "source_code"),
        ("missing,123456789012345,,01-Mar,,3.5,,1,,2030-01-14 06:00:00,", {"code": "MAR1"}, "source_code"),
        ("missing,123456789012345,,Ã©,,3.5,,1,,2030-01-14 06:00:00,", {"code": "é"}, "source_code"),
        ("missing,123456789012345,,[redacted],,3.5,,1,,2030-01-14 06:00:00,", {}, "source_code"),
        ("missing,123456789012345,,00123,,3.5,,1,,1/2/2030 6:00,", {"sold": datetime(2030, 1, 2, 6)}, "source_sold"),
        (
            "missing,123456789012345,,00123,,3.5,,1,,1/14/2030 6:00,",
            {"sold": datetime(2030, 1, 14, 6, 0, 9)},
            "source_sold",
        ),
        ("missing,123456789012345,,00123,,3.5,,1,,47497.25,", {}, "source_sold"),
        ("missing,123456789012345,,00123,,3.5,,1,,14 Jan 2030 06:00,", {}, "source_sold"),
        ("missing,123456789012345,,00123,,4 000.50,,1,,2030-01-14 06:00:00,", {"amount": 4000.5}, "source_amount"),
        ("gone,123456789012345,,00123,,3.5,,1,,2030-01-14 06:00:00,", {}, "kind"),
    ],
)
def test_a_spoiled_cell_is_named(cli, new_db, line, changes, column):
    message = refusal(one_missing_row(cli, new_db, line, **changes))
    assert f"agreed.csv, line 2, column '{column}'" in message
    assert "123" not in message


def test_empty_text_that_a_spreadsheet_made_null_fails_with_a_way_out(cli, new_db):
    line = "missing,123456789012345,,{},,3.5,,1,,2030-01-14 06:00:00,"
    result = one_missing_row(cli, new_db, line.format(""), code="").json
    assert not result["passed"]
    assert "line 2, column 'source_code', is NULL" in result["notes"][0]
    assert one_missing_row(cli, new_db, line.format('""'), code="").json["passed"]


def test_what_could_not_be_right_is_refused(cli, sides):
    check = agreed(cli, sides, "agreed.csv")
    assert "overwrite" in refusal(check("--diff-file", "agreed.csv"))
    assert "'amount', which is not compared" in refusal(check("--exclude", "amount"))
    saved("agreed.csv", "kind,number,changed_columns\nmissing,1,\n")
    assert "no column 'id'" in refusal(check())


def test_a_workbook_has_types_where_they_are_exact_and_marks_what_changed(cli, sides):
    sides.execute("UPDATE s SET code = '=1+1', amount = 12345678901234.5678 WHERE id = 1")
    reconcile(cli, sides, sides, "--key id --rows --diff-file breaks.xlsx")
    header, *lines = openpyxl.load_workbook("breaks.xlsx").active.iter_rows()
    missing, changed, _ = ({name.value: cell for name, cell in zip(header, line, strict=True)} for line in lines)
    assert (missing["source_code"].value, missing["source_code"].data_type) == ("=1+1", "s")
    assert (missing["source_amount"].value, missing["source_sold"].value) == (
        "12345678901234.5678",
        datetime(2030, 1, 1, 6),
    )
    values = [
        changed[name].value for name in ("id", "source_amount", "target_amount", "difference_amount", "source_paid")
    ]
    assert values == [2, 0.5, 7, 6.5, True]
    marked = [name for name, cell in changed.items() if cell.fill.fill_type]
    assert marked == ["source_code", "target_code", "source_amount", "target_amount"]


def accepted_then_changed(ending, before, after):
    def compared(value, **flags):
        source, target = (pa.table({"id": [1], "code": [code]}) for code in ("x", value))
        return tieout.reconcile(source=source, target=target, key="id", rows=True, **flags)

    compared(before, diff_file=f"agreed.{ending}")
    assert compared(before, accepted=f"agreed.{ending}").passed
    return compared(after, accepted=f"agreed.{ending}")


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("=y", "'=y"),
        ("'=y", "=y"),
        ("", '""'),
        ('""', ""),
        ("1.2.3", "9.9.9"),
        ("11:00", "12:45"),
        ("1234567.89", "1234567.891"),
    ],
)
def test_a_value_that_only_resembles_the_accepted_one_fails_as_any_other(ending, before, after):
    assert "differs in another way" in accepted_then_changed(ending, before, after).notes[-1]


def test_a_hidden_row_is_not_accepted(cli, sides):
    check = agreed(cli, sides, "agreed.xlsx")
    book = openpyxl.load_workbook("agreed.xlsx")
    book.active.row_dimensions[3].hidden = True
    book.save("agreed.xlsx")
    assert "row 3, is hidden" in refusal(check())


def test_a_key_that_is_called_reason_is_not_printed(cli):
    sides = saved("s.csv", "reason,n\nplanted,1\n"), saved("t.csv", "reason,n\nplanted,5\n")
    reconcile(cli, *sides, "--key reason --rows --diff-file agreed.csv")
    result = reconcile(cli, *sides, "--key reason --rows --accepted agreed.csv")
    assert result.json["passed"]
    assert "planted" not in result.out
