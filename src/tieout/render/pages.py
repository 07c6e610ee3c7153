"""The templates of the HTML pages."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from tieout import __version__

PAGES = Environment(
    loader=PackageLoader("tieout.render"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.globals["version"] = __version__
