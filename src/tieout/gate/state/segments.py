"""The segments of a batch."""

from typing import NamedTuple


class Absence(NamedTuple):
    """A steady segment that has stopped arriving."""

    column: str
    tag: str
    since: float
    share: float
