"""What the command line prints, writes and sends, Python does too."""

import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import tieout
from tests.reconciling import saved
from tests.services import ROOT

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def sides():
    saved("s.csv", f"id,{HOSTILE}\n1,planted\n")
    saved("t.csv", f"id,{HOSTILE}\n1,other\n")
    return {"source": "s.csv", "target": "t.csv", "key": "id", "rows": True}


def test_a_pair_and_a_suite_print_as_the_command_line_does(cli, sides):
    printed = cli("reconcile", "--source", "s.csv", "--target", "t.csv", "--key", "id", "--rows").out
    assert f"{tieout.reconcile(**sides)}\n" == printed
    saved("tieout.yml", "reconcile: [{source: s.csv, target: t.csv, rows: true}]")
    assert f"{tieout.reconcile_suite()}\n" == cli("reconcile").out


def test_the_gate_prints_as_the_command_line_does(cli, sides):
    tieout.ci(data="s.csv", as_table="sales")
    saved("s.csv", "id\n1\n")
    result = tieout.verify(data="s.csv", as_table="sales")
    assert f"{result}\n" == cli("verify", "--file", "s.csv", "--as", "sales").out
    with pytest.raises(AssertionError, match="column_removed"):
        result.assert_passed()
    result.write_html("gate.html")
    assert "column_removed" in Path("gate.html").read_text()
    assert HOSTILE not in Path("gate.html").read_text()


def test_a_notebook_gets_text_as_text_and_values_only_under_show(sides):
    drawn = tieout.reconcile(**sides)._repr_html_()
    assert "&lt;script&gt;" in drawn
    assert HOSTILE not in drawn
    assert "planted" not in drawn
    assert "planted" in tieout.reconcile(**sides, show=1)._repr_html_()


def test_the_files_are_those_of_the_command_line(cli, sides, monkeypatch):
    monkeypatch.setenv("TIEOUT_NOW", "2030-01-31T06:00:00+00:00")
    result = tieout.reconcile(**sides)
    for name in ("html", "markdown", "junit"):
        cli("reconcile", "--source", "s.csv", "--target", "t.csv", "--key", "id", "--rows", f"--{name}", "theirs")
        getattr(result, f"write_{name}")("ours")
        assert Path("ours").read_text() == Path("theirs").read_text()


def test_a_dry_run_fails_an_assertion_and_writes_no_report(sides):
    result = tieout.reconcile(**sides, dry_run=True)
    with pytest.raises(AssertionError, match="DRY RUN"):
        result.assert_passed()
    with pytest.raises(tieout.TieoutError, match="dry run"):
        result.write_junit("report.xml")


def test_pytest_shows_the_report_under_the_users_own_line(sides):
    saved("test_orders.py", f"import tieout\ndef test_orders():\n    tieout.reconcile(**{sides}).assert_passed()\n")
    printed = subprocess.run([sys.executable, "-m", "pytest", "test_orders.py"], capture_output=True, text=True).stdout
    for line in str(tieout.reconcile(**sides)).splitlines():
        assert f"E       {line}".rstrip() in printed
    assert "reportable.py" not in printed


def test_neither_frame_library_is_needed(sides):
    for library in ("pandas", "polars"):
        saved(f"{library}.py", "raise ImportError")
    check = "tieout.reconcile(source=pyarrow.table({'id': [1]}), target='s.csv', key='id').assert_passed()"
    subprocess.run([sys.executable, "-c", f"import pyarrow, tieout; {check}"], check=True)


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_kernel(monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").absolute()))
    notebook = NotebookClient(nbformat.read(ROOT / "examples/notebook.ipynb", 4), record_timing=False).execute()
    drawn = [
        output.data["text/html"] for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output
    ]
    assert "FAILED" in drawn[0]
    assert "constant_factor" in drawn[0]
    assert "target_amount" in drawn[1]
    assert "PASSED" in drawn[2]
    assert "null_rate_change" in drawn[3]
