"""The database that a run checks, as the rest of the gate sees it."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from tieout.engines.base import Engine
from tieout.engines.run import Statement
from tieout.gate.collect.catalog import Catalog, Tables
from tieout.gate.collect.parents import Parents
from tieout.gate.collect.reader import TableReader, open_reader, open_unheld
from tieout.gate.config import GateConfig, TableConfig
from tieout.model.errors import FATAL_ERRORS, TieoutError
from tieout.model.records import TableId
from tieout.model.schema import Table

# A table that was replaced is reported as such, or lacks a column that the query names.
_ERRORS_OF_A_REPLACED_TABLE = ("data", "query")

T = TypeVar("T")


class Database:
    def __init__(self, engine: Engine, scope: str | None = None) -> None:
        self._engine = engine
        self.scope = scope or engine.connection.scope
        self.name = engine.database
        self.default_schema = engine.default_schema
        self.is_dry_run = engine.run.dry_run

    @property
    def held_back(self) -> Sequence[Statement] | None:
        """The statements that a dry run did not send. It is None in any other run."""
        return self._engine.run.statements if self.is_dry_run else None

    def catalog(self, with_baseline: Collection[TableId]) -> Catalog:
        return Catalog(self._engine, with_baseline)

    def table_named(self, name: str) -> Tables:
        """The table of this name, or no tables."""
        try:
            return self.catalog(()).named([name])
        except TieoutError as error:
            if error.type != "not_found":
                raise
            return {}

    def parents(self, catalog: Catalog, config: GateConfig) -> Parents:
        return Parents(self._engine, catalog, config)

    def open(self, table: Table, config: TableConfig) -> TableReader:
        if self._engine.copies:
            self._engine.copies.free_disk()
        return open_reader(self._engine, table, config)

    def read(self, table: Table, config: TableConfig, work: Callable[[TableReader], T]) -> T:
        """What ``work`` makes of a table. If it finds the table changed, it must call ``confirm_unchanged``.

        Holding a small table takes longer than reading it, so where the engine allows, only a second attempt does.
        """
        if self._engine.confirms_without_hold:
            try:
                return work(open_unheld(self._engine, table, config))
            except TieoutError as error:
                if error.type not in _ERRORS_OF_A_REPLACED_TABLE:
                    raise
            self._engine.refresh()
            table = next(iter(self._engine.tables(table.schema, only=table.name)), table)
        return work(self.open(table, config))

    def denial(self) -> TieoutError:
        """The error for a table that is listed by name, but cannot be described."""
        return self._engine.failure("denied")

    def progress(self, message: str) -> None:
        self._engine.run.progress(message)

    def recover_from(self, error: TieoutError) -> None:
        """Get ready for the next table, or raise if the error ends the whole run."""
        self._engine.run.check()
        if error.type in FATAL_ERRORS:
            raise error
        self._engine.refresh()
