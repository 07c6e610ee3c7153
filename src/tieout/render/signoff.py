"""``reconcile --html``: the page that someone signs off a migration with."""

from tieout.render import reconciliation
from tieout.render.caveats import uncovered_sentences
from tieout.render.outcome import Json, parts
from tieout.render.pages import PAGES


def to_signoff(result: Json) -> str:
    """One self-contained page, with no script, for a pair or a suite."""
    page = PAGES.get_template("signoff.html")
    uncovered = list(uncovered_sentences(result)) if "uncovered" in result else []
    return page.render(report=result, pairs=parts(result), uncovered=uncovered, say=reconciliation)
