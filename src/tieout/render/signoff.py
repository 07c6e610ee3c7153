"""``reconcile --html``: the page that someone signs off a migration with."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from tieout import __version__
from tieout.render import reconciliation
from tieout.render.reconciliation import Json


def to_signoff(result: Json) -> str:
    """One self-contained page, with no script, for a pair or a suite."""
    pages = Environment(
        loader=PackageLoader("tieout.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("signoff.html").render(
        report=result, pairs=result.get("results", [result]), say=reconciliation, version=__version__
    )
