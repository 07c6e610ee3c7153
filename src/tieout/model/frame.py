"""A user's frame, wrapped so that nothing compares it, prints it or asks whether it is true."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FRAME = "the frame"
"""What the gate calls one."""


@dataclass(eq=False, repr=False)
class Frame:
    given: Any
    columns: Any = None
    """Its values in Arrow's types, once they are read. A stream can be read only once."""


def as_side(value: object) -> str | Path | Frame | None:
    """A name or a path stays one. Anything else is taken for a frame."""
    if value is None or isinstance(value, str | Path | Frame):
        return value
    return Path(value) if isinstance(value, os.PathLike) else Frame(value)
