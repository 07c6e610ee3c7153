"""Where a setting comes from: the flag, then the environment, then the saved config."""

import json
import os
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tieout.engines.urls import parse_connection
from tieout.model.connection import Connection
from tieout.model.credentials import without_credentials
from tieout.model.errors import TieoutError


def variable(name: str) -> str | None:
    """An environment variable. One that is set but empty, as a missing CI secret is, is an error."""
    value = os.environ.get(name)
    if value is not None and not value.strip():
        raise TieoutError("config", f"{name} is set but empty. If it comes from a CI secret, check that it exists.")
    return value


def home() -> Path:
    return Path(variable("TIEOUT_HOME") or "~/.tieout").expanduser()


def now() -> datetime:
    """The clock, in UTC. ``TIEOUT_NOW`` replaces it."""
    text = variable("TIEOUT_NOW")
    if text is None:
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise TieoutError("config", "TIEOUT_NOW is not a time. Write it as 2030-01-31T06:00:00+00:00.") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def saved() -> dict[str, str]:
    """What ``connect`` and ``config`` saved."""
    path = home() / "config.json"
    try:
        config = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError):
        config = None
    if not isinstance(config, dict) or not all(isinstance(value, str) for value in config.values()):
        raise TieoutError("config", f"Cannot read {path}. Mend or delete it, then run `tieout connect URL`.")
    return config


def save(**changes: str) -> None:
    """Replace the saved config in one step, readable by its owner only."""
    text = json.dumps(saved() | changes, indent=2)
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home()) as folder:
            draft = Path(folder, "config.json")
            draft.touch(mode=0o600)
            draft.write_text(text, encoding="utf-8")
            draft.replace(home() / "config.json")
    except OSError as error:
        message = f"Cannot save the config in {home()}: {error.strerror}. Point TIEOUT_HOME at a writable folder."
        raise TieoutError("config", message) from None


def connection(url: str | None = None) -> Connection:
    """The connection in force, under the scope that ``TIEOUT_SCOPE`` names, if it names one."""
    if url is not None and not url.strip():
        raise TieoutError("usage", "The connection is empty. If it comes from a CI secret, check that it exists.")
    url = url or variable("TIEOUT_CONNECTION") or saved().get("connection")
    if url is None:
        raise TieoutError(
            "usage", "No connection. Pass --connection, set TIEOUT_CONNECTION or run `tieout connect URL`."
        )
    found = parse_connection(url)
    return replace(found, scope=named_scope() or found.scope)


def has_connection(url: str | None = None) -> bool:
    return url is not None or variable("TIEOUT_CONNECTION") is not None or "connection" in saved()


def files_scope() -> str:
    """Files have a scope of their own, or a run on a whole schema would find them gone."""
    named = named_scope()
    return f"{named}/files" if named else "files"


def named_scope() -> str | None:
    scope = variable("TIEOUT_SCOPE")
    return scope and without_credentials(scope)
