"""Missing rows that lie together in the order of one column, with no surviving row among them.

The missing rows' values are cut at their quantiles. Counting the missing rows and the source's rows above each cut
then tells, for any two cuts, how many rows between them were lost and how many survived.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log
from typing import Any, Literal, NamedTuple

from tieout.engines.base import Engine
from tieout.model.schema import INSTANTS, TEXTS, Kind
from tieout.recon.diagnosis.missing_rows import MissingRows
from tieout.recon.diagnosis.pattern import FEWEST_INFERRED, LEAST_ROWS, LEAST_SHARE
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import SOURCE
from tieout.recon.sides import Pair
from tieout.sql.relation import Relation
from tieout.sql.text import bind

_QUANTILES = 16
"""More would place a stretch's ends better, but each adds two counts to the scan of the source."""
_SAMPLE_ROWS = 20_000
"""The quantiles are taken from about this many rows, since they need not be exact."""
_SLACK_SECONDS = 0.002
"""Engines round seconds differently, so a cut in time is this wide on either side."""
_MOST_BY_CHANCE = 1e-3
"""A stretch is named only if rows that were lost at random would form it less often than this."""

Order = Literal["time", "integer", "text"]


@dataclass(frozen=True)
class Stretch:
    pairing: Pairing
    rows: int
    test: str
    params: dict[str, object]

    def taken_from(self, rows: Relation) -> Relation:
        """The rows that lie outside the stretch."""
        return rows.where(f"NOT coalesce({self.test}, false)", self.params)


class _Cut(NamedTuple):
    """The names under which a cut's two edges are bound. The edges differ only for times."""

    low: str
    high: str


class _Above(NamedTuple):
    """Counts of the rows above a cut, with and without those that lie on it."""

    inclusive: int
    exclusive: int


class _Span(NamedTuple):
    """The positions of a stretch's first and last cut."""

    first: int
    last: int


def find_stretch(missing: MissingRows, pairing: Pairing, unexplained: Relation, *, newest: bool) -> Stretch | None:
    """The longest stretch of a column's values in which every row is missing. With ``newest``, none may follow it."""
    order = _order_of(missing, pairing, newest)
    if order is None:
        return None
    place = _sortable(missing.text(pairing), order)
    left, with_a_value = missing.engine.scan(unexplained, ["count(*)", f"count({place})"])
    if with_a_value < FEWEST_INFERRED:
        return None
    values = _quantiles(missing.engine, unexplained, place, with_a_value)
    cuts, edges = _cuts_at(values, order, prefix="tie_new" if newest else "tie_key")
    lost = _counts_above(missing.engine, missing.relation, place, cuts, edges)
    for pair, is_whole in missing.sources(pairing):
        source_place = _place_in_source(pair, pairing, order)
        in_source = _counts_above(pair.source.engine, pair.source.relation, source_place, cuts, edges)
        span = _longest_span(missing, lost, in_source, left, newest)
        if span is None:
            return None
        test = f"{place} >= {bind(cuts[span.first].low)} AND {place} <= {bind(cuts[span.last].high)}"
        rows = missing.count_of(unexplained.where(test, edges))
        is_large_enough = rows >= max(LEAST_ROWS, LEAST_SHARE * left) or rows == missing.count
        if is_whole and is_large_enough:
            return Stretch(pairing, rows, test, edges)
    return None


def _order_of(missing: MissingRows, pairing: Pairing, newest: bool) -> Order | None:
    """How the column's values are put in order, if they can be."""
    if pairing.kind in INSTANTS:
        return "time"
    if newest:
        # A text file's column of no known kind may hold times.
        return "time" if missing.found.whole.source.dataset.grid else None
    if pairing.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.UNTYPED):
        fits_a_bigint = f"regexp_full_match({missing.text(pairing)}, '-?[0-9]{{1,18}}')"
        (all_fit,) = missing.engine.scan(missing.relation, [f"bool_and({fits_a_bigint})"])
        if all_fit:
            return "integer"
    return "text" if pairing.kind in TEXTS else None


def _sortable(text: str, order: Order) -> str:
    """SQL that turns text in the workspace into something that sorts in this order."""
    if order == "time":
        return f"epoch(TRY_CAST({text} AS TIMESTAMP))"
    return f"TRY_CAST({text} AS BIGINT)" if order == "integer" else text


def _place_in_source(pair: Pair, pairing: Pairing, order: Order) -> str:
    """As ``_sortable``, for the source's own column."""
    side, dialect = pair.source, pair.source.engine.dialect
    value, column = side.field(pairing)
    if order == "time" and column.kind in INSTANTS and not pairing.zones[SOURCE]:
        return dialect.epoch_seconds(value, column)
    if order == "integer" and column.kind in (Kind.INTEGER, Kind.DECIMAL):
        return value
    if pair.workspace.hosts(side.engine):
        return _sortable(str(pair.normal_text(side, pairing)), order)
    return dialect.by_code_points(side.text(pairing))


def _quantiles(engine: Engine, rows: Relation, place: str, count: int) -> list[Any]:
    """The quantiles of a sample, with the exact ends, in order and without repeats."""
    sample = rows.where(f"hash(rowid) % {max(1, count // _SAMPLE_ROWS)} = 0")
    fractions = [step / _QUANTILES for step in range(_QUANTILES + 1)]
    (inner,) = engine.scan(sample, [f"quantile_disc({place}, {fractions})"])
    lowest, highest = engine.scan(rows, [f"min({place})", f"max({place})"])
    return sorted({lowest, *(inner or []), highest})


def _cuts_at(values: Sequence[Any], order: Order, prefix: str) -> tuple[list[_Cut], dict[str, object]]:
    """A cut at each value, and the parameters that hold the cuts' edges."""
    cuts = []
    edges: dict[str, object] = {}
    for at, value in enumerate(values):
        cut = _Cut(f"{prefix}_low_{at}", f"{prefix}_high_{at}")
        cuts.append(cut)
        edges[cut.low] = value - _SLACK_SECONDS if order == "time" else value
        edges[cut.high] = value + _SLACK_SECONDS if order == "time" else value
    return cuts, edges


def _counts_above(
    engine: Engine, rows: Relation, place: str, cuts: Sequence[_Cut], edges: dict[str, object]
) -> list[_Above]:
    placed = Relation(f"({rows.select([f'{place} AS tie_place'])}) AS tie_placed", params={**rows.params, **edges})
    tests = {}
    for cut in cuts:
        tests[cut.low] = f"tie_place >= {bind(cut.low)}"
        tests[cut.high] = f"tie_place > {bind(cut.high)}"
    found = engine.scan(placed, [engine.dialect.count_if(test) for test in tests.values()])
    counts = {name: int(count or 0) for name, count in zip(tests, found, strict=True)}
    return [_Above(counts[cut.low], counts[cut.high]) for cut in cuts]


def _longest_span(
    missing: MissingRows, lost: Sequence[_Above], in_source: Sequence[_Above], left: int, newest: bool
) -> _Span | None:
    """The two cuts that have the most missing rows between them, and no surviving row."""
    survivors = [
        _Above(source.inclusive - gone.inclusive, source.exclusive - gone.exclusive)
        for source, gone in zip(in_source, lost, strict=True)
    ]
    positions = range(len(lost))
    spans = [(first, positions[-1]) for first in positions] if newest else combinations(positions, 2)
    best, most_rows = None, 0
    for first, last in spans:
        rows = lost[first].inclusive - lost[last].exclusive
        # The newest rows have no upper end, so every survivor above the first cut counts against them.
        past_the_end = _Above(0, 0) if newest else survivors[last]
        inside = survivors[first].exclusive - past_the_end.inclusive
        on_the_edges = survivors[first].inclusive - past_the_end.exclusive - inside
        is_unbroken = inside == 0 and on_the_edges <= rows
        is_longest = rows > most_rows and rows >= LEAST_SHARE * left
        if is_unbroken and is_longest and _is_unlikely_by_chance(missing, rows, newest):
            best, most_rows = _Span(first, last), rows
    return best


def _is_unlikely_by_chance(missing: MissingRows, rows: int, newest: bool) -> bool:
    """Whether so many rows would hardly lie together if rows were lost at random."""
    log_share_lost = log(missing.count / missing.source_count)
    if newest:
        return rows * log_share_lost < log(_MOST_BY_CHANCE)
    # Any missing row could start a range, and each further row of it must be missing too.
    return (rows - 1) * log_share_lost + log(missing.count) < log(_MOST_BY_CHANCE)
