"""Talking to PostgreSQL: connecting, its catalog, streaming rows, and its errors."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import psycopg

from tieout.engines.base import CANCEL_SECONDS, Row, text_batches
from tieout.engines.foreign_keys import DeclaresForeignKeys, from_column_pairs
from tieout.engines.postgres.dialect import PostgreSQLDialect
from tieout.engines.postgres.types import TYPES_QUERY, Types
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, ForeignKey, Key, PartialView, Table
from tieout.sql.relation import Relation
from tieout.sql.text import Params, bind

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.engines.writing import Writer
    from tieout.model.declarations import Declarations

# By SQLSTATE, then by its class.
_CAUSES = {
    **dict.fromkeys(("42P01", "42703", "42883", "3F000"), "unknown_name"),
    **dict.fromkeys(("08", "57", "25P03"), "lost"),
    **dict.fromkeys(("22", "21", "P0"), "value"),
    **dict.fromkeys(("57014", "55P03", "25P04"), "time_limit"),
    **dict.fromkeys(("22021", "22P05"), "encoding"),
    **dict.fromkeys(("40", "72000"), "conflict"),
    "55000": "not_ready",
    "0A": "unsupported",
    "28": "credentials",
    "42501": "denied",
    "25006": "write",
    "42": "invalid",
    "53": "resources",
    "54": "quota",
}
# libpq gives no SQLSTATE while it connects, so its text is searched.
_CONNECTING_CAUSES = (
    ('password|authentication|pg_hba|role ".*" (does not exist|is not permitted)', "credentials"),
    ('database ".*" does not exist|no such database', "no_database"),
    ("permission denied", "denied"),
    ("too many (clients|connections)|connection slots", "quota"),
    ("refused|timeout|timed out|resolve|translate host|No such file|unreachable|No route", "unreachable"),
    ("closed the connection|starting up|shutting down|not yet accepting|recovery mode", "unreachable"),
)
_SETTINGS = {
    "TimeZone": "'UTC'",
    "DateStyle": "'ISO'",
    "IntervalStyle": "'postgres'",
    "bytea_output": "'hex'",
    "extra_float_digits": "'3'",
    "standard_conforming_strings": "'on'",
    "row_security": "'on'",
    # Compiling hundreds of aggregates takes longer than running them.
    "jit": "'off'",
    # The planner takes a few buckets for millions of groups. It would sort every row, and leave its workers idle.
    "enable_sort": "'off'",
    "parallel_tuple_cost": "'0.001'",
    # A merge along two keys' indexes is costed a little above a hash join that spills, but takes a third of its time.
    "cpu_index_tuple_cost": "'0'",
    "random_page_cost": "least(current_setting('random_page_cost')::real, 2)::text",
    "work_mem": "greatest(pg_size_bytes(current_setting('work_mem')) / 1024, 65536)::text",
}
# The client holds this many rows whole, however long their values are.
_ROWS_PER_CHUNK = 32
_FIRST_USER_OID = 16384
_RELATIONS = (
    "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    f" AND n.nspname = {bind('schema')} AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
)
_COLUMNS = """
SELECT c.relname, a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid, a.atttypmod
FROM {relations}
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""
# The last field says whether the key is enforced: it does not reach into the tables that inherit from this one.
_UNIQUE_INDEXES = """
SELECT c.relname,
       ARRAY(
         SELECT attname::text FROM unnest(i.indkey) WITH ORDINALITY AS k(number, place)
         JOIN pg_attribute ON attrelid = c.oid AND attnum = number
         WHERE place <= i.indnkeyatts ORDER BY place
       ),
       i.indisprimary,
       c.relkind = 'p' OR NOT c.relhassubclass
FROM {relations}
JOIN pg_index i ON i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
"""
# A key that refers to a partitioned table is copied for each partition. Those copies have the same table as the key.
_FOREIGN_KEYS = f"""
SELECT c.relname, k.conname, parent_schema.nspname, parent.relname, part.place, own.attname, theirs.attname
FROM {_RELATIONS}
JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'f'
JOIN pg_class parent ON parent.oid = k.confrelid
JOIN pg_namespace parent_schema ON parent_schema.oid = parent.relnamespace
CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, theirs, place)
JOIN pg_attribute own ON own.attrelid = c.oid AND own.attnum = part.own
JOIN pg_attribute theirs ON theirs.attrelid = parent.oid AND theirs.attnum = part.theirs
WHERE NOT EXISTS (SELECT FROM pg_constraint original WHERE original.oid = k.conparentid AND original.conrelid = c.oid)
ORDER BY 1, 2
"""
# What this session has locked, each with whether the snapshot's catalog still has its present name and file.
# pg_class is read through the snapshot, while the two functions see the present.
_LOCKED = f"""
SELECT l.relation::bigint, present.identity, present.type IN ('table', 'view'),
       c.oid IS NOT NULL AND quote_ident(c.relname) = present.name
       AND (c.relfilenode = 0 OR c.relfilenode = pg_relation_filenode(l.relation))
FROM pg_locks l
CROSS JOIN pg_identify_object('pg_class'::regclass, l.relation, 0) AS present
LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= {_FIRST_USER_OID}
  AND l.relation::bigint <> ALL({bind("confirmed")}::bigint[])
  AND present.type IN ('table', 'view', 'materialized view')
"""
# The policies that decide which rows of a table this account may read.
_READ_POLICIES = f"""
SELECT permissive = 'PERMISSIVE', qual = 'true' FROM pg_policies
WHERE schemaname = {bind("schema")} AND tablename = {bind("table")} AND cmd IN ('ALL', 'SELECT')
  AND EXISTS (
    SELECT FROM unnest(roles) AS role WHERE CASE role WHEN 'public' THEN true ELSE pg_has_role(role, 'USAGE') END
  )
"""


class _Locked(NamedTuple):
    oid: int
    name: str
    is_lockable: bool
    is_current: bool


def _without_schema(url: str) -> str:
    """The URL as libpq takes it. ``schema`` is tieout's own parameter."""
    address, _, query = url.partition("?")
    kept = [parameter for parameter in query.split("&") if parameter and not parameter.startswith("schema=")]
    return f"{address}?{'&'.join(kept)}" if kept else address


class PostgreSQL(DeclaresForeignKeys):
    dialect = PostgreSQLDialect()
    confirms_without_hold = True

    def _connect(self) -> None:
        if not self._begin_on_a_spare():
            self._db = self._new_connection()
            self._begin()
        self.dialect = PostgreSQLDialect(server_is_utf8=self._db.info.parameter_status("server_encoding") == "UTF8")

    def _new_connection(self) -> psycopg.Connection[Row]:
        defaults = {"connect_timeout": "10", "application_name": "tieout", "keepalives_idle": "30"}
        given = psycopg.conninfo.conninfo_to_dict(_without_schema(self.connection.url))
        info = psycopg.conninfo.make_conninfo("", **defaults | given)
        return psycopg.connect(
            info, autocommit=True, client_encoding="utf8", cursor_factory=psycopg.RawCursor, prepare_threshold=None
        )

    def _begin_on_a_spare(self) -> bool:
        spare = self.run.spares.take(self.connection.url) if self.run.spares else None
        if spare is None:
            return False
        self._db = spare
        try:
            self._begin()
        except psycopg.Error:
            # The server may have ended it while it was idle.
            spare.close()
            del self._db
            return False
        return True

    def _begin(self, lock_first: Sequence[str] = ()) -> None:
        self._db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        self._confirmed: list[int] = []
        for name in lock_first:
            # A table may be gone by now, or readable only through a view. It is then checked without a lock.
            with suppress(psycopg.ProgrammingError), self._db.transaction():
                self._db.execute(f"LOCK TABLE {name} IN ACCESS SHARE MODE")
        # Settings last for the transaction alone, so none outlives the run behind a connection pooler.
        if schema := self.connection.options.get("schema"):
            self._rows("SELECT set_config('search_path', $1, true)", [self.dialect.quote(schema)])
        settings = ", ".join(f"set_config('{name}', {value}, true)" for name, value in _SETTINGS.items())
        facts = "current_database(), coalesce(current_schema(), 'public'), txid_current_snapshot()::text"
        self.database, self.default_schema, self._snapshot = self._rows(f"SELECT {facts}, {settings}", [])[0][:3]

    def _rows(self, sql: str, values: list[object]) -> list[Row]:
        cursor = self._db.execute(sql, values)
        return cursor.fetchall() if cursor.description is not None else []

    def _stream(self, sql: str, values: list[object]) -> Iterator["pa.RecordBatch"]:
        with closing(self._db.cursor().stream(sql, values, size=_ROWS_PER_CHUNK)) as rows:  # type: ignore[type-var]
            yield from text_batches(rows)

    def _describe(self, sql: str, values: list[object]) -> tuple[Column, ...]:
        cursor = self._db.execute(f"{sql} LIMIT 0", values)
        fields = cursor.description or []
        result = cursor.pgresult
        modifiers = [result.fmod(at) for at in range(len(fields))] if result else []
        oids = [field.type_code for field in fields]
        given = "unnest($1::oid[], $2::int[]) WITH ORDINALITY AS given(type, modifier, place)"
        declared = self._rows(f"SELECT format_type(type, modifier) FROM {given} ORDER BY place", [oids, modifiers])
        types = Types(self._rows(TYPES_QUERY, [oids]))
        return tuple(
            types.column(field.name, type_name, field.type_code, modifier)
            for field, (type_name,), modifier in zip(fields, declared, modifiers, strict=True)
        )

    def _refresh(self) -> None:
        self._db.execute("ROLLBACK")
        self._begin()

    def _cancel(self) -> None:
        self._db.cancel_safe(timeout=CANCEL_SECONDS)

    def _close(self) -> None:
        if spares := self.run.spares:
            with suppress(psycopg.Error):
                self._db.execute("ROLLBACK")
                spares.give(self.connection.url, self._db)
                return
        self._db.close()

    def _classify(self, error: Exception) -> TieoutError:
        state = getattr(error, "sqlstate", None)
        if state:
            return self.failure(_CAUSES.get(state) or _CAUSES.get(state[:2], "other"), state)
        name = type(error).__name__
        if hasattr(self, "_db"):
            return self.failure("lost" if isinstance(error, psycopg.OperationalError) else "other", name)
        if isinstance(error, psycopg.ProgrammingError):
            return TieoutError("usage", "The PostgreSQL URL has a parameter that libpq does not know. Check it.")
        cause = next((cause for pattern, cause in _CONNECTING_CAUSES if re.search(pattern, str(error))), "no_session")
        return self.failure(cause, name)

    def _placeholder(self, position: int) -> str:
        return f"${position + 1}"

    def version(self) -> str | None:
        return str(self._snapshot)

    def whole_day_number(self, instant: str) -> str | None:
        return f"(CAST({instant} AS DATE) - DATE '1970-01-01')"

    def _numbered(self, relation: Relation, number: str, columns: Sequence[str]) -> str:
        # The planner expects as many groups as the column behind the number has values, and so uses no workers.
        # Of a union it knows nothing, and expects few. The second branch is never run.
        no_rows = relation.where("CURRENT_DATE IS NULL")
        return f"{super()._numbered(relation, number, columns)} UNION ALL {super()._numbered(no_rows, number, columns)}"

    def hold(self, relations: Sequence[Relation]) -> bool:
        """TRUNCATE and an ALTER that rewrites a table ignore snapshots: to an older one, the table looks empty."""
        for relation in relations:
            # Planning locks every table that the relation reads, through views and subqueries too.
            self.look_up(f"EXPLAIN {relation.select(['1'])}", relation.params)
        locked = self._newly_locked()
        if all(table.is_current for table in locked):
            self._confirmed += [table.oid for table in locked]
            return True
        with self._guarded():
            self._db.execute("ROLLBACK")
            self._begin(lock_first=[table.name for table in locked if table.is_lockable])
        return False

    def confirm_snapshot(self) -> None:
        """A function's tables are locked only once it runs."""
        locked = self._newly_locked()
        if not all(table.is_current for table in locked):
            raise self.failure("replaced")
        self._confirmed += [table.oid for table in locked]

    def _newly_locked(self) -> list[_Locked]:
        return [_Locked(*row) for row in self.look_up(_LOCKED, {"confirmed": self._confirmed})]

    def partial_view(self, relation: Relation, table: Table | None) -> PartialView | None:
        if not self._uses_row_security or (table and self._policies_show_all(table)):
            return None
        probe = f"EXPLAIN {relation.select(['1'])}"
        # The queries inside a function are planned only when it runs, so a view or a query is run up to its first row.
        if (table is None or table.is_view) and not self.run.dry_run:
            probe = f"{relation.select(['1'])} LIMIT 1"
        # With row security off, the server refuses any query that a policy would restrict.
        self.look_up("SAVEPOINT probe")
        try:
            self.look_up("SET LOCAL row_security = off")
            self.look_up(probe, relation.params)
            return None
        except TieoutError as error:
            if error.type != "permission":
                raise
        finally:
            self.look_up("ROLLBACK TO probe")
        # If the refusal was for a missing grant, it comes again.
        self.look_up(probe, relation.params)
        return PartialView("a row-security policy")

    @cached_property
    def _uses_row_security(self) -> bool:
        return bool(self.look_up("SELECT 1 FROM pg_class WHERE relrowsecurity LIMIT 1"))

    def _policies_show_all(self, table: Table) -> bool:
        """Whether a policy lets this account read every row, and none restricts it."""
        policies = self.look_up(_READ_POLICIES, {"schema": table.schema, "table": table.name})
        opens_all = any(permissive and always_true for permissive, always_true in policies)
        return opens_all and all(permissive or always_true for permissive, always_true in policies)

    def schemas(self, database: str | None = None) -> list[str]:
        return [name for (name,) in self.look_up("SELECT nspname FROM pg_namespace")]

    def table_names(self, schema: str, database: str | None = None) -> list[str]:
        return [name for (name,) in self.look_up(f"SELECT relname FROM {_RELATIONS} ORDER BY 1", {"schema": schema})]

    def declarations(self, table: Table) -> "Declarations":
        from tieout.engines.postgres.declarations import read_declarations

        return read_declarations(self, table)

    def writer(self, table: Table) -> "Writer":
        from tieout.engines.postgres.writing import PostgreSQLWriter

        return PostgreSQLWriter(self.dialect, table)

    def tables(self, schema: str, database: str | None = None, only: str | None = None) -> list[Table]:
        # A partition's rows are its parent's, so it is listed only by name.
        chosen = f"{_RELATIONS} AND " + (f"c.relname = {bind('only')}" if only else "NOT c.relispartition")
        params = {"schema": schema, "only": only}
        columns = self._columns_by_table(chosen, params)
        keys = self._keys_by_table(chosen, params)
        listing = f"SELECT c.relname, c.relkind = 'v', nullif(c.reltuples, -1)::bigint FROM {chosen} ORDER BY 1"
        return [
            Table(schema, name, tuple(columns[name]), tuple(keys[name]), is_view=is_view, estimated_rows=rows)
            for name, is_view, rows in self.look_up(listing, params)
        ]

    def foreign_keys(self, schema: str) -> list[ForeignKey]:
        return from_column_pairs(self.look_up(_FOREIGN_KEYS, {"schema": schema}))

    def _columns_by_table(self, chosen: str, params: Params) -> dict[str, list[Column]]:
        fields = self.look_up(_COLUMNS.format(relations=chosen), params)
        with self._guarded():
            types = Types(self._rows(TYPES_QUERY, [list({oid for *_, oid, _ in fields})]))
        columns = defaultdict(list)
        for table, name, declared, oid, modifier in fields:
            columns[table].append(types.column(name, declared, oid, modifier))
        return columns

    def _keys_by_table(self, chosen: str, params: Params) -> dict[str, list[Key]]:
        keys = defaultdict(list)
        for table, names, primary, enforced in self.look_up(_UNIQUE_INDEXES.format(relations=chosen), params):
            keys[table].append(Key(tuple(names), primary, enforced))
        return keys
