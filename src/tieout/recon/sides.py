"""Opening a side: a table, a query or files, with its filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from tieout import settings
from tieout.engines import open_engine
from tieout.engines.base import Engine
from tieout.local.datafile import DataFile, find_files, has_file_ending, is_file_name, version_of
from tieout.local.grid import MAX_COLUMNS, Grid, load_grid
from tieout.local.parquet import open_parquet
from tieout.local.workspace import Workspace
from tieout.model.connection import Connection, parse_connection
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.schema import Column, Table
from tieout.recon.arguments import assigned, reading_of
from tieout.recon.equality import ROLES, SOURCE, TARGET
from tieout.recon.request import ReconcileRequest
from tieout.sql.relation import Relation

_READERS = {"csv": "delimited", "tsv": "delimited", "json": "json_rows", "jsonl": "json_rows", "xlsx": "excel"}


@dataclass(frozen=True)
class Side:
    label: str
    engine: Engine
    relation: Relation
    columns: tuple[Column, ...]
    identity: object
    """Equal for two sides that read the same table, query or files."""
    read_at: str = field(default_factory=lambda: settings.now().isoformat(timespec="seconds"))
    table: Table | None = None
    files: Sequence[DataFile] = ()
    grid: Grid | None = None
    """The cells of text files. Until they are prepared, ``relation`` holds only the filters."""
    where: str | None = None
    filter_columns: frozenset[str] = frozenset()

    def column(self, name: str) -> Column:
        known = {column.name: column for column in self.columns}
        try:
            return known[find_name(name, known, "column", self.label)]
        except TieoutError as error:
            if self.grid is None:
                raise
            raise TieoutError("not_found", f"{error} If its header is not line 1, pass --skip-rows.") from None

    def is_unique(self, columns: Sequence[Column]) -> bool:
        """Whether the engine enforces that these columns never repeat."""
        names = {column.name for column in columns}
        return any(key.enforced and names >= set(key.columns) for key in (self.table.keys if self.table else ()))

    @property
    def version(self) -> str | None:
        return version_of(self.files) if self.files else self.engine.version()


def connection_of(request: ReconcileRequest, role: str) -> Connection:
    own = getattr(request, f"{role}_connection")
    url = own if own is not None else settings.variable(f"TIEOUT_{role.upper()}_CONNECTION")
    # TIEOUT_SCOPE would give two databases one name.
    return parse_connection(settings.connection(request.connection if url is None else url).url)


class Opener:
    """Opens the sides of one request. Sides with the same connection share it, and so its snapshot."""

    def __init__(self, request: ReconcileRequest, workspace: Workspace) -> None:
        self._request, self._workspace, self._allow_files = request, workspace, request.allow_files
        self._params = assigned(request.param, "--param")
        self._used: set[str] = set()
        self._engines: dict[str, Engine] = {}

    def open_both(self) -> tuple[Side, Side]:
        # Databases first: the workspace may settle in one of them.
        order = sorted(ROLES, key=lambda role: self._is_file(getattr(self._request, role)))
        opened = {role: self._filtered(role, self._open(role)) for role in order}
        source, target = opened[ROLES[SOURCE]], opened[ROLES[TARGET]]
        if unused := sorted(set(self._params) - self._used):
            raise TieoutError(
                "usage", f"--param {shown(unused[0])} is not used. Write :{unused[0]} in a filter or query."
            )
        if source.identity == target.identity and _plain(source.relation.filters) == _plain(target.relation.filters):
            raise TieoutError("usage", "The source and the target are the same rows, which proves nothing. Check both.")
        return source, target

    def open_named(self, name: str | Path, role: str) -> Side:
        """Files, or a table on the connection of the side with this role."""
        text = str(name)
        if not self._is_file(name):
            return self._table(text, role)
        try:
            files = find_files(text, self._workspace)
        except TieoutError:
            if "://" not in text and self._is_table(text, role):  # its name holds a slash
                return self._table(text, role)
            raise
        if isinstance(name, str) and "/" not in text and self._is_table(text, role):
            raise TieoutError(
                "usage", f"{shown(text)} is both a file and a table. Write ./{text}, or quote the table's parts."
            )
        return self._files(text, files)

    def _is_file(self, name: str | Path | None) -> bool:
        return self._allow_files and name is not None and (isinstance(name, Path) or is_file_name(name))

    def _is_table(self, name: str, role: str) -> bool:
        try:
            self._engine(role).resolve(name)
        except TieoutError:
            self._workspace.run.check()
            return False
        return True

    def _engine(self, role: str) -> Engine:
        connection = connection_of(self._request, role)
        if connection.url not in self._engines:
            self._engines[connection.url] = open_engine(connection, self._workspace.run)
            self._workspace.offer(self._engines[connection.url])
        return self._engines[connection.url]

    def _open(self, role: str) -> Side:
        query = getattr(self._request, f"{role}_query")
        side = self.open_named(getattr(self._request, role), role) if query is None else self._query(query, role)
        if not side.columns:
            raise TieoutError("query", f"{side.label} has no column that can be read. Check the view, and the grants.")
        if len(side.columns) > MAX_COLUMNS:
            raise TieoutError(
                "limit", f"{side.label} is over the limit of {MAX_COLUMNS:,} columns. Select fewer in a query."
            )
        return side

    def _table(self, name: str, role: str) -> Side:
        try:
            engine = self._engine(role)
            table = engine.resolve(name)
        except TieoutError as error:
            if self._allow_files and has_file_ending(name) and error.type in ("not_found", "usage"):
                raise TieoutError("not_found", f"No file or table {shown(name)}. Check the path.") from None
            raise
        parts = [table.database, table.schema if table.database or name != table.name else None, table.name]
        label = table.name if name.casefold() == table.name.casefold() else ".".join(filter(None, parts))
        place = (
            engine.connection.scope
            if engine.connection.engine != "mysql"
            else engine.connection.scope.rpartition("/")[0]
        )
        identity = (place, table.database, table.schema, table.name)
        return Side(label, engine, engine.relation(table), table.columns, identity, table=table)

    def _query(self, text: str, role: str) -> Side:
        from tieout.sql.guard import guard_query

        engine, label = self._engine(role), f"({role} query)"
        if text.startswith("@"):
            from tieout.config_file import read_text

            label, text = text, read_text(text[1:], "query")
        guarded = guard_query(text, engine.sqlglot_dialect, f"--{role}-query")
        relation = Relation(f"{guarded.sql} AS tie_query", params=self._values(guarded.names))
        columns = engine.describe(relation)
        if len({column.name for column in columns}) < len(columns):
            raise TieoutError("usage", f"--{role}-query gives two columns one name. Give each its own with AS.")
        return Side(label, engine, relation, columns, (engine.connection.scope, _plain([guarded.sql])))

    def _files(self, name: str, files: Sequence[DataFile]) -> Side:
        workspace, formats = self._workspace, {file.format for file in files}
        identity = [file.name if "://" in file.name else file.path.resolve() for file in files]
        workspace.run.progress(f"Reading {name}")
        if formats == {"parquet"}:
            relation, columns = open_parquet(name, files, workspace)
            return Side(name, workspace.engine, relation, columns, identity, files=files)
        if "parquet" in formats:
            raise TieoutError("file", f"{name} matches both Parquet and text files. Narrow the glob.")
        reading = reading_of(self._request)
        readers = (import_module(f"tieout.local.{_READERS[file.format]}") for file in files)
        sheets = (
            (file, reader.open_sheet(file, reading, workspace)) for file, reader in zip(files, readers, strict=True)
        )
        grid = load_grid(sheets, workspace)
        return Side(name, workspace.engine, Relation(grid.table), grid.columns, identity, files=files, grid=grid)

    def _filtered(self, role: str, side: Side) -> Side:
        given = {"--where": self._request.where, f"--{role}-where": getattr(self._request, f"{role}_where")}
        filters = {flag: text for flag, text in given.items() if text is not None}
        relation, mentioned = side.relation, side.filter_columns
        for flag, text in filters.items():
            from tieout.sql.guard import guard_filter

            guarded = guard_filter(text, side.engine.sqlglot_dialect, flag)
            relation, mentioned = relation.where(guarded.sql, self._values(guarded.names)), mentioned | guarded.columns
        where = " AND ".join(f"({text})" if len(filters) > 1 else text for text in filters.values()) or None
        columns = side.columns if side.files else side.engine.settle(relation, side.columns)
        return replace(side, relation=relation, columns=columns, where=where, filter_columns=mentioned)

    def _values(self, names: frozenset[str]) -> Mapping[str, object]:
        if missing := sorted(names - set(self._params)):
            raise TieoutError(
                "usage", f"The SQL uses :{missing[0]}, which has no value. Pass --param {missing[0]}=VALUE."
            )
        self._used |= names
        return {name: self._params[name] for name in names}


def _plain(texts: Sequence[str]) -> set[str]:
    return {" ".join(text.split()) for text in texts}
