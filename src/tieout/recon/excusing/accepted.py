"""Excusing the differences that an accepted file lists. One entry excuses one difference, and only as it was."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import NamedTuple

from tieout.model.names import shown
from tieout.model.schema import INSTANTS
from tieout.recon.equality.pairing import Pairing
from tieout.recon.excusing.accepted_file import AcceptedFile, Entry
from tieout.recon.excusing.remainder import Remainder
from tieout.recon.excusing.spreadsheets import Habits, looks_spoiled, plain
from tieout.recon.roles import ALIASES, SOURCE, TARGET
from tieout.recon.rows.diff_columns import CHANGED_COLUMNS, KIND, DiffNames, changed_names, distinct_names
from tieout.recon.rows.differences import CHANGED, KINDS, MISSING, Differences
from tieout.recon.rows.samples import REDACTED, shown_text
from tieout.sql.relation import aliased
from tieout.sql.text import bind

_MOST_REASONS = 20
_MOST_PLACES = 5
# The search for a spoiled cell holds so many of the unused entries against so many of the remaining differences.
_MOST_SUSPECTS = 100
_MOST_SEARCHED = 5_000

Identity = tuple[str | None, ...]


class _Cell(NamedTuple):
    """One value of a difference, and the column of the file that must hold it."""

    column: str
    pairing: Pairing
    value: str | None


@dataclass(frozen=True)
class _Difference:
    rowid: int
    kind: int
    changed: frozenset[str]
    cells: Sequence[_Cell]
    """The key, and then both sides of what changed, or all of a row that only one side has."""


def without_accepted(found: Differences, accepted: AcceptedFile) -> Remainder:
    found.workspace.run.progress("Matching accepted rows")
    matcher = _Matcher(found, accepted)
    excused = matcher.match()
    rest = found.only(f"rowid NOT IN (SELECT unnest({bind('rowids')}))", {"rowids": excused}) if excused else found
    return Remainder(found, rest, accepted=len(excused), notes=list(matcher.notes(rest)))


class _Matcher:
    def __init__(self, found: Differences, accepted: AcceptedFile) -> None:
        self._found, self._accepted = found, accepted
        self._names = DiffNames.of(found.keys, found.values)
        # If the key is called so, its cells are row values, and the reasons must stand under reason_1.
        self._reason_column = distinct_names([*self._names.all, "reason"])[-1]
        self._unused = {entry.number: entry for entry in accepted.entries}
        self._met: set[int] = set()
        """The entries whose key is that of a difference which nothing excuses."""
        dated = [name.lower() for name, pairing in self._names.pairings.items() if pairing.kind in INSTANTS]
        dates = (entry.cells.get(name) for entry in accepted.entries for name in dated)
        self._habits = Habits.of(dates, has_decimal_commas=accepted.has_decimal_commas)

    def match(self) -> list[int]:
        """The row ids of the differences that are excused."""
        by_identity = defaultdict[Identity, dict[int, Entry]](dict)
        for entry in self._accepted.entries:
            for identity in self._identities(entry):
                by_identity[identity][entry.number] = entry
        excused = []
        for difference in self._read(self._with_keys_among(set(by_identity))):
            candidates = by_identity.get(self._identity(difference), {})
            unused = (entry for entry in candidates.values() if entry.number in self._unused)
            if excuse := next((entry for entry in unused if self._excuses(entry, difference)), None):
                del self._unused[excuse.number], candidates[excuse.number]
                excused.append(difference.rowid)
            elif self._found.keys:
                self._met.update(candidates)
        return excused

    # Finding the entries that a difference could be: those with its key, or with no key those with its values

    def _identities(self, entry: Entry) -> list[Identity]:
        role = SOURCE if entry.cells[KIND] == KINDS[MISSING] else TARGET
        columns = self._names.keys or self._names.values[role]
        readings = [
            self._habits.readings(entry.cells.get(name.lower()), self._names.pairings[name].kind) for name in columns
        ]
        return list(zip(*readings, strict=True))

    def _identity(self, difference: _Difference) -> Identity:
        cells = difference.cells[: len(self._found.keys) or None]
        return tuple(plain(cell.value, cell.pairing.kind) for cell in cells)

    def _with_keys_among(self, identities: set[Identity]) -> Differences:
        """Only keys are read at first, since the differences may be many more than the entries."""
        found = self._found
        if not found.keys:
            return found
        kinds = [key.kind for key in found.keys]
        rows = _texts(found, list(map(_in_full, found.key_names, found.keys)))
        rowids = [int(rowid) for rowid, key in rows if tuple(map(plain, key, kinds)) in identities]
        return replace(found, relation=found.relation.where(f"rowid IN (SELECT unnest({rowids}::BIGINT[]))"))

    def _read(self, differences: Differences) -> Iterator[_Difference]:
        keys, values, names = differences.keys, differences.values, self._names
        columns = ["kind", changed_names(values), *map(_in_full, differences.key_names, keys)]
        for at, value in enumerate(values):
            columns += [f"x{at}", *(_in_full(f"{alias}{at}", value) for alias in ALIASES)]
        for rowid, (kind_text, changed, *texts) in _texts(differences, columns):
            kind, rest = int(kind_text or 0), iter(texts)
            cells = list(map(_Cell, names.keys, keys, islice(rest, len(keys))))
            for at, value in enumerate(values):
                differs, *both = islice(rest, 3)
                roles = [SOURCE if kind == MISSING else TARGET]
                if kind == CHANGED:
                    roles = [SOURCE, TARGET] if differs == "true" else []
                cells += [_Cell(names.values[role][at], value, both[role]) for role in roles]
            yield _Difference(int(rowid), kind, _listed(changed), cells)

    # Holding one entry against one difference

    def _excuses(self, entry: Entry, difference: _Difference) -> bool:
        return _is_of_its_kind(entry, difference) and all(self._holds(entry, cell) for cell in difference.cells)

    def _holds(self, entry: Entry, cell: _Cell) -> bool:
        name, kind = cell.column.lower(), cell.pairing.kind
        return name in entry.cells and plain(cell.value, kind) in self._habits.readings(entry.cells[name], kind)

    # What became of the entries

    def notes(self, rest: Differences) -> Iterator[str]:
        name, unused = self._accepted.file.name, self._unused.values()
        yield from self._look_for_spoiled_cells(rest)
        if changed := [entry for entry in unused if entry.number in self._met]:
            places = ", ".join(map(self._accepted.place, changed[:_MOST_PLACES]))
            more = " and more" if len(changed) > _MOST_PLACES else ""
            verb = "differs" if len(changed) == 1 else "differ"
            yield f"{_entries(len(changed))} of {name} now {verb} in another way, which is not excused: {places}{more}."
        if stale := len(unused) - len(changed):
            yield f"{_entries(stale)} of {name} no longer {'differs' if stale == 1 else 'differ'}."
        used = (entry for entry in self._accepted.entries if entry.number not in self._unused)
        reasons = Counter(filter(None, ((entry.cells.get(self._reason_column) or "").strip() for entry in used)))
        for reason, count in reasons.most_common(_MOST_REASONS):
            yield f"Accepted, for {count:,} {'row' if count == 1 else 'rows'}: {reason}"

    def _look_for_spoiled_cells(self, rest: Differences) -> Iterator[str]:
        """Raise if an entry would excuse a difference, but for cells that a spreadsheet seems to have rewritten."""
        suspects = list(islice(self._unused.values(), _MOST_SUSPECTS))
        if not suspects:
            return
        first = replace(rest, relation=rest.relation.where(f"rowid < {_MOST_SEARCHED}"))
        for entry, difference in product(suspects, list(self._read(first))):
            wrong = self._explained_mismatches(entry, difference)
            for cell in wrong:
                if problem := _damage(entry, cell, self._accepted):
                    raise self._accepted.fault(entry, cell.column, problem)
            if wrong:
                place = f"{self._accepted.file.name}, {self._accepted.place(entry)}, column {shown(wrong[0].column)}"
                advice = "If a spreadsheet did that, write the diff file as .xlsx."
                yield f"{place}, is NULL where the data has empty text. {advice}"

    def _explained_mismatches(self, entry: Entry, difference: _Difference) -> list[_Cell]:
        """The cells that do not match, if damage to the file would explain every one of them."""
        if not _is_of_its_kind(entry, difference):
            return []
        wrong, is_csv = [], self._accepted.is_csv
        for cell in difference.cells:
            if self._holds(entry, cell):
                continue
            has_lost_empty_text = is_csv and cell.value == "" and entry.cells.get(cell.column.lower()) is None
            if not (has_lost_empty_text or _damage(entry, cell, self._accepted)):
                return []
            wrong.append(cell)
        return wrong


def _is_of_its_kind(entry: Entry, difference: _Difference) -> bool:
    changed = _listed(entry.cells[CHANGED_COLUMNS])
    return entry.cells[KIND] == KINDS[difference.kind] and changed == difference.changed


def _damage(entry: Entry, cell: _Cell, accepted: AcceptedFile) -> str | None:
    """What seems to have happened to the entry's cell, if it is not that the data changed."""
    if cell.column.lower() not in entry.cells:
        return "is needed, and the file has no such column. Write the diff file again, and keep all its columns"
    text = entry.cells[cell.column.lower()]
    if text == REDACTED:
        return "is redacted, so it cannot be checked. Write the diff file without --redact"
    if accepted.may_be_spoiled(entry, cell.column) and looks_spoiled(text, cell.value):
        return "seems to have been spoiled by a spreadsheet. Write the diff file as .xlsx, which keeps its cells"
    return None


def _in_full(value: str, pairing: Pairing) -> str:
    """A value as a diff file has it. It is read only to be matched, so it is not redacted."""
    return shown_text(value, replace(pairing, redacted=False))


def _texts(differences: Differences, columns: Sequence[str]) -> Iterator[tuple[str, list[str | None]]]:
    """Each row's id, and these columns as text."""
    select = differences.relation.select(aliased(f"CAST({column} AS VARCHAR)" for column in ("rowid", *columns)))
    with closing(differences.workspace.engine.stream(select)) as batches:
        for batch in batches:
            for rowid, *texts in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield rowid, texts


def _listed(changed_columns: str | None) -> frozenset[str]:
    return frozenset(filter(None, (changed_columns or "").split(",")))


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count:,} entries"
