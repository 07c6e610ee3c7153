"""A text file's cells, each checked against its column's kind and put in that kind's normal form."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import NUMBERS, TEXTS, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import Normalised, select_normalised
from tieout.sources.text.conventions import TextColumn
from tieout.sources.text.grid import CellFault, Grid
from tieout.sources.text.number_marks import agreed_marks, first_unsettled_number
from tieout.sources.text.written_numbers import NOT_A_NUMBER
from tieout.sql.relation import Relation

_NULL_ADVICE = "--null-text for words such as NA"
_TIME_ADVICE = f"Pass its --date-format, such as %d/%m/%Y, or {_NULL_ADVICE}"
PROBLEMS = {
    **dict.fromkeys(NUMBERS | TEXTS, NOT_A_NUMBER),
    Kind.DATE: f"is not a date. {_TIME_ADVICE}",
    Kind.TIMESTAMP: f"is not a timestamp. {_TIME_ADVICE}",
    Kind.BOOLEAN: f"is not true, false, 1 or 0. Pass {_NULL_ADVICE}",
    Kind.BINARY: f"is not bytes in hex. Pass {_NULL_ADVICE}",
}
_EMPTY = "is quoted but empty. Pass --null-text '' if that means NULL"


class NormalisedTable:
    """A table of every cell in its spelling. It is made again only if strict parsing fails in some column."""

    def __init__(
        self,
        grid: Grid,
        columns: Mapping[str, TextColumn],
        normalisers: Mapping[str, str],
        options: ReadOptions,
        workspace: Workspace,
        *,
        keeps_misfits: bool = False,
    ) -> None:
        """With ``keeps_misfits``, a cell that is not of its kind stays, behind a question mark, and is no error."""
        self._keeps_misfits = keeps_misfits
        self.name = workspace.new_name()
        self._grid, self._columns, self._normalisers, self._workspace = grid, dict(columns), normalisers, workspace
        self._options = options
        self._cells: dict[str, Normalised] = {}
        self._faults: dict[str, CellFault] = {}

    def fill(self) -> None:
        self._rebuild({alias: self._as_flags_say(text) for alias, text in self._columns.items()})
        self._rebuild(self._without_blanks())
        self._rebuild(self._as_written())
        if self._faults and not self._keeps_misfits:
            alias = min(self._faults, key=lambda alias: self._faults[alias].row)
            raise placed(self._faults[alias], self._columns[alias])

    def _rebuild(self, changed: Mapping[str, Normalised]) -> None:
        if not changed:
            return
        engine = self._workspace.engine
        if self._cells:
            engine.look_up(f"DROP TABLE {self.name}")
        self._cells |= changed
        number = {"n": Normalised("n")}
        plain = Relation(f"({select_normalised(self._grid.rows, number | self._cells)})")
        normalised = {alias: Normalised(alias, spelling) for alias, spelling in self._normalisers.items()}
        with engine.in_any_order():
            engine.look_up(f"CREATE TEMP TABLE {self.name} AS {select_normalised(plain, number | normalised)}")
        self._faults = _first_faults(self.name, self._columns, self._workspace)

    def _without_blanks(self) -> dict[str, Normalised]:
        changed = {}
        for alias in self._faults:
            if text := self._columns[alias].with_blanks_as_null():
                self._columns[alias] = text
                changed[alias] = self._as_flags_say(text)
        return changed

    def _as_written(self) -> dict[str, Normalised]:
        not_plain = [text for alias, text in self._columns.items() if alias in self._faults and text.holds_numbers]
        file_marks = agreed_marks((text.shapes() for text in not_plain), self._options)
        changed = {}
        for alias, text in self._columns.items():
            cells = None
            with self._placing_faults(text):
                if alias in self._faults:
                    failed = f"n IN (SELECT n FROM {self.name} WHERE {is_wrong(alias, text)})"
                    cells = text.as_written(failed, file_marks)
                elif text.holds_numbers and file_marks and file_marks.thousands == ".":
                    cells = text.with_thousands_points(file_marks)
            if cells:
                changed[alias] = cells
        numbers = [text for text in self._columns.values() if text.holds_numbers]
        if unsettled := first_unsettled_number(numbers, file_marks, all_are_plain=not not_plain):
            text, fault = unsettled
            raise placed(fault, text)
        return changed

    def _as_flags_say(self, text: TextColumn) -> Normalised:
        with self._placing_faults(text):
            return text.as_flags_say()
        return Normalised(self._grid.cell(text.column))

    @contextmanager
    def _placing_faults(self, text: TextColumn) -> Iterator[None]:
        """A cell that can be read in two ways is always an error."""
        try:
            yield
        except CellFault as fault:
            if not (self._keeps_misfits and fault.is_misfit):
                raise placed(fault, text) from None


def is_wrong(cell: str, text: TextColumn) -> str | None:
    """The test for a spelled cell that is not of its column's kind, unless any text will do."""
    if text.kind == Kind.JSON:
        return f"NOT json_valid({cell})"
    if text.kind not in TEXTS:
        return f"starts_with({cell}, '?')"
    return f"NOT regexp_full_match({cell}, '{NUMBER_PATTERN}')" if text.is_summed else None


def _first_faults(table: str, columns: Mapping[str, TextColumn], workspace: Workspace) -> dict[str, CellFault]:
    """The first wrong cell of each column that has one."""
    tests = {alias: test for alias, text in columns.items() if (test := is_wrong(alias, text))}
    if not tests:
        return {}
    firsts = [f"min((n, {alias} IN ('?', ''))) FILTER ({test})" for alias, test in tests.items()]
    found = workspace.engine.look_up(f"SELECT {', '.join(firsts)} FROM {table}")[0]
    faults = {}
    for alias, first in zip(tests, found, strict=True):
        if first:
            row, is_empty = first
            kind = columns[alias].kind
            problem = PROBLEMS.get(kind, f"is not valid as {kind}. Pass {_NULL_ADVICE}")
            faults[alias] = CellFault(row, _EMPTY if is_empty else problem)
    return faults


def placed(fault: CellFault, text: TextColumn) -> TieoutError:
    """The error that names a cell's file, line and column."""
    part, problem = text.grid.part_of(fault.row), fault.problem
    if fault.is_misfit and not part.file.is_json and len(part.rows) > 1:
        if fault.row == part.rows[0]:
            problem += f". If the {part.file.line_word} holds units, pass --skip-after-header N"
        elif fault.row >= part.rows[-1] - text.grid.empty_rows:
            problem += f". If the {part.file.line_word} is a total or a remark, pass --skip-footer N"
    return text.grid.fault(fault.row, f"column {shown(text.column.name)}, {problem}")
