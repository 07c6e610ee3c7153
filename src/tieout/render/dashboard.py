"""``dashboard``: one page of every table's health. A table's history stays packed until someone opens it."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from tieout.model.records import StoredReading
from tieout.render.charts import charts
from tieout.render.outcome import Json, rule_verdict
from tieout.render.pages import PAGES

_TONES = {"critical": "bad", "error": "bad", "warning": "warn", "healthy": "good"}
"""Each status, worst first, with its colour."""
_FINDING = ("detected_at", "severity", "type", "column", "metric", "message", "hint")
_APPROVAL = ("approved_at", "approver", "column", "type", "reason")
_RUN = ("started_at", "command", "passed", "critical", "warning", "scope", "run_id")


class TableHistory(NamedTuple):
    health: Json
    readings: Sequence[StoredReading]


def to_dashboard(
    tables: Iterable[TableHistory],
    *,
    findings: Sequence[Json],
    runs: Sequence[Json],
    approvals: Sequence[Json],
    days: int,
    now: str,
) -> str:
    """The page. The three logs are newest first, and only one table's readings are held at a time."""
    found, accepted = _by_table(findings, _FINDING), _by_table(approvals, _APPROVAL)
    rows = []
    for health, readings in tables:
        place = (health["scope"], health["table"])
        measures = list(charts(readings))
        history = {"measures": measures, "findings": found[place], "approvals": accepted[place]}
        alarms = [one for one in found[place] if one["severity"] != "INFO"]
        words = [health["table"], health["scope"], *(one["type"] for one in found[place])]
        words += [rule["name"] for rule in health.get("rules", ())]
        words += [one["column"] for one in (*measures, *found[place]) if one["column"]]
        rows.append(
            {
                "rules": (),
                **health,
                "alarms": len(alarms),
                "latest": next((one for one in alarms if one["detected_at"] == health["checked_at"]), None),
                "words": " ".join(dict.fromkeys(words)),
                "packed": _packed(_compact(history)),
            }
        )
    worst_first = list(_TONES)
    rows.sort(key=lambda row: (worst_first.index(row["status"]), -row["critical"], -row["warning"]))
    # The library is read as a file, because importing plotly's own modules is slow and none of them is needed.
    library = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    script = PAGES.get_template("dashboard.js").render()
    return PAGES.get_template("dashboard.html").render(
        tables=rows,
        counts=Counter(row["status"] for row in rows),
        scopes=sorted({row["scope"] for row in rows}),
        tones=_TONES,
        rule_verdict=rule_verdict,
        runs=_packed(_compact([{name: run[name] for name in _RUN} | {"tables": len(run["tables"])} for run in runs])),
        days=days,
        now=now,
        library=_packed(library),
        script=script,
        allowed=[_digest(script), _digest(library)],
    )


def _by_table(entries: Sequence[Json], fields: Sequence[str]) -> defaultdict[tuple[str, str], list[Json]]:
    grouped = defaultdict[tuple[str, str], list[Json]](list)
    for entry in entries:
        grouped[entry["scope"], entry["table"]].append({name: entry[name] for name in fields})
    return grouped


def _digest(script: str) -> str:
    """The hash by which the page's content security policy allows a script."""
    return b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _packed(text: str) -> str:
    return b64encode(zlib.compress(text.encode())).decode()
