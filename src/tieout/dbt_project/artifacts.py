"""``manifest.json`` and ``run_results.json``: which tables a project has, which it built, and their lineage."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tieout.model.errors import TieoutError
from tieout.model.flags import flag_name
from tieout.model.names import shown
from tieout.model.schema import ForeignKey

MAX_BYTES = 1_000_000_000
BUILDING_COMMANDS = ("run", "build", "seed", "snapshot", "clone", "retry")
QUOTES = '"`'
_LIMITING_ARGUMENTS = ("empty", "sample", "event_time_start")
_TABLE_KINDS = ("model", "seed", "snapshot")
# Any other status, such as warn or one that a later dbt adds, may have left a new table, so that table is checked.
_NOT_BUILT = ("error", "runtime error", "fail", "skipped", "no-op", "reused")


@dataclass(frozen=True)
class Model:
    """A model, seed or snapshot that has a table or view of its own."""

    id: str
    name: str
    database: str | None
    schema: str
    alias: str


@dataclass(frozen=True)
class NodeResult:
    status: str
    relation: str | None
    """The quoted name that the node was built under. A seed has none, and older versions of dbt record none."""


@dataclass(frozen=True)
class RunResults:
    built: list[str]
    """The ids of the nodes that were built."""
    target: str | None
    omits_target: bool
    """dbt 2 does not record its target. In dbt 1, no target means the profile's default."""
    profiles_dir: str | None
    command: str
    nodes: Mapping[str, NodeResult]
    """Each model, seed and snapshot that the run tried to build, by its id."""
    limiting_flags: list[str]
    """dbt's flags that make it build only some of the rows, such as ``--empty``."""


class Manifest:
    def __init__(self, path: Path) -> None:
        self.models: dict[str, Model] = {}
        self.tested_keys: dict[str, list[ForeignKey]] = defaultdict(list)
        """What the ``relationships`` tests state, by the id of the model that they test."""
        self._exposures: dict[str, str] = {}
        self._parents: dict[str, list[str]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._path = path
        with _artifact(path) as document:
            self._read(document)

    def _read(self, document: Mapping[str, Any]) -> None:
        exposures = document.get("exposures") or {}
        self._exposures = {id: str(exposure["name"]) for id, exposure in exposures.items()}
        for id, node in (document["nodes"] | exposures).items():
            self._parents[id] = list((node.get("depends_on") or {}).get("nodes") or ())
            for parent in self._parents[id]:
                self._children[parent].append(id)
            ephemeral = (node.get("config") or {}).get("materialized") == "ephemeral"
            if _is_a_table(id) and not ephemeral:
                name = node["name"] + (f".v{node['version']}" if node.get("version") else "")
                alias = str(node.get("alias") or node["name"])
                self.models[id] = Model(id, name, node.get("database"), str(node["schema"]), alias)
        tables = self.models | {id: _as_table(id, source) for id, source in (document.get("sources") or {}).items()}
        for id, node in document["nodes"].items():
            if key := _tested_key(node, self._parents[id], tables):
                self.tested_keys[node["attached_node"]].append(key)

    def built(self, results: RunResults) -> list[Model]:
        for id in results.built:
            if id not in self._parents:
                message = f"dbt built {shown(id)}, which {self._path} lacks. Use the artifacts of one run."
                raise TieoutError("config", message)
        return [self.models[id] for id in results.built if id in self.models]

    def downstream(self, id: str) -> tuple[list[str], list[str]]:
        """The names of the models, and of the exposures, that depend on a node; the nearest first."""
        below = _reach(id, self._children)
        models = [self.models[node].name for node in below if node in self.models]
        return models, [self._exposures[node] for node in below if node in self._exposures]

    def furthest_upstream(self, id: str, failing: Collection[str]) -> str | None:
        """The name of the furthest ancestor that fails, and has no failing ancestor of its own."""
        for node in reversed(_reach(id, self._parents)):
            if node in failing and not any(above in failing for above in _reach(node, self._parents)):
                return self.models[node].name
        return None


def read_run_results(path: Path) -> RunResults:
    with _artifact(path) as document:
        arguments = document.get("args") or {}
        if (command := arguments.get("which", "run")) not in BUILDING_COMMANDS:
            message = f"{path} comes from the dbt command {shown(command)}, which builds nothing."
            raise TieoutError("config", f"{message} Run tieout straight after `dbt run` or `dbt build`.")
        built = [entry["unique_id"] for entry in document["results"] if entry["status"] not in _NOT_BUILT]
        tables = [id for id in built if _is_a_table(id)]
        version = str((document.get("metadata") or {}).get("dbt_version") or "1.")
        is_dbt_2 = not version.startswith(("0.", "1."))
        omits_target = is_dbt_2 and not arguments.get("target")
        nodes = {
            entry["unique_id"]: NodeResult(str(entry["status"]), entry.get("relation_name"))
            for entry in document["results"]
            if _is_a_table(entry["unique_id"])
        }
        limiting = [flag_name(name) for name in _LIMITING_ARGUMENTS if arguments.get(name)]
        target, profiles_dir = arguments.get("target"), arguments.get("profiles_dir")
        return RunResults(tables, target, omits_target, profiles_dir, command, nodes, limiting)


def _as_table(id: str, source: Mapping[str, Any]) -> Model:
    name = str(source["name"])
    return Model(id, name, source.get("database"), str(source["schema"]), str(source.get("identifier") or name))


def _tested_key(node: Mapping[str, Any], depends_on: Sequence[str], tables: Mapping[str, Model]) -> ForeignKey | None:
    """The reference that a node states, if it is a ``relationships`` test of all of a model's rows."""
    test, tested = node.get("test_metadata") or {}, node.get("attached_node") or ""
    if test.get("name") != "relationships" or tested not in tables or (node.get("config") or {}).get("where"):
        return None
    # A model that refers to itself is all that its test depends on.
    parent_id = next((id for id in depends_on if id != tested), tested)
    child, parent = tables[tested], tables.get(parent_id)
    arguments = test.get("kwargs") or {}
    arguments = {**arguments, **(arguments.get("arguments") or {})}
    column, parent_column = node.get("column_name") or arguments.get("column_name"), arguments.get("field")
    if parent is None or parent.database != child.database or not (column and parent_column):
        return None
    return ForeignKey(child.alias, (column.strip(QUOTES),), parent.schema, parent.alias, (parent_column.strip(QUOTES),))


def _is_a_table(id: str) -> bool:
    """A node's id starts with its kind, as in ``model.shop.orders``."""
    kind, _, _ = id.partition(".")
    return kind in _TABLE_KINDS


def _reach(start: str, edges: Mapping[str, Sequence[str]]) -> list[str]:
    """The nodes that the edges lead to, breadth first."""
    order, seen = [start], {start}
    for node in order:
        fresh = sorted(set(edges.get(node, ())) - seen)
        seen.update(fresh)
        order += fresh
    return order[1:]


@contextmanager
def _artifact(path: Path) -> Iterator[dict[str, Any]]:
    """An artifact's JSON. A field that the caller finds missing or in another shape is reported as damage."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TieoutError("limit", f"{path} is over the limit of 1 GB. Name the tables with --table.")
        yield json.loads(path.read_bytes())
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. Run `dbt build` first, or check the project's folder."
        raise TieoutError("file", message) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise TieoutError("file", f"{path} is damaged, or is not a dbt artifact. Run dbt again.") from None
