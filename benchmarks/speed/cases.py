"""The work that is timed. Each case yields its title, tieout's command, and the commands to hold it against."""

import json
import shutil
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path

import duckdb
import psycopg

from benchmarks.speed import data, rules
from benchmarks.speed.timing import Contender, peer, tieout
from tests import servers

SCATTERED = (data.CHANGED, data.MISSING, data.UNEXPECTED)


class Postgres(servers.Postgres):
    settings = ("fsync=off", "shared_buffers=2GB", "max_wal_size=16GB")


class MariaDB(servers.MariaDB):
    settings = ("innodb-flush-log-at-trx-commit=0", "character-set-server=utf8mb4", "innodb-buffer-pool-size=2G")


def rows(name, expected, *flags, key=("id",)):
    def is_right(printed):
        found = json.loads(printed).get("rows") or {}
        return tuple(found.get(count) for count in ("changed", "missing", "unexpected")) == expected

    keys = [f"--key={column}" for column in key]
    return Contender(name, [tieout(), "reconcile", *keys, "--rows", "--output=json", *flags], is_right)


def reladiff(expected, *places, settings):
    changed, missing, unexpected = expected

    def is_right(printed):
        signs = [line[:2] for line in printed.splitlines()]
        return (signs.count("- "), signs.count("+ ")) == (changed + missing, changed + unexpected)

    command = [peer("reladiff"), *places, "-k", "id", "-c", "%", "--assume-unique-key"]
    return [Contender(f"reladiff {flags}", [*command, *flags.split()], is_right) for flags in settings]


class Cases:
    def __init__(self, folder, stack, scale):
        self.folder, self.stack = folder, stack
        self.small, self.large = int(2_000_000 * scale), int(10_000_000 * scale)
        self.database = cache(self.database)

    def server(self, kind):
        server = kind()
        self.stack.callback(server.close)
        return server

    @cached_property
    def postgres(self):
        return self.server(Postgres)

    def file(self, make, count, suffix):
        shuffle = len(make.__name__) if suffix == "parquet" else None
        return data.write(make(count), self.folder / f"{make.__name__}-{count}.{suffix}", shuffle)

    def database(self, name, **tables):
        with closing(self.postgres.connect()) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        for table, (make, count) in tables.items():
            data.load_postgres(self.postgres.url(name), table, self.file(make, count, "csv"))
        return self.postgres.url(name)

    @property
    def one(self):
        return self.database("one", s=(data.rows, self.small), t=(data.scattered, self.small))

    @property
    def two(self):
        return self.database("two", s=(data.rows, self.small), t=(data.scattered, self.small))

    def across(self, target_url, table):
        return [
            "--source=s",
            f"--target={table}",
            f"--source-connection={self.one}",
            f"--target-connection={target_url}",
        ]

    def two_databases(self):
        settings = ("-j 2", "-j 2 --bisection-factor 256")
        ours = rows("tieout", SCATTERED, *self.across(self.two, "t"))
        yield (
            "Rows, two PostgreSQL databases, 2M, scattered",
            ours,
            reladiff(SCATTERED, self.one, "s", self.two, "t", settings=settings),
        )
        ours, settings = rows("tieout", (0, 0, 0), *self.across(self.two, "s")), ("-j 2", "-j 1 --bisection-factor 2")
        yield "The same, identical tables", ours, reladiff((0, 0, 0), self.one, "s", self.two, "s", settings=settings)

    def mariadb(self):
        server = self.server(MariaDB)
        with closing(server.connect()) as admin:
            admin.cursor().execute("CREATE DATABASE shop")
        data.load_mariadb(server, "shop", "t", shutil.copy(self.file(data.scattered, self.small, "csv"), server.folder))
        url, settings = server.url("shop"), ("-j 2", "-j 2 --bisection-factor 256")
        ours = rows("tieout", SCATTERED, *self.across(url, "t"))
        yield (
            "Rows, PostgreSQL against MariaDB, 2M, scattered",
            ours,
            reladiff(SCATTERED, self.one, "s", url, "t", settings=settings),
        )

    def one_database(self):
        sides = self.across(self.one, "t")
        joindiff = reladiff(SCATTERED, self.one, "s", "t", settings=("-a joindiff -j 1", "-a joindiff -j 2"))
        yield "Rows, one PostgreSQL database, 2M, scattered", rows("tieout", SCATTERED, *sides), joindiff
        queries = [
            f"--command={query}"
            for a, b in ("st", "ts")
            for query in (
                f"SELECT count(*), count(id), count(DISTINCT id) FROM {a}",
                f"SELECT sum(amount), count(amount) FROM {a}",
                f"SELECT count(*) FROM {a} WHERE NOT EXISTS (SELECT 1 FROM {b} WHERE {b}.id = {a}.id)",
            )
        ]
        command = [self.postgres.programs / "psql", "-XAt", self.one, *queries]
        plain = Contender("six queries in psql", command, lambda printed: printed.split()[2::3] == ["10", "10"])
        command = [tieout(), "reconcile", *sides, "--key=id", "--sum=amount", "--output=json"]
        ours = Contender("tieout", command, lambda printed: '"missing_keys": 10, "extra_keys": 10' in printed)
        yield "Totals and keys, one PostgreSQL database, 2M", ours, [plain]

    def files(self, make, count):
        return [f"--source={self.file(data.rows, count, 'parquet')}", f"--target={self.file(make, count, 'parquet')}"]

    def parquet(self):
        sides, program = self.files(data.scattered, self.large), Path(__file__).with_name("peers.py")
        paths, answer = [side.partition("=")[2] for side in sides], " ".join(map(str, SCATTERED))
        others = [
            Contender(name, [peer(name, "python"), program, name, *paths], lambda printed: printed.strip() == answer)
            for name in ("diffly", "datacompy")
        ]
        yield "Rows, two Parquet files, 10M, shuffled, scattered", rows("tieout", SCATTERED, *sides), others

    def monitors(self, url, ours, theirs, tables, grow=None):
        """Both tools on one database, each run from the same state: empty, or having learned before ``grow``."""
        homes = [self.folder / name for name in ("home", "learned")]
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

    def profile(self):
        url = self.database("gate", orders=(data.rows, self.small))
        yield "First profile, PostgreSQL, 2M", *self.monitors(url, "investigate", "investigate", 1)
        path = self.folder / f"orders-{self.large}.duckdb"
        with duckdb.connect(path) as db:
            db.execute(f"CREATE TABLE IF NOT EXISTS orders ({data.DEFINITION.format(timestamp='TIMESTAMP')})")
            if not db.execute("SELECT count(*) FROM orders").fetchone()[0]:
                db.execute(f"SET enable_progress_bar = false; INSERT INTO orders {data.rows(self.large)}")
        yield "First profile, DuckDB, 10M", *self.monitors(f"duckdb:///{path}", "investigate", "investigate", 1)

    def verify(self):
        url = self.database("growing", orders=(data.rows, self.small))
        more = data.write(data.rows(self.small // 100, self.small + 1), self.folder / f"more-{self.small}.csv")
        grown = self.monitors(url, "verify", "watch", 1, lambda: data.load_postgres(url, "orders", more, create=False))
        yield "`verify` after a 1% append, PostgreSQL, 2M", *grown
        many = self.database("many", **{f"t{number}": (data.rows, 1000) for number in range(300)})
        yield (
            "`verify` of 300 tables of 1,000 rows, PostgreSQL",
            *self.monitors(many, "verify", "watch", 300, lambda: None),
        )

    def rules(self):
        """The peers only test the rules, where tieout also profiles the table and judges its batch."""
        url, home = self.database("ruled", orders=(data.rows, self.small)), self.folder / "rules-home"
        shutil.rmtree(home, ignore_errors=True)
        settings = {"TIEOUT_HOME": str(home), "TIEOUT_CONNECTION": url}
        Contender("tieout", [tieout(), "investigate"], lambda printed: "1 learned" in printed, settings).run()
        more = data.write(data.rows(self.small // 100, self.small + 1), self.folder / f"more-{self.small}.csv")
        data.load_postgres(url, "orders", more, create=False)

        def saved(name, text):
            (self.folder / name).write_text(text)
            return self.folder / name

        def verifier(name, passed, *flags):
            def is_right(printed):
                found = json.loads(printed)
                return found["passed"] and sum(rule["passed"] for rule in found["rules"]) == passed

            return Contender(name, [tieout(), "verify", "--output=json", *flags], is_right, settings)

        config = f"--config={saved('rules.yml', rules.for_tieout())}"
        title = f"`verify` with {rules.COUNT} rules, PostgreSQL, 2M"
        yield title, verifier("with rules", rules.COUNT, config), [verifier("without", 0)]
        plain = f"--config={saved('plain.yml', rules.for_tieout(with_pattern=False))}"
        yield "The same, with no pattern", verifier("with rules", rules.COUNT, plain), [verifier("without", 0)]

        soda_files = saved("soda.yml", rules.soda_connection(url)), saved("checks.yml", rules.for_soda())
        (home / ".soda").mkdir()
        (home / ".soda" / "config.yml").write_text("send_anonymous_usage_stats: false")
        soda = Contender(
            "Soda Core",
            [peer("soda"), "scan", "-d", "shop", "-c", *soda_files],
            lambda printed: f"{rules.COUNT}/{rules.COUNT} checks PASSED" in printed,
            {"HOME": str(home)},
        )
        expectations = Contender(
            "Great Expectations",
            [peer("expectations", "python"), rules.__file__, url],
            lambda printed: printed.strip() == str(rules.COUNT),
            {"HOME": str(home), "GX_ANALYTICS_ENABLED": "false"},
        )
        yield title, verifier("tieout", rules.COUNT, config), [soda, expectations]

    def help(self):
        ours, theirs = (
            Contender(name, [program, "--help"], lambda printed: "investigate" in printed)
            for name, program in (("tieout", tieout()), ("Scherlok", peer("scherlok")))
        )
        yield "`--help`", ours, [theirs]

    def methods(self):
        """``auto`` against ``exact``, where checksums have the least to offer."""
        differing = self.database("differing", t=(data.all_changed, self.small))
        for title, expected, sides, key in (
            ("Parquet, 10M, every row differs", (self.large, 0, 0), self.files(data.all_changed, self.large), ("id",)),
            ("Parquet, 10M, composite key", SCATTERED, self.files(data.scattered, self.large), ("id", "customer")),
            (
                "Two PostgreSQL databases, 2M, every row differs",
                (self.small, 0, 0),
                self.across(differing, "t"),
                ("id",),
            ),
            ("Two PostgreSQL databases, 2M, text in the key", SCATTERED, self.across(self.two, "t"), ("status", "id")),
        ):
            auto, exact = (
                rows(method, expected, *sides, f"--method={method}", key=key) for method in ("auto", "exact")
            )
            yield title, auto, [exact]

    def rescan(self):
        """A day after the table was learned, with a day's rows added and an index on their time."""
        count, home = 10 * self.small, self.folder / "rescan-home"
        url = self.database("long", orders=(data.rows, count))
        with psycopg.connect(url, autocommit=True) as db:
            db.execute("CREATE INDEX ON orders (created)")
        shutil.rmtree(home, ignore_errors=True)

        def contender(name, last_row, command, is_right):
            now = data.time_of(last_row).isoformat()
            settings = {"TIEOUT_HOME": str(home), "TIEOUT_CONNECTION": url, "TIEOUT_NOW": now}
            return Contender(
                name, [tieout(), *command, "--output=json"], lambda out: is_right(json.loads(out)), settings
            )

        def verifier(*flags):
            def is_right(found):
                return found["passed"] and found["tables_verified"] and bool(found["not_checked"]) == bool(flags)

            return contender(" ".join(["verify", *flags]), count + data.ROWS_A_DAY, ["verify", *flags], is_right)

        contender("tieout", count, ["investigate"], lambda found: found["tables_learned"]).run()
        more = data.write(data.rows(data.ROWS_A_DAY, count + 1), self.folder / f"day-after-{count}.csv")
        data.load_postgres(url, "orders", more, create=False)
        yield "`verify` a day later, indexed PostgreSQL, 20M", verifier("--rescan", "7d"), [verifier()]

    def growth(self):
        """Ten times the rows, held against the usual size: the ratio is the growth in time."""
        usual, larger = (
            rows(f"{n:,} rows", SCATTERED, *self.files(data.scattered, n)) for n in (self.large, 10 * self.large)
        )
        yield "Parquet, scattered", usual, [larger]
        sides = self.files(data.all_changed, 2 * self.large)
        yield "Parquet, 20M, every row differs", rows("tieout", (2 * self.large, 0, 0), *sides), []

    def growth_in_postgres(self):
        first = self.database("large_one", s=(data.rows, 10 * self.small))
        second = self.database("large_two", t=(data.scattered, 10 * self.small))
        sides = ["--source=s", "--target=t", f"--source-connection={first}", f"--target-connection={second}"]
        usual = rows(f"{self.small:,} rows", SCATTERED, *self.across(self.two, "t"))
        yield "Two PostgreSQL databases, scattered", usual, [rows(f"{10 * self.small:,} rows", SCATTERED, *sides)]
