"""A run of the gate as text."""

from collections.abc import Iterator

from tieout.render.lines import Line, finding_lines
from tieout.render.outcome import Json, learned_anyway, place

_MOST_GAPS = 10
"""Only so many checks that could not be made are listed, so that they do not bury the findings."""


def gate_lines(report: Json) -> Iterator[Line]:
    yield from finding_lines(report["anomalies"])
    gaps = report["not_checked"]
    for gap in gaps[:_MOST_GAPS]:
        yield Line(f"Not checked: {place(gap)} ({gap['check']}). {gap['reason']}")
    if len(gaps) > _MOST_GAPS:
        yield Line(f"Not checked: {len(gaps) - _MOST_GAPS:,} more, which --output json lists.")
    if new := report["tables_without_baseline"]:
        yield Line(f"No baseline before this run: {', '.join(new)}")
    yield from gate_warnings(report)


def gate_warnings(report: Json) -> Iterator[Line]:
    """What a person must see beside the JSON too."""
    if lost := report.get("dbt_models_not_found"):
        yield Line(f"Not checked, as the database lacks them: {', '.join(lost)}", "yellow")
    if learned := report["failed_tables_learned"]:
        yield Line(learned_anyway(", ".join(learned)), "yellow")
    for error in report["errors"]:
        yield Line(f"Error: {error['table']}: {error['message']}", is_error=True)
