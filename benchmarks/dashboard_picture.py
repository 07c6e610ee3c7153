"""The README's picture, of a made-up chain of stores: python -m benchmarks.dashboard_picture"""

import os
import tempfile
from datetime import timedelta
from pathlib import Path

import tieout
from tests.browser import chromium
from tests.chain import COLUMNS, in_store_c, sales, where
from tests.databases import DATABASES
from tests.gate import ORDERS, START, orders

PICTURE = Path(__file__).parents[1] / "docs/dashboard.png"
FIRST_RUN, LAST_RUN, REWRITTEN_DAY = 21, 35, 12
CONFIG = """
tables:
  sales:
    segments: [store]
"""


def run_each_day(db):
    """On the last day, one store sends its prices in cents, and an old day loses rows."""
    in_cents = where(in_store_c, **{name: lambda row, name=name: row[name] * 100 for name in ("net", "tax", "gross")})
    db.load("sales", COLUMNS)
    db.load("orders", ORDERS, orders(960))
    db.load("products", "id int", [(n,) for n in range(100, 160)])
    for day in range(1, LAST_RUN + 1):
        rows = in_cents(sales(day - 1)) if day == LAST_RUN else sales(day - 1)
        db.insert("sales", [list(row.values()) for row in rows])
        if day == LAST_RUN:
            db.execute(f"DELETE FROM sales WHERE id / 1000 = {REWRITTEN_DAY} AND id % 3 = 0")
        if day >= FIRST_RUN:
            os.environ["TIEOUT_NOW"] = (START + timedelta(day, hours=3)).isoformat()
            tieout.ci(connection=db.url)


def write_page(folder):
    os.chdir(folder)
    os.environ.update(TIEOUT_HOME=folder, TIEOUT_SCOPE="shop")
    Path("tieout.yml").write_text(CONFIG)
    run_each_day(DATABASES["sqlite"](Path(folder), None))
    return tieout.dashboard()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        browser.visit(write_page(folder), height=885)
        browser.wait_for(".column")
        browser.save_screenshot(PICTURE)
