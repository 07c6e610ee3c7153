"""A model's columns on both sides: how they pair, which are left out, and how the schema changed."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tieout.build_diff.request import DbtDiffRequest
from tieout.build_diff.result import SchemaChange
from tieout.model.names import match_name
from tieout.model.reading import listed
from tieout.model.schema import Column, Table, without_labels
from tieout.recon.arguments import assigned
from tieout.recon.equality.kinds import common_kind


@dataclass(frozen=True)
class ColumnPair:
    """A column in production and in the build. One of the two is None if it was added or removed."""

    before: Column | None
    after: Column | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in (self.before, self.after) if column]

    @property
    def name(self) -> str:
        """Production's name, which is the one that reconcile uses."""
        return self.names[0]

    @property
    def both(self) -> tuple[Column, Column] | None:
        """The two columns, unless one is absent or a change of type keeps their values from being compared."""
        if self.before is None or self.after is None:
            return None
        is_comparable = self.before.type == self.after.type or common_kind(self.before, self.after) is not None
        return (self.before, self.after) if is_comparable else None

    def is_called(self, name: str) -> bool:
        return any(own.casefold() == name.casefold() for own in self.names)

    def matches(self, glob: str) -> bool:
        """As in reconcile's ``--exclude``, brackets stand for themselves."""
        pattern = glob.casefold().replace("[", "[[]")
        return any(fnmatchcase(own.casefold(), pattern) for own in self.names)

    def changes(self) -> Iterator[SchemaChange]:
        before, after = (without_labels(column.type) if column else None for column in (self.before, self.after))
        if self.before is None or self.after is None:
            yield SchemaChange(self.name, "added" if self.after else "removed", before, after)
            return
        if self.before.name != self.after.name:
            yield SchemaChange(self.name, "renamed", self.before.name, self.after.name)
        if before != after:
            yield SchemaChange(self.name, "retyped", before, after)


def pair_up(production: Table, build: Table, request: DbtDiffRequest) -> list[ColumnPair]:
    """By name, then by ``--map``, and then by a name that differs only in case."""
    free = {column.name: column for column in build.columns}
    partners = {column: free.pop(column.name) for column in production.columns if column.name in free}
    renames = {old.casefold(): new for old, new in assigned(request.map, "--map").items()}
    for column in production.columns:
        wanted = renames.get(column.name.casefold(), column.name)
        if column not in partners and (name := match_name(wanted, free) or match_name(column.name, free)):
            partners[column] = free.pop(name)
    paired = [ColumnPair(column, partners.get(column)) for column in production.columns]
    return paired + [ColumnPair(None, column) for column in free.values()]


def called(pairs: Iterable[ColumnPair], name: str) -> list[ColumnPair]:
    """The columns with exactly this name, or else those whose name differs only in case."""
    alike = [pair for pair in pairs if pair.is_called(name)]
    return [pair for pair in alike if name in pair.names] or alike


def excluded(pairs: Sequence[ColumnPair], request: DbtDiffRequest) -> list[ColumnPair]:
    found: set[ColumnPair] = set()
    for name in listed(request.exclude):
        found.update(called(pairs, name) or (pair for pair in pairs if pair.matches(name)))
    return [pair for pair in pairs if pair in found]


def unchosen(pairs: Sequence[ColumnPair], key: Collection[ColumnPair], request: DbtDiffRequest) -> list[ColumnPair]:
    """The columns that ``--column`` leaves out. A model that has none of those it names is compared whole."""
    chosen = {pair for name in listed(request.column) for pair in called(pairs, name)}
    return [pair for pair in pairs if pair not in chosen and pair not in key] if chosen else []


def renamed(pairs: Iterable[ColumnPair]) -> Mapping[str, str]:
    return {pair.names[0]: pair.names[-1] for pair in pairs if len(set(pair.names)) > 1}
