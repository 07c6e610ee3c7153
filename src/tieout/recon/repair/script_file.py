"""The script's file: only its owner can read it, and it is there whole or not at all."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tieout.engines.workspace import Workspace, room_to_spill
from tieout.model.errors import TieoutError

FIRST_LINE = "-- A repair script by tieout. Review it before you run it: it holds row values, and changes rows."


def remove_stale_script(path: str) -> None:
    """Remove the script of an earlier run, which could be taken for this run's if this run writes none."""
    with _naming(path):
        place = Path(path).resolve()
        if not place.exists():
            return
        if not place.is_file():
            raise TieoutError("file", f"Cannot write {path}. Give --repair-sql an ordinary file.")
        with place.open("rb") as file:
            is_a_script = file.read(len(FIRST_LINE)) == FIRST_LINE.encode()
        if is_a_script:
            place.unlink()


def write_script(path: str, statements: Iterable[str], head: Callable[[], Iterable[str]], workspace: Workspace) -> None:
    """``head`` gives the comments at the top. It is called last, since it tells what the statements were."""
    body = workspace.new_path()
    with room_to_spill(), body.open("wb") as file:
        for statement in statements:
            file.write(f"{statement};\n".encode())
    comments = "".join(f"{line}\n" for line in (FIRST_LINE, *map(_comment, head())))
    place = Path(path).resolve()
    # The draft lies beside the script, so that it takes the script's name in one step.
    with _naming(path), tempfile.TemporaryDirectory(prefix=".tieout-", dir=place.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as file, body.open("rb") as written:
            file.write(comments.encode())
            shutil.copyfileobj(written, file)
        workspace.run.check()
        draft.replace(place)


def _comment(sentence: str) -> str:
    """One line of ASCII, so that no name can end the comment, and every character set reads it."""
    characters = (one if " " <= one <= "~" else one.encode("unicode_escape").decode() for one in sentence)
    return f"-- {''.join(characters)}".rstrip()


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TieoutError("file", f"Cannot write {path}: {error.strerror}. Name a path that can be written.") from None
