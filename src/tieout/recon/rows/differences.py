"""The exact comparison of rows, in the workspace. It leaves a table of the differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tieout.engines.workspace import Workspace
from tieout.recon.equality.conditions import Reduction, are_equal, as_shown, lenient_form, reduced
from tieout.recon.equality.pairing import Pairing, Pushdown
from tieout.recon.measure.keys import Unmatched
from tieout.recon.roles import ALIASES, SIGNS, SOURCE, TARGET, other_role
from tieout.recon.rows.long_values import is_heavy, with_long_values_shortened
from tieout.recon.sides import Pair, Side
from tieout.sources.normal_forms import MACROS, Normalised, select_normalised
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import Params, every, some

CHANGED, MISSING, UNEXPECTED = 0, 1, 2
KINDS = ("changed", "missing", "unexpected")


@dataclass(frozen=True)
class ColumnChanges:
    changed: int
    to_null: int
    from_null: int


@dataclass(frozen=True)
class RowCounts:
    changed: int = 0
    missing: int = 0
    unexpected: int = 0
    unmatched: Unmatched = field(default=Unmatched(0, 0))
    """Those of the missing and of the unexpected rows in which no part of the key is NULL."""
    columns: Mapping[str, ColumnChanges] = field(default_factory=dict)
    """For each column that changed."""

    @property
    def in_all(self) -> int:
        return self.changed + self.missing + self.unexpected


@dataclass(frozen=True)
class Differences:
    """A table in the workspace with a row for each difference.

    | Column | Holds |
    | ``kind`` | ``CHANGED``, ``MISSING`` or ``UNEXPECTED`` |
    | ``k0``, ``k1`` and so on | the parts of the key |
    | ``s0`` and ``t0``, and so on | the source's and the target's value of each compared column |
    | ``x0`` and so on | whether those two differ, in a changed row |
    | ``is_repeat`` | whether the key repeats on either side, so that its rows were compared as multisets |
    | ``is_shared`` | whether such a key is on both sides |
    """

    workspace: Workspace
    relation: Relation
    keys: Sequence[Pairing]
    values: Sequence[Pairing]
    shortened: bool = False
    """Whether long values stand as their start and their hash."""

    def scan(self, aggregates: Sequence[str], where: str = "true", params: Params | None = None) -> list[Any]:
        return self.workspace.engine.scan(self.relation.where(where, params), aggregates)

    @property
    def key_names(self) -> list[str]:
        return [f"k{at}" for at in range(len(self.keys))]

    @property
    def has_key(self) -> str:
        """Whether no part of a row's key is NULL. It is false if there is no key."""
        return every(f"{name} IS NOT NULL" for name in self.key_names) if self.keys else "false"

    def select(self, where: str = "true") -> str:
        return self.relation.where(where).select(_column_names(self.keys, self.values))

    def only(self, condition: str, params: Params | None = None) -> "Differences":
        return replace(self, relation=self.workspace.keep(self.select(condition), params))

    def together_with(self, others: "Differences") -> "Differences":
        relation = self.workspace.keep(f"{self.select()} UNION ALL {others.select()}")
        return replace(self, relation=relation, shortened=self.shortened or others.shortened)

    @cached_property
    def counts(self) -> RowCounts:
        is_missing, is_unexpected = f"kind = {MISSING}", f"kind = {UNEXPECTED}"
        tests = [f"kind = {CHANGED}", is_missing, is_unexpected]
        tests += [f"{kind} AND {self.has_key} AND NOT is_repeat" for kind in (is_missing, is_unexpected)]
        found = self.scan([f"count(*) FILTER ({test})" for test in (*tests, "is_repeat")])
        changed, missing, unexpected, missing_keys, extra_keys, repeats = (count or 0 for count in found)
        if repeats:
            keys = f"count(DISTINCT ({', '.join(self.key_names)}))"
            lone = [f"{keys} FILTER ({kind})" for kind in (is_missing, is_unexpected)]
            only_in_source, only_in_target = self.scan(lone, "is_repeat AND NOT is_shared")
            missing_keys += only_in_source
            extra_keys += only_in_target
        columns = self._count_columns() if changed else {}
        return RowCounts(changed, missing, unexpected, Unmatched(missing_keys, extra_keys), columns)

    def _count_columns(self) -> dict[str, ColumnChanges]:
        tests = []
        for at in range(len(self.values)):
            tests += [f"x{at}", f"x{at} AND t{at} IS NULL", f"x{at} AND s{at} IS NULL"]
        counts = self.scan([f"sum(CAST({test} AS INTEGER))" for test in tests], f"kind = {CHANGED}")
        return changed_columns(self.values, counts)


def changed_columns(values: Sequence[Pairing], counts: Sequence[int]) -> dict[str, ColumnChanges]:
    """``counts`` has the three fields of ``ColumnChanges`` for each column in turn."""
    numbers = iter(counts)
    found = {value.name: ColumnChanges(next(numbers), next(numbers), next(numbers)) for value in values}
    return {name: changes for name, changes in found.items() if changes.changed}


def _column_names(keys: Sequence[Pairing], values: Sequence[Pairing]) -> list[str]:
    names = ["kind", *(f"k{at}" for at in range(len(keys)))]
    names += [f"{part}{at}" for part in (*ALIASES, "x") for at in range(len(values))]
    return [*names, "is_repeat", "is_shared"]


def no_differences(workspace: Workspace, keys: Sequence[Pairing], values: Sequence[Pairing]) -> Differences:
    columns = ", ".join(f"NULL AS {name}" for name in (*_column_names(keys, values), "rowid"))
    return Differences(workspace, Relation(f"(SELECT {columns} LIMIT 0)"), keys, values)


def find_differences(
    pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing], has_null_keys: bool, repeated: Relation | None
) -> Differences:
    """Both sides must be in the workspace. Only the keys that ``repeated`` lists, as ``k0`` and so on, may repeat."""
    workspace = pair.workspace
    workspace.run.progress("Comparing rows")
    workspace.define(MACROS)
    shortened = is_heavy(pair, values)
    if shortened:
        pair = with_long_values_shortened(pair, keys, values)
    unique = pair.changed(lambda side: side.where(f"NOT {_repeats(pair, side, keys, repeated)}")) if repeated else pair
    selects = [_paired(unique, keys, values)] if keys else []
    if has_null_keys or not keys:
        keyless = pair.changed(lambda side: side.where(f"NOT {side.has_key(keys)}")) if keys else pair
        selects.append(_left_over(keyless, keys, values))
    select = f"SELECT *, false AS is_repeat, false AS is_shared FROM ({' UNION ALL '.join(selects)})"
    if repeated:
        select += f" UNION ALL {_left_over_of_repeats(pair, keys, values, repeated)}"
    return Differences(workspace, workspace.keep(select, pair.params), keys, values, shortened)


# Rows whose key repeats


def _repeats(pair: Pair, side: Side, keys: Sequence[Pairing], repeated: Relation) -> str:
    """Whether a row's key is among the repeated ones. It is never NULL."""
    listed = repeated.select(f"k{at}" for at in range(len(keys)))
    return f"({side.has_key(keys)} AND ({', '.join(pair.key_forms(side, keys))}) IN ({listed}))"


def _left_over_of_repeats(pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing], repeated: Relation) -> str:
    rows = pair.changed(lambda side: side.where(_repeats(pair, side, keys, repeated)))
    on = every(f"d.k{at} = r.k{at}" for at in range(len(keys)))
    joined = f"({_left_over(rows, keys, values)}) AS d LEFT JOIN {repeated.source} AS r ON {on}"
    return f"SELECT d.*, true AS is_repeat, coalesce(r.is_shared, false) AS is_shared FROM {joined}"


# Rows with a key


def _paired(pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing]) -> str:
    """Rows paired by key. Values are normalised and judged only in the rows that are not identical."""
    source, target = (_keyed_rows(pair, side, keys, values) for side in pair)
    on = every(f"s.tie_k{at} = t.tie_k{at}" for at in range(len(keys)))
    join = Relation(f"({source}) AS s FULL JOIN ({target}) AS t ON {on}")
    joined = pair.changed(lambda side: side.renamed(values, f"{ALIASES[side.role]}.tie_v"))

    kind = f"if(t.tie_k0 IS NULL, {MISSING}, if(s.tie_k0 IS NULL, {UNEXPECTED}, {CHANGED}))::TINYINT"
    columns = {"kind": Normalised(kind)}
    columns |= {f"k{at}": Normalised(f"coalesce(s.tie_k{at}, t.tie_k{at})") for at in range(len(keys))}
    for side in joined:
        columns |= {f"{ALIASES[side.role]}{at}": joined.compared_form(side, value) for at, value in enumerate(values)}
    identical = every([f"{kind} = {CHANGED}", *(_is_identical(joined, value) for value in values)])
    candidates = select_normalised(join.where(f"NOT {identical}"), columns)

    flags = [
        f"kind = {CHANGED} AND NOT {are_equal(value, f's{at}', f't{at}')} AS x{at}" for at, value in enumerate(values)
    ]
    differs = some([f"kind <> {CHANGED}", *(f"x{at}" for at in range(len(values)))])
    # OFFSET keeps the planner from working each flag out twice, for the filter and for the result.
    return f"SELECT * FROM (SELECT {', '.join(['*', *flags])} FROM ({candidates}) OFFSET 0) WHERE {differs}"


def _keyed_rows(pair: Pair, side: Side, keys: Sequence[Pairing], values: Sequence[Pairing]) -> str:
    columns = [*aliased(pair.key_forms(side, keys), "tie_k"), *aliased(map(side.value, values), "tie_v")]
    return side.relation.where(side.has_key(keys)).select(columns)


def _is_identical(pair: Pair, pairing: Pairing) -> str:
    if pairing.pushdown < Pushdown.SKIP_SAME:
        return "false"
    form = pair.compared_form if pair.native_type(pairing) else pair.comparable
    return f"{form(pair.source, pairing)} IS NOT DISTINCT FROM {form(pair.target, pairing)}"


# Rows with no key


def _left_over(pair: Pair, keys: Sequence[Pairing], values: Sequence[Pairing]) -> str:
    """The sides as multisets: a difference for each time that one side has a row more often than the other."""
    columns = [f"CAST(if(n > 0, {MISSING}, {UNEXPECTED}) AS TINYINT) AS kind"]
    columns += [f"tie_{at} AS k{at}" for at in range(len(keys))]
    cells = [f"tie_{len(keys) + at}" for at in range(len(values))]
    columns += aliased((f"if(n > 0, {cell}, NULL)" for cell in cells), "s")
    columns += aliased((f"if(n < 0, {cell}, NULL)" for cell in cells), "t")
    columns += aliased(["false"] * len(values), "x")
    surplus = _least_surplus(pair, [*keys, *values])
    return f"SELECT {', '.join(columns)} FROM (SELECT *, unnest(range(CAST(abs(n) AS BIGINT))) FROM ({surplus}))"


def _least_surplus(pair: Pair, pairings: Sequence[Pairing]) -> str:
    """Where digits may have been lost, they were either cut or rounded. This takes whichever explains more rows."""
    if not any(pairing.coarser is not None or pairing.spreadsheet_sides for pairing in pairings):
        return _surplus(pair, pairings, "cut")
    workspace = pair.workspace

    def size(table: Relation) -> int:
        (rows,) = workspace.engine.scan(table, ["sum(abs(n))"])
        return int(rows or 0)

    cut = workspace.keep(_surplus(pair, pairings, "cut"), pair.params)
    rounded = workspace.keep(_surplus(pair, pairings, "rounded"), pair.params)
    return min(cut, rounded, key=size).select(["*"])


def _surplus(pair: Pair, pairings: Sequence[Pairing], how: Reduction) -> str:
    """Each row that the sides have unequally often, with ``n``: how many more of it the source has."""
    names = [f"tie_{at}" for at in range(len(pairings))]

    def signed_rows(side: Side) -> str:
        columns = {name: pair.compared_form(side, pairing) for name, pairing in zip(names, pairings, strict=True)}
        return select_normalised(side.relation, columns | {"sign": Normalised(str(SIGNS[side.role]))})

    forms = [_grouped_form(name, pairing, how) for name, pairing in zip(names, pairings, strict=True)]
    kept = [name if name == form else f"any_value({name}) AS {name}" for name, form in zip(names, forms, strict=True)]
    both = Relation(f"({' UNION ALL '.join(map(signed_rows, pair))})")
    return both.select([*kept, "sum(sign) AS n"], forms) + " HAVING n <> 0"


def _grouped_form(value: str, pairing: Pairing, how: Reduction) -> str:
    if pairing.spreadsheet_sides and how == "rounded":
        return f"if(sign > 0, {as_shown(pairing, SOURCE, value)}, {as_shown(pairing, TARGET, value)})"
    if pairing.coarser is None:
        return lenient_form(pairing, value)
    return f"coalesce(CAST({reduced(pairing, value, how)} AS VARCHAR), CAST({value} AS VARCHAR))"


def count_lost_digits(local: Pair, found: Differences) -> dict[str, int]:
    """For each column of times: the cells that match only because the coarser side could not hold all their digits.

    A cell with more digits is never identical to its partner, so all of them are in the workspace.
    """
    counts = {}
    for at, pairing in enumerate(found.values):
        if pairing.coarser is None:
            continue
        finer = local[other_role(pairing.coarser)]
        too_fine = f"[.][0-9]{{{(pairing.columns[pairing.coarser].scale or 0) + 1}}}"
        (in_all,) = finer.engine.scan(finer.relation, [_count_matches(finer.text(pairing), too_fine)])
        cell = f"CAST({ALIASES[finer.role]}{at} AS VARCHAR)"
        (differing,) = found.scan([_count_matches(cell, too_fine)], f"kind <> {CHANGED} OR x{at}")
        if (forgiven := (in_all or 0) - (differing or 0)) > 0:
            counts[pairing.name] = forgiven
    return counts


def _count_matches(text: str, pattern: str) -> str:
    return f"count_if(regexp_matches({text}, '{pattern}'))"
