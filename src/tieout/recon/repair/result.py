"""What a result says of its repair script."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Repair:
    path: str
    inserts: int
    updates: int
    deletes: int
