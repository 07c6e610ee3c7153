"""A statement for each difference: the deletes, then the updates, then the inserts, so that unique values come free."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

from tieout.model.fitting import Unwritable
from tieout.model.names import shown
from tieout.model.schema import Column
from tieout.recon.repair.new_values import NewValues, select_new_value
from tieout.recon.repair.old_rows import with_old_rows
from tieout.recon.repair.ordering import turns_of
from tieout.recon.repair.refusals import refusal, repeated_keys
from tieout.recon.repair.target_table import TargetTable
from tieout.recon.roles import ALIASES, TARGET
from tieout.recon.rows.differences import CHANGED, MISSING, UNEXPECTED, Differences
from tieout.sources.normal_forms import MACROS
from tieout.sql.relation import Relation, aliased
from tieout.sql.text import some

Cells = Sequence[str | None]
_SHORTENED = "chr(65535) || 'sha-256 '"
"""What ``long_values`` puts before the hash of a value that it shortened."""
_ROWS_AS_OBJECTS = 1_000
"""So many rows are turned into Python's objects at once."""


@dataclass
class Tally:
    """What the script's head tells of its statements."""

    inserts: int = 0
    updates: int = 0
    deletes: int = 0
    moved_on: int = 0
    """The differences that have no statement, since the target's row changed during the run."""
    reduced: dict[str, int] = field(default_factory=dict)
    """For each column, the values that were written with fewer digits than the source has."""


class Statements:
    """The whole transaction, a statement at a time. ``tally`` is complete once they have all been taken."""

    def __init__(self, table: TargetTable, found: Differences) -> None:
        self._table, self._found, self._writer = table, found, table.writer
        self._pairings = [*found.keys, *found.values]
        self._new = [NewValues(one, table.declared(one.columns[TARGET]), table.writer) for one in self._pairings]
        self._guarded = [table.declared(column).capacity for column in (*table.compared, *table.filter_guards)]
        self.tally = Tally()

    def __iter__(self) -> Iterator[str]:
        yield from self._writer.opening
        if self._found.counts.in_all:
            self._found.workspace.define(MACROS)
            self._check_differences()
            rows = with_old_rows(self._table, self._found)
            self._check_keys(rows)
            yield from self._deletes(rows)
            if self._found.counts.changed:
                yield from self._updates(rows)
            yield from self._inserts(rows)
        self.tally.reduced = {new.column.name: new.reduced for new in self._new if new.reduced}
        yield from self._writer.closing

    # What cannot be right

    def _check_differences(self) -> None:
        found, counts = self._found, self._found.counts
        if found.scan(["count(*)"], "is_repeat") != [0]:
            raise repeated_keys()
        if found.scan(["count(*)"], f"NOT {found.has_key}") != [0]:
            advice = "Leave them out with a filter, or choose another key."
            raise refusal("rows with a NULL in their key differ, and no statement could pick out one", advice, "data")
        if found.shortened:
            self._check_nothing_is_shortened()
        if counts.missing:
            for column in self._table.unfilled:
                declared = self._table.declared(column)
                if not (declared.is_nullable or declared.default is not None or declared.numbering):
                    reason = f"column {shown(column.name)} was not compared, and an INSERT must give it a value"
                    raise refusal(reason, "Compare it, or give it a default.")

    def _check_nothing_is_shortened(self) -> None:
        for at, pairing in enumerate(self._found.values):
            marked = some(f"contains(CAST({alias}{at} AS VARCHAR), {_SHORTENED})" for alias in ALIASES)
            # Under leniency, a long value may also stand as its trimmed form, which bears no mark.
            if pairing.leniency.in_force or self._found.scan(["count(*)"], marked) != [0]:
                reason = f"the values of column {shown(pairing.name)} may be so long that only their hashes were kept"
                raise refusal(reason, "Leave out the long columns with --exclude, or compare fewer rows.", "limit")

    def _check_keys(self, rows: Relation) -> None:
        """A key may have come to repeat since the comparison."""
        keys = ", ".join(self._found.key_names)
        aggregates = [f"count(*) - count(DISTINCT ({keys}))", "count(*) FILTER (NOT is_as_compared)"]
        repeats, self.tally.moved_on = self._found.workspace.engine.scan(rows, aggregates)
        if repeats:
            raise repeated_keys()

    # The statements

    def _deletes(self, rows: Relation) -> Iterator[str]:
        for old in self._read(rows, UNEXPECTED, self._old_columns()):
            self.tally.deletes += 1
            yield self._writer.delete(self._guards(old))

    def _updates(self, rows: Relation) -> Iterator[str]:
        values = self._found.values
        flags = [f"CAST(x{at} AS VARCHAR)" for at in range(len(values))]
        new = [f"if(x{at}, {select_new_value(f's{at}', value)}, NULL)" for at, value in enumerate(values)]
        turns = turns_of(self._table, self._found, rows)
        for row in self._read(rows, CHANGED, [*flags, *new, *self._old_columns()], turns):
            cells = iter(row)
            changed, texts, old = list(islice(cells, len(values))), list(islice(cells, len(values))), list(cells)
            self.tally.updates += 1
            yield self._writer.update(self._assignments(changed, texts), self._guards(old))

    def _assignments(self, changed: Cells, texts: Cells) -> dict[str, str]:
        assignments, kept = {}, {}
        for new, flag, text in zip(self._new[len(self._found.keys) :], changed, texts, strict=True):
            declared, name = self._table.declared(new.column), new.column.name
            if flag != "true" and declared.changes_on_update:
                kept[name] = self._writer.dialect.quote(name)
            elif flag == "true" and declared.is_fixed:
                reason = f"column {shown(name)} differs, and the target lets no UPDATE change it"
                raise refusal(reason, "Add it to --key, or leave it out with --exclude.")
            elif flag == "true" and not declared.is_generated:
                assignments[name] = self._literal(new, text)
        if not assignments:
            reason = "a row differs only in columns that the target computes"
            raise refusal(reason, "Mend their expressions, or leave them out with --exclude.")
        return assignments | kept

    def _inserts(self, rows: Relation) -> Iterator[str]:
        keys = self._found.keys
        names = [*self._found.key_names, *(f"s{at}" for at in range(len(self._found.values)))]
        for row in self._read(rows, MISSING, list(map(select_new_value, names, self._pairings))):
            cells = list(zip(self._new, row, strict=True))
            values = {
                new.column.name: self._literal(new, text)
                for new, text in cells
                if not self._table.declared(new.column).is_generated
            }
            self.tally.inserts += 1
            yield self._writer.insert(values, [new.finds(text or "") for new, text in cells[: len(keys)]])

    def _literal(self, new: NewValues, text: str | None) -> str:
        try:
            return new.literal(text)
        except Unwritable as problem:
            raise _does_not_fit(new.column, problem) from None

    def _old_columns(self) -> list[str]:
        return [f"old{at}" for at in range(len(self._guarded))]

    def _guards(self, old: Cells) -> list[str]:
        """The conditions that a row has its key, and every old value that was compared."""
        guards = []
        for at, (text, capacity) in enumerate(zip(old, self._guarded, strict=True)):
            try:
                is_key = at < len(self._found.keys)
                guards.append(
                    self._writer.finds(text, capacity)
                    if is_key and text is not None
                    else self._writer.holds(text, capacity)
                )
            except Unwritable:
                reason = f"a value in column {shown(capacity.column.name)} of the target has no literal to guard it by"
                raise refusal(reason, "Leave the column out with --exclude.", "data") from None
        return guards

    def _read(
        self, rows: Relation, kind: int, columns: Sequence[str], turns: Relation | None = None
    ) -> Iterator[Cells]:
        """The differences of one kind, in the order of their keys. Any that have ``turns`` come first, in turn."""
        order = self._found.key_names
        if turns:
            numbered = f"({rows.select(['*', 'CAST(rowid AS VARCHAR) AS tie_0'])}) AS numbered"
            rows = Relation(f"{numbered} LEFT JOIN ({turns.select(['*'])}) AS turns USING (tie_0)")
            order.insert(0, "CAST(tie_1 AS BIGINT)")
        select = rows.where(f"kind = {kind} AND is_as_compared").select(aliased(columns))
        with closing(self._found.workspace.engine.stream(f"{select} ORDER BY {', '.join(order)}")) as batches:
            for batch in batches:
                for start in range(0, len(batch), _ROWS_AS_OBJECTS):
                    few = batch.slice(start, _ROWS_AS_OBJECTS)
                    yield from zip(*(column.to_pylist() for column in few.columns), strict=True)


def _does_not_fit(column: Column, problem: Unwritable) -> Exception:
    reason = (
        f"column {shown(column.name)} of the target ({column.type}) cannot take a value of the source, which {problem}"
    )
    return refusal(reason, "Alter the column, convert the value with --transform, or --exclude the column.", "data")
