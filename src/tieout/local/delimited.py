"""CSV and TSV. DuckDB reads the rows, strictly and as text; its sniffer, which can drop rows, is never used."""

import csv
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tieout.local.datafile import DataFile, Reading, is_utf8
from tieout.local.grid import Sheet, header_names
from tieout.local.workspace import Workspace, literal, path_literal, room_to_spill

MAX_LINE_BYTES = 8_000_000
_LINE_END = re.compile(r"[\r\n]\s*\Z")  # with any blank lines after it


def open_sheet(file: DataFile, reading: Reading, workspace: Workspace) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    skip, delimiter = _find_header(file, reading)
    top = list(islice(_records(file, reading, skip, delimiter), 21))
    names = header_names(file, top[0][0], top[0][1], (cells for _, cells in top[1:]))
    path = file.path
    if skip or file.compression or not is_utf8(reading.encoding):
        path = workspace.new_path()
        with file.open_text(reading) as text, path.open("w", encoding="utf-8", newline="") as copy:
            for _ in range(skip):
                text.readline()
            shutil.copyfileobj(text, copy)

    def line_of(row: int) -> int | None:
        return next((line for line, _ in islice(_records(file, reading, skip, delimiter), row + 1, None)), None)

    def reread() -> str:
        """DuckDB also refuses lines of blanks, and mixed line ends, as after an append. Give it neither."""
        starts = bytearray()
        for line, cells in _records(file, reading, skip, delimiter):
            starts += bytes(line - len(starts) - 1) + b"\1"
            if len(cells) != len(names):
                cut = f"ends before column {len(cells) + 1} of {len(names)}. The file may be cut short; if not, check"
                problem = cut if len(cells) < len(names) else f"has {len(cells)} fields, not {len(names)}. Check"
                raise file.fault(f"{problem} the quotes, --delimiter and --skip-rows", line)
        even = workspace.new_path()
        with file.open_text(reading) as text, room_to_spill(), even.open("w", encoding="utf-8", newline="") as copy:
            record = ""
            for at, physical in islice(enumerate(text), skip, None):
                if record and starts[at : at + 1] == b"\1":
                    copy.write(_LINE_END.sub("\n", record))
                    record = ""
                record += physical
            copy.write(_LINE_END.sub("\n", record))
        return _reader(even, len(names), delimiter)

    return Sheet(names, _reader(path, len(names), delimiter), line_of, reread)


def _reader(path: Path, width: int, delimiter: str) -> str:
    columns = ", ".join(f"tie_{at}: 'VARCHAR'" for at in range(width))
    source = (
        f"read_csv({path_literal(path)}, auto_detect = false, header = true, delim = {literal(delimiter)},"
        f""" quote = '"', escape = '"', allow_quoted_nulls = false, hive_partitioning = false, compression = 'none',"""
        f" max_line_size = {MAX_LINE_BYTES}, buffer_size = {2 * MAX_LINE_BYTES}, columns = {{{columns}}})"
    )
    # With one column, DuckDB reads a blank line as a NULL.
    return source if width > 1 else f"(SELECT * FROM {source} WHERE tie_0 IS NOT NULL)"


def _find_header(file: DataFile, reading: Reading) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter."""
    with file.open_text(reading) as text:
        lines = enumerate(iter(lambda: text.readline(MAX_LINE_BYTES), ""))
        top = list(islice(((at, line) for at, line in lines if at >= reading.skip_rows and line.strip("\r\n\t ,;")), 6))
    stated = re.fullmatch(r"sep=(.)\s*", top[0][1]) if top else None  # Excel's note to itself
    top = top[1:] if stated else top
    if not top:
        raise file.fault("has no header line: it is empty. Check the export, and --skip-rows")
    if delimiter := reading.delimiter or (stated and stated[1]):
        return top[0][0], delimiter
    unquoted = [re.sub('"[^"]*"', "", line) for _, line in top]
    candidates = "\t,;|" if file.format == "tsv" else ",;\t|"
    if any(char in unquoted[0] for char in candidates):
        return top[0][0], max(
            candidates,
            key=lambda char: min(line.count(char) for line in unquoted[:2]) * 2**20 + unquoted[0].count(char),
        )
    # One column, or a title: the lines below tell, if they are split as their file is.
    below = [char for char in ";\t" if len(top) > 1 and all(char in line for line in unquoted[2:] or unquoted[1:])]
    return top[0][0], below[0] if below else ";" if reading.decimal_comma else candidates[0]


def _records(file: DataFile, reading: Reading, skip: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows with their lines, read slowly: for the first few, and for placing a fault."""
    with file.open_text(reading) as text:
        reader, line = csv.reader(islice(text, skip, None), delimiter=delimiter, strict=True), skip + 1
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip():
                    yield line, cells
                line = skip + reader.line_num + 1
        except csv.Error:
            problem = "has a quote that is stray or never closed, or a field over 8 MB. The file may be cut short"
            raise file.fault(problem, line) from None
