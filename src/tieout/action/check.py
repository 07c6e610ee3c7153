"""Runs ``verify``, a suite and a dbt diff as the inputs ask. It leaves the report, summary and comment as files."""

import io
import json
import os
import re
import shutil
import signal
from contextlib import redirect_stderr, redirect_stdout, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from tieout import __version__, settings
from tieout.cli import main as tieout
from tieout.config_file import read_config
from tieout.engines.registry import BY_SCHEME
from tieout.engines.streamed_urls import KNOWN_TO_SQLALCHEMY
from tieout.model.errors import TieoutError
from tieout.model.names import printable
from tieout.model.output import to_json
from tieout.render.markdown import to_markdown
from tieout.render.outcome import errors, findings, headline, place, told

# GitHub takes 65,536 characters in a comment and 1 MiB in a summary. The rest is room for the comment's tag.
COMMENT_BYTES = 65_000
SUMMARY_BYTES = 1_000_000
_NO_STORE = "none"
"""The store input's default, which tells an input that was left out from a variable that is missing."""
_NEED_A_STORE = ("tables", "against", "contract", "file")
_DATABASE_URL = rf"\b(?:{'|'.join([*BY_SCHEME, *KNOWN_TO_SQLALCHEMY])})://[^\s\"\\]*[\w/]"


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(os.environ["FOLDER"])
    os.environ["TIEOUT_HOME"] = str(folder / "home")
    try:
        footer = f"<sub>Checked by tieout {__version__}</sub>" if _switch("footer") else ""
        report = _report(folder)
    except TieoutError as error:
        footer, report = "", {"passed": False, "error": error.to_dict()}

    # A pull request can be public, so even the scope stays out of what is shown.
    shown = json.loads(_without_scopes(to_json(report)), parse_float=Decimal)
    (folder / "report.json").write_text(to_json(report) + "\n", encoding="utf-8")
    (folder / "summary.md").write_text(to_markdown(shown, SUMMARY_BYTES), encoding="utf-8")
    (folder / "comment.md").write_text(to_markdown(shown, COMMENT_BYTES, footer), encoding="utf-8")
    for finding in findings(shown):
        _log(f"{finding['severity']} {finding['type']} {place(finding)}: {told(finding)}")
    for name, message in errors(shown):
        _log(f"Error{f' in {name}' if name else ''}: {message}")
    result = "passed" if report["passed"] else "failed"
    if errors(report):
        result = "error"
    outcome = {"result": result, "anomaly_count": len(findings(report)), "headline": headline(report)}
    (folder / "outcome.json").write_text(json.dumps(outcome), encoding="utf-8")


def _report(folder: Path) -> dict[str, Any]:
    # An input that is left out arrives as empty text. A file needs no connection, and a dbt project has a profile.
    if (_input("file") or _input("dbt-state")) and not os.environ["TIEOUT_CONNECTION"].strip():
        del os.environ["TIEOUT_CONNECTION"]
    if not os.environ["TIEOUT_STATE_CONNECTION"].strip():
        del os.environ["TIEOUT_STATE_CONNECTION"]
    report = _verify(folder) if _wants_verify() else {"passed": True}
    added = {}
    if (config := _input("config")) and "reconcile" in read_config(config):
        added["reconcile"] = _run("reconcile", f"--config={config}")
    if _input("dbt-state"):
        added["dbt_diff"] = _dbt_diff()
    return report | added | {"passed": all(part["passed"] for part in (report, *added.values()))}


def _wants_verify() -> bool:
    """Only a dbt diff can do without a store. A store that is given but empty is a mistake, which verify reports."""
    if not _input("dbt-state") and (_switch("fail-on-change") or _input("dbt-state-target")):
        raise TieoutError("config", "The dbt-state input is empty. If it comes from a variable, check that it exists.")
    if _input("store") != _NO_STORE:
        return True
    if not _input("dbt-state"):
        raise TieoutError("config", "Give the store input, or dbt-state to compare a dbt build with production.")
    if idle := [name for name in _NEED_A_STORE if _input(name)] + ["require-baseline"] * _switch("require-baseline"):
        raise TieoutError("config", f"The {idle[0]} input needs the store input, or nothing would be verified.")
    if (config := _input("config")) and "tables" in read_config(config):
        raise TieoutError("config", "The config's table rules need the store input, or they would not be tested.")
    return False


def _dbt_diff() -> dict[str, Any]:
    flags = [f"--state={_input('dbt-state')}", f"--project-dir={_input('dbt-project') or '.'}"]
    flags += [f"--exclude={name}" for name in _list("dbt-exclude")]
    flags += [f"--column-tolerance={item}" for item in _list("dbt-column-tolerance")]
    flags += [f"--{name}={_input(f'dbt-{name}')}" for name in ("select", "state-target") if _input(f"dbt-{name}")]
    if _switch("fail-on-change"):
        flags.append("--fail-on-change")
    return _run("dbt-diff", *flags)


def _verify(folder: Path) -> dict[str, Any]:
    flags = [f"--store={_copy_of_store(folder)}", f"--fail-on={_input('fail-on')}"]
    flags += [f"--table={name}" for name in _list("tables")] + [f"--ignore={name}" for name in _list("ignore")]
    flags += [
        f"--{name}={_input(name)}"
        for name in ("against", "dbt-project", "config", "contract", "rescan")
        if _input(name)
    ]
    flags += [f"--{name}={_input(name)}" for name in ("file", "as") if _input(name)]
    if _switch("require-baseline"):
        flags.append("--require-baseline")
    return _run("verify", *flags)


def _run(*arguments: str) -> dict[str, Any]:
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()):
        code = tieout([*arguments, "--output=json"])
    report: dict[str, Any] = json.loads(stdout.getvalue(), parse_float=Decimal)
    return report | {"passed": code == 0}


def _copy_of_store(folder: Path) -> str:
    store, copy = _input("store"), folder / "store.db"
    if not store:
        raise TieoutError("config", "The store input is empty. If it comes from a variable, check that it exists.")
    if "://" in store:
        return store  # verify itself downloads a copy from a bucket, and refuses any other URL.
    try:
        shutil.copyfile(Path(store).expanduser(), copy)
    except FileNotFoundError:
        pass  # This is a first run.
    except OSError as error:
        raise TieoutError("store", f"Cannot read the store {store}: {error.strerror}. Name its file.") from None
    return str(copy)


def _without_scopes(text: str) -> str:
    # If the connection cannot be read, the report holds that error and no scope.
    with suppress(TieoutError):
        scope_as_json = json.dumps(settings.connection().scope)
        text = text.replace(scope_as_json.removeprefix('"').removesuffix('"'), "***")
    return re.sub(_DATABASE_URL, "***", text)


def _log(line: str) -> None:
    # The runner obeys "::" at the start of a line, which no line here has, and "##[" anywhere in one.
    print(printable(line).replace("##[", "## ["))


def _input(name: str) -> str:
    return os.environ[f"INPUT_{name.upper().replace('-', '_')}"].strip()


def _list(name: str) -> list[str]:
    return [item.strip() for item in re.split("[,\n]", _input(name)) if item.strip()]


def _switch(name: str) -> bool:
    if _input(name).lower() not in ("true", "false"):
        raise TieoutError("usage", f"The {name} input takes true or false.")
    return _input(name).lower() == "true"


if __name__ == "__main__":
    main()
