"""``--rollup``: one side's rows are added up by key, and those totals are compared as its rows."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.model.schema import Kind
from tieout.recon.comparison import Comparison
from tieout.recon.equality.pairing import Pairing
from tieout.recon.measure.keys import KeyCounter
from tieout.recon.measure.totals import TotalsQuery, as_added
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.strategy import Demand, Route, Strategy
from tieout.recon.rows.fetched import match_in_workspace
from tieout.recon.rows.matching import Matching, Task, rows_changed_meanwhile
from tieout.recon.sides import FETCHED_TEXT, Pair, Side
from tieout.sql.relation import aliased


def compare_rolled_up(pair: Pair, plan: Plan, demand: Demand, role: int) -> Comparison:
    """The totals are taken in the workspace, since an engine's own SUM may round and its GROUP BY may ignore case."""
    pair.workspace.run.progress("Counting rows")
    totals = pair.each(lambda side: TotalsQuery(side, plan.keys, plan.sums).measure())
    local = pair.fetch(plan.compared, copy=True)
    if any(side.fetched_rows not in (None, totals[side.role].row_count) for side in local):
        raise rows_changed_meanwhile()
    key_counts = KeyCounter(local, plan.keys, totals).counts

    amounts = [_as_exact_numbers(pairing) for pairing in plan.values]
    rolled = local.changed(lambda side: _with_amounts(local, side, plan, amounts))
    rolled = rolled.changed(lambda side: _added_up(rolled, side, plan.keys, amounts) if side.role == role else side)
    rolled_totals = list(totals)
    rolled_totals[role] = replace(totals[role], row_count=key_counts[role].distinct + totals[role].null_keys)
    strategy = Strategy(
        route=Route.FETCHED, values=amounts, compares_rows=True, compares_repeats=demand.compares_repeats
    )
    matching = match_in_workspace(Task(rolled, plan.keys, strategy, rolled_totals), rolled)
    as_read = Matching(key_counts=key_counts, unmatched=matching.unmatched)
    return Comparison(pair, totals, as_read, rolled_up=Comparison(rolled, rolled_totals, matching))


def _as_exact_numbers(pairing: Pairing) -> Pairing:
    """A total need not fit the type of its column."""
    source, target = (
        replace(column, kind=Kind.DECIMAL, precision=None, scale=None, loose=True) for column in pairing.columns
    )
    return replace(pairing, columns=(source, target), kind=Kind.DECIMAL)


def _with_amounts(pair: Pair, side: Side, plan: Plan, amounts: Sequence[Pairing]) -> Side:
    """The side with its keys as ``tie_key_0`` and so on, and its amounts as normal text in ``tie_amount_0``."""
    texts = [
        as_added(pairing, side.role, f"tieout_number({pair.normal_text(side, pairing)})") for pairing in plan.values
    ]
    select = side.relation.select([*aliased(map(side.value, plan.keys), "tie_key_"), *aliased(texts, "tie_amount_")])
    keyed = side.renamed(plan.keys, "tie_key_", pair.workspace.keep(select, side.relation.params))
    fields = {amount.columns[side.role]: (f"tie_amount_{at}", FETCHED_TEXT) for at, amount in enumerate(amounts)}
    return replace(keyed, fields={**(keyed.fields or {}), **fields})


def _added_up(pair: Pair, side: Side, keys: Sequence[Pairing], amounts: Sequence[Pairing]) -> Side:
    """A row for each key. Rows with a NULL in their key belong together with no others, so they stay as they are."""
    key_names, names = [side.value(key) for key in keys], [side.value(amount) for amount in amounts]
    places = side.engine.scan(side.relation, [f"max(tieout_places({name}))" for name in names])
    columns = [f"any_value({name})" for name in key_names]
    columns += [_exact_total(name, most or 0) for name, most in zip(names, places, strict=True)]
    keyless = side.relation.where(f"NOT {side.has_key(keys)}").select([*key_names, *names])
    keyed = side.relation.where(side.has_key(keys))
    totals = keyed.select(columns, pair.key_forms(side, keys))
    return replace(side, relation=pair.workspace.keep(f"{keyless} UNION ALL {totals}"))


def _exact_total(amount: str, places: int) -> str:
    """The amounts are added as integers of any size. One that is NaN or infinite makes the total NaN."""
    scaled = f"tieout_scaled({amount}, {places})"
    total = f"tieout_number(CAST(sum({scaled}) AS VARCHAR) || 'e-{places}')"
    return f"if(count({scaled}) < count({amount}), 'NaN', {total})"
