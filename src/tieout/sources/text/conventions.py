"""The ways in which a text file writes a column's values, and the SQL that undoes them.

Some are given by flags. The others are found from all of a column's cells, and only once strict parsing has failed.
They are never chosen by what would make the sides match.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from tieout.engines.workspace import Workspace, literal
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.normal_forms import TEXT, Normalised
from tieout.sources.text.grid import CellFault, Grid
from tieout.sources.text.written_dates import date_convention, plain_time, require_order_in_each_file
from tieout.sources.text.written_numbers import (
    Marks,
    NumberConvention,
    Shape,
    number_convention,
    shapes_by_file,
    shapes_of,
)
from tieout.sql.relation import Relation

# A spreadsheet saves true and false in the language that it runs in.
TRUE_WORDS = ("wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar")
FALSE_WORDS = ("falsch", "faux", "falso", "onwaar")
_GROUPED_WHOLE = "[+-]?([0-9]+|[1-9][0-9]{0,2}([. \u00a0\u202f][0-9]{3})+)"
_NUMBER_WITH_A_COMMA = f"{_GROUPED_WHOLE},[0-9]+([eE][+-]?[0-9]+)?"


@dataclass(frozen=True)
class TextColumn:
    """One column of a grid, with the kind as which it is read."""

    grid: Grid
    column: Column
    kind: Kind
    partner_key: Column
    """The source's column of the pair, by which both sides know it."""
    is_summed: bool
    is_json_value: bool
    options: ReadOptions
    workspace: Workspace
    blanks_are_null: bool = False

    @property
    def holds_numbers(self) -> bool:
        return self.kind in NUMBERS or (self.kind in TEXTS and self.is_summed)

    def as_flags_say(self) -> Normalised:
        """The cells with only what the flags describe undone."""
        if self.is_json_value:
            is_null = f"{self._without_nulls(self.grid.cell(self.column))} IS NULL"
            return Normalised(f"if({is_null}, NULL, {self.grid.json_cell(self.column)})")
        # Under these flags 1.234 is not what strict parsing takes it for.
        if self.kind in NUMBERS and (self.options.decimal_comma or self.options.thousands == "."):
            return self._under(self._number_convention())
        if self.kind == Kind.UNTYPED and (numbers := self._flagged_numbers()):
            return numbers
        cell = self._cleaned(TEXT)
        if self.kind == Kind.UNTYPED and self.options.decimal_comma:
            plain = f"replace(regexp_replace({cell}, '[. \u00a0\u202f]', '', 'g'), ',', '.')"
            cell = f"if(regexp_full_match({cell}, '{_NUMBER_WITH_A_COMMA}'), {plain}, {cell})"
        if self.kind in INSTANTS | {Kind.UNTYPED} and self.options.date_format:
            cell = f"coalesce({self._by_date_format(cell)}, {cell})"
        return Normalised(self.grid.cell(self.column), cell)

    def with_blanks_as_null(self) -> "TextColumn | None":
        """The column with its blank cells as NULL, if it has such cells and they can mean nothing else."""
        if self.kind in TEXTS or self.is_json_value or any(part.file.is_json for part in self.grid.parts):
            return None
        cell = self._without_nulls(self.grid.cell(self.column))
        tests = [f"trim({cell}) = ''", f"{cell} = ''", f"{self.grid.cell(self.column)} IS NULL"]
        counts = self.grid.rows.select(f"count_if({test})" for test in tests)
        blank, empty, nulls = self.workspace.engine.look_up(counts)[0]
        # A file that can write NULL means something else by a quoted empty field.
        has_no_null = not nulls and all(part.sheet.may_lack_nulls for part in self.grid.parts)
        if not blank or (empty and not has_no_null):
            return None
        self.grid.note_column(self.column, f"has {blank:,} blank or empty cell{'s' * (blank > 1)}, read as NULL")
        return replace(self, blanks_are_null=True)

    def shapes(self) -> list[Shape]:
        """The shapes of the column's numbers. There are none if some cell is no number, which is reported elsewhere."""
        try:
            return self._shapes
        except CellFault:
            return []

    def shapes_by_file(self) -> dict[int, list[Shape]]:
        """The shapes that each file has, by the number of the file's first row."""
        if len(self.grid.parts) == 1 or not self.shapes():
            return {0: self.shapes()}
        return shapes_by_file(self.grid.with_files(self._written_cells), self.workspace)

    def marks(self, file_marks: Marks | None) -> Marks:
        """The marks with which the column is read, given those that the side's other columns show."""
        return self._number_convention(file_marks).marks

    def has_three_digits_after_a_point(self) -> bool:
        found = self._written_cells.where("cell LIKE '%.___'").select(["n"])
        return bool(self.workspace.engine.look_up(f"{found} LIMIT 1"))

    def with_thousands_points(self, file_marks: Marks) -> Normalised | None:
        """For a column that parsed strictly in a file of decimal commas, where ``1.234`` is a whole number."""
        convention = self._number_convention(file_marks)
        return self._under(convention) if convention.has_thousands else None

    def as_written(self, failed: str, file_marks: Marks | None) -> Normalised | None:
        """The cells under the convention that they show, if there can be one. ``failed`` selects rows by ``n``."""
        if self.holds_numbers:
            return self._under(self._number_convention(file_marks))
        if self.kind in INSTANTS:
            return self._dates(failed)
        if self.kind == Kind.TIME:
            self.grid.note_column(self.column, "was read with AM and PM")
            return Normalised(self._cell, plain_time(TEXT))
        if self.kind == Kind.BOOLEAN:
            self.grid.note_column(self.column, "was read with true and false in another language")
            word = f"lower({self._cell})"
            cases = f"WHEN {word} IN {TRUE_WORDS} THEN 'true' WHEN {word} IN {FALSE_WORDS} THEN 'false'"
            return Normalised(f"CASE {cases} ELSE {self._cell} END")
        return None

    @property
    def _cell(self) -> str:
        return self._cleaned(self.grid.cell(self.column))

    def _without_nulls(self, cell: str) -> str:
        if not self.options.null_text:
            return cell
        return f"if({cell} IN ({', '.join(map(literal, self.options.null_text))}), NULL, {cell})"

    def _cleaned(self, cell: str) -> str:
        cell = self._without_nulls(cell)
        if self.kind in TEXTS:
            return cell
        # Blanks around a number or a date mean nothing.
        return f"if(trim({cell}) = '', {'NULL' if self.blanks_are_null else cell}, trim({cell}))"

    def _cells(self, condition: str) -> Relation:
        rows = self.grid.rows.where(condition).select(["n", f"{self._cell} AS cell"])
        return Relation(f"({rows})").where("cell IS NOT NULL")

    @property
    def _written_cells(self) -> Relation:
        return self._cells(self.grid.is_written(self.column))

    @cached_property
    def _shapes(self) -> list[Shape]:
        return shapes_of(self._written_cells, self.workspace)

    def _number_convention(self, file_marks: Marks | None = None) -> NumberConvention:
        return number_convention(self._shapes, self.options, file_marks)

    def _flagged_numbers(self) -> Normalised | None:
        """Between two text files the flags may be meant for one, so they only apply where their marks show."""
        if not (self.options.decimal_comma or self.options.thousands):
            return None
        try:
            convention = self._number_convention()
        except CellFault:
            return None
        if convention.has_decimal_comma or (convention.has_thousands and self.options.thousands):
            return self._under(convention)
        return None

    def _under(self, convention: NumberConvention) -> Normalised:
        currency = convention.currency
        if currency and self.grid.currencies.setdefault(self.partner_key, currency) != currency:
            problem = f"Column {shown(self.column.name)} has another currency sign in {self.grid.label}"
            raise TieoutError("file", f"{problem} than on the other side. Take the signs off if they mean the same.")
        if how := convention.describe():
            self.grid.note_column(self.column, f"was read with {how}")
        if not self.grid.is_tagged:
            return Normalised(self._cell, convention.plain(TEXT))
        return Normalised(f"if({self.grid.is_written(self.column)}, {convention.plain(self._cell)}, {self._cell})")

    def _dates(self, failed: str) -> Normalised | None:
        formats = self.options.date_format
        if formats:
            # A column that a format reads in part is that format's, so what it cannot read is an error.
            formatted = self._cells("true").select([f"count({self._by_date_format('cell')})"])
            if self.workspace.engine.look_up(formatted)[0][0]:
                return None
        epochs = {part.sheet.epoch for part in self.grid.parts}
        epoch = epochs.pop() if len(epochs) == 1 else None
        convention = date_convention(self._cells(failed), formats, epoch, self.workspace)
        if len(self.grid.parts) > 1:
            require_order_in_each_file(self.grid.with_files(self._cells(failed)), formats, self.workspace)
        self.grid.note_column(self.column, f"was read as dates with {convention.describe()}")
        self.workspace.engine.look_up(convention.update(self.grid.table, self.grid.storage(self.column), self._cell))
        return Normalised(self.grid.cell(self.column), self._cleaned(TEXT))

    def _by_date_format(self, cell: str) -> str:
        """A cell in ISO 8601, or NULL if no ``--date-format`` reads it."""
        return f"coalesce({', '.join(self._by_one_format(cell, spelling) for spelling in self.options.date_format)})"

    def _by_one_format(self, cell: str, spelling: str) -> str:
        moment = f"try_strptime({cell}, {literal(spelling)})"
        if self.kind == Kind.UNTYPED and not any(field in spelling for field in ("%H", "%I", "%-H", "%-I")):
            moment = f"CAST({moment} AS DATE)"
        # %Y takes a year of two digits as one in the first century.
        return f"if(year({moment}) < 100 AND NOT regexp_matches({cell}, '[0-9]{{4}}'), NULL, {moment} || '')"


def check_date_formats(options: ReadOptions, workspace: Workspace) -> None:
    for spelling in options.date_format:
        try:
            workspace.engine.look_up(f"SELECT try_strptime('', {literal(spelling)})")
        except TieoutError:
            raise TieoutError("usage", "--date-format is not a strptime format. Write it as %d/%m/%Y.") from None
