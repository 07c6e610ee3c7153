"""A suite as text: each pair that failed in full, and then a line for every pair."""

from tieout.cli.reconcile_text import print_pair
from tieout.cli.terminal import print_findings, print_table, say
from tieout.render.caveats import uncovered_sentences
from tieout.render.outcome import Json, parts
from tieout.render.reconciliation import figure


def _outcome(result: Json) -> str:
    if "error" in result:
        return "error"
    outcome = "passed" if result["passed"] else "failed"
    in_force = "; ".join(result.get("in_force", ()))
    return f"{outcome} ({in_force})" if in_force else outcome


def print_suite(suite: Json) -> None:
    pairs = parts(suite)
    for result in pairs:
        if not result["passed"]:
            _print_failure(result)
    print_table(["pair", "result", "source rows", "target rows"], map(_summary, pairs), numbers_from=2)
    for sentence in uncovered_sentences(suite):
        say(sentence, "yellow")


def _summary(result: Json) -> list[str]:
    counts = [figure(result[role]["row_count"]) if role in result else "" for role in ("source", "target")]
    return [result["name"], _outcome(result), *counts]


def _print_failure(result: Json) -> None:
    say(f"== {result['name']}")
    if "error" in result:
        say(f"Error: {result['error']['message']}", "red")
    elif "source" in result:
        print_pair(result)
    else:
        print_findings(result["anomalies"])
    say()
