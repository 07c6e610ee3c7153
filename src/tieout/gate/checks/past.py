"""The check that a table's past is as it was: which moves are faults, and how grave each is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from tieout.gate.checks.habit import KnownHabit
from tieout.gate.checks.rewrites import Run, as_rewrites
from tieout.gate.plan.grids import age_of, settling_age
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.moves import Move, PastJudgement, measure, moves_between
from tieout.gate.state.observation import Observation
from tieout.gate.state.past import Aspect, Motion, Past, Period
from tieout.gate.state.sums import Sums
from tieout.model.findings import Severity


class Size(NamedTuple):
    """A change reaches it with this share of its periods' rows, if those are worth this many rows."""

    share: float
    extent: float


_MATTERS_IN_A_STILL_PAST = Size(0.01, 3)
_MANY_ROWS = Size(0.0, 100)
_MATTERS = Size(0.05, 5)
_MATTERS_IN_YOUNG_ROWS = Size(0.1, 10)
_MATTERS_AT_FIRST = Size(0.2, 10)
_DRASTIC = Size(0.45, 10)
_TOTAL = Size(0.9, 10)
# A move is beyond a habit if it is this many times the largest that was usual, and is worth this many rows.
_TIMES_THE_HABIT = 4
_ROWS_BEYOND_A_HABIT = 10
# Until the habit is known, a fault must be this share of all that its aspect moved.
_STANDS_OUT = 0.8
# Late rows can fill a period, but cannot make it this many times as large as the others.
_TIMES_THE_USUAL_ROWS = 1.4
# A change is mended once no more than this share of it is left.
_LEFT_WHEN_MENDED = 0.1
_MOST_OF_THE_PAST = 2 / 3
_MOST_COLUMNS = 1 / 2


def judge_past(observation: Observation, baseline: Baseline, now: float) -> PastJudgement:
    reading = observation.past
    if reading is None or reading.held is None:
        return PastJudgement()
    held, (present, _) = reading.held, reading.in_periods()
    comparison = _Comparison(observation, baseline, held, present, KnownHabit(held.habit, held.grid.step, now))
    by_aspect = defaultdict[Aspect, list[Move]](list)
    for move in comparison.moves:
        by_aspect[move.aspect].append(move)
    faults = [run for moves in by_aspect.values() for run in comparison.faults_among(moves)]

    is_reported = {(move.aspect, move.period.start) for run in faults for move in run.moves}
    tolerated, reported = list[tuple[Move, int]](), list[tuple[Move, int]]()
    for move in comparison.moves:
        sightings = reported if (move.aspect, move.period.start) in is_reported else tolerated
        sightings.append((move, comparison.age(move.period)))
    rewrites = as_rewrites([*faults, *comparison.standing()], held, observation.outline.config)
    return PastJudgement(rewrites=rewrites, tolerated=tolerated, reported=reported, is_upheaval=comparison.is_upheaval)


@dataclass(frozen=True)
class _Comparison:
    observation: Observation
    baseline: Baseline
    held: Past
    present: Mapping[int, Sums]
    """The sums of each period that was read, by its start."""
    habit: KnownHabit

    @cached_property
    def kept(self) -> Sequence[Period]:
        """The periods from the oldest that still has rows on. Those before it have aged out."""
        periods = self.held.periods
        for at, period in enumerate(periods):
            if period.start not in self.present or self.present[period.start].rows:
                return periods[at:]
        return []

    @cached_property
    def moves(self) -> list[Move]:
        before, now = self.baseline.profile.columns, self.observation.profile.columns
        columns = [name for name, column in now.items() if name in before and before[name].type == column.type]
        read = [period for period in self.kept if period.start in self.present]
        moves = (move for period in read for move in moves_between(period, self.present[period.start], columns))
        return [move for move in moves if not (self._is_retention(move) or _may_be_a_mend(move))]

    @cached_property
    def is_upheaval(self) -> bool:
        """Whether most periods hold other rows. One column that is computed anew in every row does not make it so."""
        numbers = sum(column.mean is not None for column in self.observation.profile.columns.values())
        moved = defaultdict[int, set[str | None]](set)
        for move in self.moves:
            moved[move.period.start].add(move.aspect.column)
        replaced = sum(None in columns or len(columns) > _MOST_COLUMNS * numbers for columns in moved.values())
        aged_out = len(self.held.periods) - len(self.kept)
        return aged_out + replaced > _MOST_OF_THE_PAST * len(self.held.periods)

    def age(self, period: Period) -> int:
        return age_of(period, self.held.grid, self.baseline.watermark)

    def standing(self) -> Iterator[Run]:
        """The changes that were reported before, and are not mended."""
        for period in self.kept:
            if period.dispute is None:
                continue
            for aspect, extent in period.dispute.extents.items():
                move = measure(aspect, period, period.dispute.trusted, self.present[period.start])
                if move and move.extent > _LEFT_WHEN_MENDED * extent:
                    yield Run([move], "WARNING")

    def faults_among(self, moves: Sequence[Move]) -> list[Run]:
        """``moves`` are all those of one aspect."""
        if self.habit.is_rebuilt or not self._holds_its_past:
            return []
        unusual = [move for move in moves if self._is_unusual(move)]
        graded = ((run, self._severity(run)) for run in self._runs(unusual))
        faults = [Run(run, severity) for run, severity in graded if severity]
        if self.habit.is_known:
            return faults
        faulty = sum(move.extent for run in faults for move in run.moves)
        settled = sum(move.extent for move in moves if not self._is_young(move.period))
        return faults if faulty >= _STANDS_OUT * settled and not self.is_upheaval else []

    @cached_property
    def _holds_its_past(self) -> bool:
        """A key that has never risen only names the rows, as in a dimension that is updated in place."""
        has_risen = self.observation.position.moved or any(entry.moved for entry in self.baseline.history)
        return self.held.grid.is_time or has_risen

    def _is_young(self, period: Period) -> bool:
        return self.age(period) <= settling_age(self.held)

    def _is_retention(self, move: Move) -> bool:
        return move.aspect.motion == Motion.LOST and move.period is self.kept[0]

    def _is_unusual(self, move: Move) -> bool:
        motion = move.aspect.motion
        if motion in (Motion.GAINED, Motion.FILLED) and self._is_young(move.period):
            return False
        if motion == Motion.GAINED and not (move.share >= _MATTERS_AT_FIRST.share and self._is_overfull(move)):
            return False
        if motion == Motion.FILLED and self.habit.is_completed_later(move.aspect.column):
            return False
        usual = self.habit.usual_share(move.aspect, self.age(move.period))
        if not usual:
            return True
        # Where values are corrected by habit, a heavy tail now and then makes one correction look like many.
        if motion == Motion.SHIFTED and move.share_of_mean < _DRASTIC.share and not move.is_wipe:
            return False
        is_beyond = move.share > _TIMES_THE_HABIT * usual or (move.is_wipe and usual < 1)
        return is_beyond and move.extent >= _ROWS_BEYOND_A_HABIT

    def _is_overfull(self, move: Move) -> bool:
        rows_in_a_step = move.after.rows / (move.period.end - move.period.start)
        return rows_in_a_step >= _TIMES_THE_USUAL_ROWS * self._usual_rows_in_a_step

    @cached_property
    def _usual_rows_in_a_step(self) -> float:
        return median(period.sums.rows / (period.end - period.start) for period in self.kept)

    def _runs(self, moves: Sequence[Move]) -> list[list[Move]]:
        """Neighbouring periods are judged together, since each alone may have too few rows to matter."""
        place = {period.start: at for at, period in enumerate(self.kept)}
        runs: list[list[Move]] = []
        for move in moves:
            if runs and place[move.period.start] == place[runs[-1][-1].period.start] + 1:
                runs[-1].append(move)
            else:
                runs.append([move])
        return runs

    def _severity(self, run: Sequence[Move]) -> Severity | None:
        habit, motion, is_young = self.habit, run[0].aspect.motion, self._is_young(run[0].period)
        if is_young and not habit.is_known_for_young_rows:
            return "WARNING" if _reaches(run, _TOTAL) else None
        if is_young:
            matters = _reaches(run, _MATTERS_IN_YOUNG_ROWS)
        elif not habit.is_known:
            matters = self._matters_before_a_habit_is_known(run)
        elif habit.has_moved:
            matters = _reaches(run, _MATTERS)
        else:
            matters = _reaches(run, _MATTERS_IN_A_STILL_PAST) or _reaches(run, _MANY_ROWS)
        if not matters:
            return None
        if habit.has_moved or motion in (Motion.GAINED, Motion.FILLED):
            return "WARNING"
        return "CRITICAL" if _reaches(run, _MATTERS if habit.is_known and not is_young else _DRASTIC) else "WARNING"

    def _matters_before_a_habit_is_known(self, run: Sequence[Move]) -> bool:
        """A change that reaches up to the newest rows may be how they settle, unless it is total."""
        motion = run[0].aspect.motion
        if motion == Motion.FILLED:
            return False
        if self.age(run[-1].period) == 0:
            return _reaches(run, _TOTAL)
        return _reaches(run, _MATTERS if motion == Motion.LOST else _MATTERS_AT_FIRST)


def _may_be_a_mend(move: Move) -> bool:
    """What is under dispute is compared with what was trusted instead."""
    period, (motion, column) = move.period, move.aspect
    if period.dispute and any(aspect.column == column for aspect in period.dispute.extents):
        return True
    leaves_nothing = move.is_wipe or (motion == Motion.LOST and not move.after.rows)
    return column in period.doubted and not leaves_nothing


def _reaches(run: Sequence[Move], size: Size) -> bool:
    """Whether the run does as a whole, or in one period. Small moves beside a large one must not thin it out."""
    parts = [(move.extent, move.among) for move in run]
    whole = (sum(move.extent for move in run), sum(move.among for move in run))
    return any(extent >= size.extent and extent >= size.share * among for extent, among in (whole, *parts))
