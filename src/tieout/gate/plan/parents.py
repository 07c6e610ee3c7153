"""Which table a column's name points to, and which of that table's columns is the key."""

from collections import defaultdict
from collections.abc import Iterable

from tieout.gate import naming
from tieout.gate.naming import Referent
from tieout.model.schema import Column, Kind, Table

_KEY_KINDS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.TEXT, Kind.UUID, Kind.DATE, Kind.UNTYPED})


class TablesByThing:
    """A schema's tables, each under the things that its rows may be called."""

    def __init__(self, names: Iterable[str]) -> None:
        self._tables = defaultdict[str, list[str]](list)
        for name in sorted(names):
            for thing in naming.things_in(name):
                self._tables[thing].append(name)

    def candidates(self, table: str, column: Column) -> list[tuple[str, Referent]]:
        """The tables that a column may refer to, the likeliest first."""
        if column.kind not in _KEY_KINDS:
            return []
        found = []
        for referent in naming.referents(column.name):
            # A table's own id refers to nothing, though another layer has a table of the same things.
            if not referent.has_role and referent.thing in naming.things_in(table):
                return []
            parents = [parent for parent in self._tables.get(referent.thing, ()) if _may_refer(table, parent)]
            found += [(parent, referent) for parent in sorted(parents, key=lambda parent: _rank(table, parent))]
        return found


def key_column(parent: Table, column: Column, referent: Referent) -> str | None:
    """The parent's column of the same name, or else its id, or else its primary key."""
    by_name = {naming.plain(one.name): one for one in parent.columns if _can_be_equal(column, one)}
    wanted = [referent.thing + referent.suffix, referent.suffix]
    # A code or a number need not be what its table is keyed by.
    if naming.is_key_like(referent.suffix):
        primary = [key.columns[0] for key in parent.keys if key.primary and len(key.columns) == 1]
        wanted += ["id", *map(naming.plain, primary)]
    return next((by_name[name].name for name in wanted if name in by_name), None)


def _may_refer(table: str, parent: str) -> bool:
    """Other layers are built at other times, so a key may well be missing from them for a while."""
    own_layer, layer = naming.layer_of(table), naming.layer_of(parent)
    return layer == own_layer or not layer or (naming.is_dimension(parent) and not naming.is_staging(table))


def _rank(table: str, parent: str) -> tuple[bool, bool]:
    """A dimension comes first, and then a table of the same layer."""
    return not naming.is_dimension(parent), naming.layer_of(parent) != naming.layer_of(table)


def _can_be_equal(column: Column, other: Column) -> bool:
    kinds = {column.kind, other.kind}
    are_numbers = kinds <= {Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT}
    return kinds <= _KEY_KINDS and (len(kinds) == 1 or are_numbers or bool(kinds & {Kind.TEXT, Kind.UNTYPED}))
