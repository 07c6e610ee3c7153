"""The gate's findings: their types, their hints, and how a check makes one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from tieout.model.findings import Finding, Reading, Severity

# A finding names a segment if that holds this share of the fault.
_MOST_OF_THE_FAULT = 0.6

HINTS = {
    "volume_drop": "Look for a load that failed or stopped early, a new filter, or a join that drops rows.",
    "volume_spike": "Look for a load that ran twice, or a join that fans out.",
    "table_empty": "Look for a truncate whose reload failed, or a filter that matches nothing.",
    "table_removed": "Look for a rename, a drop or a revoked grant; if it is meant, run `tieout accept`.",
    "column_removed": "Look for a migration or model change that dropped or renamed the column.",
    "column_added": "Check that what reads this table can cope with the new column.",
    "type_changed": "Look for a migration or a changed cast, and check what reads the column.",
    "config_changed": "Nothing needs mending, if the change to the table's entry in the config is meant.",
    "freshness_stale": "Check that the job which loads this table ran, and that its source has new rows.",
    "null_rate_change": "Look for a renamed source field, or an outer join that no longer matches.",
    "distribution_shift": "Look for a changed unit, currency or formula, or for two columns that swapped places.",
    "cardinality_change": "Look for a join that fans out, a repeated load, or a changed mapping of values.",
    "column_all_null": "Check the expression or source field that fills the column.",
    "duplicate_keys": "Look for a join that fans out, or a load that ran twice.",
    "constant_column": "Check whether a default or a literal is standing in for real values.",
    "blank_rate_change": "Look for a source or parser that now writes empty text for missing values.",
    "zero_rate_change": "Look for a COALESCE or a default that turns missing values into zeros.",
    "placeholder_value": "Look for a default that is standing in for missing values.",
    "negative_values": "Look for a flipped sign, or for refunds and corrections that are new to this table.",
    "non_finite_values": "Look for a division by zero, or a missing value that was written as NaN.",
    "precision_loss": "Look for a new cast to an integer, or for rounding upstream.",
    "category_missing": "Look for a source, region or partner whose rows stopped arriving, or a renamed value.",
    "category_shift": "Look for a changed mapping, or a source that was loaded in part or twice.",
    "category_new": "Check that what reads this column can cope with the new value.",
    "text_shape_change": "Look for a changed export format, or a new trim, case or date conversion.",
    "duplicate_rows": "Look for a load that ran twice, or a retry that was not idempotent.",
    "duplicate_file": "Ask the sender for the right file, or look for a job that picked up an old one.",
    "relation_change": "Look for a join on the wrong key, a changed formula, or columns that were sorted apart.",
    "orphan_keys": "Look for a dimension that is late, was rekeyed or lost rows, or for a changed format of the key.",
    "range_change": "Look for a sentinel value, a changed unit in one source, or ids from another system.",
    "time_of_day_shift": "Look for a time zone that was dropped or applied twice, or for times cut to their date.",
    "history_changed": "Look for a backfill, an update or a delete that reached old rows.",
    "rule_failed": "Mend the data. If the rule is wrong, change it in the config, since `tieout accept` leaves it.",
}


@dataclass(frozen=True, kw_only=True)
class Segment:
    """The rows with one value in one column, in which most of a fault lies."""

    column: str
    value: str | None = None
    """It is a row's value, so it is None unless the user asked for it."""
    share_of_fault: float
    share_of_rows: float
    is_public: bool = False
    """Whether the config allows the value to be stored and sent."""

    def to_dict(self) -> dict[str, Any]:
        shares = {"share_of_fault": self.share_of_fault, "share_of_rows": self.share_of_rows}
        return {"column": self.column, "value": self.value, **shares}


class TrendPoint(NamedTuple):
    at: float
    value: float
    low: float | None
    high: float | None


class Trend(NamedTuple):
    """What led up to a finding, where the table's readings do not hold it."""

    of: Literal["segment", "segment_range", "past"]
    """A segment with the band that was expected, a segment with its earlier range, or the table's past."""
    metric: str
    fault_at: float
    points: tuple[TrendPoint, ...]


@dataclass(frozen=True, kw_only=True)
class GateFinding(Finding):
    """A finding with the range that was expected, where and when its rows are, and a query that shows them."""

    expected_low: float | None = None
    expected_high: float | None = None
    sql: str | None = None
    period: str | None = None
    """The day or hour concerned, in ISO 8601."""
    segment: Segment | None = None
    since: str | None = None
    """When it was first raised, if it has stood since."""
    rule: str | None = None
    """The name of the rule that failed."""
    sample: Sequence[Mapping[str, str | None]] | None = None
    """Some of its rows, if ``show`` asked for them."""
    _muted_from: Severity | None = field(default=None, repr=False)
    """The severity that it would have without its mute."""
    _trend: Trend | None = field(default=None, compare=False, repr=False)

    def without_shown_values(self) -> Self:
        """The finding as it may be stored or sent: without what ``show`` looked up."""
        segment = self.segment
        if segment and not segment.is_public:
            segment = replace(segment, value=None)
        return replace(self, segment=segment, sample=None)

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict() | {"segment": self.segment.to_dict() if self.segment else None}
        if self.sample is None:
            del fields["sample"]
        del fields["_muted_from"], fields["_trend"]
        return fields


def finding_record(found: GateFinding) -> dict[str, Any]:
    """What the store keeps: the JSON without shown values, and the mute and the trend if there are any."""
    record = found.without_shown_values().to_dict()
    if found._muted_from:
        record["muted_from"] = found._muted_from
    if found._trend:
        record["trend"] = found._trend._asdict()
    return record


class NotChecked(NamedTuple):
    column: str | None
    check: str
    reason: str


def finding(
    type: str,
    severity: Severity,
    column: str | None,
    metric: str,
    baseline: Reading,
    current: Reading,
    message: str,
    expected: tuple[float | None, float | None] = (None, None),
) -> GateFinding:
    """Its table and its query are filled in later."""
    return GateFinding(
        table="",
        column=column,
        type=type,
        severity=severity,
        message=message,
        metric=metric,
        baseline=tidy(baseline) if isinstance(baseline, float) else baseline,
        current=tidy(current) if isinstance(current, float) else current,
        hint=HINTS[type],
        expected_low=None if expected[0] is None else tidy(expected[0]),
        expected_high=None if expected[1] is None else tidy(expected[1]),
    )


def segment_of(column: str, label: str | None, share_of_fault: float, share_of_rows: float) -> Segment | None:
    """The segment for a finding, unless the fault is spread wider. ``label`` is known only if the config allows it."""
    if share_of_fault < _MOST_OF_THE_FAULT:
        return None
    return Segment(
        column=column,
        value=label,
        share_of_fault=round(min(1.0, share_of_fault), 4),
        share_of_rows=tidy(round(share_of_rows, 6)),
        is_public=label is not None,
    )


def tidy(number: float) -> float:
    """The number without a float's last digits, which depend on the order that rows were added in."""
    return number if isinstance(number, int) else float(f"{number:.12g}")


def amount(number: float) -> str:
    """A number in a message."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"
