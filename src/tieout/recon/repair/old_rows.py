"""Reading the target's differing rows again, as they are stored.

The differences hold each value in its normal form, and a guard needs its stored one: ``1.50`` in a column of text, or
JSON with its blanks. The second reading also shows whether a key is on more than one row.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from tieout.engines.packing import pack, unpack
from tieout.model.fitting import Unwritable
from tieout.model.schema import Kind
from tieout.recon.equality.conditions import normal_form
from tieout.recon.equality.pairing import Pairing, Pushdown
from tieout.recon.repair.target_table import TargetTable
from tieout.recon.roles import TARGET
from tieout.recon.rows.differences import MISSING, Differences
from tieout.sources.normal_forms import MACROS, TEXT, Normalised, select_normalised
from tieout.sql.relation import Relation
from tieout.sql.text import every

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_LISTED_KEYS = 10_000
"""With more differences than this, the whole target is read, and not a list of keys."""
_MOST_LISTED_CHARACTERS = 200_000
"""ClickHouse takes no longer statement by default."""
_LISTED_KINDS = (Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.DATE, Kind.BINARY)


def with_old_rows(table: TargetTable, found: Differences) -> Relation:
    """The differences, each with every row of the target that has its key.

    | Column | Holds |
    | ``old0`` and so on | the stored text of each compared column, and then of each of the filter's guards |
    | ``is_as_compared`` | whether the target still has what the comparison saw |
    """
    workspace = found.workspace
    workspace.define(MACROS)
    pairings = [*found.keys, *found.values]
    names = [*found.key_names, *(f"t{at}" for at in range(len(found.values)))]
    stored, width = _read(table, found, pairings)
    types = {column.name: column.type for column in workspace.engine.describe(found.relation)}

    forms = {}
    converted = iter(range(width, width + len(pairings)))
    for at, (name, pairing) in enumerate(zip(names, pairings, strict=True)):
        text = f"tie_{next(converted) if pairing.needs_python else at}"
        is_text = types[name] == "VARCHAR"
        normaliser = normal_form(pairing, TARGET, TEXT) if is_text else f"TRY_CAST({TEXT} AS {types[name]})"
        forms[name] = Normalised(text, normaliser)
    forms |= {f"old{at}": Normalised(f"tie_{at}") for at in range(width)}

    keys, values = names[: len(found.keys)], names[len(found.keys) :]
    same_key = every(f"difference.{name} = stored.{name}" for name in keys)
    same_values = every(f"difference.{name} IS NOT DISTINCT FROM stored.{name}" for name in values)
    is_there = "stored.k0 IS NOT NULL"
    columns = [
        "difference.*",
        *(f"stored.old{at}" for at in range(width)),
        f"if(kind = {MISSING}, NOT ({is_there}), {is_there} AND {same_values}) AS is_as_compared",
    ]
    join = f"({found.select()}) AS difference LEFT JOIN ({select_normalised(stored, forms)}) AS stored ON {same_key}"
    return workspace.keep(Relation(join).select(columns), found.relation.params)


def _read(table: TargetTable, found: Differences, pairings: Sequence[Pairing]) -> tuple[Relation, int]:
    """The rows as text in the workspace, and their number of columns.

    After those columns comes a second form of each one whose normal form is made in Python.
    """
    import pyarrow as pa

    side, columns = table.side, [*table.compared, *table.filter_guards]
    relation = side.relation
    for condition in _key_lists(table, found):
        relation = relation.where(condition)
    packed = pack(side.dialect, [(side.dialect.value(column), column) for column in columns])
    in_python = [(at, pairing) for at, pairing in enumerate(pairings) if pairing.needs_python]

    def unpacked(batches: Iterator["pa.RecordBatch"]) -> Iterator[list["pa.Array"]]:
        for batch in batches:
            texts = unpack(batch.column(0), len(columns))
            for at, pairing in in_python:
                forms = [pairing.normalise_in_python(TARGET, text) for text in texts[at].to_pylist()]
                texts.append(pa.array(forms, pa.large_string()))
            yield texts

    with closing(side.engine.stream(relation.select([f"{packed} AS tie_row"]), relation.params)) as batches:
        rows, _ = found.workspace.spill(unpacked(batches), len(columns) + len(in_python))
    return rows, len(columns)


def _key_lists(table: TargetTable, found: Differences) -> list[str]:
    """Conditions that every differing row meets, and few others, for each part of the key that can be listed."""
    if found.counts.in_all > _MOST_LISTED_KEYS:
        return []
    conditions = []
    for at, key in enumerate(found.keys):
        column = key.columns[TARGET]
        if column.kind not in _LISTED_KINDS or column.freeform or key.pushdown < Pushdown.MATCH_KEYS:
            continue
        select = found.relation.select([f"DISTINCT {normal_text(f'k{at}', key)}"])
        texts = [text for (text,) in found.workspace.engine.rows(select, found.relation.params)]
        # A key that the column cannot hold is refused later, with the reason.
        with suppress(Unwritable):
            conditions.append(table.writer.is_among(texts, table.declared(column).capacity))
    return conditions if sum(map(len, conditions)) <= _MOST_LISTED_CHARACTERS else []


def normal_text(value: str, pairing: Pairing) -> str:
    """A value of the differences as text in its normal form. Some are held there in the workspace's own types."""
    text = f"CAST({value} AS VARCHAR)"
    return f"tieout_number({text})" if pairing.native_number_type else text
