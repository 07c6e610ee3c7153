"""Links from an alert to the dashboard, wherever ``TIEOUT_DASHBOARD_URL`` says that it is published."""

from urllib.parse import urlencode

from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError
from tieout.settings import variable


def dashboard_url() -> str | None:
    """An alert is read by many, so a URL that may hold a credential is refused."""
    url = variable("TIEOUT_DASHBOARD_URL")
    if url is None:
        return None
    is_plain = url == without_credentials(url) and url.isprintable() and not set(url) & set(" #<>|")
    if not (is_plain and url.startswith(("https://", "http://"))):
        raise TieoutError("config", "TIEOUT_DASHBOARD_URL takes an https:// URL with no user, parameter or fragment.")
    return url


def link_to(dashboard: str, table: str | None, scope: str | None) -> str:
    """The page with that table open. Without a table it is the page itself."""
    if table is None or scope is None:
        return dashboard
    return f"{dashboard}#{urlencode({'table': table, 'in': scope})}"
