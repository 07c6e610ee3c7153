"""Finding the columns that were only renamed, with one scan of each side that brings back only aggregates."""

from collections import defaultdict
from collections.abc import Sequence

from tieout.engines.packing import pack
from tieout.model.errors import TieoutError
from tieout.model.schema import Column
from tieout.recon.equality.pairing import Pairing, Pushdown
from tieout.recon.plan.partners import SideColumn
from tieout.recon.sides import FETCHED_TEXT, Pair, Side
from tieout.sources.normal_forms import MACROS

_HASHES = 2**64
_ERRORS_OF_A_COLUMN = ("data", "query", "unsupported", "permission", "limit")


def find_renamed(pair: Pair, keys: Sequence[Pairing], one_sided: Sequence[SideColumn]) -> dict[str, str]:
    """Each column of the source that holds the same values as just one column of the target, with that column."""
    columns = [[column for role, column in one_sided if role == side.role and column.has_text] for side in pair]
    if not all(columns):
        return {}
    # With the key in each hash, two columns match only if they have their values in the same rows.
    keys = [key for key in keys if key.pushdown >= Pushdown.MATCH_KEYS]
    pair.workspace.run.progress("Looking for renamed columns")
    old, new = pair.each(lambda side: _names_by_checksum(side, keys, columns[side.role], pair))
    shared = (checksum for checksum in old if len(old[checksum]) == len(new.get(checksum, ())) == 1)
    return {min(old[checksum]): min(new[checksum]) for checksum in shared}


def _names_by_checksum(
    side: Side, keys: Sequence[Pairing], columns: Sequence[Column], pair: Pair
) -> dict[int, set[str]]:
    """The columns that hold more than one value, by the sum of their rows' hashes."""
    dialect = side.dialect
    fields = [(column.name, (dialect.value(column), column)) for column in columns]
    if side.dataset.grid:
        # A text file's 1.50 may be a database's text, or its number 1.5.
        pair.workspace.define(MACROS)
        fields += [(column.name, (f"tieout_plain({dialect.value(column)})", FETCHED_TEXT)) for column in columns]
    aggregates = []
    for _, field in fields:
        alone = dialect.by_code_points(pack(dialect, [field]))
        with_key = pack(dialect, [*map(side.field, keys), field])
        aggregates += [f"CASE WHEN MIN({alone}) <> MAX({alone}) THEN 1 ELSE 0 END"]
        aggregates += [dialect.sum_hashes(dialect.digest(with_key))]
    try:
        found = iter(side.engine.scan(side.relation, aggregates))
    except TieoutError as error:
        if error.type not in _ERRORS_OF_A_COLUMN:
            raise
        # A column that cannot be read costs only the hint. The run fails anyway, since the target lacks a column.
        side.engine.refresh()
        return {}
    names = defaultdict(set)
    for (name, _), varies, checksum in zip(fields, found, found, strict=True):
        if varies:
            names[int(checksum) % _HASHES].add(name)
    return names
