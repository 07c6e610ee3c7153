"""``--html``: the page that someone signs off a migration or a pull request with.

It is drawn from a result's JSON alone, so the two cannot disagree.
"""

from markupsafe import Markup

from tieout.render import model_changes, reconciliation, signoff_terms
from tieout.render.caveats import parameter_text
from tieout.render.outcome import Json, counted, is_a_diff, parts
from tieout.render.pages import PAGES
from tieout.render.visible import LONG_TEXT, Parts, split_at_change, visible

_LONGEST_RUNNING_TITLE = 80
_ON_TERMS = ", on the terms below"


def to_signoff(result: Json) -> str:
    """One self-contained page, with no script, for a pair, a suite, a dbt diff or the error that stopped one."""
    page = _SIGNOFF.get_template("signoff.html")
    return page.render(report=result, kind=_kind(result), headline=_headline(result), parts=_parts(result))


def _kind(result: Json) -> str:
    if "error" in result:
        return "error"
    if is_a_diff(result):
        return "diff"
    return "suite" if "results" in result else "pair"


def _parts(result: Json) -> list[Json]:
    """The pairs or the models, with those that need attention first."""
    if is_a_diff(result):
        identical = [model for model in result["results"] if model["status"] == "identical"]
        return [*model_changes.differing(result), *identical]
    return parts(result)


def _headline(result: Json) -> tuple[str, str]:
    """Its words and its colour. It claims no more than the run showed."""
    if "error" in result:
        return "It could not be checked", "bad"
    if is_a_diff(result):
        return _diff_headline(result)
    pairs = parts(result)
    if not result["passed"]:
        differs = any(not pair["passed"] and "error" not in pair for pair in pairs)
        return "It does not tie out" if differs else "Not every pair could be checked", "bad"
    if all(map(signoff_terms.is_empty_pair, pairs)):
        return "There was nothing to compare", "warn"
    words = "The selected pairs tie out" if result.get("skipped") else "It ties out"
    if any(map(signoff_terms.forgiven_rows, pairs)):
        return f"{words}, with differences forgiven", "good"
    if not any(pair["rows"] for pair in pairs):
        return f"{words}, but rows were not compared", "good"
    if not all(pair["rows"] for pair in pairs):
        return f"{words}, but not every pair's rows were compared", "good"
    has_terms = result.get("uncovered") or any(map(signoff_terms.has_terms, pairs))
    return words + (_ON_TERMS if has_terms else ""), "good"


def _diff_headline(diff: Json) -> tuple[str, str]:
    """A diff passes with changes unless it was told not to, so its colour does not follow from that alone."""
    statuses = {model["status"] for model in diff["results"]}
    if "error" in statuses:
        return "Not every model could be compared", "bad"
    if all(map(signoff_terms.is_empty_model, diff["results"])):
        return "There was nothing to compare", "warn"
    if statuses != {"identical"}:
        return "The build differs from production", "warn" if diff["passed"] else "bad"
    is_whole = not diff["skipped"] and not diff["not_built"]
    words = "The build matches production" if is_whole else "The compared models match production"
    has_terms = any(model["in_force"] or signoff_terms.is_empty_model(model) for model in diff["results"])
    return words + (_ON_TERMS if has_terms else ""), "good"


def _marked(value: object, other: object) -> Parts:
    """A changed cell. All of it is marked, unless it is long text."""
    text, other_text = reconciliation.quoted(value), reconciliation.quoted(other)
    are_texts = isinstance(value, str) and isinstance(other, str)
    if are_texts and min(len(text), len(other_text)) >= LONG_TEXT:
        return split_at_change(text, other_text)
    return Parts("", visible(text), "")


def _running_title(name: str) -> Markup:
    """A name as a string of CSS. Every character is escaped, so that none can end the string or the style."""
    shown = visible(name)[:_LONGEST_RUNNING_TITLE]
    return Markup('"{}"').format("".join(f"\\{ord(char):06x}" for char in shown))


def _as_printed(value: object) -> object:
    """No text on the page holds a character that cannot be seen. A query keeps its lines and its indents."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return "\n".join(visible(line.removesuffix("\r").expandtabs(4)) for line in value.split("\n"))


_SIGNOFF = PAGES.overlay(finalize=_as_printed)
_SIGNOFF.globals = {
    **PAGES.globals,
    "say": reconciliation,
    "models": model_changes,
    "terms": signoff_terms,
    "counted": counted,
    "marked": _marked,
    "parameter_text": parameter_text,
    "running_title": _running_title,
}
