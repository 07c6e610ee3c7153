"""Putting the page together. What is wrong now is plain HTML, and a table's history is packed until it is opened."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files

from tieout.render.dashboard.headline import headline_of, overdue_tables
from tieout.render.dashboard.runs import listed_runs, standing_failures
from tieout.render.dashboard.tables import STATUS_TONES, TableHistory, TableRow, history_of, row_of
from tieout.render.outcome import Json, counted, place, rule_verdict, segment_name
from tieout.render.pages import PAGES

_SCRIPTS = ("elements", "numbers", "chart", "measures", "table", "runs", "search", "view")
"""They are joined in this order, since each uses those before it."""
_WORDING = {"counted": counted, "place": place, "rule_verdict": rule_verdict, "segment_name": segment_name}


def to_dashboard(
    tables: Iterable[TableHistory],
    *,
    findings: Sequence[Json],
    runs: Sequence[Json],
    approvals: Sequence[Json],
    days: int,
    since: str,
    now: str,
) -> str:
    """The page. Only one table's readings are held at a time.

    The three logs are newest first. They may reach back beyond ``since``, to explain what still stands.
    """
    found, accepted = _by_table(findings), _by_table(approvals)
    earlier_template = PAGES.get_template("dashboard/earlier.html")
    rows: list[TableRow] = []
    packs: dict[tuple[str, str], str] = {}
    for table in tables:
        key = (table.health["scope"], table.health["table"])
        row = row_of(table, found[key], accepted[key], since)
        earlier = earlier_template.render(table=row, **_WORDING)
        packs[key] = _packed({**history_of(table, row, found[key], since), "earlier": earlier})
        rows.append(row)

    failures = standing_failures(runs, [row.health for row in rows], approvals)
    overdue = overdue_tables([row.health for row in rows], runs, now)
    failed_in = {(failure.run["scope"], name): failure.run for failure in failures for name in failure.tables}
    rows.sort(key=lambda row: (*row.gravity, row.key not in failed_in, not row.muted, row.key not in overdue))
    script = _script()
    return PAGES.get_template("dashboard/page.html").render(
        headline=headline_of(rows, failures, overdue),
        tables=rows,
        packs=packs,
        failed_in=failed_in,
        overdue=overdue,
        counts=Counter(row.health["status"] for row in rows),
        scopes=sorted({entry["scope"] for entry in (*(row.health for row in rows), *runs)}),
        tones=STATUS_TONES,
        approvals=[approval for approval in approvals if approval["approved_at"] >= since],
        runs=_packed(listed_runs(runs, findings, failures, since)),
        days=days,
        now=now,
        script=script,
        script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_WORDING,
    )


def _by_table(entries: Sequence[Json]) -> defaultdict[tuple[str, str], list[Json]]:
    grouped = defaultdict[tuple[str, str], list[Json]](list)
    for entry in entries:
        grouped[entry["scope"], entry["table"]].append(entry)
    return grouped


def _script() -> str:
    folder = files("tieout.render").joinpath("templates/dashboard")
    parts = [folder.joinpath(f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS]
    return "\n".join(['"use strict";', *parts])


def _packed(value: object) -> str:
    return b64encode(zlib.compress(json.dumps(value, separators=(",", ":")).encode())).decode()
