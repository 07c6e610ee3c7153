"""What a table's habit lets its past do."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from tieout.gate.state.clock import DAY
from tieout.gate.state.past import Aspect, Habit, Motion, Sighting

# After this many comparisons, a move that was never seen is no habit.
_COMPARISONS_TO_KNOW = 3
# Jobs that settle recent rows often run at night, so a few hours of readings do not rule them out.
_TIME_TO_KNOW = 2 * DAY
# A table is rebuilt if this share of the comparisons found most of its past changed.
_UPHEAVALS_IF_REBUILT = 1 / 3
# A habit reaches a little further back than it was seen to.
_FURTHER_BACK = 1.15


@dataclass(frozen=True)
class KnownHabit:
    habit: Habit
    step: int
    now: float

    @property
    def is_known(self) -> bool:
        return self.habit.comparisons >= _COMPARISONS_TO_KNOW

    @property
    def is_known_for_young_rows(self) -> bool:
        return self.is_known and self.now - self.habit.watched_since >= _TIME_TO_KNOW

    @property
    def is_rebuilt(self) -> bool:
        habit = self.habit
        return habit.upheavals > 0 and habit.upheavals >= _UPHEAVALS_IF_REBUILT * habit.comparisons

    @cached_property
    def has_moved(self) -> bool:
        """Late rows do not count, and neither does the period that was still being loaded."""
        return any(one.age > 0 and one.aspect.motion != Motion.GAINED for one in self.habit.sightings)

    def is_completed_later(self, column: str | None) -> bool:
        """Whether a column's old values are filled in or corrected by habit, as a refund's are."""
        aspects = (Aspect(Motion.FILLED, column), Aspect(Motion.SHIFTED, column))
        return any(one.age > 0 and not one.was_reported for aspect in aspects for one in self._sightings[aspect])

    def usual_share(self, aspect: Aspect, age: int) -> float:
        """The most that an aspect moves by habit at this age. What drew a finding is a habit once it was seen twice."""
        near = [one for one in self._sightings[aspect] if age <= one.age * _FURTHER_BACK + self.step]
        tolerated = [one.share for one in near if not one.was_reported]
        by_reading = defaultdict[float, float](float)
        for one in near:
            by_reading[one.at] = max(by_reading[one.at], one.share)
        repeated = sorted(by_reading.values())[:-1]
        return max([*tolerated, *repeated], default=0.0)

    @cached_property
    def _sightings(self) -> defaultdict[Aspect, list[Sighting]]:
        by_aspect = defaultdict[Aspect, list[Sighting]](list)
        for one in self.habit.sightings:
            by_aspect[one.aspect].append(one)
        return by_aspect
