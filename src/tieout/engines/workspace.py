"""The workspace: a private DuckDB in which sides from different places meet. It spills to an owner-only folder."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, cast

from tieout.engines.base import Engine
from tieout.engines.registry import open_engine
from tieout.engines.run import Run
from tieout.model.connection import Connection
from tieout.model.errors import TieoutError
from tieout.sql.relation import Relation
from tieout.sql.text import Params

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.duckdb.driver import DuckDB

WIDE = 100
"""With more columns than this, rows are kept in files and read by fewer threads."""
_THREAD_BYTES_PER_COLUMN = 3_000_000


def literal(text: str | Path) -> str:
    """Text for the few places where DuckDB takes no bound value."""
    return "'" + str(text).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """One file's path, which DuckDB would otherwise expand as a glob."""
    return literal("".join(f"[{char}]" if char in "*?[" else char for char in str(path.absolute())))


class Workspace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.is_wide = False
        self._engine: DuckDB | None = None
        self._opening = Lock()
        self._defined: set[str] = set()
        self._numbers = itertools.count()

    def offer(self, engine: Engine) -> None:
        """Work inside a side's own DuckDB connection, in temporary tables, so that its rows need no copy.

        A streamed engine is told to bring its rows here.
        """
        if engine.copies:
            engine.copies.workspace = self
        if self._engine is None and engine.connection.engine == "duckdb":
            self._engine = cast("DuckDB", engine)

    def hosts(self, engine: Engine) -> bool:
        return engine is self._engine or (engine.copies is not None and engine.copies.workspace is self)

    @property
    def engine(self) -> "DuckDB":
        return self.open()

    def open(self) -> "DuckDB":
        with self._opening:
            if self._engine is None:
                self._engine = cast("DuckDB", open_engine(Connection("duckdb", "", "the local workspace"), self.run))
        return self._engine

    @cached_property
    def _folder(self) -> Path:
        return self.run.scratch()

    def new_name(self) -> str:
        return f"tieout_{next(self._numbers)}"

    def new_path(self) -> Path:
        return self._folder / self.new_name()

    def define(self, macros: str) -> None:
        if macros not in self._defined:
            self._defined.add(macros)
            self.engine.look_up(macros)

    def ways_to_hash(self) -> Iterator[None]:
        """Switch to each of the ways in which engines hash a text, in turn. The last one stays in force."""
        from tieout.engines.duckdb.borrowed_hashes import BorrowedHashes

        for is_signed, separates_texts in itertools.product((False, True), repeat=2):
            self.engine.dialect = BorrowedHashes(is_signed=is_signed, separates_texts=separates_texts)
            yield

    def warm_up(self) -> None:
        """Import what the workspace needs while a server is at work."""
        modules = ("pyarrow.compute", "pyarrow.parquet", "tieout.engines.duckdb.driver")
        Thread(target=lambda: [import_module(module) for module in modules]).start()

    def expect_columns(self, count: int) -> None:
        """DuckDB buffers each column in each thread, so wide rows stay within the memory limit only in a few."""
        if count > WIDE and not self.is_wide:
            self.is_wide = True
            self.engine.limit_threads(max(1, self.run.engine_memory() // (count * _THREAD_BYTES_PER_COLUMN)))

    def keep(self, select: str, params: Params | None = None) -> Relation:
        """A query's result, with a ``rowid``. A dry run notes the query, and keeps only its shape.

        Wide rows go to Parquet, since a table pins 256 KB for each column. Their types must be ones that Parquet has.
        """
        name = self.new_name()
        if self.run.dry_run:
            self.engine.rows(select, params)
            select = f"SELECT * FROM ({select}) LIMIT 0"
        if self.is_wide:
            path = self.new_path()
            options = "FORMAT parquet, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0"
            self.engine.look_up(f"COPY ({select}) TO {literal(path)} ({options})", params)
            return Relation(f"(SELECT *, file_row_number AS rowid FROM {_parquet(path)})")
        self.engine.look_up(f"CREATE TEMP TABLE {name} AS {select}", params)
        return Relation(name)

    def spill(self, batches: Iterable[Sequence["pa.Array"]], width: int) -> tuple[Relation, int]:
        """Columns of text, named ``tie_0`` and so on, as a relation with its count of rows. Any thread may call it."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.schema((f"tie_{at}", pa.large_string()) for at in range(width))
        path = self.new_path()
        count = 0
        with room_to_spill(), pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
            for arrays in batches:
                writer.write_batch(pa.record_batch(list(arrays), schema=schema))
                count += len(arrays[0])
        return Relation(_parquet(path)), count


def _parquet(path: Path) -> str:
    return f"read_parquet({path_literal(path)}, hive_partitioning = false)"


@contextmanager
def room_to_spill() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise TieoutError("limit", "Cannot write to the temporary folder. Free some disk, or set TMPDIR.") from None
