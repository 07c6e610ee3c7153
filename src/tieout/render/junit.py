"""A result as JUnit XML: a test case for each table or pair."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tieout.model.findings import SEVERITY_RANK
from tieout.model.names import printable
from tieout.render.outcome import Json, checked, errors, headline, parts, place, told


def to_junit(result: Json, command: str) -> str:
    suite = Element("testsuite", name=f"tieout {command}")
    for part in parts(result):
        suite.extend(_cases(part, command))
    if not result["passed"] and suite.find("*/failure") is None and suite.find("*/error") is None:
        # A run can fail with no finding, as under --require-baseline; its report must not be green.
        case = SubElement(suite, "testcase", _named(command, command))
        SubElement(case, "failure", message=headline(result))
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    suite.attrib |= {total: str(len(suite.findall(path))) for total, path in totals.items()}
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _cases(part: Json, command: str) -> Iterator[Element]:
    failing_rank = SEVERITY_RANK[(part.get("fail_on") or "critical").upper()]
    unread = {name or command: message for name, message in errors(part)}
    tables: dict[str, list[Json]] = {table: [] for table in [*checked(part), *unread]}
    for finding in part.get("anomalies", ()):
        tables.setdefault(finding["table"], []).append(finding)
    for table, found in tables.items():
        case = Element("testcase", _named(part.get("name") or table, command))
        report = "\n".join(
            printable(f"{one['severity']} {one['type']} {place(one)}: {told(one)} {one['hint']}") for one in found
        )
        worst = max(found, key=lambda finding: SEVERITY_RANK[finding["severity"]], default=None)
        if table in unread:
            SubElement(case, "error", message=printable(unread[table])).text = report
        elif worst and SEVERITY_RANK[worst["severity"]] >= failing_rank:
            SubElement(case, "failure", type=worst["type"], message=printable(worst["message"])).text = report
        elif worst:
            SubElement(case, "system-out").text = report
        yield case


def _named(name: str, command: str) -> dict[str, str]:
    return {"classname": f"tieout.{command}", "name": printable(name)}
