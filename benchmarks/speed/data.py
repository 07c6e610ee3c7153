"""The benchmark's tables: 8 mixed columns with a primary key, and copies with known differences."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import duckdb
import openpyxl
import psycopg

COLUMNS = ("id", "customer", "amount", "ratio", "status", "note", "created", "active")
DEFINITION = (
    "id BIGINT NOT NULL, customer INTEGER, amount DECIMAL(12, 2), ratio DOUBLE PRECISION, status VARCHAR(16),"
    " note VARCHAR(64), created {timestamp}, active BOOLEAN, PRIMARY KEY (id)"
)
# What "scattered" holds: 110 differing rows.
CHANGED, MISSING, UNEXPECTED = SCATTERED = (90, 10, 10)
IDENTICAL = (0, 0, 0)
WIDE_COLUMNS = 300
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
SECONDS_APART = 8
ROWS_A_DAY = 86_400 // SECONDS_APART


def time_of(row):
    return FIRST_DAY + timedelta(seconds=row * SECONDS_APART)


def rows(count, first=1):
    """DuckDB's SQL for the source. Ids are even, so that a copy can add rows all through the range."""
    return f"""
        SELECT 2 * i AS id, (hash(i, 1) % 100000)::INTEGER AS customer,
          (hash(i, 2) % 1000000 / 100)::DECIMAL(12, 2) AS amount, hash(i, 3) % 1000000 / 10000 AS ratio,
          ['new', 'paid', 'shipped', 'returned'][1 + (hash(i, 4) % 4)::INTEGER] AS status,
          if(hash(i, 5) % 10 = 0, NULL, 'note ' || left(md5(i::VARCHAR), 16)) AS note,
          TIMESTAMP '{FIRST_DAY:%F}' + to_seconds(i * {SECONDS_APART}) AS created, hash(i, 6) % 3 = 0 AS active
        FROM range({first}, {first + count}) AS t(i)"""


def scattered(count):
    step = 2 * (count // 110)
    spot = f"if(id % {step} = 0, id // {step}, 0)"
    return f"""
        SELECT * REPLACE (if({spot} BETWEEN 1 AND 110 AND {spot} % 11 > 1, amount + 1, amount) AS amount)
        FROM ({rows(count)}) WHERE {spot} % 11 <> 1 OR {spot} > 110
        UNION ALL SELECT * REPLACE (id + 1 AS id) FROM ({rows(count)})
        WHERE {spot} BETWEEN 1 AND 110 AND {spot} % 11 = 0"""


def all_changed(count):
    return f"SELECT * REPLACE (amount + 1 AS amount) FROM ({rows(count)})"


def as_it_is(select):
    return select


def with_uuid(select):
    return f"SELECT * REPLACE (md5(id::VARCHAR)::UUID AS id) FROM ({select})"


def widened(select):
    """More columns, which are integers, decimals, floats and texts in turn."""
    forms = ("({})::INTEGER", "(({}) / 100)::DECIMAL(12, 2)", "({}) / 64", "'code ' || ({})")
    more = [
        f"{forms[at % len(forms)].format(f'hash(id, {at}) % 100000')} AS c{at}"
        for at in range(len(COLUMNS), WIDE_COLUMNS)
    ]
    return f"SELECT *, {', '.join(more)} FROM ({select})"


def definition(shape=as_it_is):
    """PostgreSQL's columns for rows of that shape."""
    usual = DEFINITION.format(timestamp="TIMESTAMP")
    return usual.replace("id BIGINT", "id UUID") if shape is with_uuid else usual


def write_workbook(select, path):
    if not path.exists():
        book = openpyxl.Workbook()
        for row in [COLUMNS, *duckdb.sql(select).fetchall()]:
            book.active.append(row)
        book.save(path)
    return path


def write(select, path, shuffle=None):
    """A Parquet or CSV file, unless it is there already."""
    if not path.exists():
        order = f" ORDER BY hash(hash(id, {shuffle}))" if shuffle else " ORDER BY id"
        draft = path.with_name(f"draft-{path.name}")
        with duckdb.connect() as db:
            db.execute(f"SET enable_progress_bar = false; COPY (FROM ({select}){order}) TO '{draft}'")
        draft.rename(path)
    return path


def load_postgres(url, table, csv, definition=None):
    """With no ``definition``, the rows are added to a table that is there."""
    with psycopg.connect(url, autocommit=True) as db:
        if definition:
            db.execute(f"CREATE TABLE {table} ({definition})")
        with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy, csv.open("rb") as file:
            while block := file.read(2**20):
                copy.write(block)
        db.execute(f"VACUUM ANALYZE {table}")


def load_mariadb(server, database, table, csv):
    fields = ", ".join(f"@{name}" if name in ("note", "active") else name for name in COLUMNS)
    with closing(server.connect(database)) as db:
        cursor = db.cursor()
        cursor.execute(f"CREATE TABLE {table} ({DEFINITION.format(timestamp='DATETIME(6)')})")
        cursor.execute(
            f"LOAD DATA INFILE '{csv}' INTO TABLE {table} FIELDS TERMINATED BY ',' IGNORE 1 LINES ({fields})"
            " SET note = NULLIF(@note, ''), active = (@active = 'true')"
        )
        cursor.execute(f"ANALYZE TABLE {table}")
