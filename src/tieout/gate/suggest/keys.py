"""The keys that are unique by design, and the references that lead to their parents."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from tieout.gate import naming, rules
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.references import compare_keys
from tieout.gate.collect.rules import RuleSetting, measure
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link
from tieout.gate.suggest.facts import FEWEST_ROWS, ColumnFacts, Facts
from tieout.gate.suggest.result import Suggestion
from tieout.gate.suggest.trial import attempt
from tieout.model.schema import INSTANTS, Kind

# Values are unique by design if chance would have made at least this many of them repeat.
_FEWEST_EXPECTED_REPEATS = 20
_MOST_PAIRS_TRIED = 6
_MOST_DISTINCT_IN_A_PART = 0.8


def unique_keys(reader: TableReader, facts: Facts, setting: RuleSetting) -> Iterator[Suggestion]:
    def if_unique(key: tuple[str, ...], reason: str) -> Suggestion | None:
        rule = rules.Rule(name="", place="", test=rules.Unique(key))
        count = attempt(reader, lambda: measure(reader, rule, setting))
        is_unique = count is not None and not count.failing
        return Suggestion(rule.test, f"no repeat in {facts.rows:,} rows, and {reason}") if is_unique else None

    found = list(filter(None, (if_unique(key, reason) for key, reason in _likely_keys(reader, facts).items())))
    yield from found
    for key in [] if found else _likely_pairs(reader, facts):
        if suggestion := if_unique(key, "chance would have made many"):
            yield suggestion
            return


def _likely_keys(reader: TableReader, facts: Facts) -> dict[tuple[str, ...], str]:
    outline = reader.outline
    keys = {key: "it is a declared key" for key in outline.keys if key_name(key) in outline.stated_keys}
    first_column = outline.table.columns[0].name
    for column in facts.well_filled(Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID):
        name = column.name
        if column.distinct < column.values:
            continue
        if (name,) in outline.keys or (name == first_column and _is_named_for_its_table(name, outline.table.name)):
            keys.setdefault((name,), "it is named as the table's own key")
        elif outline.columns[name].whole and _beats_chance(column.values, column.most - column.least + 1):
            keys.setdefault((name,), "chance would have made many")
    return keys


def _is_named_for_its_table(column: str, table: str) -> bool:
    return any(referent.thing in naming.things_in(table) for referent in naming.referents(column))


def _beats_chance(rows: int, possible_keys: float) -> bool:
    """The repeats to expect are those of the birthday problem."""
    return rows <= possible_keys and rows**2 / (2 * possible_keys) >= _FEWEST_EXPECTED_REPEATS


def _likely_pairs(reader: TableReader, facts: Facts) -> list[tuple[str, ...]]:
    def may_be_part(column: ColumnFacts) -> bool:
        is_label = column.kind in (Kind.TEXT, Kind.UUID, *INSTANTS) or naming.is_serial_like(column.name)
        # A column that nearly is a key makes one with any other by luck.
        return is_label and column.values == facts.rows and 1 < column.distinct <= _MOST_DISTINCT_IN_A_PART * facts.rows

    parts = [one for one in facts.well_filled(*Kind) if may_be_part(one) and not reader.outline.is_opaque(one.name)]
    pairs = [(a, b) for a, b in combinations(parts, 2) if _beats_chance(facts.rows, a.distinct * b.distinct)]
    pairs.sort(key=lambda pair: pair[0].distinct * pair[1].distinct)
    return [(a.name, b.name) for a, b in pairs[:_MOST_PAIRS_TRIED]]


def references(reader: TableReader, links: Sequence[Link]) -> Iterator[Suggestion]:
    for link in links:
        counts = attempt(reader, partial(compare_keys, reader, link, reader.relation))
        if counts is None or counts.orphans or not (link.is_declared or counts.rows >= FEWEST_ROWS):
            continue
        is_in_default_schema = link.parent.schema == reader.engine.default_schema
        parts = [link.parent.name] if is_in_default_schema else [link.parent.schema, link.parent.name]
        test = rules.References(link.columns, ".".join(map(name_part, parts)), link.parent_columns)
        reason = "it is a declared key" if link.is_declared else "its name points there"
        yield Suggestion(test, f"all {counts.keys:,} keys of {counts.rows:,} rows are found, and {reason}")


def name_part(name: str) -> str:
    """One part of a dotted name, in quotes unless it is a plain word."""
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
