"""Comparing very long values by their hashes, where the values themselves would not fit in memory.

DuckDB works on 2,048 rows at a time, and cannot spill any part of those. So in a column of documents or images,
each long value stands in the comparison as its start and its SHA-256.
"""

from collections.abc import Sequence
from dataclasses import replace

from tieout.model.errors import TieoutError
from tieout.model.schema import Kind
from tieout.recon.equality.conditions import lenient_form
from tieout.recon.equality.pairing import Pairing
from tieout.recon.sides import FETCHED_TEXT, Pair, Side
from tieout.sql.relation import aliased

LONG_BYTES = 4_000
_KEPT_CHARACTERS = 100
_ROWS_AT_ONCE = 2_048
# A side is heavy when the long values in that many rows weigh more than this.
_HEAVY_BYTES = 32_000_000
# Weighing reads the values once more. More rows than this would have to hold over 15 GB to be heavy.
_MOST_WEIGHED_ROWS = 1_000_000
_MAY_BE_LONG = (Kind.TEXT, Kind.UNTYPED, Kind.JSON, Kind.BINARY, Kind.OTHER)
# Real text never holds this code point, so no value can pass for another's hash.
_MARK = "chr(65535)"


def is_heavy(pair: Pair, pairings: Sequence[Pairing]) -> bool:
    """Whether a side that is in the workspace has so many long values that they must be shortened."""
    try:
        weighed = [pairing for pairing in pairings if pairing.kind in _MAY_BE_LONG]
        return any(_is_heavy(side, weighed) for side in pair if pair.workspace.hosts(side.engine))
    except TieoutError as error:
        if error.type != "limit":
            raise
        return True


def _is_heavy(side: Side, pairings: Sequence[Pairing]) -> bool:
    if not pairings or side.engine.run.dry_run:
        return False
    (rows,) = side.engine.scan(side.relation, ["count(*)"])
    if not 0 < rows <= _MOST_WEIGHED_ROWS:
        return False
    sizes = [
        f"octet_length({value})" if column.kind == Kind.BINARY else f"strlen(CAST({value} AS VARCHAR))"
        for value, column in map(side.field, pairings)
    ]
    weights = side.engine.scan(side.relation, [f"sum(if({size} > {LONG_BYTES}, {size}, 0))" for size in sizes])
    return bool(sum(weights) * min(1, _ROWS_AT_ONCE / rows) > _HEAVY_BYTES)


def with_long_values_shortened(pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing]) -> Pair:
    """Both sides, which are in the workspace, with each long value as its start and its hash."""

    def shortened(side: Side) -> Side:
        pairings = [*keys, *values]
        fields = [side.field(pairing) for pairing in keys]
        for pairing in values:
            fields.append(
                (_short_form(pair, side, pairing), FETCHED_TEXT)
                if pairing.kind in _MAY_BE_LONG
                else side.field(pairing)
            )
        select = side.relation.select(aliased((value for value, _ in fields), "tie_"))
        placed = {pairing.columns[side.role]: (f"tie_{at}", fields[at][1]) for at, pairing in enumerate(pairings)}
        return replace(side, relation=pair.workspace.keep(select, side.relation.params), fields=placed)

    pair.workspace.engine.limit_threads(1)
    try:
        return pair.map(shortened)
    except TieoutError as error:
        if error.type != "limit":
            raise
    with pair.workspace.engine.room_for_long_values():
        return pair.map(shortened)


def _short_form(pair: Pair, side: Side, pairing: Pairing) -> str:
    text = str(pair.normal_text(side, pairing))
    # The hash must be of the form that decides equality, which leniency may make short again.
    whole = lenient_form(pairing, text)
    hashed = f"left({whole}, {_KEPT_CHARACTERS}) || '… ' || {_MARK} || 'sha-256 ' || sha256({whole})"
    return (
        f"CASE WHEN strlen({text}) <= {LONG_BYTES} THEN {text} WHEN strlen({whole}) <= {LONG_BYTES} THEN {whole}"
        f" ELSE {hashed} END"
    )
