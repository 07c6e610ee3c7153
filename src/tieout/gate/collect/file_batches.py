"""What must be known before a file is measured as a batch of a table on another engine."""

from tieout.gate.collect.file_table import FileSpace
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import keyed_hash, pattern, shape_of
from tieout.gate.state.clock import HOUR
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation, aliased

# Some of these have a shape whose hash is negative on an engine that signs it.
_PROBES = ("'Ab-12 x'", "'2030-01-31'", "'word'", "'A1'")
# The workspace holds these as the file's own text, which the table's engine may spell otherwise.
_SPELLED_BY_ENGINE = (Kind.INTERVAL, Kind.BINARY, Kind.OTHER)
# Where a column may hold any text, each of these has several usual spellings.
_SPELLED_BY_LOADER = (Kind.BOOLEAN, Kind.TIME, Kind.UUID)


def is_spelled_alike(column: Column) -> bool:
    """Whether a value of this column of a table has the same text in the workspace."""
    return column.kind not in _SPELLED_BY_ENGINE and not (column.freeform and column.kind in _SPELLED_BY_LOADER)


def adopt_hashes(space: FileSpace, file: TableReader, table: TableReader) -> bool:
    """Make the workspace give a text the tag and the shape that the table's engine does. False means that it cannot."""
    wanted = _probe(table)
    return any(_probe(file) == wanted for _ in space.workspace.ways_to_hash())


def _probe(reader: TableReader) -> list[int]:
    dialect = reader.dialect
    hashes = [one for text in _PROBES for one in (keyed_hash(dialect, text), shape_of(dialect, pattern(dialect, text)))]
    (found,) = reader.engine.look_up(f"SELECT {', '.join(aliased(hashes))}", {"secret": "probe"})
    return [int(value) for value in found]


def rows_by_hour(file: TableReader, column: str) -> dict[int, int]:
    """The column is text in a file for a table that keeps its times as text."""
    hour = f"floor(epoch(TRY_CAST({file.value(column)} AS TIMESTAMP)) / {HOUR})"
    hours = Relation(f"({file.relation.select([f'{hour} AS hour'])})").where("isfinite(hour)")
    return {int(hour): rows for hour, rows in file.engine.rows(hours.select(["hour", "count(*)"], ["hour"]))}
