"""A chain of stores, whose sales have segments and ties for the gate to learn."""

import random
from datetime import timedelta

from tests.gate import START, Gate

COLUMNS = (
    "id int, sold_at timestamp, store text, product_id int, department text, sku text,"
    " net float, tax float, gross float, shipped_at timestamp, coupon text, discount float"
)
STORES = [f"store-{letter}" for letter in "ABCDEFGHIJ"]
DEPARTMENTS = ["bakery", "dairy", "drinks", "fruit"]
ROWS_A_DAY = 300


def sales(day, seed=0):
    chance, rows = random.Random(f"{seed} {day}"), []
    for n in range(ROWS_A_DAY):
        sold_at = START + timedelta(day, hours=chance.randrange(8, 20), minutes=chance.randrange(60))
        product, net = chance.randrange(100, 160), round(chance.lognormvariate(3, 0.4), 2)
        tax, has_coupon = round(net * chance.choice([0.07, 0.19]), 2), chance.random() < 0.3
        rows.append(
            {
                "id": day * 1000 + n,
                "sold_at": sold_at,
                "store": chance.choice(STORES),
                "product_id": product,
                "department": DEPARTMENTS[product % 4],
                "sku": f"SK-{chance.randrange(10_000, 100_000)}",
                "net": net,
                "tax": tax,
                "gross": round(net + tax, 2),
                "shipped_at": sold_at + timedelta(minutes=chance.randrange(1, 200)),
                "coupon": f"C{chance.randrange(1000, 10_000)}" if has_coupon else None,
                "discount": round(chance.uniform(1, 5), 2) if has_coupon else None,
            }
        )
    return rows


class Chain:
    """A table with three weeks of sales, which the gate has learned."""

    def __init__(self, gate: Gate, days=21, seed=0):
        self.gate, self.day, self.seed = gate, days, seed
        gate.db.load("sales", COLUMNS, [list(row.values()) for day in range(days) for row in sales(day, seed)])
        assert self.findings("check") == []

    def add_day(self, spoil=lambda rows: rows):
        rows = spoil(sales(self.day, self.seed))
        self.gate.db.insert("sales", [list(row.values()) for row in rows])
        self.day += 1
        return rows

    def take_back_day(self):
        self.day -= 1
        if self.gate.db.engine == "spark":
            # A plain Spark table can only be written anew.
            self.gate.db.execute(
                "DROP TABLE IF EXISTS kept",
                f"CREATE TABLE kept USING parquet AS SELECT * FROM sales WHERE id < {self.day * 1000}",
                "INSERT OVERWRITE sales SELECT * FROM kept",
                "DROP TABLE kept",
            )
        elif self.gate.db.engine == "trino":
            # The memory connector deletes no rows.
            self.gate.db.execute(
                f"CREATE TABLE kept AS SELECT * FROM sales WHERE id < {self.day * 1000}",
                "DROP TABLE sales",
                "ALTER TABLE kept RENAME TO sales",
            )
        else:
            self.gate.db.execute(f"DELETE FROM sales WHERE id >= {self.day * 1000}")

    def findings(self, *arguments):
        report = self.gate(*arguments, at=self.now).json
        assert report["errors"] == []
        return [found for found in report["anomalies"] if found["severity"] != "INFO"]

    @property
    def now(self):
        return START + timedelta(self.day, hours=3)

    @property
    def newest_day(self):
        return str((START + timedelta(self.day - 1)).date())


def where(is_faulty, **changes):
    """A fault that changes some rows. Each change is a function of the whole row."""

    def spoil(rows):
        return [row | {name: new(row) for name, new in changes.items()} if is_faulty(row) else row for row in rows]

    return spoil


def in_store_c(row):
    return row["store"] == "store-C"


def one_in(count):
    return lambda row: row["id"] % count == 0


def without(is_lost):
    return lambda rows: [row for row in rows if not is_lost(row)]
