"""A streamed engine, Firebird, beside its driver's bare fetch, and its memory at ten times the rows."""

import json

import duckdb

from benchmarks.speed.timing import ROOT, Contender, tieout

USUAL_ROWS = 100_000
LEAST_MEMORY_LIMIT_MB = 400
CHANGED = 90
_DEFINITION = (
    "id BIGINT NOT NULL, customer INTEGER, amount DECIMAL(12, 2), ratio DOUBLE PRECISION, status VARCHAR(16),"
    " note VARCHAR(64), created TIMESTAMP, active BOOLEAN"
)
# Firebird and DuckDB each work out the same eight values from a row's number.
_VALUES = {
    "id": "{i}",
    "customer": "mod({i} * 7919, 100000)",
    "amount": "mod({i} * 104729, 1000000) * 0.01",
    "ratio": "CAST(mod({i} * 31, 1000000) AS DOUBLE PRECISION) / 10000",
    "status": "'status ' || mod({i}, 4)",
    "note": "CASE WHEN mod({i}, 10) > 0 THEN 'note ' || mod({i} * 2654435761, 10000000000000) END",
    "created": "{created}",
    "active": "mod({i}, 3) = 0",
}


def _write_firebird(path, count):
    from firebird.driver import create_database

    created = "DATEADD(:i * 8 SECOND TO TIMESTAMP '2024-01-01')"
    values = ", ".join(value.format(i=":i", created=created) for value in _VALUES.values())
    draft = path.with_name(f"draft-{path.name}")
    with create_database(str(draft), user="timer", charset="UTF8", overwrite=True) as db:
        db.execute_immediate(f"CREATE TABLE orders ({_DEFINITION})")
        db.commit()
        loop = f"WHILE (i < {count}) DO BEGIN INSERT INTO orders VALUES ({values}); i = i + 1; END"
        db.execute_immediate(f"EXECUTE BLOCK AS DECLARE i BIGINT = 0; BEGIN {loop} END")
        db.commit()
    draft.rename(path)


def _write_parquet(path, count):
    """The same rows, but for a few changed amounts."""
    created = "TIMESTAMP '2024-01-01' + to_seconds(i * 8)"
    values = ", ".join(f"{value.format(i='i', created=created)} AS {name}" for name, value in _VALUES.items())
    step = count // CHANGED
    amount = f"CAST(amount + if(id % {step} = 0 AND id < {step * CHANGED}, 1, 0) AS DECIMAL(12, 2))"
    rows = f"SELECT * REPLACE ({amount} AS amount) FROM (SELECT {values} FROM range({count}) AS t(i))"
    with duckdb.connect() as db:
        db.execute(f"SET enable_progress_bar = false; COPY ({rows}) TO '{path}'")


def _contenders(root, count):
    """A reconcile of the table with a Parquet file, and a program that only fetches the table's rows."""
    database, file = root / f"streamed-{count}.fdb", root / f"streamed-{count}.parquet"
    if not database.exists():
        _write_firebird(database, count)
    _write_parquet(file, count)

    def is_right(printed):
        found = json.loads(printed).get("rows") or {}
        return (found.get("changed"), found.get("unchanged")) == (CHANGED, count - CHANGED)

    program = tieout("firebird")
    sides = ["--source=orders", f"--source-connection=firebird+firebird://timer@/{database}", f"--target={file}"]
    flags = ["--key=id", "--rows", "--output=json", f"--memory-limit={LEAST_MEMORY_LIMIT_MB}MB"]
    fetch = [program.with_name("python"), ROOT / "benchmarks/speed/bare_fetch.py", database]
    return (
        Contender("tieout", [program, "reconcile", *sides, *flags], is_right),
        Contender("the bare fetch", fetch, lambda printed: int(printed) == count),
    )


def streamed(places):
    """The ratio is the bare fetch's time over tieout's, so 1.5 times the bare fetch is a ratio of 0.67."""
    for count in (places.scaled(USUAL_ROWS), places.scaled(10 * USUAL_ROWS)):
        ours, bare = _contenders(places.folder, count)
        yield f"Firebird against Parquet, {count:,} rows, within {LEAST_MEMORY_LIMIT_MB} MB", ours, [bare]
        if max(ours.megabytes) > LEAST_MEMORY_LIMIT_MB:
            raise SystemExit("tieout went over its memory limit.")
