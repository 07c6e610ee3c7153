"""Trying candidates with the code that tests rules, so that what is suggested passes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.row_rules import count_rows, row_conditions
from tieout.gate.rules import RowTest, Rule
from tieout.gate.state.rule_counts import RuleCount
from tieout.gate.suggest.facts import FEWEST_ROWS
from tieout.gate.suggest.result import Suggestion
from tieout.model.errors import TieoutError
from tieout.sql.relation import Relation
from tieout.sql.text import every

# Most candidates fail within this many rows, so only the others cost a scan of the table.
_TRIAL_ROWS = 1000
# These errors come from a candidate, as when a sum overflows, and not from the table or the connection.
_ERRORS_OF_A_CANDIDATE = ("query", "data", "unsupported", "config")

T = TypeVar("T")


class Candidate(NamedTuple):
    test: RowTest
    claim: str
    """It starts the evidence, which ends with the count of the rows."""
    needs: tuple[str, ...] = ()
    """A row is evidence only if it has values in these columns."""
    topic: object = None
    """Of the candidates with one topic, only the first that holds is suggested."""


def attempt(reader: TableReader, work: Callable[[], T]) -> T | None:
    """What the work gives, or None if the engine cannot do it."""
    try:
        return work()
    except TieoutError as error:
        if error.type not in _ERRORS_OF_A_CANDIDATE:
            raise
        reader.recover_from(error)
        return None


def those_that_hold(reader: TableReader, candidates: Sequence[Candidate]) -> list[Suggestion]:
    by_rule = {_as_rule(reader, candidate): candidate for candidate in candidates}
    first_rows = reader.dialect.limit(reader.relation.select(["*"]), _TRIAL_ROWS)
    trial = _counts(reader, Relation(f"({first_rows}) AS tie_trial", params=reader.relation.params), list(by_rule))
    counts = _counts(reader, reader.relation, [rule for rule, count in trial.items() if not count.failing])
    held: dict[object, Suggestion] = {}
    for rule, count in counts.items():
        candidate = by_rule[rule]
        if not count.failing and count.rows >= FEWEST_ROWS:
            evidence = f"{candidate.claim} {count.rows:,} rows{' that have values' if candidate.needs else ''}"
            held.setdefault(candidate.topic or rule, Suggestion(candidate.test, evidence))
    return list(held.values())


def _as_rule(reader: TableReader, candidate: Candidate) -> Rule:
    has_values = [f"{reader.dialect.quote(name)} IS NOT NULL" for name in candidate.needs]
    return Rule(name="", place="", test=candidate.test, where=every(has_values) if has_values else None)


def _counts(reader: TableReader, rows: Relation, rules: Sequence[Rule]) -> dict[Rule, RuleCount]:
    """If the scan fails, each half is tried apart, until only the candidates that cannot run are lost."""
    conditions = row_conditions(reader, rules)
    if not conditions:
        return {}
    counts = attempt(reader, lambda: count_rows(reader, rows, conditions))
    if counts is not None or len(rules) == 1:
        return counts or {}
    half = len(rules) // 2
    return _counts(reader, rows, rules[:half]) | _counts(reader, rows, rules[half:])
