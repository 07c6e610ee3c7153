"""Install the plugin, and then run these with pytest."""

import duckdb
import pytest

import tieout
from tieout.plugins import check_laws


def test_the_laws(tmp_path):
    def load(name, table):
        with duckdb.connect() as db:
            db.from_arrow(table).create(name)
            db.execute(f"EXPORT DATABASE '{tmp_path}' (FORMAT parquet)")

    check_laws(f"backup://{tmp_path}", load)


def test_a_backup_against_its_database(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as db:
        db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, amount DECIMAL(9, 2), wait INTERVAL)")
        db.execute("INSERT INTO orders VALUES (1, 9.99, NULL), (2, 5, '1 month')")
        db.execute(f"EXPORT DATABASE '{tmp_path}/backup' (FORMAT parquet)")
        db.execute("UPDATE orders SET amount = 6 WHERE id = 2")
    backup, live = f"backup://{tmp_path}/backup", f"duckdb:///{tmp_path}/shop.duckdb"
    sides = {"source": "orders", "source_connection": backup, "target": "orders", "target_connection": live}

    assert tieout.reconcile(**sides, key="auto", rows=True, exclude="wait").rows.changed == 1
    with pytest.raises(tieout.TieoutError, match="INTERVAL"):
        tieout.reconcile(**sides, key="auto", rows=True)
    assert tieout.check(connection=backup, store=tmp_path / "store.db").tables_learned == ["orders"]
