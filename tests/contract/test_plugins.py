"""How plugins are found. The example in examples/plugin has its own tests, which .ci/run runs once it is installed."""

import subprocess
import sys

import pytest

import tieout


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package with one module and one entry point where Python finds it."""

    def install_package(name, scheme, source):
        about = tmp_path / f"{name}-1.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (about / "entry_points.txt").write_text(f"[tieout.engines]\n{scheme} = {name}:Engine\n")
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return install_package


FAILING = """
from tieout.plugins import Reader

class Engine(Reader):
    def __init__(self, url):
        raise RuntimeError(url)

    tables = columns = rows = close = None
"""


@pytest.mark.parametrize(
    ("name", "source", "kind", "words"),
    [
        ("leaky", FAILING, "connection", "RuntimeError"),
        ("needy", "import absent_driver", "missing_driver", "'absent_driver'"),
        ("misnamed", "Engine = 5", "config", "subclass of tieout.plugins.Reader"),
    ],
)
def test_a_plugin_that_fails_is_explained_without_its_text(install, name, source, kind, words):
    install(name, "mine", source)
    with pytest.raises(tieout.TieoutError, match=words) as caught:
        tieout.connect("mine://me:hunter2@127.0.0.1/shop?key=hunter2")
    assert (caught.value.type, "hunter2" in str(caught.value)) == (kind, False)


def test_two_plugins_for_one_scheme_are_refused(install):
    install("one_plugin", "mine", FAILING)
    install("another_plugin", "mine", FAILING)
    with pytest.raises(tieout.TieoutError, match="Several installed plugins"):
        tieout.connect("mine:///shop")


def test_a_plugin_cannot_take_a_built_in_scheme(install, new_db):
    install("usurper", "sqlite", FAILING)
    url = new_db("sqlite").url
    assert tieout.connect(url) == url


def test_a_built_in_engine_looks_for_no_plugin(new_db):
    program = f"import sys, tieout; tieout.connect({new_db('sqlite').url!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert {"importlib.metadata", "sqlalchemy", "tieout.engines.streamed"} & set(loaded) == set()
