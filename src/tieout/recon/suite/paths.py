"""The files of a suite's pairs. In their paths, ``{table}`` stands for the target table's name."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tieout.model.errors import TieoutError
from tieout.recon.suite.job import Job

PLACEHOLDER = "{table}"
_WRITTEN = ("diff_file", "repair_sql")
_UNSAFE = re.compile(r"[^\w.$-]|^[.-]|\.$")


def with_own_paths(job: Job) -> Job:
    paths: dict[str, Any] = {
        field: path_for(path, job.table) for field in _WRITTEN if (path := getattr(job.request, field)) is not None
    }
    return replace(job, request=replace(job.request, **paths))


def path_for(path: str | Path, table: str) -> str:
    return str(path).replace(PLACEHOLDER, _file_name(table))


def _file_name(table: str) -> str:
    """The name with each unsafe byte written as in a URL, so that two tables never get one file."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), table)


def refuse_shared_files(jobs: Sequence[Job]) -> None:
    for field in _WRITTEN:
        paths = [path for job in jobs if job.outcome is None and (path := getattr(job.request, field))]
        # Some file systems ignore case.
        if len({str(Path(path).resolve()).casefold() for path in paths}) < len(paths):
            advice = f"Give each its own, put {PLACEHOLDER} in the path, or --select one."
            raise TieoutError("config", f"Several pairs would write one {field}. {advice}")
