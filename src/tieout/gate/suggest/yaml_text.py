"""Writing YAML in which a name or a value stays the text that it is."""

import re
from collections.abc import Iterable

from tieout.model.names import printable

# YAML reads these words as truth values or as null.
_RESERVED = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def scalar(text: str) -> str:
    if re.fullmatch("[A-Za-z_][A-Za-z0-9_.]*", text) and text.lower() not in _RESERVED:
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    if character.isprintable():
        return character
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def listed(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def comment(text: str) -> str:
    """A line end in a name must not end the comment."""
    return f"# {printable(text)}"


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
