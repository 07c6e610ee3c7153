"""Carrying out a strategy for one pair of sides: totals, then checksums, then keys and rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tieout.recon.measure.keys import KeyCounts
from tieout.recon.measure.totals import Totals, TotalsQuery
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.strategy import ChecksumPlan, Demand, Placement, Route, Strategy, choose_strategy
from tieout.recon.roles import SOURCE
from tieout.recon.rows.checksums import TRIAL_FROM_ROWS, Checksums, differing_buckets, rows_outside
from tieout.recon.rows.counted_in_engine import count_in_engine, sample_of
from tieout.recon.rows.fetched import match_fetched, match_identical
from tieout.recon.rows.in_engine import match_in_engine, with_unlike_rows
from tieout.recon.rows.long_values import is_heavy
from tieout.recon.rows.matching import Matching, Task, rows_changed_meanwhile
from tieout.recon.rows.one_statement import match_in_one_statement
from tieout.recon.sides import Pair, Remaining, Side

_MATCHERS: dict[Route, Callable[[Task], Matching]] = {
    Route.TOTALS_ONLY: lambda _: Matching(),
    Route.FETCHED: match_fetched,
    Route.IN_ENGINE: match_in_engine,
}


@dataclass(frozen=True)
class Comparison:
    whole: Pair
    totals: Sequence[Totals]
    matching: Matching
    method: Literal["exact", "checksum"] = "exact"
    sample: "Comparison | None" = None
    """Where the differences were too many to fetch: the comparison of one key in ``one_in``."""
    one_in: int = 1
    rolled_up: "Comparison | None" = None
    """Under ``--rollup``: the comparison of each key's totals."""

    @property
    def paired(self) -> "Comparison":
        """The comparison in which rows were paired."""
        return self.rolled_up or self


def compare(pair: Pair, plan: Plan, demand: Demand) -> Comparison:
    compared = plan.compared if demand.rows or demand.all_rows_fetched else plan.keys
    pair.workspace.expect_columns(len(compared))
    if pair.remaining and demand.rows:
        return _compare_remaining(pair, pair.remaining, plan, demand)
    place = _placement(pair, plan, demand)
    strategy = choose_strategy(plan, demand, place)
    task, found = _carry_out(pair, plan, strategy)
    if demand.compares_repeats and found.matching.keys_repeat and found.matching.row_counts is None:
        # An engine pairs only keys that are unique, so the rows are compared as if they were in two.
        strategy = choose_strategy(plan, demand, replace(place, shares_engine=False))
        task, found = _carry_out(pair, plan, strategy)
    if found.matching.too_many_differ:
        found = _count_where_they_are(task, found)
        _check_not_emptied(found)
    elif strategy.route in (Route.FETCHED, Route.IN_ENGINE) and not found.matching.local_is_whole:
        _check_not_emptied(found)
    return found


def _compare_remaining(pair: Pair, remaining: Remaining, plan: Plan, demand: Demand) -> Comparison:
    """The rows that were set aside add the same to both sides' totals and counts of keys."""
    rest = compare(remaining.pair, plan, replace(demand, method="exact"))
    alike = Totals(remaining.set_aside, 0, {}, {})
    if plan.sums or plan.non_null:
        in_source = TotalsQuery(pair.source, plan.keys, plan.sums, plan.non_null).measure()
        alike = in_source.plus(rest.totals[SOURCE], sign=-1)
    alike_keys = KeyCounts(rows=remaining.set_aside, distinct=remaining.set_aside)
    key_counts = [counts + alike_keys for counts in rest.matching.key_counts]
    matching = replace(rest.matching, key_counts=key_counts, local_is_whole=False)
    return Comparison(pair, [totals.plus(alike) for totals in rest.totals], matching, "checksum")


def _placement(pair: Pair, plan: Plan, demand: Demand) -> Placement:
    unfiltered = [side.dataset.table for side in pair if side.dataset.table and not side.dataset.where]
    return Placement(
        dialects=(pair.source.dialect, pair.target.dialect),
        shares_engine=pair.shares_engine,
        both_in_workspace=all(map(pair.is_in_workspace, pair)),
        both_on_servers=not any(map(pair.is_in_workspace, pair)),
        keys_are_enforced=all(side.is_unique(plan.keys) for side in pair),
        estimated_rows=max((table.estimated_rows or 0 for table in unfiltered), default=0),
        # Weighing costs a scan, so it is done only where checksums are asked for whatever the size.
        has_long_values=demand.rows and demand.method == "checksum" and is_heavy(pair, plan.values),
    )


def _carry_out(pair: Pair, plan: Plan, strategy: Strategy) -> tuple[Task, Comparison]:
    if strategy.route == Route.ONE_STATEMENT:
        task, matching = match_in_one_statement(pair, plan, strategy)
        return task, Comparison(pair, task.totals, matching)

    pair.workspace.run.progress("Counting rows")
    queries = [TotalsQuery(side, plan.keys, plan.sums, plan.non_null) for side in pair]
    checksums = strategy.checksums
    totals_wait = checksums is not None and checksums.with_totals
    totals = [] if totals_wait else pair.each(lambda side: queries[side.role].measure())
    task = Task(pair, plan.keys, strategy, totals)
    size = checksums.estimated_rows if checksums and totals_wait else max(found.row_count for found in totals)
    if checksums is None or size < checksums.from_rows:
        return task, Comparison(pair, totals, _MATCHERS[strategy.route](task))

    pair.workspace.run.progress("Taking checksums")
    sums = Checksums(pair, task.keys, task.values, size)
    if checksums.starts_with_a_trial and size >= TRIAL_FROM_ROWS and sums.would_nearly_all_differ():
        task = replace(task, totals=totals or pair.each(lambda side: queries[side.role].measure()))
        return task, Comparison(pair, task.totals, _MATCHERS[strategy.route](task))

    task, any_differ = _narrow(task, checksums, queries, sums)
    # A dry run finds no differences, and must still show the statements that would follow some.
    if any_differ or pair.workspace.run.dry_run:
        matching = _MATCHERS[checksums.route if task.narrowed else strategy.route](task)
    else:
        matching = match_identical(task)
    return task, Comparison(pair, task.totals, matching, "checksum")


def _narrow(task: Task, plan: ChecksumPlan, queries: Sequence[TotalsQuery], checksums: Checksums) -> tuple[Task, bool]:
    """The task with only the buckets whose checksums differ, and whether there are any."""
    pair = task.whole
    if plan.compared_in_engine:
        buckets = checksums.differing_in_engine()
    else:
        scans = pair.each(lambda side: checksums.scan(side, queries[side.role].aggregates if plan.with_totals else ()))
        buckets = differing_buckets(*scans)
        task = replace(task, rows_set_aside=rows_outside(buckets, scans[SOURCE]))
        if plan.with_totals:
            task = replace(task, totals=[query.read(scan.extras) for query, scan in zip(queries, scans, strict=True)])
    return replace(task, narrowed=checksums.narrowed_to(buckets)), bool(buckets)


def _count_where_they_are(task: Task, found: Comparison) -> Comparison:
    """For a warehouse with too many differing rows to fetch. They are fetched after all if it cannot judge them."""
    matching = replace(found.matching, too_many_differ=False)
    counts = count_in_engine(task.rows, task.keys, task.values)
    if counts is None:
        return replace(found, matching=with_unlike_rows(matching, task, most_rows=None))
    sampled, one_in = sample_of(task.whole, task.keys, task.values, counts)
    plan = Plan(task.keys, task.values)
    demand = Demand(rows=True, method="exact", all_differences_fetched=True)
    _, sample = _carry_out(sampled, plan, choose_strategy(plan, demand, _placement(sampled, plan, demand)))
    if sample.matching.keys_repeat:
        raise rows_changed_meanwhile()
    return replace(found, matching=matching.with_counts(counts), sample=sample, one_in=one_in)


def _check_not_emptied(found: Comparison) -> None:
    """Without a snapshot, two tables that are emptied after their totals would show no row that differs."""

    def check(side: Side) -> None:
        if side.dialect.distributed and side.engine.consistency == "per_statement":
            (rows,) = side.engine.scan(side.relation, ["COUNT(*)"])
            if rows < found.totals[side.role].row_count:
                raise rows_changed_meanwhile()

    if not found.whole.workspace.run.dry_run:
        found.whole.each(check)
