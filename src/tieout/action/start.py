"""Masks the connections, and tells whether the run is for a fork."""

from __future__ import annotations

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

_CREDENTIAL = re.compile(r"[?&;][\w.-]*(?:pass|pwd|secret|token|key|credential|sig)[\w.-]*=([^&;]+)", re.IGNORECASE)


def secrets(url: str) -> list[str]:
    """The URL and each spelling of its credentials. It is not parsed, since a malformed one needs masking too."""
    url = url.strip()
    # An unescaped @ may be part of the password or the user's name, so both the first and the last @ may end it.
    found = re.findall(r"://[^:/]*:(.*?)@", url, re.DOTALL) + re.findall(r"://[^:/]*:(.*)@", url, re.DOTALL)
    spellings = {url}
    for secret in found + _CREDENTIAL.findall(url):
        plain = unquote(secret)
        spellings |= {secret, plain, unquote_plus(secret), quote(plain, safe=""), quote_plus(plain)}
    return sorted((text for text in spellings if text.strip()), key=len, reverse=True)


def is_fork(event: dict[str, Any]) -> bool:
    if "pull_request" in event:
        head = event["pull_request"].get("head", {}).get("repo")
        base = event["pull_request"].get("base", {}).get("repo", {}).get("full_name")
    elif "workflow_run" in event:
        head, base = event["workflow_run"].get("head_repository"), None
    else:
        return False
    # A fork that was deleted has no repository.
    return not head or head["full_name"] != (base or os.environ["GITHUB_REPOSITORY"])


def main() -> None:
    to_mask = secrets(os.environ["TIEOUT_CONNECTION"]) + secrets(os.environ["TIEOUT_STATE_CONNECTION"])
    against = os.environ["INPUT_AGAINST"]
    # A scope is no secret, unless it was given as a URL with a user or options.
    if re.search("[@?;]", against):
        to_mask += secrets(against)
    for secret in to_mask:
        print("::add-mask::" + secret.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"), flush=True)
    fork = is_fork(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    folder = tempfile.mkdtemp(prefix="tieout-", dir=os.environ["RUNNER_TEMP"])
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        outputs.write(f"fork={str(fork).lower()}\nfolder={folder}\n")


if __name__ == "__main__":
    main()
