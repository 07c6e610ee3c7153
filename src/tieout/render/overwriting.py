"""Writing a report without destroying anything.

A page replaces only an earlier page. No input of a run is HTML, so this protects every one of them, also behind a
link, and also when the run ended before it knew what its inputs were. Other reports have no sure start,
so they spare a file by its ending.
"""

import os
import re
from pathlib import Path

from tieout.model.errors import TieoutError
from tieout.model.output import write_text

_START_OF_A_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html|\Z)", re.IGNORECASE)
_BYTES_TO_JUDGE_BY = 1024
_ENDING_OF_AN_INPUT = re.compile(
    r"[.](csv|tsv|parquet|pq|json|jsonl|ndjson|xlsx|gz|bz2|xz|zstd?|ya?ml|sql|duckdb|ddb|db|sqlite3?)", re.IGNORECASE
)


def write_page(path: str | Path, page: str) -> None:
    require_free_for_a_page(path)
    write_text(path, page)


def require_free_for_a_page(path: str | Path) -> None:
    try:
        if not Path(path).is_file():
            return
        with Path(path).open("rb") as file:
            start = file.read(_BYTES_TO_JUDGE_BY)
    except OSError as error:
        raise TieoutError("file", f"Cannot write {path}: {error.strerror}. Name a path that can be written.") from None
    if not _START_OF_A_PAGE.match(start):
        raise TieoutError("usage", f"The page would overwrite {path}, which is not an earlier page. Name another file.")


def write_report(path: str | Path, report: str) -> None:
    require_free_for_a_report(path)
    write_text(path, report)


def require_free_for_a_report(path: str | Path) -> None:
    endings = (Path(path).suffix, Path(os.path.realpath(path)).suffix)
    if has_content(path) and any(map(_ENDING_OF_AN_INPUT.fullmatch, endings)):
        raise TieoutError("usage", f"The report would overwrite {path}, which may be an input. Name another file.")


def has_content(path: str | Path) -> bool:
    try:
        return Path(path).is_file() and Path(path).stat().st_size > 0
    except OSError:
        return False
