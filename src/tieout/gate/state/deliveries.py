"""The files that were learned under one name, so that one which comes again is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Delivery(NamedTuple):
    at: float
    content: str
    """A keyed hash of its rows, in whatever order and format."""
    name: str
    """A keyed hash of the file's name, without its folder."""


@dataclass(frozen=True, kw_only=True)
class Deliveries:
    secret: str
    """The key of the hashes. Unlike the baseline's own, it outlasts ``accept``."""
    learned: Sequence[Delivery] = ()
    """The oldest comes first."""
    twins: int = 0
    """How many files of the glob were the same as another of its files."""
