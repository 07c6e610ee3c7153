"""The flags that say how a text file is read. Reconcile and the gate share them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tieout.model.flags import flag

Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class ReadFlags:
    encoding: str | None = field(default=None, metadata=flag("The encoding of text files. Default: utf-8.", "NAME"))
    delimiter: str | None = field(default=None, metadata=flag("The delimiter of text files, or tab.", "CHAR"))
    skip_rows: int = field(default=0, metadata=flag("The number of lines above the header.", "N"))
    skip_after_header: int = field(
        default=0, metadata=flag("The number of lines between the header and the data.", "N")
    )
    skip_footer: int = field(default=0, metadata=flag("The number of lines below the data, such as a total.", "N"))
    null_text: Names = field(default=(), metadata=flag("Read this text as NULL.", "TEXT"))
    decimal_comma: bool = field(default=False, metadata=flag("Read 1.234,5 as 1234.5."))
    thousands: str | None = field(
        default=None, metadata=flag("The mark between thousands, such as the comma in 1,234.", "CHAR")
    )
    date_format: Names = field(default=(), metadata=flag("Read dates written as, say, %d/%m/%Y.", "FORMAT"))
    sheet: str | None = field(default=None, metadata=flag("The sheet of an Excel workbook.", "NAME"))


def listed(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names or ()))
