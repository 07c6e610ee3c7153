"""What is particular to Trino: signing in, its policies, its errors, and the limits of its types and its compiler."""

import json
import math
import random
import struct
import sys
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pytest
import trustme

import tieout
from tests.reconciling import reconcile, refusal
from tests.servers import PASSWORD, free_port
from tests.warehouses.gateway import Gateway
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.engines.urls import parse_connection
from tieout.model.errors import TieoutError
from tieout.model.request import Request
from tieout.model.schema import PartialView
from tieout.sql.relation import Relation

SEED = 20300203
ENDLESS = (
    "UNNEST(sequence(1, 10000)) AS a (x), UNNEST(sequence(1, 10000)) AS b (y), UNNEST(sequence(x, 10000)) AS c (z)"
)
needs_server = pytest.mark.slow


@pytest.fixture
def db(new_db):
    return new_db("trino")


@pytest.fixture
def connect():
    pytest.importorskip("trino")
    with Run(Request()) as run:
        yield lambda url: open_engine(parse_connection(url), run)


def failure(attempt, *arguments):
    with pytest.raises(TieoutError) as caught:
        attempt(*arguments)
    assert PASSWORD not in str(caught.value)
    return caught.value


def secure_url(db, user, options=""):
    place = f"127.0.0.1:{db.server.secure_port}/memory/{db.name}"
    return f"trino://{user}{place}?verify={quote(str(db.server.authority_file))}{options}"


# Connecting


def test_a_missing_driver_is_named_with_its_extra(connect, monkeypatch):
    monkeypatch.delitem(sys.modules, "tieout.engines.trino.driver", raising=False)
    monkeypatch.setitem(sys.modules, "trino.exceptions", None)
    assert "tieout[trino]" in str(failure(connect, f"trino://me@127.0.0.1:{free_port()}/memory"))


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("me:{secret}@{host}/memory/default", "Cannot reach"),
        ("me:{secret}@{host}/memory?http_scheme=http", "no password or token over plain HTTP"),
        ("{host}/memory?http_scheme=http&access_token={secret}", "no password or token over plain HTTP"),
        ("me:{secret}@{host}/memory?access_token=a", "Remove one"),
        ("me@{host}/memory?accessToken={secret}", "none of these"),
        ("me@{host}/memory?roles={secret}", "roles is JSON"),
        ("me@{host}", "names a catalog"),
        ("{host}/memory", "Name a user"),
    ],
)
def test_a_url_that_cannot_work_says_why(connect, url, said):
    assert said in str(failure(connect, "trino://" + url.format(secret=PASSWORD, host=f"127.0.0.1:{free_port()}")))


@needs_server
def test_a_password_or_a_token_signs_in_over_https(db, connect):
    by_password = secure_url(db, f"tester:{PASSWORD}@")
    assert connect(by_password).rows("SELECT current_user, current_timezone()") == [("tester", "UTC")]
    by_token = secure_url(db, "", f"&access_token={db.server.token('robot')}")
    assert connect(by_token).rows("SELECT current_user") == [("robot",)]
    for wrong in (secure_url(db, f"tester:{PASSWORD}x@"), secure_url(db, "", f"&access_token={PASSWORD}")):
        assert failure(connect, wrong).type == "authentication"
    assert "TLS handshake" in str(failure(connect, by_password.partition("?")[0]))


@needs_server
def test_no_credential_travels_over_plain_http(db, connect, monkeypatch):
    Path("netrc").write_text(f"machine 127.0.0.1 login tester password {PASSWORD}")
    monkeypatch.setenv("NETRC", str(Path("netrc").resolve()))
    with closing(Gateway(db)) as plain, closing(Gateway(db)) as secure:
        connect(plain.url)
        assert "TLS handshake" in str(failure(connect, plain.url.replace("tester@", f"tester:{PASSWORD}@")))
        authority = trustme.CA()
        authority.cert_pem.write_to_path("authority.pem")
        secure.encrypt(authority)
        # So answers a server that does not know that a proxy stands before it.
        queued = {"id": "1", "stats": {}, "infoUri": "", "nextUri": f"http://127.0.0.1:{plain.server_port}/next"}
        secure.instead = lambda path, body: (200, queued)
        url = secure.url.replace("tester@", f"tester:{PASSWORD}@") + "?verify=authority.pem"
        assert "process-forwarded" in str(failure(connect, url))
    assert plain.authorizations == {None}


@needs_server
def test_an_absent_catalog_schema_or_setting_is_named_as_such(db, connect):
    for url in (db.url.replace(db.name, "absent"), db.url.replace("memory", "absent")):
        assert "does not exist" in str(failure(connect, url))
    assert "session_properties" in str(failure(connect, f"{db.url}?session_properties={json.dumps({'absent': '1'})}"))
    elsewhere = connect(db.url.replace(f"memory/{db.name}", "system"))
    db.load("t", "id int", [(1,)])
    assert elsewhere.scan(elsewhere.relation(elsewhere.resolve(f"memory.{db.name}.t")), ["COUNT(*)"]) == [1]


# Errors and cancelling


@needs_server
def test_errors_are_classified_and_hold_no_value(db, connect, cli):
    db.load("t", "id int, v text", [(1, "planted-value")])
    db.execute("CREATE VIEW s AS SELECT id, CAST(v AS INT) AS n FROM t")
    outcome = reconcile(cli, db, db, "--sum n --map n=v --debug")
    assert outcome.json["error"]["type"] == "data"
    assert "planted-value" not in outcome.out + outcome.err
    engine = connect(db.url)
    for statement, said in {
        "SELECT fail(v) FROM t": "does not know (code GENERIC_USER_ERROR)",
        "SELECT v = 1 FROM t": "CAST(:day AS DATE)",
        f"SELECT SUM(n) FROM UNNEST(ARRAY[DECIMAL '{'9' * 38}', 1]) AS numbers (n)": "too large",
    }.items():
        message = str(failure(engine.rows, statement))
        assert said in message
        assert "planted-value" not in message


def assert_nothing_runs(db):
    running = (
        f"SELECT 1 FROM system.runtime.queries WHERE source = 'tieout' AND \"end\" IS NULL AND query LIKE '%{db.name}%'"
    )
    for _ in range(100):
        if not db.execute(running):
            return
        time.sleep(0.1)
    pytest.fail("The query still runs on the server.")


@needs_server
def test_a_timeout_stops_the_query_on_the_server(db, cli):
    db.load("t", "id int", [(1,)])
    query = f"SELECT id FROM {db.name}.t, {ENDLESS} WHERE x + y + z = id"
    flags = ["--source-query", query, "--target", "t", "--timeout", "4s", "--output", "json"]
    assert cli("reconcile", "--connection", db.url, *flags).json["error"]["type"] == "timeout"
    assert_nothing_runs(db)


@needs_server
def test_a_stream_that_is_closed_early_is_cancelled(db, connect):
    with closing(connect(db.url).stream(f"SELECT CAST(z AS VARCHAR) AS {db.name} FROM {ENDLESS}")) as batches:
        assert len(next(batches)) > 0
    assert_nothing_runs(db)


# What the user may see


@needs_server
def test_filters_masks_and_missing_grants_are_seen(db, connect, cli):
    db.load("t", "id int, v text", [(1, "a"), (2, "b")])
    db.execute("CREATE VIEW s SECURITY INVOKER AS SELECT * FROM t")

    def hidden_from(user, name):
        engine = connect(db.url.replace("tester", user))
        table = engine.resolve(name)
        return engine.partial_view(engine.relation(table), table)

    assert hidden_from("tester", "t") is None
    assert hidden_from("few_columns", "t") == PartialView("a missing grant", "columns")
    assert hidden_from("masked", "t") == PartialView("a column mask", "values")
    assert hidden_from("few_rows", "s") == PartialView("a row filter", certain=False)
    in_a_query = connect(db.url.replace("tester", "few_rows")).partial_view(Relation("(SELECT id FROM t) AS q"), None)
    assert in_a_query == PartialView("a row filter")
    assert failure(connect(db.url.replace("tester", "no_grant")).rows, "SELECT id FROM t").type == "permission"
    db.url = db.url.replace("tester", "few_rows")
    assert "a row filter hides rows" in refusal(reconcile(cli, db, db))


# Values


@needs_server
def test_floats_are_written_with_their_shortest_digits(db, connect):
    rng = random.Random(SEED)
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(600)]
    doubles += [float(f"{rng.randrange(1000)}e{rng.randrange(-30, 30)}") for _ in range(600)]
    doubles = [number for number in doubles if math.isfinite(number)]
    singles = pa.array([number if 1e-30 < abs(number) < 1e30 else rng.random() for number in doubles], pa.float32())
    db.load("t", "id int, d float, r REAL", zip(range(len(doubles)), doubles, singles.to_pylist(), strict=True))
    engine = connect(db.url)
    table = engine.resolve("t")
    texts = [engine.dialect.text(column.name, column) for column in table.columns[1:]]
    found = [row[1:] for row in sorted(engine.rows(engine.relation(table).select(["id", *texts])))]
    assert [Decimal(double) for double, _ in found] == [Decimal(repr(number)) for number in doubles]
    assert [Decimal(single) for _, single in found] == [Decimal(text) for text in singles.cast(pa.string()).to_pylist()]


@needs_server
def test_times_of_different_precision_hide_no_digit(db, cli):
    """A side with ten digits holds more than nanoseconds, so nothing that it could hold may be forgiven."""
    db.load(
        "s", "id int, fine TIMESTAMP(10), coarse TIMESTAMP(3)", [(1, "2030-01-01 00:00:00.0000000001", "2030-01-01")]
    )
    later = (1, "2030-01-01 00:00:00.0000000002", "2030-01-01 00:00:00.000000000001")
    db.load("t", "id int, fine TIMESTAMP(12), coarse TIMESTAMP(12)", [later])
    result = reconcile(cli, db, db, "--key id --rows --diff-file differences.parquet").json
    assert [name for name, counts in result["rows"]["columns"].items() if counts["changed"]] == ["fine"]


@needs_server
def test_the_schema_diff_says_what_it_could_compare(db, new_db):
    source = new_db("duckdb")
    source.load("s", "id int, name text, at timestamp, must int not null")
    db.load("t", "id INTEGER, name VARCHAR(3), at TIMESTAMP(3), must int")
    sides = {"source": "s", "source_connection": source.url, "target": "t", "target_connection": db.url}
    result = tieout.reconcile(**sides, schema_diff=True)
    assert result.target.consistency == "per_statement"
    assert "Trino, so --schema-diff did not compare these" in result.notes[0]
    assert {finding.column for finding in result.anomalies} == {"id", "name", "at", "must"}
