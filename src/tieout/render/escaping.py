"""Users' text inside Markdown."""

import html
import re

from tieout.model.names import printable

# An underscore inside a word is no markup, and names are easier to read without the backslash.
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, references, links and emoji even if they are escaped, so a zero-width space must break them.
_AUTOMATIC = re.compile(r"@|#(?=\w)|:(?=//|[a-z_+-][\w+-]*:)|www(?=\.)", re.IGNORECASE)


def escape(text: str) -> str:
    """Text that renders as itself, on one line, and notifies nobody."""
    spaced = _AUTOMATIC.sub("\\g<0>\u200b", printable(text))
    return _MARKUP.sub(r"\\\g<0>", html.escape(spaced, quote=False))
