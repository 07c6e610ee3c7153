"""The query that shows a finding's rows. It runs as it stands, and holds no value from the table."""

from dataclasses import replace

from tieout.gate import detail
from tieout.gate.findings import GateFinding, Verdict
from tieout.gate.subject import Subject
from tieout.sql.relation import Relation

_CONDITIONS = {
    "blank_rate": "blank",
    "filler_rate": "filler",
    "padded_rate": "padded",
    "lower_case_rate": "lower",
    "upper_case_rate": "upper",
    "zero_rate": "zero",
    "negative_rate": "negative",
    "whole_rate": "whole",
    "tenths_rate": "tenths",
}


def of_day(subject: Subject, time_column: str, day: int) -> Relation:
    return subject.relation.where(f"{detail.day_number(subject, time_column)} = {day}")


def of_newest(subject: Subject, column: str, rows: int) -> Relation:
    newest = subject.relation.where(f"{subject.value(column)} IS NOT NULL").select(["*"])
    return Relation(f"({newest} ORDER BY {subject.value(column)} DESC LIMIT {rows}) AS batch")


def explained(verdict: Verdict, subject: Subject, rows: Relation) -> Verdict:
    """The verdict, with a query over ``rows`` for each finding that has none yet."""
    findings = [found if found.sql else replace(found, sql=_query(found, subject, rows)) for found in verdict.findings]
    return replace(verdict, findings=findings)


def _query(found: GateFinding, subject: Subject, rows: Relation) -> str:
    name = found.column or ""
    key = next((key for key in subject.keys if ", ".join(key) == name), (name,))
    if found.type == "duplicate_rows":
        key = tuple(detail.row_content(subject))
    if found.metric in ("duplicate_rate", "distinct_ratio") or found.type == "duplicate_keys":
        values = [subject.value(name) for name in key]
        return rows.select([*values, "COUNT(*) AS times"], values) + " HAVING COUNT(*) > 1"
    if name not in subject.columns:
        return rows.select(["*"]) + (" LIMIT 100" if found.metric != "row_count" else "")
    value = subject.value(name)
    if found.metric in ("null_rate", "null_count"):
        return rows.where(f"{value} IS NULL").select(["*"])
    if found.metric == "non_finite_rate":
        return rows.where(f"NOT ({subject.is_number(name)})").select(["*"])
    if (
        found.metric in _CONDITIONS
        and isinstance(found.current, float | int)
        and isinstance(found.baseline, float | int)
    ):
        # The spelling for a column that can hold anything needs functions that the user's client lacks.
        text = value if subject.columns[name].loose else subject.text(name)
        condition = detail.conditions(subject, text, value)[_CONDITIONS[found.metric]]
        return rows.where(condition if found.current > found.baseline else f"NOT ({condition})").select(["*"])
    if found.metric == "column_type":
        return rows.select([value]) + " LIMIT 100"
    return rows.select([value, "COUNT(*) AS times"], [value]) + " ORDER BY times DESC LIMIT 100"
