"""What a chart keeps of a long history."""

import random
from itertools import accumulate
from math import inf, nan

import pytest

from tieout.model.records import StoredReading, timestamp
from tieout.render.dashboard.charts import NEWEST, STRETCHES, charts


def chart(points):
    readings = [StoredReading("batch", timestamp(n), 7, (("a", "mean"),), point) for n, point in enumerate(points)]
    mean, rows = charts(readings)
    assert (rows["metric"], numbers(rows["value"])[-1]) == ("batch_row_count", 7)
    return mean


def numbers(line):
    exponent, multiples = line
    return [n and float(f"{n}e{exponent}") for n in multiples]


def test_thinning_keeps_the_newest_the_extremes_and_a_quiet_stray():
    chance = random.Random(1)
    points = [(chance.uniform(90, 110), 0, 200) for _ in range(8760)]
    points[1000], points[2000], points[3000] = (150, 0, 200), (50, 0, 200), (100, 100.001, 200)
    found = chart(points)
    drawn = dict(zip(accumulate(found["steps"]), numbers(found["value"]), strict=True))
    assert len(drawn) <= NEWEST + 2 * STRETCHES + 2
    assert {0, 1000, 2000, *range(8760 - NEWEST, 8760)} <= set(drawn)
    assert [[*drawn][place] for place in found["strays"]] == [3000]
    assert drawn == pytest.approx({at: points[at][0] for at in drawn}, abs=0.1)


@pytest.mark.parametrize("values", [[0, 0], [10**15 + 1, 3], [1e-9, 3e-9], [-1e60, 1e60]])
def test_counts_stay_whole_and_any_size_can_be_drawn(values):
    found = chart([(value, nan, inf) for value in values])
    assert (numbers(found["value"]), numbers(found["low"]), numbers(found["high"])) == (values, [None] * 2, [None] * 2)
