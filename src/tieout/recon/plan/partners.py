"""Which column of the target each column of the source is compared with."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from tieout.model.errors import TieoutError
from tieout.model.names import match_name, shown
from tieout.model.reading import Names, listed
from tieout.model.schema import TEXTS, Column, Kind
from tieout.recon.arguments import assigned
from tieout.recon.equality.pairing import Pairing, pair_columns
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import SOURCE, TARGET
from tieout.sources.dataset import Dataset
from tieout.sources.text.cell_types import stated_kind
from tieout.sources.text.header import match_loosely


class Partners:
    """A column's partner is the one that ``--map`` names, else that of the same name, else the same but for case.

    Where a side is a text file, names may also differ in their spacing, as ``Sold On`` and ``sold_on`` do.
    """

    def __init__(self, request: ReconcileRequest, source: Dataset, target: Dataset) -> None:
        self.source, self.target = source, target
        self._zones = (request.source_timezone, request.target_timezone)
        self.of = {source.column(old): target.column(new) for old, new in assigned(request.map, "--map").items()}
        """Each source column that has a partner, with that partner."""
        if len(set(self.of.values())) < len(self.of):
            raise TieoutError("usage", "--map gives two columns of the source one column of the target.")
        self._pair_the_rest(lambda name, known: name if name in known else None)
        self._pair_the_rest(match_name)
        self.loosely_paired = self._pair_the_rest(match_loosely) if source.grid or target.grid else []
        self._require_a_partner(request)
        self._redacted = {self.on_either_side(name).column for name in listed(request.redact)}
        self._summed = {source.find(name) for name in listed(request.sum)}

    def _pair_the_rest(self, match: Callable[[str, Collection[str]], str | None]) -> list[Column]:
        """Pair the columns that are each other's only match, and return those of the source."""
        taken = set(self.of.values())
        free = {column.name: column for column in self.target.columns if column not in taken}
        rest = {column.name: column for column in self.source.columns if column not in self.of}
        paired = []
        for name, column in rest.items():
            alike = match(name, free)
            if alike is not None and match(alike, rest) == name:
                self.of[column] = free[alike]
                paired.append(column)
        return paired

    def _require_a_partner(self, request: ReconcileRequest) -> None:
        if self.of:
            return
        # A text file's supposed names may be a row's values, so none is printed.
        if text_file := next((dataset for dataset in (self.target, self.source) if dataset.grid), None):
            advice = "Check that it has a header, and --skip-rows and --delimiter; or use --map."
            raise TieoutError("file", f"{text_file.label} shares no column name with the other side. {advice}")
        if request.rows:
            raise TieoutError("usage", "The sides share no column name. Pair them with --map source_col=target_col.")

    def source_names(self, names: Names) -> list[str]:
        """The source's own spelling of each name, once."""
        return list(dict.fromkeys(self.source.column(name).name for name in listed(names)))

    def on_either_side(self, name: str) -> "SideColumn":
        """The source's column of this name or with a partner of this name. Failing that, the target's."""
        if self.source.find(name) is None and (column := self.target.find(name)):
            partner = next((old for old, new in self.of.items() if new == column), None)
            return SideColumn(SOURCE, partner) if partner else SideColumn(TARGET, column)
        return SideColumn(SOURCE, self.source.column(name))

    def columns(self, name: str) -> tuple[Column, Column]:
        column = self.source.column(name)
        if column not in self.of:
            # If the target has no such name at all, this raises the error that lists its near ones.
            self.target.column(column.name)
            raise TieoutError("not_found", f"Column {shown(name)} has no partner in the target. Pair it with --map.")
        return column, self.of[column]

    def pairing(self, name: str) -> Pairing:
        return self.pairing_of(*self.columns(name))

    def pairing_of(self, source: Column, target: Column) -> Pairing:
        kind = stated_kind(source, target) if self.source.grid and self.target.grid else None
        # A total says that the column holds numbers, however a file quotes them.
        if kind is None or (source in self._summed and kind != Kind.TEXT):
            pairing = pair_columns(source, target, self._zones)
        else:
            pairing = pair_columns(replace(source, kind=kind), replace(target, kind=kind), self._zones)
        if self._may_be_a_code(source, target):
            pairing = replace(pairing, kind=Kind.UNTYPED)
        return replace(pairing, columns=(source, target), redacted=source in self._redacted)

    def _may_be_a_code(self, source: Column, target: Column) -> bool:
        """Digits that were only guessed to be a number must not equal the text ``007``."""
        sides = ((source, self.source, target), (target, self.target, source))
        is_guessed = any(own.whole and own in dataset.guessed and other.kind in TEXTS for own, dataset, other in sides)
        return is_guessed and source not in self._summed


class SideColumn(NamedTuple):
    role: int
    column: Column
