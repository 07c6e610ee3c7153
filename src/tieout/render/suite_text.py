"""A suite as text: each pair that failed in full, and then a line for every pair."""

from collections.abc import Iterator

from tieout.render.caveats import uncovered_sentences
from tieout.render.lines import Line, finding_lines, table_lines
from tieout.render.outcome import Json, parts
from tieout.render.pair_text import pair_lines
from tieout.render.reconciliation import figure


def _outcome(result: Json) -> str:
    if "error" in result:
        return "error"
    outcome = "passed" if result["passed"] else "failed"
    in_force = "; ".join(result.get("in_force", ()))
    return f"{outcome} ({in_force})" if in_force else outcome


def suite_lines(suite: Json) -> Iterator[Line]:
    pairs = parts(suite)
    for result in pairs:
        if not result["passed"]:
            yield from _failure_lines(result)
    yield from table_lines(["pair", "result", "source rows", "target rows"], map(_summary, pairs), numbers_from=2)
    for sentence in uncovered_sentences(suite):
        yield Line(sentence, "yellow")


def _summary(result: Json) -> list[str]:
    counts = [figure(result[role]["row_count"]) if role in result else "" for role in ("source", "target")]
    return [result["name"], _outcome(result), *counts]


def _failure_lines(result: Json) -> Iterator[Line]:
    yield Line(f"== {result['name']}")
    if "error" in result:
        yield Line(f"Error: {result['error']['message']}", "red")
    elif "source" in result:
        yield from pair_lines(result)
    else:
        yield from finding_lines(result["anomalies"])
    yield Line()
