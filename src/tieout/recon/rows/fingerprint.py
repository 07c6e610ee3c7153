"""A digest of a whole side that depends on neither its engine nor the order of its rows."""

from collections.abc import Sequence

from tieout.engines.packing import pack
from tieout.model.schema import INSTANTS, Kind
from tieout.recon.equality.pairing import Pairing
from tieout.recon.sides import FETCHED_TEXT, Pair, Side
from tieout.sources.normal_forms import select_normalised
from tieout.sql.relation import Relation

_VERSION = "v1"
# Where the two 64-bit parts that are summed start in a SHA-256's hex.
_PART_STARTS = (1, 17)


def fingerprint(pair: Pair, side: Side, pairings: Sequence[Pairing]) -> str:
    """For a side in the workspace: the sum of its rows' SHA-256, with the columns in order of name."""
    in_order = sorted(pairings, key=lambda pairing: pairing.name.casefold())
    columns = {f"tie_{at}": pair.normal_text(side, pairing) for at, pairing in enumerate(in_order)}
    fields = [
        (_whatever_the_type(name, pairing), FETCHED_TEXT) for name, pairing in zip(columns, in_order, strict=True)
    ]
    digest = f"sha256({pack(side.dialect, fields)})"
    select = f"SELECT {digest} AS digest FROM ({select_normalised(side.relation, columns)})"
    aggregates = [f"sum(CAST('0x' || substr(digest, {start}, 16) AS UBIGINT))" for start in _PART_STARTS]
    sums = side.engine.scan(Relation(f"({select})", params=side.relation.params), aggregates)
    return f"{_VERSION}:" + "".join(f"{(part or 0) % 2**64:016x}" for part in sums)


def _whatever_the_type(text: str, pairing: Pairing) -> str:
    """A midnight is written as its date and a UUID as its bytes, so that the other side's type does not matter."""
    if pairing.kind in INSTANTS:
        return f"regexp_replace({text}, ' 00:00:00$', '')"
    return f"replace({text}, '-', '')" if pairing.kind == Kind.UUID else text
