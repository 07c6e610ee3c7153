"""Talking to MySQL: connecting, its catalog, streaming rows, and its errors."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import FIELD_TYPE, FLAG

from tieout.engines.base import Row, text_batches
from tieout.engines.foreign_keys import DeclaresForeignKeys, from_column_pairs
from tieout.engines.mysql.dialect import MySQLDialect
from tieout.engines.mysql.types import column_of
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, ForeignKey, Key, PartialView, Table
from tieout.sql.relation import Relation
from tieout.sql.text import bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

_UNFIXED_SCALE = 31
"""The scale that the protocol gives a double with no fixed number of places."""
_BINARY_CHARSET = 63
_MOST_SECOND_PLACES = 6
# The types of a query's result, by protocol code. The others are text or bytes.
_RESULT_TYPES = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG, FIELD_TYPE.YEAR), "int"),
    **{getattr(FIELD_TYPE, name.upper()): name for name in ("float", "double", "date", "time", "json", "bit")},
    **{getattr(FIELD_TYPE, name.upper()): name for name in ("datetime", "timestamp", "geometry")},
    FIELD_TYPE.LONGLONG: "bigint",
    FIELD_TYPE.NEWDECIMAL: "decimal",
    FIELD_TYPE.NULL: "text",
}
_CAUSES = {
    **dict.fromkeys((1045, 1698, 1130, 1862, 4151), "credentials"),
    **dict.fromkeys((1044, 1142, 1143, 1227), "denied"),
    **dict.fromkeys((1054, 1146, 1305, 1356), "unknown_name"),
    **dict.fromkeys((1060, 1064, 1111, 1241, 1267, 1271), "invalid"),
    **dict.fromkeys((1242, 1292, 1366, 1644, 3141), "value"),
    **dict.fromkeys((0, 1053, 1317, 1927, 2006, 2013, 2014), "lost"),
    **dict.fromkeys((1205, 1969, 3024), "time_limit"),
    **dict.fromkeys((3, 1021, 1038, 1114), "resources"),
    **dict.fromkeys((2002, 2003, 2005), "unreachable"),
    **dict.fromkeys((1300, 1977, 3854), "encoding"),
    **dict.fromkeys((1235, 3037, 4078, 4079), "unsupported"),
    **dict.fromkeys((1040, 1116, 1117, 1153, 1203, 1226), "quota"),
    1213: "conflict",
    1412: "replaced",
    1049: "no_database",
    1690: "overflow",
    1792: "write",
}
_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_verify_cert", "ssl_verify_identity", "ssl_disabled")
_SESSION = (
    "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615, net_write_timeout = 3600,"
    " tmp_table_size = CAST(GREATEST(@@tmp_table_size, 268435456) AS UNSIGNED),"
    " max_heap_table_size = CAST(GREATEST(@@max_heap_table_size, 268435456) AS UNSIGNED)"
)
# The server only warns of these. A value that is too long becomes NULL, and a byte with no character a question mark.
_RESULT_TOO_LONG = 1301
_NOT_CONVERTED = {1300, 1977, 3854}


class MySQL(DeclaresForeignKeys):
    dialect = MySQLDialect()

    def _connect(self) -> None:
        if len(self.connection.path) != 1:
            raise TieoutError("usage", "Name one database in the URL: mysql://user:password@host/database.")
        if set(self.connection.options) - {*_OPTIONS, "user", "password", "charset"}:
            raise TieoutError("usage", f"A MySQL URL takes only these parameters: {', '.join(_OPTIONS)}.")
        self.default_schema = self.connection.path[0]
        self._db = self._dial()
        self._is_maria = "MariaDB" in self._db.get_server_info()
        self.dialect = MySQLDialect(is_mariadb=self._is_maria)
        self._rows(_SESSION, [])
        # MySQL lets only an administrator raise this. Anyone else is shown a statement's first 1,024 warnings.
        with suppress(pymysql.OperationalError):
            self._rows("SET max_error_count = 65535", [])
        self._rows("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", [])
        self._refresh()

    def _dial(self) -> Any:
        place = self.connection
        options: dict[str, Any] = {
            name: {"true": True, "false": False}.get(value.lower(), value)
            for name, value in place.options.items()
            if name in _OPTIONS
        }
        return pymysql.connect(
            host=place.host,
            port=place.port or 0,
            user=place.user,
            password=(place.password or "").encode(),
            database=place.path[0],
            charset="utf8mb4",
            program_name="tieout",
            **options,
        )

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        cursor = self._db.cursor()
        cursor.execute(sql, values)
        rows = list(cursor.fetchall())
        self._refuse_cut_values(cursor)
        return rows

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        cursor = self._db.cursor(pymysql.cursors.SSCursor)
        cursor.execute(sql, values)
        try:
            yield from text_batches(iter(cursor.read_next, None))
        finally:
            # Otherwise the driver would go on to drain an abandoned result, or a dead socket.
            cursor._result.unbuffered_active = False
        # Reading past the last row takes the count of warnings from the result's end.
        cursor.fetchone()
        self._refuse_cut_values(cursor)

    def _refuse_cut_values(self, cursor: Any) -> None:
        codes = {code for _, code, _ in self._db.show_warnings()} if cursor.warning_count else set()
        if unconverted := codes & _NOT_CONVERTED:
            raise self.failure("encoding", min(unconverted))
        if _RESULT_TOO_LONG in codes:
            message = f"A row of {self.connection.scope} is longer than max_allowed_packet. Raise that on the server."
            raise TieoutError("limit", message, str(_RESULT_TOO_LONG))

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        cursor = self._db.cursor()
        cursor.execute(f"{sql} LIMIT 0", values)
        columns = []
        for field in cursor._result.fields:
            base = _RESULT_TYPES.get(field.type_code, "blob" if field.charsetnr == _BINARY_CHARSET else "text")
            declared = base + (" unsigned" if field.flags & FLAG.UNSIGNED and base == "bigint" else "")
            if base == "double" and field.scale < _UNFIXED_SCALE:
                declared = f"double({field.length},{field.scale})"
            if field.flags & FLAG.SET:
                base = "set"
            scale = field.scale if base == "decimal" else min(field.scale, _MOST_SECOND_PLACES)
            columns.append(column_of(field.name, declared, base, field.length, scale))
        return tuple(columns)

    def _refresh(self) -> None:
        self._rows("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", [])

    def _cancel(self) -> None:
        with self._dial() as other:
            other.query(f"KILL QUERY {self._db.thread_id():d}")

    def _close(self) -> None:
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        if not (isinstance(error, pymysql.MySQLError) and error.args and isinstance(error.args[0], int)):
            return self.failure("other" if hasattr(self, "_db") else "no_session", type(error).__name__)
        code = error.args[0]
        cause = _CAUSES.get(code, "other")
        if not hasattr(self, "_db"):
            cause = {"lost": "unreachable", "other": "no_session"}.get(cause, cause)
        return self.failure(cause, code)

    def _placeholder(self, position: int) -> str:
        return "%s"

    def _escape(self, text: str) -> str:
        return text.replace("%", "%%")

    def hold(self, relations: Sequence[Relation]) -> bool:
        """A table that is renamed into place may have been filled after the snapshot, and would look empty.

        So the tables are locked first, and the snapshot starts with the first read.
        """
        self.look_up("START TRANSACTION READ ONLY")
        selects = [f"({relation.select(['1'])} LIMIT 0)" for relation in relations]
        params = {name: value for relation in relations for name, value in relation.params.items()}
        self.look_up(" UNION ALL ".join(selects), params)
        return True

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        """The catalog leaves out the columns that this account has no grant on, but ``*`` still asks for them."""
        if table is None:
            return None
        try:
            self.look_up(f"{self.relation(table).select(['*'])} LIMIT 0")
        except TieoutError as error:
            if error.type != "permission":
                raise
            return PartialView("a grant on single columns", hides="columns")
        return None

    @property
    def namespace(self) -> str:
        """A database is only a schema here, so the server is what holds the names."""
        return self.connection.scope.rpartition("/")[0]

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self.look_up("SELECT schema_name FROM information_schema.schemata")]

    def _catalog(self, fields: str, view: str, schema: str, only: str | None, rest: str = "") -> list[Row]:
        owner = "constraint_schema" if view == "check_constraints" else "table_schema"
        where = f"{owner} = {bind('schema')}" + (f" AND table_name = {bind('only')}" if only else "")
        sql = f"SELECT table_name, {fields} FROM information_schema.{view} WHERE {where} {rest}"
        return [row for row in self.look_up(sql, {"schema": schema, "only": only}) if only in (None, row[0])]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return sorted(name for name, _ in self._catalog("table_type", "tables", schema, None))

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.mysql.declarations import read_declarations

        return read_declarations(self, table, is_mariadb=self._is_maria)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.mysql.writing import MySQLWriter

        return MySQLWriter(self.dialect, table, is_mariadb=self._is_maria)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        columns = self._columns_by_table(schema, only)
        keys = self._keys_by_table(schema, only)
        listed = self._catalog("table_type, table_rows, engine", "tables", schema, only)
        if any(storage not in (None, "InnoDB") for *_, storage in listed):
            # No other storage engine keeps to a snapshot.
            self.consistency = "per_statement"
        return [
            Table(schema, name, tuple(columns[name]), tuple(keys[name]), is_view=kind == "VIEW", estimated_rows=rows)
            for name, kind, rows, _ in sorted(listed)
        ]

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        fields = "constraint_name, referenced_table_schema, referenced_table_name"
        fields += ", ordinal_position, column_name, referenced_column_name"
        only_foreign = "AND referenced_table_name IS NOT NULL"
        return from_column_pairs(sorted(self._catalog(fields, "key_column_usage", schema, None, only_foreign)))

    def _columns_by_table(self, schema: str, only: str | None) -> dict[str, list[Column]]:
        # MariaDB's JSON is text under a constraint.
        checks = set(self._catalog("check_clause", "check_constraints", schema, only)) if self._is_maria else set()
        fields = "column_name, column_type, data_type, numeric_precision, COALESCE(numeric_scale, datetime_precision)"
        listed = self._catalog(fields, "columns", schema, only, "ORDER BY ordinal_position")
        columns = defaultdict(list)
        for table, name, declared, base, precision, scale in listed:
            is_json = (table, f"json_valid({self.dialect.quote(name)})") in checks
            columns[table].append(column_of(name, declared, "json" if is_json else base, precision, scale))
        return columns

    def _keys_by_table(self, schema: str, only: str | None) -> dict[str, list[Key]]:
        indexes = defaultdict(list)
        unique = "AND non_unique = 0 ORDER BY seq_in_index"
        for table, index, name in self._catalog("index_name, column_name", "statistics", schema, only, unique):
            indexes[table, index].append(name)
        keys = defaultdict(list)
        for (table, index), names in indexes.items():
            # A part of an index that is an expression has no name.
            if all(names):
                keys[table].append(Key(tuple(names), index == "PRIMARY", enforced=True))
        return keys
