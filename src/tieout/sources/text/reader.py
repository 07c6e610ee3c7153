"""Reading a side's CSV, JSON or Excel files into one grid, each by the reader of its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain
from types import ModuleType

from tieout.engines.workspace import Workspace
from tieout.sources.files import DataFile, ReadOptions
from tieout.sources.text.grid import Grid, load_grid, unstored_grid
from tieout.sources.text.header import Expected, loose_name
from tieout.sources.text.margins import Margins

_READERS = {"csv": "delimited", "tsv": "delimited", "json": "json_rows", "jsonl": "json_rows", "xlsx": "excel"}


def _reader_of(file: DataFile) -> ModuleType:
    """A reader is imported when it is needed, since openpyxl is slow to load."""
    return import_module(f"tieout.sources.text.{_READERS[file.format]}")


@dataclass(frozen=True)
class TextFiles:
    """A side's files, which are not read yet."""

    label: str
    files: Sequence[DataFile]
    may_stay_unstored: bool = False
    """Whether the caller can do with a grid whose cells are still in their file."""


def read_beside(
    text: TextFiles, options: ReadOptions, expected: Expected, others: Sequence[Grid], workspace: Workspace
) -> Grid:
    """Read a side whose partners are open already. ``others`` are those of them that are text files too."""
    grid = _read(text, options, expected, workspace)
    return _with_its_own_margins(grid, text, options, expected, others, workspace)


def read_alone(text: TextFiles, options: ReadOptions, workspace: Workspace) -> Grid:
    """Read files of which no column is known. Their own shapes are all that tells a header from a title."""
    guess = _guess_names(text.files[0], options)
    return _read(text, options, Expected() if guess.several_sheets else replace(guess, is_own_guess=True), workspace)


def read_both(
    source: TextFiles, target: TextFiles, options: ReadOptions, mapped: frozenset[str], workspace: Workspace
) -> list[Grid]:
    """Read two sides, each by the names that the other seems to have, and those that ``--map`` gives."""
    texts = (source, target)
    guesses = [_guess_names(text.files[0], options) for text in (target, source)]
    expected = [replace(guess, names=guess.names | mapped) for guess in guesses]
    first = [_read(text, options, names, workspace) for text, names in zip(texts, expected, strict=True)]
    grids = [_with_its_own_margins(first[at], texts[at], options, expected[at], first, workspace) for at in (0, 1)]
    grids[1].currencies = grids[0].currencies
    return grids


def _guess_names(file: DataFile, options: ReadOptions) -> Expected:
    headers = _reader_of(file).guess_headers(file, options)
    names = frozenset(loose_name(name) for header in headers for name in header.filled)
    return Expected(names, certain=file.is_json, several_sheets=len(headers) > 1)


def _read(text: TextFiles, options: ReadOptions, expected: Expected, workspace: Workspace) -> Grid:
    workspace.run.progress(f"Reading {text.label}")
    grid = _grid_of(text, options, expected, workspace)
    shared = sum(loose_name(column.name) in expected.names for column in grid.columns)
    grid.has_sure_header = text.files[0].is_json or (expected.certain and 2 * shared >= len(grid.columns))
    return grid


def _grid_of(text: TextFiles, options: ReadOptions, expected: Expected, workspace: Workspace) -> Grid:
    sheets = ((file, _reader_of(file).open_sheet(file, options, expected, workspace)) for file in text.files)
    states_types = all(_READERS[file.format] != "delimited" for file in text.files)
    file, sheet = next(sheets)
    if text.may_stay_unstored and sheet.plain and len(text.files) == 1:
        return unstored_grid(text.label, file, sheet, workspace)
    return load_grid(text.label, chain([(file, sheet)], sheets), workspace, tagged=states_types)


def _with_its_own_margins(
    grid: Grid, text: TextFiles, options: ReadOptions, expected: Expected, others: Sequence[Grid], workspace: Workspace
) -> Grid:
    """The grid, read again without a flag that was meant for another file and took rows of data from this one."""
    own = options
    if _lost_data(grid, others, Margins.look_like_units):
        own = replace(own, skip_after_header=0)
    if _lost_data(grid, others, Margins.look_like_a_footer):
        own = replace(own, skip_footer=0)
    if own == options or text.files[0].is_json:
        return grid
    workspace.engine.look_up(f"DROP TABLE {grid.table}")
    return _read(text, own, expected, workspace)


def _margins(grid: Grid) -> list[Margins]:
    return [part.sheet.margins for part in grid.parts]


def _lost_data(grid: Grid, others: Sequence[Grid], is_no_data: Callable[[Margins], bool]) -> bool:
    """Whether the lines that a flag left out look like data in this grid, and unlike data in another."""
    elsewhere = any(is_no_data(margins) for other in others for margins in _margins(other))
    return elsewhere and not any(map(is_no_data, _margins(grid)))
