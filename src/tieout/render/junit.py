"""A result as JUnit XML: a test case for each table, rule, pair or model."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tieout.model.findings import SEVERITY_RANK
from tieout.model.names import printable
from tieout.render import model_changes
from tieout.render.caveats import pair_caveats, uncovered_sentences
from tieout.render.outcome import Json, checked, errors, headline, is_a_diff, parts, place, suite_of, told


def to_junit(result: Json, command: str) -> str:
    suite = Element("testsuite", name=f"tieout {command}")
    if is_a_diff(result):
        suite.extend(_model_cases(result, command))
        _add_output(suite, [result["verdict"], *result["notes"]])
    else:
        for part in parts(result):
            suite.extend(_cases(_without_rules(part), command))
            suite.extend(_rule_cases(part, command))
    if not result["passed"] and suite.find("*/failure") is None and suite.find("*/error") is None:
        # A run can fail with no finding, as under --require-baseline; its report must not be green.
        case = SubElement(suite, "testcase", _named(command, command))
        SubElement(case, "failure", message=headline(result))
    if pairs := suite_of(result):
        _add_output(suite, [pairs["verdict"], *uncovered_sentences(pairs)])
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    suite.attrib |= {total: str(len(suite.findall(path))) for total, path in totals.items()}
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _model_cases(diff: Json, command: str) -> Iterator[Element]:
    for model in parts(diff):
        case = Element("testcase", _named(model["name"], command))
        sentence = model_changes.change_sentence(model)
        if not model["passed"]:
            SubElement(case, "error" if model["error"] else "failure", message=printable(sentence))
        header, rows = model_changes.column_table(model)
        columns = [", ".join(f"{name}: {text}" for name, text in zip(header, row, strict=True) if text) for row in rows]
        details = [f"{label}: {text}" for label, text in model_changes.details(model)]
        _add_output(case, [sentence, *columns, *details, *pair_caveats(model)])
        yield case
    for name in diff["not_built"]:
        case = Element("testcase", _named(name, command))
        SubElement(case, "skipped", message="The last run of dbt did not build it.")
        yield case


def _without_rules(part: Json) -> Json:
    return {
        **part,
        **{name: [one for one in part.get(name, ()) if not one.get("rule")] for name in ("anomalies", "errors")},
    }


def _rule_cases(part: Json, command: str) -> Iterator[Element]:
    found = {(one["table"], one.get("rule")): one for one in part.get("anomalies", ())}
    for rule in part.get("rules", ()):
        case = Element("testcase", _named(f"{rule['table']}: {rule['name']}", command))
        if rule["error"]:
            SubElement(case, "error", message=printable(rule["error"]))
        elif finding := found.get((rule["table"], rule["name"])):
            _add_findings(case, [finding], part)
        elif rule["rows"] == 0:
            SubElement(case, "skipped", message="It met no rows.")
        yield case


def _cases(part: Json, command: str) -> Iterator[Element]:
    unread = {name or command: message for name, message in errors(part)}
    tables: dict[str, list[Json]] = {table: [] for table in [*checked(part), *unread]}
    for finding in part.get("anomalies", ()):
        tables.setdefault(finding["table"], []).append(finding)
    for table, found in tables.items():
        case = Element("testcase", _named(part.get("name") or table, command))
        if table in unread:
            SubElement(case, "error", message=printable(unread[table])).text = _report(found)
        elif found:
            _add_findings(case, found, part)
        _add_output(case, list(pair_caveats(part)))
        yield case


def _add_output(element: Element, lines: list[str]) -> None:
    """JUnit allows one ``system-out`` in an element, so the lines join any that it has."""
    if lines:
        output = element.find("system-out")
        output = SubElement(element, "system-out") if output is None else output
        output.text = "\n".join(filter(None, [output.text, *map(printable, lines)]))


def _add_findings(case: Element, found: list[Json], part: Json) -> None:
    worst = max(found, key=lambda finding: SEVERITY_RANK[finding["severity"]])
    if SEVERITY_RANK[worst["severity"]] >= SEVERITY_RANK[(part.get("fail_on") or "critical").upper()]:
        SubElement(case, "failure", type=worst["type"], message=printable(worst["message"])).text = _report(found)
    else:
        SubElement(case, "system-out").text = _report(found)


def _report(found: list[Json]) -> str:
    lines = (f"{one['severity']} {one['type']} {place(one)}: {told(one)} {one['hint']}" for one in found)
    return "\n".join(map(printable, lines))


def _named(name: str, command: str) -> dict[str, str]:
    return {"classname": f"tieout.{command}", "name": printable(name)}
