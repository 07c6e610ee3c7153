"""A data file: how its name is recognised, and how its bytes become text."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError

if TYPE_CHECKING:
    from tieout.buckets import RemoteObject

FORMATS = ("csv", "tsv", "parquet", "json", "jsonl", "ndjson", "xlsx")
_ENDING = re.compile(rf"[.]({'|'.join(FORMATS)}|txt|pq)(?:[.](gz|bz2|xz|zst|zstd))?\Z", re.IGNORECASE)
# UTF-32's little-endian mark starts as UTF-16's does, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True)
class ReadOptions:
    """The flags that settle how a text file is read."""

    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int = 0
    skip_after_header: int = 0
    skip_footer: int = 0
    null_text: Sequence[str] = ()
    decimal_comma: bool = False
    thousands: str | None = None
    date_format: Sequence[str] = ()
    sheet: str | None = None


@dataclass(frozen=True)
class DataFile:
    name: str
    """As the user knows it: the path, or the object's URL."""
    path: Path
    size: int
    modified: datetime
    fetch_the_rest: Callable[[], None] | None = field(default=None, compare=False)
    """It is set if some columns were not downloaded. Their bytes are zeros, which no reader takes for values."""

    @property
    def format(self) -> str:
        ending = _ENDING.search(self.path.name)
        if ending is None:
            raise self.fault(f"has no ending that tieout reads. Use one of .{', .'.join(FORMATS)}")
        return {"txt": "csv", "pq": "parquet", "ndjson": "jsonl"}.get(ending[1].lower(), ending[1].lower())

    @property
    def compression(self) -> str | None:
        ending = _ENDING.search(self.path.name)
        return ending[2].lower() if ending and ending[2] else None

    @property
    def is_remote(self) -> bool:
        """Whether ``path`` is a copy of an object in a bucket."""
        return "://" in self.name

    @property
    def is_json(self) -> bool:
        return self.format in ("json", "jsonl")

    @property
    def line_word(self) -> str:
        """What messages call a line of this file."""
        return "row" if ".xlsx" in self.path.name.lower() else "line"

    def fault(self, problem: str, line: int | None = None) -> TieoutError:
        place = f", {self.line_word} {line}," if line else ""
        return TieoutError("file", f"{self.name}{place} {problem}.")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, uncompressed."""
        openers: dict[str | None, Any] = {None: open, "gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
        try:
            with openers.get(self.compression, _open_zstandard)(self.path, "rb") as file:
                yield file
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or "it is cut short, or not compressed as its name says"
            raise self.fault(f"cannot be read: {reason}") from None

    @cached_property
    def _marked_encoding(self) -> str | None:
        with self.open() as file:
            start = file.read(4)
        return next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)

    def encoding(self, options: ReadOptions) -> str:
        """The encoding that the file's byte-order mark states, else that of the flag, else UTF-8."""
        return self._marked_encoding or options.encoding or "utf-8"

    @contextmanager
    def open_text(self, options: ReadOptions, errors: str = "strict") -> Iterator[IO[str]]:
        encoding = self.encoding(options)
        try:
            with self.open() as file:
                yield io.TextIOWrapper(file, "utf-8-sig" if is_utf8(encoding) else encoding, errors, newline="")
        except UnicodeError:
            advice = "Pass its --encoding, such as cp1252 or utf-16"
            line = self._undecodable_line(options) if errors == "strict" else None
            raise self.fault(f"is not {encoding} text. {advice}", line) from None

    def _undecodable_line(self, options: ReadOptions) -> int | None:
        with self.open_text(options, errors="replace") as lines:
            return next((number for number, line in enumerate(lines, start=1) if "\ufffd" in line), None)


def _open_zstandard(path: Path, _mode: str) -> Any:
    import pyarrow as pa

    return pa.input_stream(path, compression="zstd")


def is_utf8(encoding: str) -> bool:
    return re.sub("[-_]", "", encoding).lower() in ("utf8", "utf8sig")


def is_file_name(name: str) -> bool:
    """Whether a side's name stands for files, and not for a table."""
    return "/" in name or bool(_ENDING.search(name) and (Path(name).is_file() or re.search(r"[*?\[]", name)))


def has_file_ending(name: str) -> bool:
    return bool(_ENDING.search(name))


def is_remote(name: str) -> bool:
    return "://" in name and not name.startswith("file://")


def list_objects(url: str) -> list["RemoteObject"]:
    from tieout import buckets

    if not buckets.is_bucket_url(url):
        advice = "For a database, use --connection."
        raise TieoutError("usage", f"A side's URL must start with s3://, gs:// or az://. {advice}")
    return buckets.list_matching(url)


def downloaded(found: "RemoteObject", folder: Path, parts: Sequence[tuple[int, int]] | None = None) -> DataFile:
    """Each object needs a folder of its own, since those under different prefixes can share a name."""
    path = folder / found.url.rpartition("/")[2]
    found.save(path, parts)
    return DataFile(found.url, path, found.size, found.modified, None if parts is None else lambda: found.save(path))


def find_files(name: str, workspace: Workspace) -> list[DataFile]:
    """The files that a path, glob or bucket URL names, in order. No match is an error."""
    if is_remote(name):
        folder = workspace.run.scratch()
        return [downloaded(found, folder / str(at)) for at, found in enumerate(list_objects(name))]
    try:
        path = Path(name.removeprefix("file://")).expanduser()
        if path.is_dir():
            raise TieoutError("file", f"{name} is a folder. Name its files with a glob, such as {path / '*.parquet'}.")
        matches = [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        stats = {match: Path(match).stat() for match in matches if Path(match).is_file()}
    except (OSError, ValueError, RuntimeError):
        raise TieoutError("file", f"Cannot look at {name[:200]}. Check the path and its permissions.") from None
    if not stats:
        raise TieoutError("not_found", f"No file matches {name}. Check the path.")
    return [
        DataFile(match, Path(match), stat.st_size, datetime.fromtimestamp(stat.st_mtime, UTC))
        for match, stat in stats.items()
    ]


def version_of(files: Sequence[DataFile]) -> str:
    count = f"{len(files)} files, " if len(files) > 1 else ""
    newest = max(file.modified for file in files).isoformat(timespec="seconds")
    return f"{count}{sum(file.size for file in files)} bytes, modified {newest}"
