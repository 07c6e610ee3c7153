"""Runs ``verify`` and any suite as the inputs ask, and leaves the report, the summary and the comment as files."""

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
from tieout.model.errors import TieoutError
from tieout.model.names import printable
from tieout.model.output import to_json
from tieout.render.markdown import to_markdown
from tieout.render.outcome import errors, findings, headline, place, told

# GitHub takes 65,536 characters in a comment and 1 MiB in a summary. The rest is room for the comment's tag.
COMMENT_BYTES = 65_000
SUMMARY_BYTES = 1_000_000
_DATABASE_URL = rf"\b(?:{'|'.join(BY_SCHEME)})://[^\s\"\\]*[\w/]"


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
    flags = [f"--store={_copy_of_store(folder)}", f"--fail-on={_input('fail-on')}"]
    flags += [f"--table={name}" for name in _list("tables")] + [f"--ignore={name}" for name in _list("ignore")]
    flags += [
        f"--{name}={_input(name)}"
        for name in ("against", "dbt-project", "config", "contract", "rescan")
        if _input(name)
    ]
    flags += [f"--{name}={_input(name)}" for name in ("file", "as") if _input(name)]
    # An input that is left out arrives as empty text. The report then says what the file was judged against.
    if _input("file") and not os.environ["TIEOUT_CONNECTION"].strip():
        del os.environ["TIEOUT_CONNECTION"]
    if _switch("require-baseline"):
        flags.append("--require-baseline")
    report = _run("verify", *flags)
    if (config := _input("config")) and "reconcile" in read_config(config):
        suite = _run("reconcile", f"--config={config}")
        report |= {"passed": report["passed"] and suite["passed"], "reconcile": suite}
    return report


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
