"""The column checks, on states that are written by hand."""

from dataclasses import replace
from math import log

import pytest

from tieout.gate import learn
from tieout.gate.checks.batches import judge_columns
from tieout.gate.checks.registry import COLUMN_CHECKS
from tieout.gate.config import Override, TableConfig
from tieout.gate.state.baseline import Restart
from tieout.gate.state.batch import Batch, RowView
from tieout.gate.state.clock import DAY
from tieout.gate.state.column import ColumnState, Moments, NumberTraits, TextTraits
from tieout.gate.state.judgement import Metric

# The days lie in the middle of a month, where no calendar column changes.
FIRST_DAY, DAYS = 21_916, 14


def numbers(size=20.0, count=1000, **traits):
    """A thousand rows whose values are all distinct, and close to ``size``."""
    moments = Moments(traits.pop("unfit", 0), size * count, 1.01 * size**2 * count)
    counts = NumberTraits(sized=count, logs=log(size) * count, log_squares=(log(size) ** 2 + 0.01) * count, **traits)
    return ColumnState(1000, count, moments, counts, shapes={2: count}, frequent={}, unlisted=1, distinct=count)


def words(frequent=None, shapes=None, length=6, **traits):
    """A thousand words in mixed case. Unless ``frequent`` says otherwise, they are of three categories."""
    frequent = {"a": 500, "b": 300, "c": 200} if frequent is None else frequent
    text = TextTraits(**{"upper": 1000, "lower": 1000, **traits}, length=length * 1000, length_squares=length**2 * 1000)
    state = ColumnState(1000, 1000, text=text, shapes=shapes or {1: 1000}, frequent=frequent, repeated=0)
    return state._replace(distinct=len(frequent)) if frequent else state._replace(distinct=1000, unlisted=1)


def judged(usual, now, *, part="x", days=DAYS, config=None, restarts=()):
    history = [Batch((FIRST_DAY + day) * DAY, {part: usual}) for day in range(days)]
    baseline = replace(learn.blank_baseline(), restarts=restarts)
    batch = Batch((FIRST_DAY + days) * DAY, {part: now})
    return judge_columns(batch, history, baseline, config or TableConfig(), COLUMN_CHECKS)


def found(*arguments, **options):
    return [(one.type, one.metric, one.severity) for one in judged(*arguments, **options).findings]


FAULTS = [
    (numbers(), numbers(count=600), "null_rate_change", "null_rate", "CRITICAL"),
    (numbers(), numbers(count=950), "null_rate_change", "null_rate", "WARNING"),
    (numbers(), numbers(unfit=1), "non_finite_values", "non_finite_rate", "WARNING"),
    (numbers(), numbers(zero=300), "zero_rate_change", "zero_rate", "CRITICAL"),
    (numbers(), numbers(negative=50), "negative_values", "negative_rate", "WARNING"),
    (numbers(), numbers(size=2000), "distribution_shift", "geometric_mean", "CRITICAL"),
    (numbers(), numbers(size=30), "distribution_shift", "geometric_mean", "WARNING"),
    (numbers(), numbers(size=21), "distribution_shift", "mean", "WARNING"),
    (numbers(), numbers()._replace(shapes={2: 900, 8: 100}), "distribution_shift", "outlier_rate", "WARNING"),
    (numbers(), numbers(whole=1000), "precision_loss", "whole_rate", "CRITICAL"),
    (
        numbers()._replace(frequent={"y": 2}),
        numbers()._replace(frequent={"z": 300}),
        "placeholder_value",
        "top_value_share",
        "CRITICAL",
    ),
    (numbers(), numbers()._replace(distinct=100), "cardinality_change", "distinct_count", "WARNING"),
    (words(), words(blank=300), "blank_rate_change", "blank_rate", "CRITICAL"),
    (words(), words(filler=50), "placeholder_value", "filler_rate", "WARNING"),
    (words(), words(padded=300), "text_shape_change", "padded_rate", "CRITICAL"),
    (words(), words(lower=0), "text_shape_change", "lower_case_rate", "CRITICAL"),
    (words(), words(shapes={1: 500, 2: 500}), "text_shape_change", "new_pattern_rate", "WARNING"),
    (words({}), words({}, length=3), "text_shape_change", "mean_length", "WARNING"),
    (words(), words({"a": 620, "b": 380}), "category_missing", "value_share", "CRITICAL"),
    (words(), words({"a": 200, "b": 600, "c": 200}), "category_shift", "value_share", "WARNING"),
    (words(), words({"a": 495, "b": 300, "c": 200, "d": 5}), "category_new", "new_values", "INFO"),
]


@pytest.mark.parametrize(("usual", "now", "type", "metric", "severity"), FAULTS)
def test_each_fault_draws_its_one_finding(usual, now, type, metric, severity):
    assert found(usual, usual) == []
    assert found(usual, now) == [(type, metric, severity)]


def test_a_change_too_small_to_matter_passes():
    assert found(numbers(), numbers(count=990, zero=10)) == []


def test_rows_that_were_loaded_twice_name_no_column():
    usual = ColumnState(1000, 1000, distinct=1000, repeated=0)
    (one,) = judged(usual, ColumnState(2000, 2000, distinct=1000, repeated=1000), part=RowView.CONTENT).findings
    assert (one.type, one.column, one.severity) == ("duplicate_rows", None, "CRITICAL")


def test_a_short_history_leaves_the_fixed_limits_in_force():
    assert Metric("x", "null_rate") in judged(numbers(), numbers(), days=7).learned_limits
    short = judged(numbers(), numbers(count=600), days=6)
    assert (short.findings, short.learned_limits) == ((), set())


def test_an_accepted_finding_restarts_only_its_own_history():
    restarts = [Restart("x", "zero_rate_change", (FIRST_DAY + DAYS) * DAY)]
    assert found(numbers(), numbers(zero=300), restarts=restarts) == []
    assert found(numbers(), numbers(negative=50), restarts=restarts) != []


def test_a_limit_in_the_config_replaces_the_learned_one():
    config = TableConfig(checks=(Override(type="zero_rate_change", limit=40),))
    assert found(numbers(), numbers(zero=399), config=config) == []
    assert found(numbers(), numbers(zero=400), config=config) == [("zero_rate_change", "zero_rate", "WARNING")]


def test_a_difference_that_cannot_be_of_new_rows_alone_is_refused():
    before = ColumnState(100, 100)
    assert ColumnState(150, 140).minus(before) == ColumnState(50, 40)
    assert ColumnState(150, 90).minus(before) is None
    assert ColumnState(150, 150, sampled=0.5).minus(before) is None
    with pytest.raises(ValueError, match="same share"):
        before.merge(before._replace(sampled=0.5))


@pytest.mark.parametrize("gone", ["v0", "v37"])
def test_the_order_of_equally_common_values_does_not_decide_which_are_watched(gone):
    usual = {f"v{number}": 26 for number in range(38)}
    now = {tag: 27 for tag in usual if tag != gone}
    assert [type for type, *_ in found(words(usual), words(now))] == ["category_missing"]
