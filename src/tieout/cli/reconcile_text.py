"""A reconciliation as text: both sides next to each other, the findings, and why the rows differ."""

from collections.abc import Sequence

from tieout.cli.terminal import print_findings, print_table, say
from tieout.render.outcome import Json
from tieout.render.reconciliation import cell, figure, repair_sentence, rows_sentence, side_by_side


def print_pair(result: Json) -> None:
    sides = [result["source"], result["target"]]
    lines: list[Sequence[str]] = [("", *(side["table"] for side in sides)), *side_by_side(result)]
    for name in ("where", "fingerprint"):
        if any(side[name] for side in sides):
            lines.append((name, *(side[name] or "" for side in sides)))
    print_table(("", "source", "target"), lines, numbers_from=1)
    say()
    if result["rows"]:
        say(rows_sentence(result["rows"]))
        if result["not_compared"]:
            say(f"Not compared: {', '.join(result['not_compared'])}.")
    for note in result["notes"]:
        say(f"Note: {note}")
    if result["schema"]:
        _print_schema(result["schema"])
    print_findings(result["anomalies"])
    if result["diagnosis"]:
        say("Why they differ:")
        for item in result["diagnosis"]:
            say(f"  {item['pattern']}: {item['detail']}")
    if result["rows"]:
        _print_sample(result["rows"]["sample"])
    if result["groups"]:
        _print_groups(result["groups"]["sample"])
    if result["repair"]:
        say(repair_sentence(result["repair"]))


def _print_schema(differences: Sequence[Json]) -> None:
    header = ("column", "aspect", "source", "target")
    say("The schemas differ:")
    print_table(header, [[difference[name] or "" for name in header] for difference in differences])


def _fields(row: Json | None) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in (row or {}).items())


def _print_sample(sample: Sequence[Json]) -> None:
    for row in sample:
        parts = [part for part in (_fields(row["key"]), _detail(row)) if part]
        kind = "in flight" if row.get("in_flight") else row["kind"]
        say(f"  {kind:<12} {': '.join(parts)}")


def _detail(row: Json) -> str:
    if row["kind"] == "changed":
        return ", ".join(f"{name} {cell(was)} -> {cell(row['target'][name])}" for name, was in row["source"].items())
    if row["kind"] == "repeated_key":
        counts = {role: row[f"{role}_rows"] for role in ("source", "target")}
        return ", ".join(f"{count:,} rows in the {role}" for role, count in counts.items() if count)
    return _fields(row["source"] or row["target"])


def _print_groups(sample: Sequence[Json]) -> None:
    if not sample:
        return
    sums = list(sample[0]["source"]["sums"])
    header = [f"{role} {name}" for name in ("rows", *sums) for role in ("source", "target")]
    lines = []
    for row in sample:
        source, target = row["source"], row["target"]
        numbers = [source["row_count"], target["row_count"]]
        for name in sums:
            numbers += [source["sums"][name], target["sums"][name]]
        lines.append([_fields(row["group"]), *map(figure, numbers)])
    print_table(["group", *header], lines, numbers_from=1)
