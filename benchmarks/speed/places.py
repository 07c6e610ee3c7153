"""Where the benchmark's tables lie. Each file, server and database is made when a case first asks for it."""

import shutil
from contextlib import closing
from functools import cache, cached_property
from typing import NamedTuple

from benchmarks.speed import data
from tests import servers


class Postgres(servers.Postgres):
    settings = ("fsync=off", "shared_buffers=2GB", "max_wal_size=16GB")


class MariaDB(servers.MariaDB):
    settings = ("innodb-flush-log-at-trx-commit=0", "character-set-server=utf8mb4", "innodb-buffer-pool-size=2G")


class Table(NamedTuple):
    url: str
    name: str

    def __str__(self):
        return f"{self.url}/{self.name}"


class Places:
    def __init__(self, folder, stack, scale):
        self.folder, self.stack, self.scale = folder, stack, scale
        self.small, self.large = self.scaled(2_000_000), self.scaled(10_000_000)
        self.database, self.in_postgres = cache(self.database), cache(self.in_postgres)

    def scaled(self, count):
        return round(count * self.scale)

    def server(self, kind):
        server = kind()
        self.stack.callback(server.close)
        return server

    @cached_property
    def postgres(self):
        return self.server(Postgres)

    def file(self, make, count, suffix, shape=data.as_it_is, shuffled=False):
        name = f"{make.__name__}-{shape.__name__}-{count}{'-shuffled' * shuffled}.{suffix}"
        # Each side is shuffled in its own way.
        return data.write(shape(make(count)), self.folder / name, len(make.__name__) if shuffled else None)

    def files(self, make, count, suffix="parquet", shape=data.as_it_is):
        """The source, and the copy that ``make`` gives, both shuffled."""
        return [self.file(side, count, suffix, shape, shuffled=True) for side in (data.rows, make)]

    def database(self, name, shape=data.as_it_is, **tables):
        with closing(self.postgres.connect()) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        url = self.postgres.url(name)
        for table, (make, count) in tables.items():
            data.load_postgres(url, table, self.file(make, count, "csv", shape), definition=data.definition(shape))
        return url

    def in_postgres(self, make, count, shape=data.as_it_is, copy=""):
        """A table in a database of its own. Another ``copy`` is the same table in another database."""
        name = f"{make.__name__}_{shape.__name__}_{count}{copy}"
        return Table(self.database(name, shape, t=(make, count)), "t")

    def tables(self, make, count, shape=data.as_it_is):
        """The source, and the copy that ``make`` gives, in two PostgreSQL databases."""
        copy = "_again" if make is data.rows else ""
        return [self.in_postgres(data.rows, count, shape), self.in_postgres(make, count, shape, copy)]

    def in_mariadb(self, make, count):
        server = self.server(MariaDB)
        with closing(server.connect()) as admin:
            admin.cursor().execute("CREATE DATABASE shop")
        data.load_mariadb(server, "shop", "t", shutil.copy(self.file(make, count, "csv"), server.folder))
        return Table(server.url("shop"), "t")
