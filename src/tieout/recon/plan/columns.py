"""The plan: which columns are keys, which are totalled and which are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.reading import listed
from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.recon.arguments import assigned, parse_tolerance
from tieout.recon.equality.pairing import Leniency, Pairing
from tieout.recon.plan.partners import Partners, SideColumn
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import SOURCE, TARGET
from tieout.sources.dataset import Dataset


@dataclass(frozen=True)
class Grouping:
    pairing: Pairing
    grain: str | None
    """``day``, ``month``, or None for the value itself."""

    @property
    def name(self) -> str:
        return self.pairing.name + (f":{self.grain}" if self.grain else "")


@dataclass(frozen=True)
class Plan:
    keys: Sequence[Pairing]
    values: Sequence[Pairing] = ()
    """The columns that are compared row by row."""
    sums: Sequence[Pairing] = ()
    non_null: Sequence[Pairing] = ()
    by: Sequence[Grouping] = ()
    one_sided: Sequence[SideColumn] = ()
    not_compared: Sequence[str] = ()
    leniency: Leniency = field(default_factory=Leniency)
    excluding_globs: Sequence[str] = ()
    """The globs of ``--exclude`` that matched a column."""

    @property
    def compared(self) -> list[Pairing]:
        return [*self.keys, *self.values]

    @property
    def measured(self) -> list[Pairing]:
        """The pairings that are totalled, counted or grouped by."""
        return [*self.sums, *self.non_null, *(grouping.pairing for grouping in self.by)]

    @property
    def read(self) -> list[Pairing]:
        """Every pairing whose values are read, and not only counted."""
        return [*self.compared, *self.sums, *(grouping.pairing for grouping in self.by)]


def make_plan(request: ReconcileRequest, partners: Partners) -> Plan:
    plan = Plan(
        keys=[replace(partners.pairing(name), is_key=True) for name in _key_names(request, partners)],
        sums=[_summable(partners.pairing(name)) for name in partners.source_names(request.sum)],
        # Counting compares no values, so any two types will do.
        non_null=[Pairing(partners.columns(name), Kind.OTHER) for name in partners.source_names(request.non_null)],
        by=[_grouping(text, partners) for text in listed(request.by)],
    )
    return _with_values(plan, request, partners) if request.rows or request.fingerprint else plan


def _key_names(request: ReconcileRequest, partners: Partners) -> list[str]:
    if listed(request.key) != ["auto"]:
        return partners.source_names(request.key)
    if declared := declared_key(partners.source, partners.target):
        return [partners.on_either_side(name).column.name for name in declared]
    raise TieoutError("usage", "--key auto found no primary key on either side. Name the key's columns.")


def declared_key(source: Dataset, target: Dataset) -> tuple[str, ...]:
    tables = [dataset.table for dataset in (source, target) if dataset.table]
    return next((key.columns for table in tables for key in table.keys if key.primary), ())


def _summable(pairing: Pairing) -> Pairing:
    for column in pairing.columns:
        if column.kind not in NUMBERS | TEXTS | {Kind.BOOLEAN}:
            raise TieoutError("usage", f"--sum needs numbers, and column {shown(column.name)} is {column.type}.")
    return pairing


def _grouping(text: str, partners: Partners) -> Grouping:
    name, _, grain = text.rpartition(":")
    if grain not in ("day", "month") or not name:
        return Grouping(partners.pairing(text), None)
    pairing = partners.pairing(name)
    if pairing.kind in TEXTS:
        pairing = replace(pairing, kind=Kind.TIMESTAMP)
    if pairing.kind not in INSTANTS:
        raise TieoutError("usage", f"--by {text} needs dates or timestamps, and the column holds neither.")
    return Grouping(pairing, grain)


def _with_values(plan: Plan, request: ReconcileRequest, partners: Partners) -> Plan:
    leniency = Leniency(request.trim, request.ignore_case, request.empty_as_null)
    candidates = _beside_the_key(plan, partners)
    values: dict[str, Pairing] = {}
    one_sided = []
    for role, column in narrowed(candidates, request, partners):
        if role == SOURCE and column in partners.of:
            pairing = partners.pairing_of(column, partners.of[column])
            values[column.name] = replace(pairing, leniency=leniency, exact_precision=request.exact_precision)
        else:
            one_sided.append(SideColumn(role, column))
    if not values and (request.rollup or not plan.keys):
        raise TieoutError("usage", "No column is left to compare. Check --column and --exclude.")
    for name, amount in assigned(request.column_tolerance, "--column-tolerance").items():
        column = partners.source.column(name)
        if column.name not in values:
            raise TieoutError("usage", f"--column-tolerance names {shown(name)}, which is a key or is not compared.")
        values[column.name] = values[column.name].with_tolerance(parse_tolerance(amount, "--column-tolerance"))
    return replace(
        plan,
        values=list(values.values()),
        one_sided=one_sided if request.rows else (),
        not_compared=[column.name for role, column in candidates if role == TARGET or column.name not in values],
        leniency=leniency,
        excluding_globs=[
            name
            for name in listed(request.exclude)
            if _is_glob(name, partners) and _excluded_by(name, candidates, partners)
        ],
    )


def _beside_the_key(plan: Plan, partners: Partners) -> list[SideColumn]:
    """The source's columns that are not in the key, and then the target's that have no partner."""
    keys = {key.columns[SOURCE] for key in plan.keys}
    paired = set(partners.of.values())
    in_source = [SideColumn(SOURCE, column) for column in partners.source.columns if column not in keys]
    return in_source + [SideColumn(TARGET, column) for column in partners.target.columns if column not in paired]


def narrowed(columns: Sequence[SideColumn], request: ReconcileRequest, partners: Partners) -> list[SideColumn]:
    chosen = {partners.on_either_side(name) for name in listed(request.column)} or set(columns)
    if request.rollup:
        chosen = {partners.on_either_side(name) for name in listed(request.sum)}
    excluded = {column for name in listed(request.exclude) for column in _excluded_by(name, columns, partners)}
    return [column for column in columns if column in chosen and column not in excluded]


def _is_glob(name: str, partners: Partners) -> bool:
    """A column's own name is never a glob, whatever characters it holds."""
    is_a_column = any(column.name == name for side in (partners.source, partners.target) for column in side.columns)
    return any(mark in name for mark in "*?") and not is_a_column


def _excluded_by(name: str, columns: Sequence[SideColumn], partners: Partners) -> list[SideColumn]:
    if not _is_glob(name, partners):
        return [partners.on_either_side(name)]
    # Brackets are common in the names of a spreadsheet's columns, so they stand for themselves.
    pattern = name.casefold().replace("[", "[[]")

    def matches(role: int, column: Column) -> bool:
        both = (column, partners.of.get(column, column)) if role == SOURCE else (column,)
        return any(fnmatchcase(one.name.casefold(), pattern) for one in both)

    return [column for column in columns if matches(*column)]
