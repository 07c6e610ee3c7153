"""The part of dbt's selector syntax that a manifest alone can answer."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tieout.dbt_project.definitions import DefinedManifest, Definition
from tieout.model.errors import TieoutError
from tieout.model.names import shown

_TERM = re.compile(r"(?:(?P<up>\d{0,6})\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+@]+)(?:\+(?P<down>\d{0,6}))?")


def selected(manifest: DefinedManifest, selector: str) -> set[str]:
    """The ids that one selector names. Commas intersect its terms."""
    return set.intersection(*(_selected_by_term(manifest, term) for term in selector.split(",")))


def _selected_by_term(manifest: DefinedManifest, text: str) -> set[str]:
    term = _TERM.fullmatch(text)
    matches = term and _METHODS.get(term["method"] or _default_method(term["value"]))
    if term is None or matches is None:
        known = f"It takes names, +, {', '.join(f'{name}:' for name in _METHODS)}"
        raise TieoutError("usage", f"--select cannot read {shown(text)}. {known} Give any other selector to dbt.")
    found = {id for id, definition in manifest.definitions.items() if matches(definition, term["value"])}
    return found | _within(found, manifest.parents, term["up"]) | _within(found, manifest.children, term["down"])


def _within(start: set[str], step: Callable[[str], Sequence[str]], depth: str | None) -> set[str]:
    """The nodes up to so many steps away. A depth of None stands for no ``+``, and an empty one for any distance."""
    found: set[str] = set()
    edge, steps = start, 0
    while depth is not None and edge and (not depth or steps < int(depth)):
        edge = {near for id in edge for near in step(id)} - found
        found |= edge
        steps += 1
    return found


def _default_method(value: str) -> str:
    if "/" in value:
        return "path"
    return "file" if value.lower().endswith((".sql", ".py", ".csv")) else "fqn"


def _matches_fqn(definition: Definition, value: str) -> bool:
    """By its name, or by its folders, with or without its package's name before them."""
    fqn = definition.fqn
    names = [fqn[-2], ".".join(fqn[-2:]), "_".join(fqn[-2:])] if definition.is_versioned else [fqn[-1]]
    prefixes = [".".join(fqn[start:end]) for start in (0, 1) for end in range(start + 1, len(fqn) + 1)]
    return any(fnmatchcase(name, value) for name in (*names, *prefixes))


def _matches_path(definition: Definition, value: str) -> bool:
    path = PurePosixPath(definition.path)
    return any(fnmatchcase(str(place), str(PurePosixPath(value))) for place in (path, *path.parents))


def _matches_file(definition: Definition, value: str) -> bool:
    path = PurePosixPath(definition.path)
    return fnmatchcase(path.name, value) or fnmatchcase(path.stem, value)


_METHODS: dict[str, Callable[[Definition, str], bool]] = {
    "fqn": _matches_fqn,
    "tag": lambda definition, value: any(fnmatchcase(tag, value) for tag in definition.tags),
    "path": _matches_path,
    "file": _matches_file,
    "config.materialized": lambda definition, value: definition.materialized == value,
}
