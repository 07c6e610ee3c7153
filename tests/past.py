"""Tables with a past to rewrite."""

import random
from datetime import timedelta

from tests.gate import START

PAYMENTS = "id int, paid_at timestamp, shop text, amount float, fee float"


def date(day):
    return str((START + timedelta(day)).date())


class Ledger:
    """A table of payments that gains a day at a time. Without ``paid_at`` it has only its rising ``id``."""

    def __init__(self, gate, *flags, days=30, rows=40, columns=PAYMENTS, watched=0):
        self.gate, self.flags, self.day, self.rows = gate, flags, days, rows
        self._names = [column.split()[0] for column in columns.split(", ")]
        gate.db.load("payments", columns, [row for day in range(days) for row in self.rows_of(day)])
        assert self.findings() == []
        for _ in range(watched):
            assert self.next_day() == []

    def rows_of(self, day, first=0, count=None):
        chance, rows = random.Random(f"{day} {first}"), []
        for n in range(first, first + (count or self.rows)):
            amount = round(chance.lognormvariate(3, 0.4), 2)
            row = {
                "id": 1000 + day * self.rows + n if n < self.rows else 10**7 + day * 1000 + n,
                "paid_at": START + timedelta(day, 86400 * (n % self.rows) // self.rows),
                "shop": "abcd"[n % 4],
                "amount": amount,
                "fee": round(chance.uniform(1, 2), 2),
            }
            rows.append([row[name] for name in self._names])
        return rows

    def on(self, first, last=None):
        """A condition for the rows of some days."""
        return f"id >= {1000 + first * self.rows} AND id < {1000 + ((last or first) + 1) * self.rows}"

    def update(self, assignment, first, last=None, only="1 = 1"):
        self.gate.db.execute(f"UPDATE payments SET {assignment} WHERE {self.on(first, last)} AND {only}")

    def delete(self, first, last=None, only="1 = 1"):
        self.gate.db.execute(f"DELETE FROM payments WHERE {self.on(first, last)} AND {only}")

    @property
    def now(self):
        return START + timedelta(self.day, hours=3)

    def run(self, *arguments):
        report = self.gate(*arguments or ["check"], *self.flags, at=self.now).json
        assert report.get("errors") == [], report
        return report

    def findings(self, *arguments):
        return [found for found in self.run(*arguments)["anomalies"] if found["severity"] != "INFO"]

    def load_day(self, spoil=lambda rows: rows):
        self.gate.db.insert("payments", spoil(self.rows_of(self.day)))
        self.day += 1

    def next_day(self, *arguments):
        self.load_day()
        return self.findings(*arguments)

    def accept(self, *arguments):
        outcome = self.gate.accept("payments", *arguments, at=self.now)
        assert "error" not in outcome.json, outcome.json


def brief(findings):
    return [(found["type"], found["column"], found["severity"], found["period"]) for found in findings]
