"""Patterns in changed cells. Each column's best pattern takes its rows, and the search goes on in the rest."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tieout.engines.base import Engine
from tieout.model.schema import Kind
from tieout.recon.diagnosis.cell_patterns import Pattern, Shared, patterns_for
from tieout.recon.diagnosis.pattern import (
    FEWEST_SEEN,
    FIGURE_LEAD,
    LEAST_ROWS,
    Diagnosis,
    diagnosis,
    portion,
    stands_out,
)
from tieout.recon.diagnosis.swaps import find_swaps
from tieout.recon.equality.pairing import Pairing
from tieout.recon.rows.differences import Differences
from tieout.sql.relation import Relation, aliased

_SAMPLE_ROWS = 2_000
"""About this many of a column's changed cells propose a pattern."""
_MOST_COLUMNS = 50
"""Each column costs a few queries, so only those with the most changes are searched."""
_MOST_PER_COLUMN = 4
"""A longer list of patterns would hide the causes that matter."""
_LEAST_VALUES = 3
"""A factor or offset that applies to fewer different values than this would give those values away."""
_DWARFS = 1000
"""An offset this many times the size of one side's values is, near enough, the other side's value."""


@dataclass(frozen=True)
class _Cells:
    """A column's changed cells that nothing has explained yet, as ``s`` and ``t``, with the row's ``n``."""

    found: Differences
    relation: Relation
    left: int
    """The number of these cells."""
    total: int
    """The number of all the column's changed cells."""

    def without(self, test: str, params: Mapping[str, object], rows: int) -> "_Cells":
        rest = self.relation.where(f"NOT coalesce({test}, false)", params)
        return replace(self, relation=rest, left=self.left - rows)


def explain_cells(found: Differences, show_values: bool) -> Iterator[Diagnosis]:
    changed = found.counts.columns
    totals = {at: changed[pairing.name].changed for at, pairing in enumerate(found.values) if pairing.name in changed}
    swaps = find_swaps(found, totals)
    searched = {at for at, _ in Counter(totals).most_common(_MOST_COLUMNS)}
    for at, total in totals.items():
        pairing, rows = found.values[at], found.relation.where(f"x{at}")
        swapped = 0
        if swap := swaps.get(at):
            swapped = swap.rows
            where = portion(swapped, total, "changed row")
            detail = f"In {where}, {pairing.name} and {found.values[swap.other].name} changed places."
            yield diagnosis("columns_swapped", pairing.name, swapped, total, detail)
            rows = rows.where(f"NOT {swap.test}")
        cells = Relation(f"({rows.select([f's{at} AS s', f't{at} AS t', 'rowid AS n'])})")
        if at in searched and total >= FEWEST_SEEN:
            yield from _explain_column(_Cells(found, cells, total - swapped, total), pairing, show_values)


def _explain_column(cells: _Cells, pairing: Pairing, show_values: bool) -> Iterator[Diagnosis]:
    patterns = patterns_for(pairing, may_be_times=pairing.kind == Kind.UNTYPED and _look_like_times(cells))
    for turn in range(_MOST_PER_COLUMN):
        proposal = _propose(cells, patterns) if cells.left else None
        if proposal is None:
            return
        pattern, shared = proposal
        params = {f"tie_{turn}_{at}": value for at, value in enumerate(shared)}
        test = pattern.test(list(params))
        explained = cells.relation.where(test, params)
        (rows,) = cells.found.workspace.engine.scan(explained, ["count(*)"])
        if not stands_out(rows, cells.left, cells.total, pattern.least_share, pattern.least_rows):
            return
        opening = f"In {portion(rows, cells.total, 'changed row')}, {pairing.name}"
        detail = f"{opening} {pattern.phrase(())}."
        if rows >= LEAST_ROWS and not pairing.redacted:
            if not _gives_away_a_value(pattern, shared, explained, cells.found.workspace.engine):
                detail = f"{opening} {pattern.phrase(shared)}."
            elif show_values:
                detail += f"{FIGURE_LEAD}{pattern.phrase(shared)}."
        yield diagnosis(pattern.name, pairing.name, rows, cells.total, detail)
        cells = cells.without(test, params, rows)


def _look_like_times(cells: _Cells) -> bool:
    """Reading a text as a time takes a fifth of a second to plan, which is spared where no cell could be one."""
    (any_do,) = cells.found.workspace.engine.scan(cells.relation, ["bool_or(regexp_matches(s, '[0-9][-:][0-9]'))"])
    return bool(any_do)


def _gives_away_a_value(pattern: Pattern, shared: Shared, explained: Relation, engine: Engine) -> bool:
    """Whether a factor, offset or shift would tell a row's value, as an offset does where the source is all 0."""
    if pattern.measure is None:
        return False
    by_value = Relation(f"({explained.select(['count(*) AS alike'], ['s'])})", params=explained.params)
    different_values, rows_of_the_commonest, rows = engine.scan(by_value, ["count(*)", "max(alike)", "sum(alike)"])
    if different_values < _LEAST_VALUES or 2 * rows_of_the_commonest > rows:
        return True
    if pattern.sizes is None:
        return False
    offset = abs(shared[0])
    medians = engine.scan(explained, [f"approx_quantile(abs({size}), 0.5)" for size in pattern.sizes])
    return any(median is not None and offset > _DWARFS * median for median in medians)


def _propose(cells: _Cells, patterns: Sequence[Pattern]) -> tuple[Pattern, Shared] | None:
    """The pattern that covers most of a sample. If several cover as much, it is the one listed first."""
    sample = cells.relation.where(f"hash(n) % {max(1, cells.left // _SAMPLE_ROWS)} = 0")
    select = sample.select(aliased(pattern.signature for pattern in patterns))
    rows = cells.found.workspace.engine.rows(select, sample.params)
    best, most = None, 0
    for pattern, signatures in zip(patterns, zip(*rows, strict=True), strict=False):
        shared, count = pattern.commonest(Counter(signature for signature in signatures if signature is not None))
        estimate = count * cells.left // len(rows)
        if count > most and stands_out(estimate, cells.left, cells.total, pattern.least_share, pattern.least_rows):
            best, most = (pattern, shared), count
    return best
