"""The manual names everything, and its examples work."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

import tieout
from tieout.cli import COMMANDS
from tieout.cli import tieout as root
from tieout.gate.config import read_gate_config
from tieout.gate.findings import HINTS as GATE_FINDINGS
from tieout.recon.checks import HINTS as RECONCILE_FINDINGS
from tieout.recon.suite.config import read_suite

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
RUNNABLE = [page for page in PAGES if "make_samples.py" in page.read_text()]


def blocks(page, *languages):
    return [
        text for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text()) if language in languages
    ]


def command(name):
    return root.get_command(click.Context(root), name)


def test_every_command_flag_finding_variable_and_name_is_documented():
    flags = {
        flag for name in COMMANDS for option in command(name).params for flag in option.opts if flag.startswith("--")
    }
    source = "\n".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    variables = set(re.findall(r"TIEOUT_[A-Z_]+[A-Z]\b", source))
    wanted = {
        *flags,
        *GATE_FINDINGS,
        *RECONCILE_FINDINGS,
        *variables,
        *tieout.__all__,
        *(f"`{name}" for name in COMMANDS),
    }
    assert [word for word in sorted(wanted) if not re.search(rf"{re.escape(word)}(?![\w-])", MANUAL)] == []
    assert all(command(name).help for name in COMMANDS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_configs_load_and_links_lead_somewhere(page):
    for block in blocks(page, "sh", "console"):
        for line in re.findall(r"(?m)^(?:\$ )?tieout (.*)", block.replace("\\\n", "")):
            name, *arguments = shlex.split(line, comments=True)
            command(name).make_context(name, arguments)
    for block in blocks(page, "yaml"):
        Path("tieout.yml").write_text(block)
        sections = yaml.safe_load(block)
        assert "reconcile" not in sections or read_suite("tieout.yml", {}).pairs
        assert "tables" not in sections or read_gate_config("tieout.yml").entries
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_a_guide_runs_and_prints_what_it_shows(page, cli):
    """In a transcript, ... stands for anything."""
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("dbt*"))
    subprocess.run([sys.executable, "examples/make_samples.py"], check=True)
    runnable = blocks(page, "console", "python")
    for block in runnable:
        if block.startswith("$ "):
            run_transcript(block, cli)
        else:
            exec(block, {})
    assert runnable


def run_transcript(block, cli):
    for line, *shown in map(str.splitlines, block.replace("\\\n", "").split("$ ")[1:]):
        outcome = cli(*shlex.split(line)[1:])
        pattern = ".*".join(re.escape(part.strip()) for part in "\n".join(shown).split("..."))
        assert re.fullmatch(pattern, (outcome.out + outcome.err).strip(), re.DOTALL), outcome.out + outcome.err
        assert outcome.code == bool(re.search("FAILED|Error", "".join(shown)))


@pytest.mark.parametrize(
    ("words", "expected"),
    [("tieout rec", "reconcile"), ("tieout reconcile --diff", "--diff-file"), ("tieout ci --fail-on w", "warning")],
)
def test_shell_completion(words, expected):
    script = f'eval "$(_TIEOUT_COMPLETE=bash_source tieout)"; COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}'
    script += '; _tieout_completion tieout; echo "${COMPREPLY[@]}"'
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    assert subprocess.run(
        ["bash", "-c", script], env={"PATH": path}, capture_output=True, text=True
    ).stdout.split() == [expected]
