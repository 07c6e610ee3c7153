"""One way in which two catalogs differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SchemaDifference:
    column: str | None
    aspect: str
    source: str | None
    target: str | None
