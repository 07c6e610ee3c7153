"""Learning that a parent's rows usually arrive late.

A reading with new orphans is CRITICAL and is not learned, so a baseline would never see this habit. It is kept with
each table's last check instead.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tieout.gate.state.clock import WEEK
from tieout.gate.state.late_parents import CatchUp, Lateness, Wait
from tieout.gate.state.profile import key_name
from tieout.gate.state.references import Link, Orphans

# A parent is late by habit once it has caught up this often within this time.
_CATCH_UPS_TO_PROVE = 3
_REMEMBERED_FOR = 5 * WEEK
_MOST_REMEMBERED = 30
# A wait is usual up to these multiples of the size and the length that earlier ones have reached twice.
_TIMES_THE_USUAL_SIZE = 2
_TIMES_THE_USUAL_LENGTH = 1.5

Notes = Mapping[str, Any]
"""Each link's lateness as the store holds it, by the link's name."""


def with_lateness(counted: Orphans, has_new_rows: bool, now: float) -> Orphans:
    """A link's count, with what it adds to the link's lateness."""
    link = counted.read_through
    if link is None or counted.parent_keys is None or not counted.is_trusted:
        return counted
    before, parent_rows = link.lateness, counted.parent_keys.rows
    orphans, worst = counted.counts[-1].orphans, counted.worst_day
    day = worst.day if worst and worst.orphans == orphans else None
    catch_ups = [one for one in before.catch_ups if now - one.at <= _REMEMBERED_FOR]

    wait = before.wait
    if wait and (not orphans or _is_later(day, wait.day)):
        if wait.may_be_late and parent_rows > before.parent_rows:
            catch_ups.append(CatchUp(now, wait.orphans, now - wait.since))
        wait = None
    if orphans:
        wait = wait or Wait(now, orphans, day, may_be_late=has_new_rows)
        may_be_late = wait.may_be_late and parent_rows >= before.parent_rows
        wait = Wait(wait.since, max(wait.orphans, orphans), day, may_be_late)

    lateness = Lateness(parent_rows, wait, catch_ups[-_MOST_REMEMBERED:])
    return replace(counted, lateness=lateness, is_late_as_usual=_is_usual(lateness, now))


def _is_later(day: int | None, other: int | None) -> bool:
    return day is not None and other is not None and day > other


def _is_usual(lateness: Lateness, now: float) -> bool:
    wait, catch_ups = lateness.wait, lateness.catch_ups
    if wait is None or not wait.may_be_late or len(catch_ups) < _CATCH_UPS_TO_PROVE:
        return False
    # The largest of each may have been an incident.
    usual_size = sorted(one.orphans for one in catch_ups)[-2]
    usual_length = sorted(one.seconds for one in catch_ups)[-2]
    is_small = wait.orphans <= _TIMES_THE_USUAL_SIZE * usual_size
    return is_small and now - wait.since <= _TIMES_THE_USUAL_LENGTH * usual_length


def without_late_orphans(counted: Sequence[Orphans], known: Sequence[Orphans]) -> list[Orphans]:
    """The links as they are learned. Orphans that are only awaited stay out, so that they are reported if they stay."""
    before = {one.link: one for one in known}
    return [
        replace(before[one.link], parent_keys=None) if one.is_late_as_usual and one.link in before else one
        for one in counted
    ]


def with_noted_lateness(link: Link, notes: Notes) -> Link:
    noted = notes.get(_name(link))
    if noted is None:
        return link
    parent_rows, wait, catch_ups = noted
    return link._replace(lateness=Lateness(parent_rows, wait and Wait(*wait), [CatchUp(*one) for one in catch_ups]))


def noted_lateness(links: Sequence[Link], counted: Sequence[Orphans]) -> Notes:
    """A link that was not counted keeps the lateness that it had."""
    renewed = {one.link: one.lateness for one in counted if one.lateness}
    return {_name(link): renewed.get(link.id, link.lateness) for link in links}


def _name(link: Link) -> str:
    return f"{key_name(link.columns)} in {link.parent.name}"
