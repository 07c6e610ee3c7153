"""Installed away from the checkout, from a wheel and from a git URL, with no extras, tieout runs its demo."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.reconciling import saved
from tests.servers import require

ROOT = Path(__file__).parents[2]


def run(*command):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_the_demo_catches_every_fault(way, tmp_path):
    uv = require(shutil.which("uv"), "uv: pip install uv")
    shutil.copytree(ROOT / "src", "project/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "project")
    if way == "wheel":
        run(uv, "build", "--wheel", "project", "--out-dir", "dist")
        (package,) = Path("dist").glob("*.whl")
    else:
        for step in ("init", "add .", "commit -m copy"):
            run("git", "-C", "project", "-c", "user.name=test", "-c", "user.email=test@example.com", *step.split())
        package = f"git+file://{tmp_path}/project"
    run(uv, "venv", "--no-project", "env")
    run(uv, "pip", "install", "--compile-bytecode", "--python", "env", package)
    shutil.rmtree("project")
    steps = json.loads(run("env/bin/tieout", "demo", "--output", "json"))["steps"]
    assert [step["fault"] for step in steps if step["fault"] and step["as_planned"]] == [
        "one country in cents",
        "a lost load",
        "a join that fans out",
        "two errors that cancel",
    ]
    run(
        "env/bin/tieout",
        "reconcile",
        "--source",
        saved("a.csv", "a\n1"),
        "--target",
        saved("b.csv", "a\n1"),
        "--rows",
        "--html",
        "r.html",
    )
    assert "It ties out" in Path("r.html").read_text()
    missing = subprocess.run(["env/bin/tieout", "connect", "mysql://127.0.0.1:1/shop"], capture_output=True, text=True)
    assert (missing.returncode, "tieout[mysql]" in missing.stderr) == (1, True)
