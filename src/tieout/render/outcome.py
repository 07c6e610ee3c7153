"""Reading the JSON of any result, whether it is a gate command's, a pair's, a suite's or an error."""

from collections.abc import Mapping
from typing import Any

from tieout.model.findings import SEVERITY_RANK

Json = Mapping[str, Any]


def parts(result: Json) -> list[Json]:
    """The single runs in a result: a suite's pairs, a diff's models, or the run and whatever the Action added.

    A suite's failures come first, as people read them. Its JSON keeps the order of the config.
    """
    if "results" in result:
        return sorted(result["results"], key=lambda pair: pair["passed"])
    return [result, *(part for added in ("reconcile", "dbt_diff") if added in result for part in parts(result[added]))]


def is_a_diff(result: Json) -> bool:
    return "fail_on_change" in result


def suite_of(result: Json) -> Json | None:
    """The suite that a result is, or that the Action added to it."""
    suite = result.get("reconcile", result)
    return suite if "uncovered" in suite else None


def findings(result: Json) -> list[Json]:
    """Every finding, the most severe first."""
    found = [finding for part in parts(result) for finding in part.get("anomalies", ())]
    return sorted(found, key=lambda finding: -SEVERITY_RANK[finding["severity"]])


def errors(result: Json) -> list[tuple[str | None, str]]:
    """What could not be checked and why. The name is None when the whole run failed."""
    found: list[tuple[str | None, str]] = []
    for part in parts(result):
        if part.get("error"):
            found.append((part.get("name"), part["error"]["message"]))
        found += [(error["table"], error["message"]) for error in part.get("errors", ())]
    return found


def checked(part: Json) -> list[str]:
    """The tables that a single run looked at."""
    if isinstance(part.get("target"), Mapping):
        return [part["target"]["table"]]
    if part.get("build"):
        return [part["name"]]
    return [*part.get("tables_verified", ()), *part.get("tables_without_baseline", ())]


def place(finding: Json) -> str:
    return str(finding["table"]) + (f".{finding['column']}" if finding["column"] else "")


def whereabouts(finding: Json) -> str:
    """A finding's period, its segment and the time since which it has stood. It is empty if it has none."""
    known = {
        "Period": finding.get("period"),
        "Segment": segment_name(finding.get("segment")),
        "Since": finding.get("since") and f"{to_the_second(finding['since'])} UTC",
    }
    return " ".join(f"{name}: {text}." for name, text in known.items() if text)


def told(finding: Json) -> str:
    """A finding's message, and then its whereabouts."""
    return f"{finding['message']} {whereabouts(finding)}".rstrip()


def segment_name(segment: Json | None) -> str | None:
    """Its column, and its label if that is known."""
    if segment is None:
        return None
    return segment["column"] if segment["value"] is None else f"{segment['column']} = {segment['value']}"


def to_the_second(time: str) -> str:
    return time[: len("2030-01-31T12:00:00")].replace("T", " ")


def learned_anyway(tables: str) -> str:
    return f"This run failed, but it learned {tables}, so a retry may pass. To prevent that, pass --learn passed."


def rule_verdict(rule: Json) -> str:
    if rule["error"]:
        return "Could not run"
    if not rule["passed"]:
        return "Failed"
    return "Passed" if rule["rows"] else "Met no rows"


def headline(result: Json) -> str:
    """The verdict in a few words, none of them a name."""
    severities = [finding["severity"] for finding in findings(result)]
    counts = [f"{severities.count(name):,} {name.lower()}" for name in reversed(SEVERITY_RANK) if name in severities]
    if failed := len(errors(result)):
        if not counts and not any(map(checked, parts(result))):
            return "tieout could not run"
        counts.append(counted(failed, "error"))
    return f"tieout {'passed' if result['passed'] else 'failed'}: {', '.join(counts) or 'no findings'}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
