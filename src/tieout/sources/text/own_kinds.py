"""The kind that a column of a text file shows by itself, where there is no other side to take one from."""

from dataclasses import dataclass

from tieout.engines.workspace import Workspace, literal
from tieout.model.names import shown
from tieout.model.schema import INSTANTS, NUMBERS, Column, Kind
from tieout.sources.files import ReadOptions
from tieout.sources.text.cell_types import CellType
from tieout.sources.text.conventions import FALSE_WORDS, TRUE_WORDS
from tieout.sources.text.grid import Grid
from tieout.sources.text.row import NULL_WORDS

# These patterns only say what a cell looks like. Whether it can be read is decided later, and strictly.
_SIGNS = r"[-+(\x{2212}\p{Sc}\p{Zs}]*"
_CURRENCY = "(R[$]|US[$]|USD|EUR|GBP|CHF|kr[.]?|zł)?"
_DIGITS = r"[.,]?\p{Nd}[\p{Nd}.,\x{FF0E}\x{FF0C}'\x{2019}\p{Zs}]*([eE][+-]?[0-9]+)?"
_NUMBER = rf"{_SIGNS}{_CURRENCY}{_SIGNS}{_DIGITS}{_CURRENCY}[-%)\p{{Sc}}\p{{Zs}}]*|(?i:[+-]?(nan|inf|infinity))"
_DAY_IN_FIGURES = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{4}|[0-9]{2})"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*[.]?"
_DAY_IN_WORDS = f"[0-9]{{1,2}}[- ]{_MONTH}[- ,]+[0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
_INSTANT = f"({_DAY_IN_FIGURES}|{_DAY_IN_WORDS})([ T,]+[0-9]{{1,2}}:.*)?"
_ISO_DAY_FIRST = "[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
_BOOLEAN = f"(?i:{'|'.join(('true', 'false', *TRUE_WORDS, *FALSE_WORDS))})"
# A code such as 007 would lose its zeros as a number.
_LEADING_ZERO = "0[0-9].*"
# With this share of its cells of one kind, a column that is read as text is worth a remark.
_NEARLY_ALL = 0.9

_STATED_TEXT = (CellType.GUARDED_TEXT, CellType.WORKBOOK_DIGITS)


@dataclass(frozen=True)
class Guess:
    kind: Kind
    doubt: str | None = None


def guess_kind(grid: Grid, column: Column, options: ReadOptions, workspace: Workspace) -> Guess:
    """Any number is a DECIMAL here, and any date a TIMESTAMP. Their values narrow that later."""
    if column.kind == Kind.JSON:
        return Guess(Kind.JSON)
    if column.type in _STATED_TEXT:
        return Guess(Kind.TEXT)
    cell = f"trim({grid.cell(column)})"
    is_null_word = f"lower({cell}) IN ({', '.join(map(literal, sorted(NULL_WORDS)))})"
    looks = {
        Kind.BOOLEAN: _matches(cell, _BOOLEAN),
        Kind.TIMESTAMP: " OR ".join([_matches(cell, _INSTANT), *_has_a_format(cell, options)]),
        Kind.DECIMAL: _matches(cell, _NUMBER),
    }
    filled = grid.rows.where(f"NOT {is_empty(grid, column, options)} AND NOT {is_null_word}")
    counts = [f"count(*) FILTER ({test})" for test in ("true", _matches(cell, _LEADING_ZERO), *looks.values())]
    ((cells, codes, *alike),) = workspace.engine.look_up(filled.select(counts))
    for kind, count in zip(looks, alike, strict=True):
        if not cells or count < _NEARLY_ALL * cells or (kind == Kind.DECIMAL and codes):
            continue
        if count < cells:
            return Guess(Kind.TEXT, doubt(kind, cells - count))
        is_no_value = f"{is_null_word} AND NOT {could_be(kind, cell, options)}"
        _refuse_null_words(grid, column, is_no_value, options, workspace)
        return Guess(kind)
    return Guess(Kind.TEXT)


def doubt(kind: Kind, misfits: int) -> str:
    what = "numbers" if kind in NUMBERS else "dates" if kind in INSTANTS else "true or false"
    return f"It is read as text from now on. Its values look like {what}, but {misfits:,} cannot be read so."


def is_empty(grid: Grid, column: Column, options: ReadOptions) -> str:
    """The condition of a cell that is NULL in any column but one of text."""
    cell = f"coalesce({grid.cell(column)}, '')"
    return f"(trim({cell}) = '' OR {cell} IN ({', '.join(map(literal, ('', *options.null_text)))}))"


def could_be(kind: Kind, cell: str, options: ReadOptions) -> str:
    """The condition of a cell that is worth trying as a number or a date."""
    if kind in NUMBERS:
        return _matches(cell, _NUMBER)
    if kind not in INSTANTS:
        return "false"
    is_no_day = f"{_matches(cell, _ISO_DAY_FIRST)} AND TRY_CAST(left({cell}, 10) AS DATE) IS NULL"
    may_be_a_day = f"(regexp_matches({cell}, '[0-9]') AND NOT ({is_no_day}))"
    return f"({' OR '.join([may_be_a_day, *_has_a_format(cell, options)])})"


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def _has_a_format(cell: str, options: ReadOptions) -> list[str]:
    return [f"try_strptime({cell}, {literal(spelling)}) IS NOT NULL" for spelling in options.date_format]


def _refuse_null_words(grid: Grid, column: Column, is_word: str, options: ReadOptions, workspace: Workspace) -> None:
    """One NA must not turn a column of amounts into text for good."""
    words = grid.rows.where(f"{is_word} AND NOT {is_empty(grid, column, options)}")
    ((first,),) = workspace.engine.look_up(words.select(["min(n)"]))
    if first is not None:
        problem = "holds a word such as NA among other values. If it means NULL, pass it as --null-text"
        raise grid.fault(first, f"column {shown(column.name)}, {problem}")
