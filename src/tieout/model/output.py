"""Results as JSON, with every digit of an exact number kept."""

import json
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path

from tieout.model.errors import TieoutError


def to_json(value: object) -> str:
    """One line of JSON. A Decimal is a number with all its digits; NaN and the infinities are strings."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{json.dumps(str(name))}: {to_json(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(to_json, value)) + "]"
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        return f'"{Decimal(value)}"'
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value)


def write_text(path: str | Path, text: str, *, append: bool = False) -> None:
    """Write a file that the user asked for."""
    try:
        with Path(path).open("a" if append else "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise TieoutError("file", f"Cannot write {path}: {error.strerror}. Name a path that can be written.") from None
