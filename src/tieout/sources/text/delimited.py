"""CSV and TSV. DuckDB reads the rows, strictly and as text; its sniffer, which can drop rows, is never used."""

import csv
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.sources.files import DataFile, ReadOptions, is_utf8
from tieout.sources.text import plain_csv
from tieout.sources.text.delimiters import read_top
from tieout.sources.text.grid import Sheet
from tieout.sources.text.header import (
    Expected,
    check_header,
    column_names,
    find_header,
    guess_header,
    title_notes,
    unnamed,
)
from tieout.sources.text.margins import Margins, is_total_label
from tieout.sources.text.plain_csv import OddBytes, PlainCsv
from tieout.sources.text.row import Row

_FOOTER_LINES = 5
"""A short line this near to the end of the file may be part of a footer."""


@dataclass(slots=True)
class _Record(Row):
    text: str
    """As the file has it, without its line end."""


def guess_headers(file: DataFile, options: ReadOptions) -> list[Row]:
    top = read_top(file, options)
    rows = top.rows(top.steadiest_delimiter())
    header = guess_header(file, rows) if rows else None
    return [header] if header else []


def open_sheet(file: DataFile, options: ReadOptions, expected: Expected, workspace: Workspace) -> Sheet:
    top = read_top(file, options)
    delimiter = top.delimiter_for(expected)
    rows = top.rows(delimiter)
    if not rows:
        raise file.fault("has no header line: it is empty. Check the export, and --skip-rows")
    header = find_header(file, rows, expected)
    below = [row for row in rows if row.line > header.line]
    check_header(file, header, below, expected)
    names = column_names(file, header)
    table = _Table(file, options, workspace, delimiter, header.line, len(names), Margins(len(names)))
    notes = title_notes(file, rows, header)
    reread, plain = None, None
    if table.is_padded():
        source = table.rewritten(unpad=True)
        notes.append(f"{file.name} has a blank after each separator. It was not read as part of the values.")
    elif options.skip_after_header or options.skip_footer:
        source = table.rewritten()
    else:
        source, reread = table.as_it_is(), table.rewritten
        if below and all(name != unnamed(at) for at, name in enumerate(names)):
            plain = table.if_plain(below[0])
    header_end = header.line + sum(name.count("\n") for name in header.cells if name)
    return Sheet(
        names,
        source,
        table.line_of,
        reread,
        header_end=header_end,
        delimiter=delimiter,
        plain=plain,
        may_guard_text=table.odd_bytes.may_guard_text,
        may_lack_nulls=table.quotes_its_header(),
        margins=table.margins,
        notes=notes,
    )


@dataclass
class _Table:
    """A file from its header on."""

    file: DataFile
    options: ReadOptions
    workspace: Workspace
    delimiter: str
    header_line: int
    width: int
    margins: Margins
    readable: PlainCsv = field(init=False)
    """The file that DuckDB was last given."""
    odd_bytes: OddBytes = field(init=False)

    def as_it_is(self) -> str:
        """DuckDB's reader on the file, or on a copy of it in UTF-8 that starts with the header."""
        file = self.file
        if self.header_line == 1 and not file.compression and is_utf8(file.encoding(self.options)):
            return self._reader(file.path)
        path = self.workspace.new_path()
        with (
            file.open_text(self.options) as text,
            room_to_spill(),
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            for _ in range(self.header_line - 1):
                text.readline()
            shutil.copyfileobj(text, copy)
        return self._reader(path)

    def rewritten(self, *, unpad: bool = False) -> str:
        """DuckDB's reader on a checked copy of the rows, with no margins, no blank lines and one kind of line end."""
        path = self.workspace.new_path()
        empty_row = self.delimiter * (self.width - 1)
        with room_to_spill(), path.open("w", encoding="utf-8", newline="") as copy:
            copy.write(f"header{empty_row}\n")
            for record in self._rows():
                if self.width > 1 and not record.text.strip(f" {self.delimiter}"):
                    text = empty_row
                else:
                    self._check_width(record)
                    text = self._unpadded(record) if unpad else record.text
                copy.write(f"{text}\n")
        return self._reader(path)

    def _reader(self, path: Path) -> str:
        self.readable, self.odd_bytes = PlainCsv(path, self.delimiter, self.width), OddBytes.of(path)
        return self.readable.cells

    def if_plain(self, first: Row) -> PlainCsv | None:
        """The file, if it is large and nothing in its bytes or at its ends calls for a closer look."""
        if any(self.odd_bytes):
            return None
        is_large = self.readable.path.stat().st_size >= plain_csv.LEAST_BYTES
        return self.readable if is_large and not self.readable.may_have_stray_rows(first) else None

    def line_of(self, row: int) -> int | None:
        return next((record.line for record in islice(self._rows(), row, None)), None)

    def is_padded(self) -> bool:
        """Whether a blank follows every separator of the header and of every row."""
        if self.width == 1 or self.delimiter == " ":
            return False
        records = self._records()
        header = next(records)
        if not any(blank for blank, _ in self._fields(header)[1:]):
            return False
        # A blank is easily lost before an empty field, and some writers put none before a quote.
        fields = (one for record in chain([header], records) for one in self._fields(record))
        return all(blank or not text or text.startswith('"') for blank, text in fields)

    def quotes_its_header(self) -> bool:
        return all(text.startswith('"') for _, text in self._fields(next(self._records())))

    def _fields(self, record: _Record) -> list[tuple[str, str]]:
        """Each field as the blank after its separator, if it has one, and its own text with any quotes."""
        delimiter = re.escape(self.delimiter)
        pattern = rf'{delimiter}( ?)((?: *"[^"]*(?:""[^"]*)*")?[^{delimiter}]*)'
        return re.findall(pattern, f"{self.delimiter} {record.text}")

    def _unpadded(self, record: _Record) -> str:
        return self.delimiter.join(text for _, text in self._fields(record))

    def _rows(self) -> Iterator[_Record]:
        """The records that DuckDB's reader gives, in its order."""
        for record in self.margins.cut(islice(self._records(), 1, None), self.options):
            is_blank = not record.text if self.width == 1 else len(record.cells) < 2 and not record.text.strip()
            if not is_blank:
                yield record

    def _records(self) -> Iterator[_Record]:
        """The header and all that follows it, blank lines too. This is much slower than DuckDB's reader."""
        taken: list[str] = []

        def remembered(lines: Iterator[str]) -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        with self.file.open_text(self.options) as text:
            lines = remembered(islice(text, self.header_line - 1, None))
            reader = csv.reader(lines, delimiter=self.delimiter, strict=True, skipinitialspace=self.delimiter != " ")
            line = self.header_line
            try:
                for cells in reader:
                    yield _Record(line, cells, "".join(taken).rstrip("\r\n"))
                    line += len(taken)
                    taken.clear()
            except csv.Error:
                problem = "has a quote that is stray or never closed, or a field over 8 MB. The file may be cut short"
                raise self.file.fault(problem, line) from None

    def _check_width(self, record: _Record) -> None:
        count = len(record.cells)
        if count == self.width:
            return
        advice = "the quotes, --delimiter and --skip-rows"
        if count > self.width:
            problem = f"has {count} fields, not {self.width}. Check {advice}"
        else:
            problem = (
                f"ends before column {count + 1} of {self.width}. The file may be cut short; if not, check {advice}"
            )
        if (lines := self._lines_to_the_end(record)) is not None:
            skip = f"--skip-footer {lines + self.options.skip_footer}"
            if any(map(is_total_label, record.filled)):
                problem = f"looks like a row of totals. Pass {skip} to leave it out"
            else:
                problem += f". If it is a footer, pass {skip}"
        elif record.line == self.line_of(0):
            problem += f". If it holds units, pass --skip-after-header {record.line - self.header_line}"
        raise self.file.fault(problem, record.line)

    def _lines_to_the_end(self, record: _Record) -> int | None:
        """How many lines remain from this one on, if they are few enough for a footer."""
        later = (other.line for other in self._rows() if other.line >= record.line and other.filled)
        lines = list(islice(later, _FOOTER_LINES + 1))
        return lines[-1] - record.line + 1 if 0 < len(lines) <= _FOOTER_LINES else None
