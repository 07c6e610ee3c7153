"""Delta and Iceberg tables. Their makers' libraries say which rows are live, and those are copied to the workspace."""

import os
from pathlib import Path
from typing import Literal

from tieout.sources.files import has_file_ending

ICEBERG_SCHEME = "iceberg://"


def lake_format(name: str) -> Literal["delta", "iceberg"] | None:
    """In a bucket, a name that is neither a file's nor a glob can only be a Delta table's folder."""
    if name.startswith(ICEBERG_SCHEME) or (name.endswith(".metadata.json") and "*" not in name):
        return "iceberg"
    if name.lower().startswith(("s3://", "gs://", "az://")):
        return None if has_file_ending(name) or any(mark in name for mark in "*?[") else "delta"
    return "delta" if is_delta_folder(local_path(name)) else None


def is_delta_folder(folder: Path) -> bool:
    """Unlike ``Path.is_dir``, this is false for a folder that may not be looked into."""
    return os.path.isdir(folder / "_delta_log")  # noqa: PTH112


def local_path(name: str) -> Path:
    return Path(os.path.expanduser(name.removeprefix("file://")))  # noqa: PTH111
