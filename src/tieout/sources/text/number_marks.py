"""Whether each file shows by itself what its points and commas mean.

The files of a glob may come from different countries, so one of them never settles a ``1,234`` in another.
"""

from collections.abc import Iterable, Sequence

from tieout.sources.files import ReadOptions
from tieout.sources.text.conventions import TextColumn
from tieout.sources.text.grid import CellFault, Part
from tieout.sources.text.written_numbers import Marks, Shape, ambiguity, number_convention

SEMICOLON = ";"
"""Spreadsheets separate fields with it in the countries where a point marks thousands."""


def agreed_marks(columns: Iterable[Sequence[Shape]], options: ReadOptions) -> Marks | None:
    """The marks that these columns' shapes show, if they agree."""
    shown: set[Marks] = set()
    for shapes in columns:
        try:
            marks = number_convention(shapes, options).settled_marks
        except CellFault:
            continue
        if marks:
            shown.add(marks)
    return shown.pop() if len(shown) == 1 else None


def first_unsettled_number(
    columns: Sequence[TextColumn], shared_marks: Marks | None, *, all_are_plain: bool
) -> tuple[TextColumn, CellFault] | None:
    """A cell that its own file leaves open to two readings, with its column.

    ``columns`` are a side's columns of numbers, and ``shared_marks`` is what all of its files show together.
    """
    if not columns or not _may_be_unsettled(columns, all_are_plain):
        return None
    options = columns[0].options
    shapes_by_column = [text.shapes_by_file() for text in columns]
    for part in columns[0].grid.parts:
        own_shapes = [by_file.get(part.rows.start, []) if part.rows else [] for by_file in shapes_by_column]
        own_marks = agreed_marks(own_shapes, options)
        points_are_in_doubt = own_marks is None and _hints_at_thousands_points(part, own_shapes)
        for text, shapes in zip(columns, own_shapes, strict=True):
            marked = next((shape for shape in shapes if shape.has_point_or_comma), None)
            if marked is None:
                continue
            try:
                alone = number_convention(shapes, options, own_marks).marks
            except CellFault as fault:
                return text, fault
            if points_are_in_doubt or alone.decimal != text.marks(shared_marks).decimal:
                return text, ambiguity(marked)
    return None


def _may_be_unsettled(columns: Sequence[TextColumn], all_are_plain: bool) -> bool:
    """A cheap test that spares most files the search through their shapes."""
    options, parts = columns[0].options, columns[0].grid.parts
    if options.decimal_comma or options.thousands in (",", "."):
        return False
    if len(parts) > 1 and not all_are_plain:
        return True
    has_semicolons = any(part.sheet.delimiter == SEMICOLON for part in parts)
    return has_semicolons and any(text.has_three_digits_after_a_point() for text in columns)


def _hints_at_thousands_points(part: Part, columns: Sequence[Sequence[Shape]]) -> bool:
    """Whether a file has semicolons, and every number in it could have points between its thousands."""
    shapes = (shape for column in columns for shape in column)
    return part.sheet.delimiter == SEMICOLON and all(shape.fits(Marks(".", ",")) for shape in shapes)
