"""What is left of the differences once some are excused, and the totals that allow for exactly those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.recon.equality.pairing import Pairing
from tieout.recon.measure.groups import GroupTotals, measure_groups
from tieout.recon.measure.totals import Totals, TotalsQuery
from tieout.recon.plan.columns import Plan
from tieout.recon.roles import ALIASES
from tieout.recon.rows.differences import MISSING, UNEXPECTED, Differences
from tieout.recon.sides import FETCHED_TEXT, Pair, Side

# For each side, the kind of difference in which it has no row.
_ABSENT_IN = (UNEXPECTED, MISSING)


@dataclass(frozen=True)
class Remainder:
    found: Differences
    """Every difference, as the first pass found it."""
    rest: Differences
    """Those that still count, with their newest values."""
    in_flight: Differences | None = None
    accepted: int = 0
    settled: int = 0
    notes: Sequence[str] = ()

    def totals(self, measured: Sequence[Totals], pair: Pair, plan: Plan) -> list[Totals]:
        """Each side's totals without its excused rows."""
        totals = list(measured)
        for sign, rows in self._corrections(pair, plan):
            for side in rows:
                part = TotalsQuery(side, plan.keys, plan.sums, plan.non_null).measure()
                totals[side.role] = totals[side.role].plus(part, sign)
        return totals

    def groups(
        self, measured: Sequence[GroupTotals], pair: Pair, plan: Plan, sums: Sequence[Pairing]
    ) -> list[GroupTotals]:
        """The same, for each group of ``--by``."""
        groups = [dict(side) for side in measured]
        for sign, rows in self._corrections(pair, plan):
            for totals, parts in zip(groups, measure_groups(rows, plan.by, sums), strict=True):
                for label, part in parts.items():
                    totals[label] = totals.get(label, Totals.of_no_rows(sums)).plus(part, sign)
        return groups

    def _corrections(self, pair: Pair, plan: Plan) -> Iterator[tuple[int, Pair]]:
        """Every row that differed is taken out, and those that were not excused are put back as they are now."""
        if self.rest is self.found:
            return
        for sign, differences in ((-1, self.found), (1, self.rest), (1, self.in_flight)):
            if differences is not None:
                yield sign, _as_sides(differences, pair, plan)


def _as_sides(differences: Differences, pair: Pair, plan: Plan) -> Pair:
    def as_side(side: Side) -> Side:
        cells = {key.name: f"k{at}" for at, key in enumerate(differences.keys)}
        cells |= {value.name: f"{ALIASES[side.role]}{at}" for at, value in enumerate(differences.values)}
        fields = {
            pairing.columns[side.role]: (f"CAST({cells[pairing.name]} AS VARCHAR)", FETCHED_TEXT)
            for pairing in (*plan.keys, *plan.measured)
            if pairing.name in cells
        }
        # A manifest's column may be left uncompared. Its total is held against the target as it was read.
        fields = {pairing.columns[side.role]: ("NULL::VARCHAR", FETCHED_TEXT) for pairing in plan.sums} | fields
        rows = differences.relation.where(f"kind <> {_ABSENT_IN[side.role]}")
        return Side(side.role, side.dataset, pair.workspace.engine, rows, fields, is_normal=True)

    return pair.changed(as_side)


def require_compared(measured: Sequence[Pairing], plan: Plan, flag: str) -> None:
    """A total can allow for an excused row only if the row's part of it is known."""
    compared = {pairing.name for pairing in plan.compared}
    for pairing in measured:
        if pairing.name not in compared:
            problem = f"{flag} cannot allow for a row in the totals of {shown(pairing.name)}, which is not compared"
            advice = "Drop its --sum, --non-null or --by, or compare that column too, which --rollup does not."
            raise TieoutError("usage", f"{problem}. {advice}")
