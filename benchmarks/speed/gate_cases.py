"""The gate. Each case yields its title, tieout's command, and the commands to hold it against."""

import json
import shutil

import duckdb
import psycopg

from benchmarks.speed import data
from benchmarks.speed import rules as written
from benchmarks.speed.timing import Contender, peer, tieout


def monitors(places, url, ours, theirs, tables, grow=None):
    """Both tools on one database, each run from the same state: empty, or having learned before ``grow``."""
    homes = [places.folder / name for name in ("home", "learned")]
    settings = {"HOME": str(homes[0]), "TIEOUT_CONNECTION": url, "SCHERLOK_CONNECTION": url, "COLUMNS": "200"}

    def reset():
        shutil.rmtree(homes[0], ignore_errors=True)
        shutil.copytree(homes[1], homes[0])

    def contenders(ours, theirs):
        def verified(printed):
            found = json.loads(printed)
            return (
                found["passed"]
                and len(found["tables_verified" if ours == "verify" else "tables_without_baseline"]) == tables
            )

        def saved(_):
            return (homes[0] / ".scherlok" / "profiles.db").exists()

        return (
            Contender("tieout", [tieout(), ours, "--output=json"], verified, settings, reset),
            Contender(
                "Scherlok",
                [peer("scherlok"), theirs],
                lambda printed: saved(printed) and ("nomal" in printed or theirs != "watch"),
                settings,
                reset,
            ),
        )

    shutil.rmtree(homes[1], ignore_errors=True)
    homes[1].mkdir()
    if grow:
        for learner in contenders("investigate", "investigate"):
            learner.run()
            shutil.copytree(homes[0], homes[1], dirs_exist_ok=True)
        grow()
    first, second = contenders(ours, theirs)
    return first, [second]


def profile(places):
    url = places.database("gate", orders=(data.rows, places.small))
    yield "First profile, PostgreSQL, 2M", *monitors(places, url, "investigate", "investigate", 1)
    path = places.folder / f"orders-{places.large}.duckdb"
    with duckdb.connect(path) as db:
        db.execute(f"CREATE TABLE IF NOT EXISTS orders ({data.definition()})")
        if not db.execute("SELECT count(*) FROM orders").fetchone()[0]:
            db.execute(f"SET enable_progress_bar = false; INSERT INTO orders {data.rows(places.large)}")
    yield "First profile, DuckDB, 10M", *monitors(places, f"duckdb:///{path}", "investigate", "investigate", 1)


def verify(places):
    url = places.database("growing", orders=(data.rows, places.small))
    more = data.write(data.rows(places.small // 100, places.small + 1), places.folder / f"more-{places.small}.csv")
    grown = monitors(places, url, "verify", "watch", 1, lambda: data.load_postgres(url, "orders", more))
    yield "`verify` after a 1% append, PostgreSQL, 2M", *grown
    many = places.database("many", **{f"t{number}": (data.rows, 1000) for number in range(300)})
    yield (
        "`verify` of 300 tables of 1,000 rows, PostgreSQL",
        *monitors(places, many, "verify", "watch", 300, lambda: None),
    )


def rules(places):
    """The peers only test the rules, where tieout also profiles the table and judges its batch."""
    url, home = places.database("ruled", orders=(data.rows, places.small)), places.folder / "rules-home"
    shutil.rmtree(home, ignore_errors=True)
    settings = {"TIEOUT_HOME": str(home), "TIEOUT_CONNECTION": url}
    Contender("tieout", [tieout(), "investigate"], lambda printed: "1 learned" in printed, settings).run()
    more = data.write(data.rows(places.small // 100, places.small + 1), places.folder / f"more-{places.small}.csv")
    data.load_postgres(url, "orders", more)

    def saved(name, text):
        (places.folder / name).write_text(text)
        return places.folder / name

    def verifier(name, passed, *flags):
        def is_right(printed):
            found = json.loads(printed)
            return found["passed"] and sum(rule["passed"] for rule in found["rules"]) == passed

        return Contender(name, [tieout(), "verify", "--output=json", *flags], is_right, settings)

    config = f"--config={saved('rules.yml', written.for_tieout())}"
    title = f"`verify` with {written.COUNT} rules, PostgreSQL, 2M"
    yield title, verifier("with rules", written.COUNT, config), [verifier("without", 0)]
    plain = f"--config={saved('plain.yml', written.for_tieout(with_pattern=False))}"
    yield "The same, with no pattern", verifier("with rules", written.COUNT, plain), [verifier("without", 0)]

    soda_files = saved("soda.yml", written.soda_connection(url)), saved("checks.yml", written.for_soda())
    (home / ".soda").mkdir()
    (home / ".soda" / "config.yml").write_text("send_anonymous_usage_stats: false")
    soda = Contender(
        "Soda Core",
        [peer("soda"), "scan", "-d", "shop", "-c", *soda_files],
        lambda printed: f"{written.COUNT}/{written.COUNT} checks PASSED" in printed,
        {"HOME": str(home)},
    )
    expectations = Contender(
        "Great Expectations",
        [peer("expectations", "python"), written.__file__, url],
        lambda printed: printed.strip() == str(written.COUNT),
        {"HOME": str(home), "GX_ANALYTICS_ENABLED": "false"},
    )
    yield title, verifier("tieout", written.COUNT, config), [soda, expectations]


def start_up(_places):
    ours, theirs = (
        Contender(name, [program, "--help"], lambda printed: "investigate" in printed)
        for name, program in (("tieout", tieout()), ("Scherlok", peer("scherlok")))
    )
    yield "`--help`", ours, [theirs]


def rescan(places):
    """A day after the table was learned, with a day's rows added and an index on their time."""
    count, home = 10 * places.small, places.folder / "rescan-home"
    url = places.database("long", orders=(data.rows, count))
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE INDEX ON orders (created)")
    shutil.rmtree(home, ignore_errors=True)

    def contender(name, last_row, command, is_right):
        now = data.time_of(last_row).isoformat()
        settings = {"TIEOUT_HOME": str(home), "TIEOUT_CONNECTION": url, "TIEOUT_NOW": now}
        return Contender(name, [tieout(), *command, "--output=json"], lambda out: is_right(json.loads(out)), settings)

    def verifier(*flags):
        def is_right(found):
            return found["passed"] and found["tables_verified"] and bool(found["not_checked"]) == bool(flags)

        return contender(" ".join(["verify", *flags]), count + data.ROWS_A_DAY, ["verify", *flags], is_right)

    contender("tieout", count, ["investigate"], lambda found: found["tables_learned"]).run()
    more = data.write(data.rows(data.ROWS_A_DAY, count + 1), places.folder / f"day-after-{count}.csv")
    data.load_postgres(url, "orders", more)
    yield "`verify` a day later, indexed PostgreSQL, 20M", verifier("--rescan", "7d"), [verifier()]
