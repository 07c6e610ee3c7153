"""A result as HTML with no script, for a notebook's cell or as a page. It says what the terminal does."""

from collections.abc import Iterable
from html import escape

from tieout.model.names import printable
from tieout.render.lines import Line

# These can be read on a light background and on a dark one.
_COLOURS = {"green": "#1f9254", "red": "#e5484d", "yellow": "#b57d00", "cyan": "#1a8fb5"}


def to_fragment(passed: bool, verdict: str, lines: Iterable[Line]) -> str:
    """The two classes keep a notebook from reading the text between dollar signs as mathematics."""
    border = f"border-left: 4px solid {_COLOURS['green' if passed else 'red']}; padding-left: 0.8em"
    body = "\n".join(map(_line, lines))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="{border}">'
        f'<p style="font-family: sans-serif"><b>{escape(printable(verdict))}</b></p>'
        f'<pre style="overflow-x: auto">\n{body}</pre></div>'
    )


def to_page(passed: bool, verdict: str, lines: Iterable[Line]) -> str:
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>{'Passed' if passed else 'Failed'}: tieout</title>",
    ]
    return "\n".join([*head, to_fragment(passed, verdict, lines), "</html>\n"])


def _line(line: Line) -> str:
    text = escape(printable(line.text))
    return f'<b style="color: {_COLOURS[line.colour]}">{text}</b>' if line.colour else text
