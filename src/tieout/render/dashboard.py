"""``dashboard``: one page of every table's health. A table's history stays packed until someone opens it."""

import hashlib
import json
import math
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

from tieout.model.records import Point, Reading
from tieout.render.pages import PAGES

Json = Mapping[str, Any]

_TONES = {"critical": "bad", "error": "bad", "warning": "warn", "healthy": "good"}
"""Each status, worst first, with its colour."""
_FINDING = ("detected_at", "severity", "type", "column", "metric", "message", "hint")
_APPROVAL = ("approved_at", "approver", "column", "type", "reason")
_RUN = ("started_at", "command", "passed", "critical", "warning", "scope", "run_id")


class TableHistory(NamedTuple):
    health: Json
    readings: Sequence[Reading]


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
        measures = _measures(readings)
        history = {"measures": measures, "findings": found[place], "approvals": accepted[place]}
        alarms = [one for one in found[place] if one["severity"] != "INFO"]
        words = [health["table"], health["scope"], *(one["type"] for one in found[place])]
        words += [one["column"] for one in (*measures, *found[place]) if one["column"]]
        rows.append(
            {
                **health,
                "alarms": len(alarms),
                "latest": next((one for one in alarms if one["detected_at"] == health["checked_at"]), None),
                "words": " ".join(dict.fromkeys(words)),
                "packed": _packed(_compact(history)),
            }
        )
    rows.sort(key=lambda row: ([*_TONES].index(row["status"]), -row["critical"], -row["warning"]))
    # Read as a file, because importing plotly's own modules is slow and none of them is needed.
    library = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")
    script = PAGES.get_template("dashboard.js").render()
    return PAGES.get_template("dashboard.html").render(
        tables=rows,
        counts=Counter(row["status"] for row in rows),
        scopes=sorted({row["scope"] for row in rows}),
        tones=_TONES,
        runs=_packed(_compact([{name: run[name] for name in _RUN} | {"tables": len(run["tables"])} for run in runs])),
        days=days,
        now=now,
        library=_packed(library),
        script=script,
        allowed=[b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (script, library)],
    )


def _by_table(entries: Sequence[Json], fields: Sequence[str]) -> defaultdict[tuple[str, str], list[Json]]:
    grouped = defaultdict[tuple[str, str], list[Json]](list)
    for entry in entries:
        grouped[entry["scope"], entry["table"]].append({name: entry[name] for name in fields})
    return grouped


def _measures(readings: Sequence[Reading]) -> list[Json]:
    """Each measure as columns of numbers, which pack far smaller than points do."""
    lines = defaultdict[tuple[str, str | None, str], dict[int, Point]](dict)
    for reading in readings:
        at = int(datetime.fromisoformat(reading.at).timestamp())
        # A reading that was compared with nothing still has a row count.
        rows = Point(None, "batch_row_count" if reading.series == "batch" else "row_count", reading.rows)
        for point in (rows, *reading.points):
            lines[reading.series, point.column, point.metric][at] = point
    measures: list[Json] = []
    for (series, column, metric), points in lines.items():
        times = [*points]
        _, _, *numbers = zip(*points.values(), strict=True)
        steps = [later - earlier for earlier, later in zip([0, *times], times, strict=False)]
        named = {"series": series, "column": column, "metric": metric, "steps": steps}
        measures.append(named | dict(zip(("value", "low", "high"), _drawable(*numbers), strict=True)))
    return measures


def _drawable(*lines: Sequence[float | str | None]) -> list[list[float | None]]:
    """Rounded to a thousandth of their range, or finer, with whole numbers kept and gaps for what is not finite."""
    finite = [[None if isinstance(n, str) else n for n in line] for line in lines]  # the store spells NaN as text
    known = [n for line in finite for n in line if n is not None] or [0]
    spread = max(known) / 2 - min(known) / 2 or abs(known[0]) or 1
    digits = max(0, 3 - math.floor(math.log10(spread)))
    return [[n and round(n, digits) for n in line] for line in finite]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _packed(text: str) -> str:
    return b64encode(zlib.compress(text.encode())).decode()
