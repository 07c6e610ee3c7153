"""What ``suggest`` is asked, what it finds, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tieout.engines.run import Statement
from tieout.gate.rules import Test
from tieout.model.errors import TieoutError
from tieout.model.request import Request


@dataclass(frozen=True, kw_only=True)
class SuggestRequest(Request):
    tables: Sequence[str] = ()
    schemas: Sequence[str] = ()
    config: str | Path | None = None
    """Default: ``tieout.yml`` in the working folder, if there is one."""
    show: bool = False
    """Also suggest lists of accepted values, which are row values."""
    format: Literal["yaml", "odcs"] = "yaml"

    def __post_init__(self) -> None:
        for name in ("tables", "schemas"):
            value = getattr(self, name) or ()
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        if self.format not in ("yaml", "odcs"):
            raise TieoutError("usage", "format must be yaml or odcs.")


class Suggestion(NamedTuple):
    test: Test
    evidence: str
    """Why it is believed, with counts and no row value."""


@dataclass(frozen=True, kw_only=True)
class SuggestedTable:
    label: str
    filter: str | None = None
    """The config's filter, under which the rules hold."""
    suggestions: Sequence[Suggestion] = ()
    notes: Sequence[str] = ()
    """What was left out, and why."""


@dataclass(frozen=True, kw_only=True)
class SuggestResult:
    text: str
    """The ``tables:`` section, or the contract."""
    errors: Sequence[dict[str, Any]] = ()
    """The tables that could not be read."""
    statements: Sequence[Statement] | None = None
    """In a dry run, the statements that were not sent."""

    def to_dict(self) -> dict[str, Any]:
        return {"command": "suggest", "text": self.text, "errors": list(self.errors)}
