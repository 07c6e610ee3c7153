"""The floor of a case: it reads every value of each side, all sides at once, and prints their counts of rows."""

import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit


def scan_file(path):
    import duckdb

    # A count or a maximum could come from the file's statistics, with no value read.
    with duckdb.connect() as db:
        return db.execute(f"SELECT count(*), last(COLUMNS(*)) FROM '{path}'").fetchone()[0]


def scan_workbook(path):
    from xml.parsers.expat import ParserCreate
    from zipfile import ZipFile

    with ZipFile(path) as book:
        parts = [book.read(name) for name in book.namelist() if name.endswith(".xml")]
    for part in parts:
        ParserCreate().Parse(part, True)
    return sum(part.count(b"</row>") for part in parts) - 1


def connect(url):
    if url.startswith("postgres"):
        import psycopg

        return psycopg.connect(url)
    import pymysql

    at = urlsplit(url)
    return pymysql.connect(host=at.hostname, port=at.port, user=at.username, password=at.password, database=at.path[1:])


def scan_table(side):
    url, _, table = side.rpartition("/")
    with connect(url) as db, db.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {table} LIMIT 0")
        counts = ", ".join(f"count({column[0]})" for column in cursor.description)
        cursor.execute(f"SELECT count(*), {counts} FROM {table}")
        return cursor.fetchone()[0]


def scan(side):
    if "://" in side:
        return scan_table(side)
    return scan_workbook(side) if side.endswith(".xlsx") else scan_file(side)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        print(*pool.map(scan, sys.argv[1:]))
