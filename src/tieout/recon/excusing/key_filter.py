"""Narrowing a side to the rows of a few keys, with conditions that its indexes can serve.

The conditions may let more rows through than those. They must never let fewer through, since a row that is read on
neither side looks settled.
"""

import re
from collections.abc import Sequence

from tieout.model.errors import TieoutError
from tieout.model.schema import INSTANTS, Kind
from tieout.recon.equality.pairing import Pairing, Pushdown
from tieout.recon.roles import SOURCE, TARGET
from tieout.recon.rows.differences import MISSING, UNEXPECTED, Differences
from tieout.recon.sides import Pair, Side
from tieout.sql.relation import aliased
from tieout.sql.text import bind, every, some

_MOST_VALUES = 15_000
"""Both sides' values may stand in one statement, and SQLite binds 32,766 at most. More are not listed."""
_LONGEST_LIST = 900
"""MariaDB turns a list of 1,000 values into a subquery, which may scan the table."""
_SPELLINGS = {
    Kind.INTEGER: "-?[0-9]{1,19}",
    Kind.DECIMAL: "-?[0-9]{1,38}([.][0-9]{1,38})?",
    Kind.UUID: "[0-9a-f-]{36}",
    Kind.TEXT: "[^\0]*",
    **dict.fromkeys(INSTANTS, "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}( [0-9:.]+)?"),
}


def narrowed_to(keys: Differences, pair: Pair) -> Pair:
    """Both sides, with at least the rows that have these keys."""
    engine = keys.workspace.engine
    most = _MOST_VALUES // len(keys.keys)
    for at, key in enumerate(keys.keys):
        select = keys.relation.select([f"DISTINCT CAST(k{at} AS VARCHAR)"])
        texts = [text for (text,) in engine.look_up(f"{select} LIMIT {most + 1}")]
        if len(texts) <= most:
            pair = Pair(_among(pair.source, key, texts, at), _among(pair.target, key, texts, at), pair.workspace)
    return pair


def _among(side: Side, key: Pairing, texts: Sequence[str], position: int) -> Side:
    """The side is left whole if its engine may spell the key in another way than these texts do."""
    value, column = side.field(key)
    is_exact_number = column.kind in (Kind.INTEGER, Kind.DECIMAL)
    is_read_as_stored = is_exact_number or (column.kind == key.kind and key.pushdown >= Pushdown.SKIP_SAME)
    spelling = _SPELLINGS.get(column.kind) if is_read_as_stored and not any(key.zones) else None
    if spelling is None or side.dataset.grid or not all(re.fullmatch(spelling, text) for text in texts):
        return side
    params = {} if is_exact_number else {f"tie_key_{position}_{at}": text for at, text in enumerate(texts)}
    items = list(texts) if is_exact_number else list(map(bind, params))
    if column.kind == Kind.TIMESTAMP:
        items = [side.dialect.as_instant(item, column) for item in items]
    lists = [items[start : start + _LONGEST_LIST] for start in range(0, len(items), _LONGEST_LIST)]
    return side.where(some(f"{value} IN ({', '.join(part)})" for part in lists), params)


def finds_every_row(keys: Differences, pair: Pair) -> bool:
    """Whether the narrowed sides have each row that the differences show. Ask in the snapshot that showed them."""
    try:
        local = narrowed_to(keys, pair).fetch_in_turn(keys.keys)
    except TieoutError as error:
        # An engine may refuse a value that its column could not hold, such as a label that its enum lacks.
        if error.type not in ("query", "data", "unsupported"):
            raise
        return False
    on = every(f"tie_{at} = k{at}" for at in range(len(keys.keys)))
    lost = []
    for role, absent_in in ((SOURCE, UNEXPECTED), (TARGET, MISSING)):
        side = local[role]
        read = side.relation.select(aliased(local.key_forms(side, keys.keys), "tie_"))
        lost.append(f"kind <> {absent_in} AND NOT EXISTS (SELECT 1 FROM ({read}) WHERE {on})")
    (count,) = keys.scan(["count(*)"], some(lost), local.params)
    return not count
