"""Text in which every difference can be seen."""

import re
import unicodedata
from typing import NamedTuple

LONG_TEXT = 24
"""From this many characters on, a reader needs to be shown where two texts differ."""
# Python takes these for printable, though they draw nothing: fillers, joiners and variation selectors.
_DRAWS_NOTHING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_LAST_SHORT_CODE = 0xFFFF
_MOST_BEFORE_A_PART = 2
"""The last part of a Korean syllable composes with the two before it."""


class Parts(NamedTuple):
    """A text, cut around the part in which it differs from another."""

    before: str
    changed: str
    after: str


def visible(text: str) -> str:
    r"""The text with an escape such as ``\u00a0`` for each character that is unseen, or that looks like another."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(_spellings(text))


def split_at_change(text: str, other: str) -> Parts:
    """Each part is visible text."""
    start = shared_start(text, other)
    end = len(text) - shared_start(text[start:][::-1], other[start:][::-1])
    spellings = _spellings(text)
    return Parts("".join(spellings[:start]), "".join(spellings[start:end]), "".join(spellings[end:]))


def shared_start(text: str, other: str) -> int:
    """The number of characters before the first that differs."""
    differing = (at for at, (one, another) in enumerate(zip(text, other, strict=False)) if one != another)
    return next(differing, min(len(text), len(other)))


def _spellings(text: str) -> list[str]:
    """One for each character."""
    is_composed = unicodedata.is_normalized("NFC", text)
    spellings = []
    for at, char in enumerate(text):
        is_unseen = not char.isprintable() or _DRAWS_NOTHING.match(char)
        has_a_twin = not is_composed and _has_a_composed_form(char, text[max(at - _MOST_BEFORE_A_PART, 0) : at])
        spellings.append(_escape(char) if is_unseen or has_a_twin else char)
    return spellings


def _has_a_composed_form(char: str, previous: str) -> bool:
    """It is asked only of text that is not composed, so that scripts which need their marks stay readable."""
    composed = unicodedata.normalize("NFC", previous + char)
    return bool(unicodedata.combining(char)) or not composed.endswith(char)


def _escape(char: str) -> str:
    code = ord(char)
    return f"\\u{code:04x}" if code <= _LAST_SHORT_CODE else f"\\U{code:08x}"
