"""A result as GitHub-flavoured Markdown, for a pull request, a job summary or a file."""

import sys
from collections.abc import Iterator
from decimal import Decimal

from tieout.render.caveats import pair_caveats, uncovered_sentences
from tieout.render.diff_markdown import diff_markdown
from tieout.render.escaping import escape
from tieout.render.outcome import (
    Json,
    checked,
    counted,
    errors,
    findings,
    headline,
    is_a_diff,
    learned_anyway,
    parts,
    rule_verdict,
    suite_of,
    whereabouts,
)

_HEADER = "| Severity | Table | Column | Metric | Baseline | Current | Change | Finding |\n"
_HEADER += "|---|---|---|---|--:|--:|--:|---|\n"
_RULES_HEADER = "| Table | Rule | Result | Failing rows |\n|---|---|---|--:|\n"
_BASES_OF_A_FILE = {
    "earlier_readings": "the file's earlier readings",
    "table": "the table that the file is to be loaded into",
}
_MOST_NAMES = 20
_CLOSING_BYTES = 100
"""Each section keeps this much room for the line that says how many of its rows were dropped."""


def to_markdown(result: Json, max_bytes: int = sys.maxsize, footer: str = "") -> str:
    """The report. Past ``max_bytes`` it drops the least severe rows, and says how many."""
    diff = result.get("dbt_diff", result)
    if not is_a_diff(diff):
        return _checks(result, max_bytes, footer)
    closing = f"\n{footer}\n" if footer else ""
    # The Action puts a diff beside its other checks, which come first since they may have failed it.
    others = {name: value for name, value in result.items() if name != "dbt_diff"}
    has_others = diff is not result and ("anomalies" in others or "error" in others or "reconcile" in others)
    checks = _checks(others, max_bytes // 2, "") + "\n" if has_others else ""
    return checks + diff_markdown(diff, max_bytes - len((checks + closing).encode())) + closing


def _checks(result: Json, max_bytes: int, footer: str) -> str:
    failures = [f"{name}: {why}" if name else why for name, why in errors(result)]
    rules = [rule for part in parts(result) for rule in part.get("rules", ())]
    sections = [
        ("line", "", list(_summary(result))),
        ("error", "", [f"- **Error:** {escape(failure)}\n" for failure in failures]),
        ("finding", _HEADER, [_row(finding) for finding in findings(result)]),
        ("note", "", [f"- {note}\n" for part in parts(result) for note in _notes(part)]),
        ("rule", _RULES_HEADER, [_rule_row(rule) for rule in sorted(rules, key=lambda rule: rule["passed"])]),
    ]
    title = f"### {headline(result)}\n"
    blocks = [title]
    room = max_bytes - len(title) - len(footer.encode()) - len(_HEADER + _RULES_HEADER) - _CLOSING_BYTES * len(sections)
    for noun, header, lines in sections:
        kept = []
        for line in lines:
            if len(line.encode()) > room:
                break
            room -= len(line.encode())
            kept.append(line)
        if kept:
            blocks.append(header + "".join(kept))
        if len(kept) < len(lines):
            blocks.append(f"… and {counted(len(lines) - len(kept), f'more {noun}')}, in the JSON report.\n")
    if footer:
        blocks.append(f"{footer}\n")
    return "\n".join(blocks)


def _summary(result: Json) -> Iterator[str]:
    """A suite's verdict, and the tables that it does not read."""
    if suite := suite_of(result):
        yield f"{escape(suite['verdict'])}\n"
        yield from (f"- {escape(sentence)}\n" for sentence in uncovered_sentences(suite))


def _row(finding: Json) -> str:
    change = "" if finding["change_pct"] is None else f"{finding['change_pct']:+,.1f}%"
    names = [escape(finding[field] or "") for field in ("severity", "table", "column", "metric")]
    readings = [_reading(finding["baseline"]), _reading(finding["current"])]
    text = "<br>".join(escape(line) for line in (finding["message"], whereabouts(finding), finding["hint"]) if line)
    return f"| {' | '.join([*names, *readings, change, text])} |\n"


def _rule_row(rule: Json) -> str:
    cells = [escape(rule["table"]), escape(rule["name"]), rule_verdict(rule), _reading(rule["failing_rows"])]
    return f"| {' | '.join(cells)} |\n"


def _reading(value: object) -> str:
    if isinstance(value, int | float | Decimal):
        return f"{value:,f}" if isinstance(value, Decimal) else f"{value:,}"
    return "" if value is None else escape(str(value))


def _notes(part: Json) -> Iterator[str]:
    is_a_pair = "completeness" in part
    yield from _pair_notes(part) if is_a_pair else _gate_notes(part)
    if guess := part.get("explanation"):
        yield f"**A language model's guess** ({escape(guess['model'])}): {escape(' '.join(guess['text'].split()))}"


def _gate_notes(part: Json) -> Iterator[str]:
    if "tables_verified" in part:
        basis = "another scope's baseline" if part.get("against") else "a baseline"
        basis = _BASES_OF_A_FILE.get(part.get("judged_against") or "", basis)
        ignored = "".join(f", ignoring {escape(name)}" for name in part.get("ignored", ()))
        yield f"Compared {counted(len(part['tables_verified']), 'table')} with {basis}{ignored}."
    if new := part.get("tables_without_baseline"):
        yield f"No baseline yet, so only the new-table checks ran: {_names(new)}."
    if learned := part.get("failed_tables_learned"):
        yield learned_anyway(_names(learned))
    if lost := part.get("dbt_models_not_found"):
        yield f"Built by dbt, but not in the database: {_names(lost)}."
    if skipped := part.get("not_checked"):
        names = sorted({entry["table"] for entry in skipped})
        yield f"{counted(len(skipped), 'check')} could not be made, on {_names(names)}; see `not_checked` in the JSON."


def _pair_notes(part: Json) -> Iterator[str]:
    source, target = part["source"], part["target"]
    yield (
        f"Compared {escape(source['table'])} ({counted(source['row_count'], 'row')}) with {_names(checked(part))} "
        f"({counted(target['row_count'], 'row')}) by {'rows' if part['rows'] else 'aggregates only'}. "
        f"Completeness: {part['completeness'].replace('_', ' ')}."
    )
    for sentence in pair_caveats(part):
        yield escape(f"{part['name']}: {sentence}" if "name" in part else sentence)
    for cause in part.get("diagnosis") or ():
        yield f"Diagnosis, {escape(cause['pattern'])}: {escape(cause['detail'])}"


def _names(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(escape, names[:_MOST_NAMES])) + rest
