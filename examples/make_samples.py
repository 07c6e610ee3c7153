"""Write the sample data of the guides into the working folder."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import duckdb

ORDERS = [
    (n, f"2030-01-{1 + n // 40:02} {n % 24:02}:15:00", ["DE", "FR", "US", "US"][n % 4], (900 + n * 7919 % 11000) / 100)
    for n in range(1, 1001)
]
COLUMNS = "order_id INTEGER PRIMARY KEY, ordered_at TIMESTAMP, country TEXT, amount DECIMAL(10, 2)"

for name in ("production.db", "build.db", "warehouse.duckdb", "books.db"):
    Path(name).unlink(missing_ok=True)

# Production, and a pull request's build of it that loses the country of half the orders.
for name in ("production.db", "build.db"):
    with closing(sqlite3.connect(name)) as db, db:
        db.execute(f"CREATE TABLE orders ({COLUMNS})")
        db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", ORDERS)
        if name == "build.db":
            db.execute("UPDATE orders SET country = NULL WHERE country = 'US'")

# A migration that shifted the times and stopped early.
with duckdb.connect("warehouse.duckdb") as warehouse:
    warehouse.execute(f"CREATE TABLE orders ({COLUMNS}); BEGIN")
    warehouse.executemany("INSERT INTO orders VALUES (?, ?::TIMESTAMP + INTERVAL 1 HOUR, ?, ?)", ORDERS[:959])
    warehouse.execute("COMMIT")

# A vendor's file, saved in Germany, and what the vendor says that it holds.
lines = [f"{n};{country};{amount:.2f}".replace(".", ",") for n, _, country, amount in ORDERS]
total = round(sum(order[3] for order in ORDERS), 2)
footer = f"Total;;{total:.2f}".replace(".", ",")
Path("vendor.csv").write_text("\n".join(["Settled orders", "Order ID;Country;Amount", *lines, footer, ""]))
Path("manifest.json").write_text(json.dumps({"row_count": len(ORDERS), "sums": {"amount": total}}))

# A payment processor's export, and a ledger that books each payment as goods, tax and a fee.
payments, entries = ["id,created,type,gross,fee,currency", "po_1,2030-01-31 00:00:00,payout,-5000.00,0.00,usd"], []
for n, ordered_at, _, amount in ORDERS:
    tax, fee = round(amount / 6, 2), round(0.3 + amount * 0.029, 2)
    payments.append(f"ch_{n:04},{ordered_at},charge,{amount:.2f},{fee:.2f},usd")
    entries += [(f"ch_{n:04}", *line) for line in (("goods", round(amount - tax, 2)), ("tax", tax), ("fee", -fee))]
# One fee is booked twice, one tax is a cent short, and one payment is not booked at all.
entries = [entry for entry in entries if entry[0] != "ch_0500"] + [entries[50], ("ch_0300", "tax", -0.01)]
Path("payments.csv").write_text("\n".join([*payments, ""]))
with closing(sqlite3.connect("books.db")) as db, db:
    db.execute("CREATE TABLE ledger (payment_id TEXT, account TEXT, amount DECIMAL(10, 2))")
    db.executemany("INSERT INTO ledger VALUES (?, ?, ?)", entries)


def daily_file(days_ago):
    """The lines of a vendor's file for one day, with its header."""
    chance, day = random.Random(days_ago), date.today() - timedelta(days_ago)
    yield "sale_id,sold_on,store,amount"
    for n in range(chance.randrange(480, 520)):
        store = chance.choices(["Berlin", "Lyon", "Porto"], [5, 3, 2])[0]
        yield f"{(100 - days_ago) * 1000 + n},{day},{store},{chance.lognormvariate(3, 0.5):.2f}"


def in_cents(line):
    start, _, amount = line.rpartition(",")
    return f"{start},{amount.replace('.', '').lstrip('0')}"


# Twenty days of that vendor's files, and the next day's: as it should be, and in four ways that it should not.
header, *sales = daily_file(1)
files = {f"daily/sales-{n:02}.csv": daily_file(22 - n) for n in range(1, 21)}
files["next/good.csv"] = [header, *sales]
files["next/cents.csv"] = [header, *map(in_cents, sales)]
files["next/short.csv"] = [header, *sales[:150]]
files["next/renamed.csv"] = [header.replace("amount", "total"), *sales]
files["next/again.csv"] = daily_file(2)
for name, lines in files.items():
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join([*lines, ""]))
