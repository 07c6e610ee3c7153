"""A reconciliation as text: both sides next to each other, the findings, and why the rows differ."""

from collections.abc import Iterator, Sequence

from tieout.render.caveats import parameter_text
from tieout.render.lines import Line, finding_lines, table_lines
from tieout.render.outcome import Json
from tieout.render.reconciliation import (
    at_one_scale,
    cell,
    change_text,
    figure,
    repair_sentence,
    rows_sentence,
    side_by_side,
)


def pair_lines(result: Json) -> Iterator[Line]:
    sides = [result["source"], result["target"]]
    lines: list[Sequence[str]] = [("", *(side["table"] for side in sides)), *side_by_side(result)]
    for name in ("where", "fingerprint"):
        if any(side[name] for side in sides):
            lines.append((name, *(side[name] or "" for side in sides)))
    yield from table_lines(("", "source", "target"), lines, numbers_from=1)
    yield Line()
    if result["params"]:
        yield Line(f"Parameters: {'; '.join(map(parameter_text, result['params']))}.")
    if result["rows"]:
        yield Line(rows_sentence(result["rows"]))
        if result["not_compared"]:
            yield Line(f"Not compared: {', '.join(result['not_compared'])}.")
    for note in result["notes"]:
        yield Line(f"Note: {note}")
    if result["schema"]:
        yield from _schema_lines(result["schema"])
    yield from finding_lines(result["anomalies"])
    if result["diagnosis"]:
        yield Line("Why they differ:")
        for item in result["diagnosis"]:
            yield Line(f"  {item['pattern']}: {item['detail']}")
    if result["rows"]:
        yield from _sample_lines(result["rows"]["sample"])
    if result["groups"]:
        yield from _groups_lines(result["groups"]["sample"], result["scales"])
    if result["repair"]:
        yield Line(repair_sentence(result["repair"]))


def _schema_lines(differences: Sequence[Json]) -> Iterator[Line]:
    header = ("column", "aspect", "source", "target")
    yield Line("The schemas differ:")
    yield from table_lines(header, [[difference[name] or "" for name in header] for difference in differences])


def _fields(row: Json | None) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in (row or {}).items())


def _sample_lines(sample: Sequence[Json]) -> Iterator[Line]:
    for row in sample:
        parts = [part for part in (_fields(row["key"]), _detail(row)) if part]
        kind = "in flight" if row.get("in_flight") else row["kind"]
        yield Line(f"  {kind:<12} {': '.join(parts)}")


def _detail(row: Json) -> str:
    if row["kind"] == "changed":
        return ", ".join(change_text(name, was, row["target"][name]) for name, was in row["source"].items())
    if row["kind"] == "repeated_key":
        counts = {role: row[f"{role}_rows"] for role in ("source", "target")}
        return ", ".join(f"{count:,} rows in the {role}" for role, count in counts.items() if count)
    return _fields(row["source"] or row["target"])


def _groups_lines(sample: Sequence[Json], scales: Json) -> Iterator[Line]:
    if not sample:
        return
    sums = list(sample[0]["source"]["sums"])
    header = [f"{role} {name}" for name in ("rows", *sums) for role in ("source", "target")]
    lines = []
    for row in sample:
        source, target = row["source"], row["target"]
        numbers = [source["row_count"], target["row_count"]]
        for name in sums:
            numbers += at_one_scale([source["sums"][name], target["sums"][name]], scales[name])
        lines.append([_fields(row["group"]), *map(figure, numbers)])
    yield from table_lines(["group", *header], lines, numbers_from=1)
