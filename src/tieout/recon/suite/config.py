"""The ``reconcile:`` section of ``tieout.yml``: many pairs, each with the fields of a request."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, TypeAdapter

from tieout.config_file import checked, read_config
from tieout.model.errors import TieoutError
from tieout.model.names import find_name, shown
from tieout.model.reading import Names
from tieout.model.typed_text import TypedText
from tieout.recon.request import ReconcileRequest
from tieout.sources.files import is_file_name

MAX_PAIRS = 10_000
_AMOUNT_FIELDS = ("tolerance", "allow_differences")
_CONNECTION_FIELDS = ("connection", "source_connection", "target_connection")


@dataclass(frozen=True, kw_only=True)
class PairConfig(ReconcileRequest):
    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    # A config can name a side, but cannot hold a frame.
    source: str | Path | None = None
    target: str | Path | None = None
    expect_keys: str | Path | None = None

    name: str | None = None
    exclude_tables: Names = ()
    """Globs for the tables that a wildcard leaves out."""

    @property
    def is_wildcard(self) -> bool:
        return isinstance(self.source, str) and "*" in self.source and not is_file_name(self.source)


PAIR = TypeAdapter(PairConfig)


@dataclass(frozen=True)
class SuiteConfig:
    pairs: list[PairConfig]
    connections: Mapping[str, str]

    def connected(self, pair: PairConfig) -> PairConfig:
        """The pair with URLs for its named connections. A missing secret thus fails only the pairs that use it."""
        given = {name: value for name in _CONNECTION_FIELDS if (value := getattr(pair, name)) is not None}
        urls: dict[str, Any] = {name: self._url(value) for name, value in given.items()}
        return replace(pair, **urls)

    def _url(self, value: str) -> str:
        if re.fullmatch(r"[\w.-]+", value):
            value = self.connections[find_name(value, self.connections, "connection", "the config")]
        return _expand(value)


def read_suite(path: str | Path, overrides: Mapping[str, Any]) -> SuiteConfig:
    """Each pair is the ``defaults``, then its own fields, then the ``overrides``."""
    config = read_config(path)
    connections = checked(TypeAdapter(dict[str, str]), config.get("connections") or {}, f"{path}, connections")
    defaults = _fields(config.get("defaults") or {}, f"{path}, defaults")
    checked(PAIR, defaults, f"{path}, defaults")
    entries = config.get("reconcile")
    if not isinstance(entries, list) or not entries:
        raise TieoutError(
            "config", f"{path} lists no pairs. Add a list under reconcile:, or pass --source and --target."
        )
    if len(entries) > MAX_PAIRS:
        raise TieoutError("limit", f"{path} is over the limit of {MAX_PAIRS:,} pairs. Use wildcards, or split it.")
    pairs = []
    for number, entry in enumerate(entries, start=1):
        place = f"{path}, pair {number}"
        own = _fields(entry, place)
        fields = defaults | own
        pair = checked(PAIR, fields, place)
        if own.get("exclude_tables") and not pair.is_wildcard:
            raise TieoutError("config", f"{place}: exclude_tables needs a wildcard, such as source: billing.*.")
        # Checking turns a parameter that is both text and a number into plain text.
        if isinstance(fields.get("param"), dict):
            pair = replace(pair, param={str(name): value for name, value in fields["param"].items()})
        pairs.append(replace(pair, **overrides))
    names = [pair.name for pair in pairs if pair.name is not None]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise TieoutError("config", f"{path} names two pairs {shown(twice)}. Give each its own name.")
    return SuiteConfig(pairs, connections)


def _fields(entry: object, place: str) -> dict[str, Any]:
    fields = checked(TypeAdapter(dict[str, Any]), entry, place)
    for name, value in fields.items():
        if name.replace("-", "_") in _AMOUNT_FIELDS and isinstance(value, TypedText):
            fields[name] = value.replace("_", "")
    # Parameters often change with each run.
    if isinstance(fields.get("param"), dict):
        fields["param"] = {name: _expand(v) if type(v) is str else v for name, v in fields["param"].items()}
    return {name.replace("-", "_"): value for name, value in fields.items()}


def _expand(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise TieoutError("config", f"The config uses ${{{found[1]}}}, which is not set or is empty. Set it.")
        return os.environ[found[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)
