"""How each model is defined: what a diff needs of a manifest, beyond its tables and lineage."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tieout.dbt_project.artifacts import Manifest
from tieout.dbt_project.keys import Node, StatedKey, stated_keys

_BOOKKEEPING = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


@dataclass(frozen=True)
class Snapshot:
    columns: Mapping[str, str]
    """The name that this snapshot gives to each of dbt's bookkeeping columns."""
    valid_to_current: str | None
    """The SQL for what a current row holds in place of a NULL ``dbt_valid_to``."""


@dataclass(frozen=True)
class Definition:
    fqn: Sequence[str]
    is_versioned: bool
    tags: Sequence[str]
    path: str
    materialized: str | None
    checksum: str | None
    """It changes with the model's file."""
    relation: str | None
    documented_columns: Sequence[str]
    keys: Sequence[StatedKey]
    snapshot: Snapshot | None


class DefinedManifest(Manifest):
    definitions: Mapping[str, Definition]
    """Each model, seed and snapshot by its id, the ephemeral ones too."""

    def _read(self, document: Mapping[str, Any]) -> None:
        super()._read(document)
        nodes = document["nodes"]
        tests = defaultdict[str, list[Node]](list)
        for id, node in nodes.items():
            # Before dbt 1.5 a test did not name its model, which was then all that it depended on.
            if node.get("test_metadata") and ("attached_node" in node or len(self._parents[id]) == 1):
                tests[node["attached_node"] if "attached_node" in node else self._parents[id][0]].append(node)
        ids = [id for id in nodes if id in self.models or id.startswith("model.")]
        self.definitions = {id: _definition(id, nodes[id], tests[id]) for id in ids}

    def parents(self, id: str) -> Sequence[str]:
        return self._parents.get(id, ())

    def children(self, id: str) -> Sequence[str]:
        return self._children.get(id, ())


def _definition(id: str, node: Node, tests: Sequence[Node]) -> Definition:
    config = node.get("config") or {}
    return Definition(
        fqn=[str(part) for part in node.get("fqn") or [node["name"]]],
        is_versioned=node.get("version") is not None,
        tags=list(node.get("tags") or ()),
        path=str(node.get("original_file_path") or "").replace("\\", "/"),
        materialized=config.get("materialized"),
        checksum=(node.get("checksum") or {}).get("checksum"),
        relation=node.get("relation_name"),
        documented_columns=list(node.get("columns") or ()),
        keys=stated_keys(node, tests),
        snapshot=_snapshot(config) if id.startswith("snapshot.") else None,
    )


def _snapshot(config: Node) -> Snapshot:
    own_names = config.get("snapshot_meta_column_names") or {}
    return Snapshot({name: own_names.get(name) or name for name in _BOOKKEEPING}, config.get("dbt_valid_to_current"))
