"""Fetches a Firebird table's rows through its driver, does nothing with them, and prints their count."""

import sys

from firebird.driver import connect

ROWS_PER_FETCH = 1000

with connect(sys.argv[1], user="timer", charset="UTF8") as db, db.cursor() as cursor:
    cursor.execute("SELECT * FROM orders")
    count = 0
    while rows := cursor.fetchmany(ROWS_PER_FETCH):
        count += len(rows)
print(count)
