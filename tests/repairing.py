"""Writing a repair script in tests, and running it."""

import re
from pathlib import Path

import pytest

import tieout

SCRIPT = Path("repair.sql")


def compare(source, target, /, **options):
    """Reconcile the table s of a database, or a file, with the table t of a database."""
    place = {"source": "s", "source_connection": source.url} if hasattr(source, "url") else {"source": source}
    return tieout.reconcile(
        **{"target": "t", "key": "id", "rows": True} | place | options, target_connection=target.url
    )


def run_script(target):
    if not target.slow:
        return target.run_script(SCRIPT)
    # A warehouse's client takes one statement at a time. No literal holds a line end.
    return target.execute(*re.sub(r"(?m)^--.*\n", "", SCRIPT.read_text()).split(";\n")[:-1])


def assert_mends(source, target, /, run=run_script, **options):
    """The repair law: the reconcile fails, passes once the script has run, and still does after a second run."""
    before = compare(source, target, repair_sql=SCRIPT, **options)
    assert not before.passed
    counts = (before.repair.inserts, before.repair.updates, before.repair.deletes)
    assert counts == (before.rows.missing, before.rows.changed, before.rows.unexpected)
    for _ in range(2):
        run(target)
        after = compare(source, target, show=5, **options)
        assert after.passed, after.rows.sample or after.anomalies
    return before


def refused(source, target, /, **options):
    """The reason why no script is written."""
    with pytest.raises(tieout.TieoutError) as caught:
        compare(source, target, repair_sql=SCRIPT, **options)
    assert caught.value.message.startswith("--repair-sql wrote no script"), caught.value.message
    assert not SCRIPT.exists()
    return caught.value.message
