"""Missing rows that share a value which is far rarer in the source as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

from tieout.model.names import printable
from tieout.model.schema import TEXTS, Kind
from tieout.recon.diagnosis.missing_rows import MissingRows
from tieout.recon.diagnosis.pattern import LEAST_ROWS, VALUE_LEAD, Diagnosis, diagnosis
from tieout.recon.equality.pairing import Pairing
from tieout.recon.sides import Pair
from tieout.sql.relation import Relation
from tieout.sql.text import bind

_CATEGORIES = TEXTS | {Kind.INTEGER, Kind.DECIMAL, Kind.BOOLEAN, Kind.DATE, Kind.UUID}
_MOST_NAMED = 2
"""Each further concentration costs another search of every column."""
_SAMPLE_ROWS = 5000
"""A sample of this size is enough to estimate the share of a common value."""
_LEAST_SHARE = 0.3
"""A value that fewer of the unexplained rows hold explains too little to be worth a scan."""

# A surprise is the logarithm of the odds against chance.
_SURPRISE_TO_SCAN = 6
"""About 400 to 1. A value that an estimate puts below this is not counted in the whole source."""
_SURPRISE_TO_NAME = 12
"""About 160,000 to 1. The odds must be long, since the value is the best of many columns."""

# A value is far commoner among the missing rows if its share has doubled, or has gone from most rows to nearly all.
_MOST_ROWS, _NEARLY_ALL_ROWS = 0.8, 0.95
_SMALLEST_SHARE = 1e-12
"""This stands for a share of zero, which has no logarithm."""

_SURVIVORS_ALONE = 1000
"""So many surviving rows can estimate a value's share by themselves."""
_SURVIVORS_WITH_A_SAMPLE = 30
"""So many can do it together with a sample of the source's first rows."""


@dataclass(frozen=True)
class _Concentration:
    pairing: Pairing
    value: str | None
    rows: int
    share_of_source: float
    surprise: float
    test: str
    params: dict[str, object]


def explain_concentrations(missing: MissingRows, unexplained: Relation, show_values: bool) -> Iterator[Diagnosis]:
    for turn in range(_MOST_NAMED):
        left = missing.count_of(unexplained)
        if left < LEAST_ROWS:
            return
        columns = missing.columns_of(_CATEGORIES)
        found = (_concentration(missing, pairing, unexplained, left, f"tie_value_{turn}") for pairing in columns)
        best = max(filter(None, found), key=lambda concentration: concentration.surprise, default=None)
        if best is None:
            return
        detail = _sentence(best, missing.count, show_values)
        yield diagnosis("concentrated", best.pairing.name, best.rows, missing.count, detail)
        unexplained = unexplained.where(f"NOT {best.test}", best.params)


def _sentence(found: _Concentration, total: int, show_values: bool) -> str:
    name = found.pairing.name
    shared = f"have no {name}" if found.value is None else f"share one {name}"
    usual = f"{found.share_of_source:.0%}" if found.share_of_source >= 0.01 else "under 1%"
    sentence = f"Of the missing rows, {found.rows / total:.0%} {shared}, against {usual} of all rows."
    if show_values and found.value is not None and not found.pairing.redacted:
        sentence += f"{VALUE_LEAD}{printable(found.value)}."
    return sentence


def _concentration(
    missing: MissingRows, pairing: Pairing, unexplained: Relation, left: int, parameter: str
) -> _Concentration | None:
    """The column's commonest value among the ``left`` unexplained rows, if it is far commoner than in the source."""
    text = missing.text(pairing)
    if pairing.kind == Kind.DECIMAL:
        text = f"tieout_number({text})"
    value, share = _commonest_value(missing, text, unexplained, left)
    if share < _LEAST_SHARE or share * left < LEAST_ROWS:
        return None
    params: dict[str, object] = {parameter: value}
    test = f"({text} IS NOT DISTINCT FROM {bind(parameter)})"
    among_unexplained = missing.count_of(unexplained.where(test, params))
    among_missing = missing.count_of(missing.relation.where(test, params))
    # If most of these rows are explained already, the rest are only the fringe of that pattern.
    if 2 * among_unexplained < among_missing:
        return None
    for pair, is_whole in missing.sources(pairing):
        alike, size = _count_alike(pair, pairing, value)
        if not is_whole:
            usual = _estimated_share(missing, pairing, value, alike - among_missing, size - missing.count)
            if usual is not None and _surprise(among_unexplained, left, usual) < _SURPRISE_TO_SCAN:
                return None
        elif alike >= among_missing:
            surprise = _surprise(among_unexplained, left, alike / size)
            if surprise > _SURPRISE_TO_NAME:
                return _Concentration(pairing, value, among_missing, alike / size, surprise, test, params)
    return None


def _commonest_value(missing: MissingRows, text: str, rows: Relation, count: int) -> tuple[str | None, float]:
    """The commonest value in a sample of the rows, and its share of that sample."""
    sample = rows.where(f"hash(rowid) % {max(1, count // _SAMPLE_ROWS)} = 0")
    shares = sample.select([f"{text} AS tie_text", "count(*) / sum(count(*)) OVER () AS tie_share"], ["tie_text"])
    found = missing.engine.rows(f"{shares} ORDER BY tie_share DESC, tie_text LIMIT 1", rows.params)
    value, share = found[0] if found else (None, 0.0)
    return value, share


def _estimated_share(
    missing: MissingRows, pairing: Pairing, value: str | None, alike: int, survivors: int
) -> float | None:
    """A value's share of the source, from the surviving rows that reached the workspace, if they can tell."""
    whole = missing.found.whole
    if whole.source.engine.dialect.distributed or survivors < _SURVIVORS_WITH_A_SAMPLE:
        return alike / survivors if survivors >= _SURVIVORS_ALONE else None
    # The survivors lie near differences, so they may be untypical. The first rows may be too, but hardly the same way.
    alike_at_the_start, size = _count_alike(whole, pairing, value, limit=_SAMPLE_ROWS)
    return min(alike / survivors, alike_at_the_start / max(1, size))


def _count_alike(pair: Pair, pairing: Pairing, value: str | None, limit: int | None = None) -> tuple[int, int]:
    """The number of the source's rows that hold the value, and the number of all its rows."""
    side, engine = pair.source, pair.source.engine
    is_local = pair.workspace.hosts(engine)
    text = pair.normal_text(side, pairing) if is_local else engine.dialect.by_code_points(side.text(pairing))
    select = side.relation.select([f"{text} AS tie_text"])
    if limit:
        select = engine.dialect.limit(select, limit)
    rows = Relation(f"({select}) AS tie_texts", params={**side.relation.params, "tie_value": value})
    test = "tie_text IS NULL" if value is None else f"tie_text = {bind('tie_value')}"
    alike, size = engine.scan(rows, [engine.dialect.count_if(test), "COUNT(*)"])
    return int(alike or 0), int(size)


def _surprise(alike: int, size: int, usual: float) -> float:
    """The log of the odds against so many alike rows by chance. It is 0 unless they are far commoner than usual."""
    share = alike / size
    has_doubled = share >= 2 * usual
    became_nearly_all = share >= _NEARLY_ALL_ROWS and usual <= _MOST_ROWS
    if not (has_doubled or became_nearly_all):
        return 0
    from_the_alike = alike * log(share / max(usual, _SMALLEST_SHARE))
    from_the_others = (size - alike) * log((1 - share) / (1 - usual)) if share < 1 else 0
    return from_the_alike + from_the_others
