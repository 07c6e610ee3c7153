"""A table that is open for reading, and the pieces of SQL that every scan of it shares."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as data_field
from datetime import UTC, datetime, timedelta
from math import ceil, floor

from tieout.engines.base import Engine
from tieout.engines.dialect import Dialect
from tieout.engines.packing import pack
from tieout.gate.config import TableConfig
from tieout.gate.findings import NotChecked
from tieout.gate.plan.outline import keys_of, require_usable_watermark, watched_columns, with_table_spelling
from tieout.gate.plan.watermark import JUST_AFTER
from tieout.gate.state.baseline import Watermark
from tieout.gate.state.clock import DAY
from tieout.gate.state.outline import Outline
from tieout.gate.state.rows import AllRows, PastWatermark, ScannedRows
from tieout.model.errors import FATAL_ERRORS, TieoutError
from tieout.model.schema import INSTANTS, Column, Kind, Table
from tieout.sources.database import open_table, within_reach
from tieout.sources.dataset import Dataset
from tieout.sources.snapshots import confirm_unchanged, open_and_hold
from tieout.sql.relation import Relation
from tieout.sql.text import Params, bind

Field = tuple[str, Column]
"""A value's SQL, and the column that describes it."""
Condition = tuple[str, Params]

_PRESENCE = Column("presence", "INTEGER", Kind.INTEGER)
# A time that is stored as text sorts by its spelling, which is right only to within its day and its zone.
_TEXT_TIME_MARGIN = 2 * DAY


@dataclass(frozen=True)
class TableReader:
    dataset: Dataset
    outline: Outline
    riders: Mapping[Hashable, str] = data_field(default_factory=dict)
    """Further counts that a scan of all the rows takes along."""

    @property
    def engine(self) -> Engine:
        return self.dataset.engine

    @property
    def dialect(self) -> Dialect:
        return self.dataset.engine.dialect

    @property
    def relation(self) -> Relation:
        return self.dataset.relation

    @property
    def is_dry_run(self) -> bool:
        return self.engine.run.dry_run

    def with_riders(self, counts: Mapping[Hashable, str], params: Params) -> "TableReader":
        relation = replace(self.relation, params={**self.relation.params, **params})
        return replace(self, dataset=replace(self.dataset, relation=relation), riders=counts)

    def recover_from(self, error: TieoutError) -> None:
        """Get ready for the next statement, or raise if the error ends the whole run."""
        self.engine.run.check()
        if error.type in FATAL_ERRORS:
            raise error
        self.engine.refresh()

    def confirm_unchanged(self) -> None:
        confirm_unchanged([self.dataset])

    def hidden_data(self) -> list[NotChecked]:
        """What a policy keeps this account from seeing."""
        view = self.engine.partial_view(self.relation, self.dataset.table)
        return [NotChecked(None, "partial_view", view.sentence("this table"))] if view else []

    def need(self, names: Collection[str]) -> None:
        """Make these columns readable, though the config may leave them unwatched."""
        if self.engine.copies:
            self.engine.copies.need(self.relation, names)

    def rows_of_query(self, query: str, *, with_values: bool) -> Relation:
        """The rows of a rule's own query, which is in brackets."""
        rows, copies = Relation(f"{query} AS tie_rule"), self.engine.copies
        if copies is None:
            return rows
        readable = [column.name for column in self.engine.describe(rows) if column.has_text]
        return copies.add(rows, readable if with_values else ())

    def for_a_person(self, sql: str) -> str:
        """A finding's query names the table itself, where a streamed engine's statements name its copy."""
        return self.engine.copies.with_originals(sql) if self.engine.copies else sql

    # Values

    def value(self, name: str) -> str:
        return self.dialect.value(self.outline.columns[name])

    def field(self, name: str) -> Field:
        """A column that cannot be read as text stands for whether it is NULL."""
        column = self.outline.columns[name]
        if column.has_text:
            return self.value(name), column
        return f"(CASE WHEN {self.value(name)} IS NULL THEN 0 ELSE 1 END)", _PRESENCE

    def text(self, name: str) -> str:
        return self.dialect.text(*self.field(name))

    def packed(self, names: Sequence[str], prefix: str = "") -> str:
        return pack(self.dialect, map(self.field, names), prefix)

    def row_hash(self, names: Sequence[str], salt: int) -> str:
        values = [(value, column, column) for value, column in map(self.field, names)]
        return self.dialect.row_hash(values, salt) or self.dialect.digest(self.packed(names, str(salt)))

    def seconds(self, name: str) -> str:
        return self.dialect.epoch_seconds(self.value(name), self.outline.columns[name])

    def day_number(self, name: str) -> str:
        return f"FLOOR({self.seconds(name)} / {DAY})"

    # Conditions

    def is_fit_number(self, name: str) -> str:
        """A condition that holds for the values which can be averaged without overflow."""
        value, column = self.value(name), self.outline.columns[name]
        # NaN and text fail a range on every engine, whether they sort above all numbers or compare with none.
        if column.kind == Kind.FLOAT:
            return f"{value} BETWEEN -1e38 AND 1e38"
        if column.loose:
            return f"{value} BETWEEN -1e60 AND 1e60"
        return f"{value} IS NOT NULL"

    def compare_time(self, name: str, operator: str, moment: float, parameter: str) -> Condition:
        """A time column against a moment, in a form that an index or partitions can serve."""
        column = self.outline.columns[name]
        indexable = f"{self.value(name)} {operator} {self.dialect.as_instant(bind(parameter), column)}"
        if column.loose:
            exact = f"{self.seconds(name)} {operator} {bind(parameter + '_seconds')}"
            margin = -_TEXT_TIME_MARGIN if ">" in operator else _TEXT_TIME_MARGIN
            params = {parameter: _timestamp_text(moment + margin), parameter + "_seconds": float(moment)}
            return f"{indexable} AND {exact}", params
        if column.kind == Kind.DATE:
            # Dates are compared with the midnight that has the same dates on either side as the moment has.
            to_whole_days = ceil if operator in (">=", "<") else floor
            moment = to_whole_days(moment / DAY) * DAY
        return indexable, {parameter: _timestamp_text(moment)}

    def is_past(self, watermark: Watermark) -> Condition:
        if watermark.time_column:
            return self.compare_time(watermark.time_column, ">=", (watermark.value or 0) + JUST_AFTER, "mark")
        return f"{self.value(watermark.rising_key or '')} > {bind('mark')}", {"mark": watermark.value}

    # Relations

    def narrowed_to(self, rows: ScannedRows) -> Relation:
        if isinstance(rows, AllRows):
            return self.relation
        if isinstance(rows, PastWatermark):
            return self.relation.where(*self.is_past(rows.watermark))
        relation = self.relation.where(*self.compare_time(rows.column, ">=", rows.start, "batch_start"))
        relation = relation.where(*self.compare_time(rows.column, "<", rows.end, "batch_end"))
        if key := rows.least_key:
            return relation.where(f"{self.value(key.column)} >= {bind('least_key')}", {"least_key": key.value})
        return relation

    def sampled(self, relation: Relation, share: float) -> Relation:
        return relation if share >= 1 else relation.where(f"{self.dialect.random()} < {share:.12f}")


def open_reader(engine: Engine, table: Table, config: TableConfig) -> TableReader:
    """The table, kept from being emptied or replaced while it is read."""
    attempts: list[TableReader] = []

    def open_once() -> list[Dataset]:
        # A second attempt means that the table was replaced, and what replaced it may have other columns.
        listed = engine.tables(table.schema, only=table.name) if attempts else []
        attempts.append(open_unheld(engine, listed[0] if listed else table, config))
        return [attempts[-1].dataset]

    open_and_hold(open_once)
    return attempts[-1]


def open_unheld(engine: Engine, table: Table, config: TableConfig) -> TableReader:
    if not table.columns:
        raise TieoutError("query", "Its columns cannot be listed. Check the view's definition and this user's grants.")
    config = with_table_spelling(config, table)
    filters = {"The config's filter": config.filter} if config.filter else {}
    dataset = open_table(engine, table, table.name).filtered(filters, _refuse_parameters)
    dataset = _with_partition_filter(dataset, table)
    dataset = replace(dataset, columns=watched_columns(table, config)).with_kinds_inferred()
    columns = {column.name: column for column in dataset.columns}
    require_usable_watermark(config, columns)
    dataset = within_reach(dataset, columns, must_compute=True)
    outline = Outline(
        table=table,
        config=config,
        columns=columns,
        keys=keys_of(table, config, columns),
        is_columnar=engine.dialect.columnar,
        has_snapshot=dataset.consistency == "snapshot",
    )
    return TableReader(dataset, outline)


def _refuse_parameters(names: frozenset[str]) -> Params:
    if names:
        raise TieoutError("config", "The config's filter takes no :parameters. Write its values out.")
    return {}


def _with_partition_filter(dataset: Dataset, table: Table) -> Dataset:
    """A table that demands a filter on its partition column is given one that every row passes."""
    name, dialect = table.partition_column, dataset.engine.dialect
    if not table.needs_partition_filter or (name or "").lower() in dataset.filter_columns:
        return dataset
    if name is None:
        if dataset.where:
            return dataset
        raise TieoutError("config", "It demands a partition filter. Give it a filter under tables: in tieout.yml.")
    # A partition column that the catalog does not list is the time of ingestion.
    unlisted = Column(name, "TIMESTAMP", Kind.TIMESTAMP, zoned=True)
    column = next((column for column in table.columns if column.name == name), unlisted)
    least = dialect.as_instant("'0001-01-01 00:00:00'", column) if column.kind in INSTANTS else str(1 - 2**63)
    value = dialect.value(column)
    return replace(dataset, relation=dataset.relation.where(f"{value} >= {least} OR {value} IS NULL"))


def _timestamp_text(moment: float) -> str:
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=moment)).replace(tzinfo=None).isoformat(" ")
