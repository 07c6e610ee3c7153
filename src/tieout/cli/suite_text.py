"""A suite as text: each pair that failed in full, and then a line for every pair."""

from tieout.cli.reconcile_text import print_pair
from tieout.cli.terminal import print_findings, print_table, say
from tieout.render.outcome import Json
from tieout.render.reconciliation import figure


def _outcome(result: Json) -> str:
    if "error" in result:
        return "error"
    return "passed" if result["passed"] else "failed"


def print_suite(suite: Json) -> None:
    lines = []
    for result in suite["results"]:
        counts = [figure(result[role]["row_count"]) if role in result else "" for role in ("source", "target")]
        lines.append([result["name"], _outcome(result), *counts])
        if not result["passed"]:
            say(f"== {result['name']}")
            if "error" in result:
                say(f"Error: {result['error']['message']}", "red")
            elif "source" in result:
                print_pair(result)
            else:
                print_findings(result["anomalies"])
            say()
    print_table(["pair", "result", "source rows", "target rows"], lines, numbers_from=2)
