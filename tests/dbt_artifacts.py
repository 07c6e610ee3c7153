"""Small dbt artifacts, written by hand. test_dbt_diff_real.py holds the same fields against the real dbt."""

import json
from pathlib import Path


class Artifacts:
    """Production's manifest in ./state, and a build's artifacts in ./target. Their schemas are prod and ci."""

    def __init__(self, db):
        self.db = db
        self.nodes = {"prod": {}, "ci": {}}
        self.exposures = {}
        self.statuses = {}
        self.arguments = {"which": "build"}
        db.execute("CREATE SCHEMA prod", "CREATE SCHEMA ci")

    def model(self, name, before, after, *, kind="model", status="success", parents=(), config=None, **fields):
        """``before`` and ``after`` are the SELECTs behind its two tables. None leaves it out of that manifest."""
        id = f"{kind}.shop.{name}"
        for schema, select in (("prod", before), ("ci", after)):
            if select is not None:
                node = {"name": name, "schema": schema, "alias": name, "fqn": ["shop", "marts", name]}
                node |= {"config": config or {}, "checksum": {"checksum": select}}
                node |= {"depends_on": {"nodes": [f"model.shop.{parent}" for parent in parents]}}
                self.nodes[schema][id] = node | {"original_file_path": f"models/marts/{name}.sql"} | fields
                table = f"{schema}.{self.db.quote(self.nodes[schema][id]['alias'])}"
                self.db.execute(f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} AS {select}")
        if after is not None and status:
            self.statuses[id] = status

    def test(self, model, name, config=None, **kwargs):
        node = {"name": name, "attached_node": f"model.shop.{model}", "config": config or {}}
        self.nodes["ci"][f"test.shop.{len(self.nodes['ci'])}"] = node | {
            "test_metadata": {"name": name, "kwargs": kwargs}
        }

    def exposure(self, name, model):
        self.exposures[f"exposure.shop.{name}"] = {"name": name, "depends_on": {"nodes": [f"model.shop.{model}"]}}

    def write(self):
        results = [{"unique_id": id, "status": status} for id, status in self.statuses.items()]
        documents = {
            "state/manifest.json": {"nodes": self.nodes["prod"], "exposures": self.exposures},
            "target/manifest.json": {"nodes": self.nodes["ci"], "exposures": self.exposures},
            "target/run_results.json": {"args": self.arguments, "results": results},
        }
        for name, document in documents.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(json.dumps(document))
