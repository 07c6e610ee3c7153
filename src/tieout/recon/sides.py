"""The two sides' rows wherever they now are, and fetching them into the workspace."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

from tieout.engines.base import LONGEST_VALUE, Engine
from tieout.engines.dialect import Dialect
from tieout.engines.packing import pack, unpack
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, Kind
from tieout.recon.equality.conditions import normal_form
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import ROLES, SOURCE, TARGET, other_role
from tieout.sources.dataset import Dataset
from tieout.sources.normal_forms import MACROS, TEXT, Normalised
from tieout.sources.parquet.reader import find_damage
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import Params, every

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")
Field = tuple[str, Column]
"""A value's SQL, and the column that describes it there."""

FETCHED_TEXT = Column("fetched", "VARCHAR", Kind.UNTYPED)
"""How the workspace holds every value that was fetched."""


@dataclass(frozen=True)
class Side:
    """Some or all of a dataset's rows, in the dataset's own engine or in the workspace."""

    role: int
    dataset: Dataset
    engine: Engine
    relation: Relation
    fields: Mapping[Column, Field] | None = None
    """Where each of the dataset's columns is, if ``relation`` does not have them by their own names."""
    fetched_rows: int | None = None
    is_normal: bool = False
    """Whether the fields hold text that is in its normal form already."""

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    def field(self, pairing: Pairing) -> Field:
        column = pairing.columns[self.role]
        if self.fields:
            return self.fields[column]
        if self.dataset.grid and column in self.dataset.made:
            return self.dialect.quote(column.name), FETCHED_TEXT
        return self.dialect.value(column), column

    def value(self, pairing: Pairing) -> str:
        value, _ = self.field(pairing)
        return value

    def text(self, pairing: Pairing) -> str:
        return self.dialect.text(*self.field(pairing))

    def packed(self, pairings: Iterable[Pairing], prefix: str = "") -> str:
        return pack(self.dialect, map(self.field, pairings), prefix)

    def stream_packed(self, pairings: Sequence[Pairing]) -> Generator["pa.Array", None, None]:
        """The rows, batch by batch, each as one text. Read it to the end, or close it."""
        select = self.relation.select([f"{self.packed(pairings)} AS tie_row"])
        with closing(self.engine.stream(select, self.relation.params)) as batches:
            for batch in batches:
                yield batch.column(0)

    def has_key(self, keys: Sequence[Pairing]) -> str:
        """Whether no part of a row's key is NULL. It is false if there is no key."""
        # The test is never IS NULL, which some engines make true of a zero date.
        return every(f"{self.value(key)} IS NOT NULL" for key in keys) if keys else "1 = 0"

    def is_unique(self, keys: Sequence[Pairing]) -> bool:
        """Whether the dataset's engine enforces that these columns never repeat."""
        return self.dataset.is_unique([key.columns[self.role] for key in keys])

    def where(self, condition: str, params: Params | None = None) -> "Side":
        return replace(self, relation=self.relation.where(condition, params))

    def renamed(self, pairings: Sequence[Pairing], prefix: str, relation: Relation | None = None) -> "Side":
        """The side in a relation that has these columns' values under numbered names."""
        fields = {}
        for at, pairing in enumerate(pairings):
            _, column = self.field(pairing)
            fields[pairing.columns[self.role]] = (f"{prefix}{at}", column)
        return replace(self, relation=relation or self.relation, fields=fields)


@dataclass(frozen=True)
class Remaining:
    """The rows that are left once those that are the same on both sides were set aside. No key of those repeats."""

    pair: "Pair"
    set_aside: int


@dataclass(frozen=True)
class Pair:
    source: Side
    target: Side
    workspace: Workspace
    remaining: Remaining | None = None
    """Set if opening the sides showed already which rows may differ. A pair that is made from this one has none."""

    @classmethod
    def of(cls, source: Dataset, target: Dataset, workspace: Workspace) -> "Pair":
        return cls(
            Side(SOURCE, source, source.engine, source.relation),
            Side(TARGET, target, target.engine, target.relation),
            workspace,
        )

    def __iter__(self) -> Iterator[Side]:
        return iter((self.source, self.target))

    def __getitem__(self, role: int) -> Side:
        return (self.source, self.target)[role]

    def opposite(self, side: Side) -> Side:
        return self[other_role(side.role)]

    @property
    def shares_engine(self) -> bool:
        return self.source.engine is self.target.engine

    def is_in_workspace(self, side: Side) -> bool:
        return self.workspace.hosts(side.engine)

    @property
    def params(self) -> dict[str, object]:
        return {**self.source.relation.params, **self.target.relation.params}

    # Working on both sides

    def each(self, work: Callable[[Side], T]) -> list[T]:
        """Do something for both sides at once. If one fails, the other is cancelled and the error names the side."""

        def named(side: Side) -> T:
            try:
                with self.naming_damaged_files():
                    return work(side)
            except TieoutError as error:
                self.workspace.run.check()
                message = f"{ROLES[side.role].title()}: {side.dataset.label}: {error}"
                raise TieoutError(error.type, message, error.code) from None

        if self.shares_engine:
            return [named(side) for side in self]
        return self.workspace.run.together([lambda: named(self.source), lambda: named(self.target)])

    def map(self, change: Callable[[Side], Side]) -> "Pair":
        """As ``each``, for work that gives a new side."""
        source, target = self.each(change)
        return Pair(source, target, self.workspace)

    def changed(self, change: Callable[[Side], Side]) -> "Pair":
        """As ``map``, for a change that sends no query."""
        return Pair(change(self.source), change(self.target), self.workspace)

    @contextmanager
    def naming_damaged_files(self) -> Iterator[None]:
        """Turn a failed query into the name of the corrupt Parquet file behind it, if there is one."""
        try:
            yield
        except TieoutError as error:
            if error.type not in ("query", "data"):
                raise
            files = [file for side in self for file in side.dataset.files if file.format == "parquet"]
            raise find_damage(files, self.workspace) or error from None

    # The forms in which values are compared

    def native_type(self, pairing: Pairing) -> str | None:
        (_, source), (_, target) = (side.field(pairing) for side in self)
        return pairing.native_type((source, target))

    def compared_form(self, side: Side, pairing: Pairing) -> Normalised:
        """For a side in the workspace: its value in a native type where one fits both sides, else as normal text."""
        if native := self.native_type(pairing):
            return Normalised(f"CAST({side.value(pairing)} AS {native})")
        return self.normal_text(side, pairing)

    def normal_text(self, side: Side, pairing: Pairing) -> Normalised:
        """For a side in the workspace: its value as text in its normal form."""
        self.workspace.define(MACROS)
        # A text file's cells got their normal form when they were given their kinds.
        if side.dataset.grid or side.is_normal:
            return Normalised(side.value(pairing))
        return Normalised(side.text(pairing), normal_form(pairing, side.role, TEXT))

    def comparable(self, side: Side, pairing: Pairing) -> str:
        """For a side in any engine: a form that is the same on both sides only if the values' texts are."""
        _, other = self.opposite(side).field(pairing)
        return side.dialect.comparable(*side.field(pairing), other)

    def key_forms(self, side: Side, keys: Sequence[Pairing]) -> list[str]:
        """The key's parts as they are joined and grouped where the side now is."""
        awaits_python = not side.fields and any(key.needs_python for key in keys)
        if self.is_in_workspace(side) and not awaits_python:
            return [str(self.compared_form(side, key)) for key in keys]
        return [self.comparable(side, key) for key in keys]

    def fetch(self, pairings: Sequence[Pairing], *, copy: bool = False) -> "Pair":
        """Both sides in the workspace. Rows that are there already stay as they are, unless ``copy`` is set."""
        self.workspace.run.progress("Reading rows")
        return self.map(lambda side: _fetch(side, pairings, self.workspace, copy=copy))

    def fetch_in_turn(self, pairings: Sequence[Pairing]) -> "Pair":
        """As ``fetch``, but an error does not stop the run, so the caller may go on after one."""
        return self.changed(lambda side: _fetch(side, pairings, self.workspace, copy=False))


def distinct_columns(side: Side, pairings: Sequence[Pairing]) -> list[Pairing]:
    """A column that is in several pairings is fetched once, for the first."""
    by_column: dict[Column, Pairing] = {}
    for pairing in pairings:
        by_column.setdefault(pairing.columns[side.role], pairing)
    return list(by_column.values())


def _fetch(side: Side, pairings: Sequence[Pairing], workspace: Workspace, *, copy: bool) -> Side:
    pairings = distinct_columns(side, pairings)
    # Wide rows are copied to Parquet, which does not hold every type.
    as_text = (copy and workspace.is_wide) or any(pairing.needs_python for pairing in pairings)
    if as_text or not workspace.hosts(side.engine):
        with closing(side.stream_packed(pairings)) as batches:
            return load_packed(side, batches, pairings, workspace)
    if not copy:
        return side
    select = side.relation.select(aliased(map(side.value, pairings), "tie_"))
    return side.renamed(pairings, "tie_", workspace.keep(select, side.relation.params))


def load_packed(side: Side, packed: Iterator["pa.Array"], pairings: Sequence[Pairing], workspace: Workspace) -> Side:
    """Packed rows as a side in the workspace."""
    relation, count = workspace.spill((unpacked(rows, side, pairings) for rows in packed), len(pairings))
    fields = {pairing.columns[side.role]: (f"tie_{at}", FETCHED_TEXT) for at, pairing in enumerate(pairings)}
    return Side(side.role, side.dataset, workspace.engine, relation, fields, count)


def unpacked(rows: "pa.Array", side: Side, pairings: Sequence[Pairing]) -> list["pa.Array"]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if rows.nbytes > LONGEST_VALUE and pc.max(pc.binary_length(rows)).as_py() > LONGEST_VALUE:
        raise TieoutError("limit", "A row is over the limit of 64 MB. Compare a hash of its longest column instead.")
    try:
        columns = unpack(rows, len(pairings))
    except pa.ArrowInvalid:
        raise TieoutError("data", f"{side.engine.connection.scope} cut a row short. Compare fewer columns.") from None
    for at, pairing in enumerate(pairings):
        if pairing.needs_python:
            texts = (pairing.normalise_in_python(side.role, text) for text in columns[at].to_pylist())
            columns[at] = pa.array(texts, pa.large_string())
    return columns
