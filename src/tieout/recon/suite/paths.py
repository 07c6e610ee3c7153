"""The files of a suite's pairs. In their paths, ``{table}`` stands for the target table's name."""

import os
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


def with_own_paths(jobs: Sequence[Job]) -> list[Job]:
    """The jobs with their tables' names in their paths. Two that would spoil one another's file are refused."""
    filled = [_filled(job) for job in jobs]
    _refuse_shared_files([job for job in filled if job.outcome is None])
    return [_without_absent_file(job, given) for job, given in zip(filled, jobs, strict=True)]


def _filled(job: Job) -> Job:
    paths: dict[str, Any] = {
        field: path_for(path, job.table)
        for field in (*_WRITTEN, "accepted")
        if (path := getattr(job.request, field)) is not None
    }
    return replace(job, request=replace(job.request, **paths))


def _without_absent_file(job: Job, given: Job) -> Job:
    """Where each table may have a file of accepted rows, one that has no file has no such rows."""
    is_optional = PLACEHOLDER in str(given.request.accepted)
    if is_optional and not os.path.lexists(str(job.request.accepted)):
        return replace(job, request=replace(job.request, accepted=None))
    return job


def path_for(path: str | Path, table: str) -> str:
    return str(path).replace(PLACEHOLDER, _file_name(table))


def _file_name(table: str) -> str:
    """The name with each unsafe byte written as in a URL, so that two tables never get one file."""
    return _UNSAFE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), table)


def _refuse_shared_files(jobs: Sequence[Job]) -> None:
    accepted = set(_files(jobs, "accepted"))
    for field in _WRITTEN:
        written = _files(jobs, field)
        if len(set(written)) < len(written):
            advice = f"Give each its own, put {PLACEHOLDER} in the path, or --select one."
            raise TieoutError("config", f"Several pairs would write one {field}. {advice}")
        # The next run would then accept every difference that this one found.
        if accepted.intersection(written):
            raise TieoutError("config", f"A pair's {field} is also a file of accepted rows. Keep the two apart.")


def _files(jobs: Sequence[Job], field: str) -> list[str]:
    """The paths in a form that is the same for one file. Some file systems ignore case."""
    return [str(Path(path).resolve()).casefold() for job in jobs if (path := getattr(job.request, field))]
