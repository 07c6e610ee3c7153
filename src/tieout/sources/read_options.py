"""Checking the flags that say how a text file is read."""

import codecs
import re

from tieout.model.errors import TieoutError
from tieout.model.flags import flag_name
from tieout.model.reading import ReadFlags, listed
from tieout.sources.files import ReadOptions

MAX_SKIPPED_LINES = 1_000_000
_SKIPS = ("skip_rows", "skip_after_header", "skip_footer")
_THOUSANDS_MARKS = {
    ",": ",",
    ".": ".",
    **dict.fromkeys(("'", "\u2019"), "'"),
    **dict.fromkeys((" ", "space", "\u00a0", "\u202f"), " "),
}


def read_options_of(request: ReadFlags) -> ReadOptions:
    for name in _SKIPS:
        if getattr(request, name) < 0:
            raise TieoutError("usage", f"{flag_name(name)} cannot be negative.")
        if getattr(request, name) > MAX_SKIPPED_LINES:
            raise TieoutError("limit", f"{flag_name(name)} is limited to {MAX_SKIPPED_LINES:,} lines. Use a filter.")
    delimiter = {"\\t": "\t", "tab": "\t"}.get(request.delimiter or "", request.delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
        raise TieoutError("usage", "--delimiter takes one character, or the word tab.")
    try:
        "".encode(codecs.lookup(request.encoding or "utf-8").name)
    except (LookupError, ValueError):
        raise TieoutError("usage", "--encoding is not one that Python knows. Try cp1252, latin-1 or utf-16.") from None
    formats = listed(request.date_format)
    if not all(re.search("%[Yy]", spelling) for spelling in formats):
        raise TieoutError("usage", "--date-format takes a strptime format with a year, such as %d/%m/%Y.")
    return ReadOptions(
        encoding=request.encoding,
        delimiter=delimiter,
        skip_rows=request.skip_rows,
        skip_after_header=request.skip_after_header,
        skip_footer=request.skip_footer,
        null_text=listed(request.null_text),
        decimal_comma=request.decimal_comma,
        thousands=_thousands_mark(request),
        date_format=formats,
        sheet=request.sheet,
    )


def _thousands_mark(request: ReadFlags) -> str | None:
    if request.thousands is None:
        return None
    if request.thousands not in _THOUSANDS_MARKS:
        raise TieoutError("usage", "--thousands takes a comma, a point, an apostrophe, a space or the word space.")
    if request.thousands == "," and request.decimal_comma:
        raise TieoutError("usage", "A comma cannot mark both thousands and decimals. Check --thousands.")
    return _THOUSANDS_MARKS[request.thousands]
