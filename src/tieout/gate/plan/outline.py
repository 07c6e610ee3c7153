"""Applying a table's config to its catalog entry: which columns are watched, and which keys should be unique."""

from collections.abc import Mapping
from dataclasses import replace

from tieout.gate import naming
from tieout.gate.config import TableConfig
from tieout.gate.state.outline import Key, can_hold_times
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.schema import Column, Table


def with_table_spelling(config: TableConfig, table: Table) -> TableConfig:
    """The config with its column names as the table spells them. A name that the table lacks is an error."""
    names = [column.name for column in table.columns]

    def spelled(name: str) -> str:
        return find_name(name, names, "column", f"{shown(table.name)}, as the config names it")

    return replace(
        config,
        key=tuple(map(spelled, config.key_columns)),
        segments=tuple(dict.fromkeys(map(spelled, config.segments))),
        time_column=config.time_column and spelled(config.time_column),
        rising_key=config.rising_key and spelled(config.rising_key),
    )


def watched_columns(table: Table, config: TableConfig) -> tuple[Column, ...]:
    """A column that the config gives a job is watched even if a pattern excludes it."""
    needed = (*config.key_columns, *config.segments, config.time_column, config.rising_key)
    return tuple(column for column in table.columns if column.name in needed or not config.excludes(column.name))


def require_usable_watermark(config: TableConfig, columns: Mapping[str, Column]) -> None:
    if config.time_column and not can_hold_times(columns[config.time_column]):
        raise TieoutError("config", f"time_column {shown(config.time_column)} is no date or timestamp. Name another.")
    if config.rising_key and not columns[config.rising_key].whole:
        raise TieoutError("config", f"rising_key {shown(config.rising_key)} is no integer. Name another column.")


def keys_of(table: Table, config: TableConfig, columns: Mapping[str, Column]) -> tuple[Key, ...]:
    """The configured key, the declared ones, and the table's own id unless that is only part of a key."""
    stated = [config.key_columns, *(key.columns for key in table.keys)]
    parts_of_keys = {name for key in stated if len(key) > 1 for name in key}
    own_ids = [(name,) for name in columns if naming.is_own_id(name, table.name) and name not in parts_of_keys]
    return tuple(key for key in dict.fromkeys([*stated, *own_ids]) if key and set(key) <= set(columns))
