"""Orphans that came and went, because their parent's rows arrived after them."""

from collections.abc import Sequence
from typing import NamedTuple


class Wait(NamedTuple):
    """Orphans that have stood at every check since they were first counted."""

    since: float
    orphans: float
    """The most that any of those checks counted."""
    day: int | None
    """The day that held them all at the last check, if one is known to."""
    may_be_late: bool
    """Whether they came with new rows, while the parent lost none."""


class CatchUp(NamedTuple):
    """A wait that ended when the parent gained rows."""

    at: float
    orphans: float
    seconds: float


class Lateness(NamedTuple):
    """What a link's checks have seen, whether or not their readings were learned."""

    parent_rows: int = 0
    """The parent's rows at the last check."""
    wait: Wait | None = None
    catch_ups: Sequence[CatchUp] = ()
