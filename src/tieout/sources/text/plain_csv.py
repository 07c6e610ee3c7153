"""A large CSV file that seems to need no mending, so that its cells need not be stored before they are read."""

import csv
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tieout.engines.workspace import Workspace, literal, path_literal
from tieout.sources.text.delimiters import MAX_LINE_BYTES
from tieout.sources.text.margins import is_total_label
from tieout.sources.text.row import Row, is_figure
from tieout.sql.relation import Relation

LEAST_BYTES = 5_000_000
"""A smaller file is stored in less time than it takes to learn that it need not be."""
_TAIL_BYTES = 100_000
_CHUNK_BYTES = 1 << 20
_LONG_LINE_BYTES = 16_000
"""DuckDB works on 2,048 lines at once, and longer ones than this would not fit in its memory."""
_AS_IT_IS = (
    "auto_detect = false, header = true, hive_partitioning = false, compression = 'none',"
    f" max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES}"
)
_WHOLE_LINES = "delim = '', quote = '', escape = ''"


@dataclass(frozen=True)
class PlainCsv:
    """A file in UTF-8 whose first line is its header."""

    path: Path
    delimiter: str
    width: int

    @property
    def cells(self) -> str:
        """What follows FROM. Its columns are ``tie_0`` and so on."""
        columns = ", ".join(f"tie_{at}: 'VARCHAR'" for at in range(self.width))
        quoting = """quote = '"', escape = '"', allow_quoted_nulls = false"""
        options = f"delim = {literal(self.delimiter)}, {quoting}, {_AS_IT_IS}, columns = {{{columns}}}"
        source = f"read_csv({path_literal(self.path)}, {options})"
        # With one column, DuckDB reads a blank line as a NULL.
        return source if self.width > 1 else f"(SELECT * FROM {source} WHERE tie_0 IS NOT NULL)"

    @property
    def lines(self) -> Relation:
        """Each line that is not blank, as ``line``. DuckDB would drop a NUL at a line's end, so there must be none."""
        source = f"read_csv({path_literal(self.path)}, {_WHOLE_LINES}, {_AS_IT_IS}, columns = {{line: 'VARCHAR'}})"
        return Relation(source).where("line IS NOT NULL")

    def with_only(self, lines: Relation, workspace: Workspace) -> tuple["PlainCsv", int]:
        """A file of some of the lines, and their count."""
        path = workspace.new_path()
        options = f"FORMAT csv, header true, {_WHOLE_LINES.replace(' = ', ' ')}"
        ((count,),) = workspace.engine.look_up(f"COPY ({lines.select(['line'])}) TO {literal(path)} ({options})")
        return replace(self, path=path), count

    def may_have_stray_rows(self, first: Row) -> bool:
        """Whether the first row could be one of units, or the last one a total or a remark."""
        if not any(map(is_figure, first.filled)):
            return True
        last = self._last_row()
        is_full = len(last.cells) == self.width and len(last.filled) > max(1, self.width // 2)
        return not is_full or 0 not in last.filled_by_position or any(map(is_total_label, last.filled))

    def _last_row(self) -> Row:
        """It has no cells if the last line is not a whole row."""
        with self.path.open("rb") as file:
            file.seek(-min(_TAIL_BYTES, self.path.stat().st_size), os.SEEK_END)
            *_, line = b"", *file.read().rstrip(b"\r\n").splitlines()
        if line.count(b'"') % 2:
            return Row(0, [])
        return Row(0, next(csv.reader([line.decode(errors="replace")], delimiter=self.delimiter), []))


class OddBytes(NamedTuple):
    """What a search of a file's bytes shows, which is much faster than a test of each cell."""

    may_guard_text: bool
    has_nul: bool
    has_long_lines: bool
    """Only one line of each chunk is looked at, which is enough to notice a file that is full of documents."""

    @classmethod
    def of(cls, path: Path) -> "OddBytes":
        may_guard_text = has_nul = has_long_lines = False
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                has_nul |= b"\0" in chunk
                has_long_lines |= len(chunk) > _LONG_LINE_BYTES and b"\n" not in chunk[:_LONG_LINE_BYTES]
                # A search for one byte is the fastest, so it comes first.
                may_guard_text |= b"=" in chunk and (b'="' in chunk or chunk.endswith(b"="))
        return cls(may_guard_text, has_nul, has_long_lines)
