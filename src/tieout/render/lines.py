"""A report as lines of text, for a terminal or for Python. Names stay text: control characters are escaped."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tieout.model.names import printable
from tieout.render.outcome import Json, place, whereabouts

_COLOURS = {"INFO": "cyan", "WARNING": "yellow", "CRITICAL": "red"}


class Line(NamedTuple):
    text: str = ""
    colour: str | None = None
    is_error: bool = False
    """A terminal prints it on stderr."""


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join(printable(line.text) for line in lines)


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, numbers_from: int | None = None, indent: str = ""
) -> Iterator[Line]:
    """Aligned columns, never wrapped or cut, so that a log can be searched. Those from ``numbers_from`` align right."""
    lines = [[printable("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    left = len(header) if numbers_from is None else numbers_from
    for line in lines:
        cells = [cell.ljust(widths[at]) if at < left else cell.rjust(widths[at]) for at, cell in enumerate(line)]
        yield Line(indent + "  ".join(cells).rstrip())


def finding_lines(anomalies: Iterable[Json]) -> Iterator[Line]:
    for found in anomalies:
        yield Line(f"{found['severity']}  {found['type']}  {place(found)}", _COLOURS[found["severity"]])
        yield Line(f"  {found['message']}")
        if where := whereabouts(found):
            yield Line(f"  {where}")
        yield Line(f"  {found['hint']}")
        if sample := found.get("sample"):
            rows = [["NULL" if value is None else value for value in row.values()] for row in sample]
            # The bar keeps a value from starting a line, where a CI runner could take it for a command.
            yield from table_lines(list(sample[0]), rows, indent="  | ")
