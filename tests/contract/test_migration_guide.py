"""The guide that takes a MariaDB schema to PostgreSQL works, step by step."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_guide_goes_from_red_to_a_signed_page(new_db):
    old, new = new_db("mysql"), new_db("postgres")
    old.execute(*(ROOT / "examples/migration/mariadb.sql").read_text().split(";\n")[:-1])
    new.execute((ROOT / "examples/migration/postgres.sql").read_text())
    programs = os.pathsep.join([str(Path(sys.executable).parent), str(new.server.programs), os.environ["PATH"]])
    settings = os.environ | {"OLD_URL": old.url, "NEW_URL": new.url, "PATH": programs}
    guide = (ROOT / "docs/guides/whole-migration.md").read_text()
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", guide):
        if language == "yaml":
            Path("tieout.yml").write_text(block)
            continue
        for command, *shown in map(str.splitlines, re.split(r"(?m)^\$ ", block)[1:]):
            done = subprocess.run(["bash", "-c", command], env=settings, capture_output=True, text=True)
            printed = (done.stdout + done.stderr).strip()
            pattern = ".*".join(re.escape(part.strip()) for part in "\n".join(shown).split("..."))
            assert re.fullmatch(pattern, printed, re.DOTALL), printed
            assert done.returncode == ("FAILED" in "".join(shown))
    page = Path("signoff.html").read_text()
    for stated in ("It ties out", "passed with 3 accepted differences", "total_cents * 0.01", "_loaded_at"):
        assert stated in page
