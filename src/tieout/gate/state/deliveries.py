"""The files that were learned under one name, so that one which comes again is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tieout.model.schema import FileDays


class Delivery(NamedTuple):
    at: float
    content: str
    """A keyed hash of its rows, in whatever order and format."""
    name: str
    """A keyed hash of the file's name, without its folder."""


@dataclass(frozen=True)
class FolderListing:
    """The files of a glob of Parquet, each under a hash that changes when the file does."""

    time_column: str | None = None
    days: Mapping[str, FileDays] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Deliveries:
    secret: str
    """The key of the hashes. Unlike the baseline's own, it outlasts ``accept``."""
    learned: Sequence[Delivery] = ()
    """The oldest comes first."""
    twins: int = 0
    """How many files of the glob were the same as another of its files."""
    folder: FolderListing = field(default_factory=FolderListing)
