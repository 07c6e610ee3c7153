"""Delta and Iceberg tables, written by their own libraries.

Neither library writes deletes beside the data, nor does deltalake rename a column. Those commits are made here, as the
formats' specifications describe them.
"""

import json
import struct
import uuid
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyroaring import BitMap

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_DELETION_VECTOR_MAGIC = 1681511377


def _z85(data):
    words = struct.unpack(f">{(len(data) + 3) // 4}I", data + bytes(-len(data) % 4))
    return "".join(_Z85[word // 85**place % 85] for word in words for place in range(4, -1, -1))


class Delta:
    def __init__(self, place, rows, partition=None, **settings):
        self.name = str(place)
        deltalake.write_deltalake(self.name, rows, partition_by=partition, configuration=settings or None)

    @property
    def version(self):
        return str(deltalake.DeltaTable(self.name).version())

    def append(self, rows):
        deltalake.write_deltalake(self.name, rows, mode="append")

    def delete(self, condition):
        deltalake.DeltaTable(self.name).delete(condition)

    def first_action(self, kind):
        lines = Path(self.name, "_delta_log", f"{0:020}.json").read_text().splitlines()
        return next(action[kind] for action in map(json.loads, lines) if kind in action)

    def commit(self, *actions):
        Path(self.name, "_delta_log", f"{int(self.version) + 1:020}.json").write_text(
            "\n".join(map(json.dumps, actions))
        )

    def rename(self, old, new):
        metadata = self.first_action("metaData")
        self.commit({"metaData": metadata | {"schemaString": metadata["schemaString"].replace(f'"{old}"', f'"{new}"')}})

    def delete_positions(self, positions):
        """With a deletion vector on the first file."""
        added = self.first_action("add")
        bitmap = struct.pack("<IQI", _DELETION_VECTOR_MAGIC, 1, 0) + BitMap(positions).serialize()
        vector = {
            "storageType": "i",
            "pathOrInlineDv": _z85(bitmap),
            "sizeInBytes": len(bitmap),
            "cardinality": len(positions),
        }
        self.commit(
            {"remove": {"path": added["path"], "dataChange": True}}, {"add": added | {"deletionVector": vector}}
        )


class _DeleteManifest(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


class Iceberg:
    def __init__(self, place, rows, partition=None, folder=Path(), **storage):
        self.uri = f"sqlite:///{folder.absolute()}/catalog-{uuid.uuid4().hex}.db"
        warehouse = place if "://" in str(place) else Path(place).absolute().as_uri()
        catalog = SqlCatalog("lake", uri=self.uri, warehouse=warehouse, **storage)
        catalog.create_namespace("shop")
        self.table = catalog.create_table("shop.orders", rows.schema)
        if partition:
            with self.table.update_spec() as spec:
                spec.add_identity(partition)
        self.append(rows)

    @property
    def name(self):
        return self.table.metadata_location

    @property
    def version(self):
        return str(self.table.current_snapshot().snapshot_id)

    def append(self, rows):
        self.table.append(rows)

    def delete(self, condition):
        self.table.delete(condition)

    def rename(self, old, new):
        with self.table.update_schema() as schema:
            schema.rename_column(old, new)

    def delete_positions(self, positions):
        (task,) = self.table.scan().plan_files()
        rows = pa.table({"file_path": [task.file.file_path] * len(positions), "pos": positions})
        self._commit_deletes(rows, content=DataFileContent.POSITION_DELETES)

    def delete_equal(self, ids):
        self._commit_deletes(pa.table({"id": ids}), content=DataFileContent.EQUALITY_DELETES, equality_ids=[1])

    def _commit_deletes(self, rows, **kind):
        table, parent = self.table, self.table.current_snapshot()
        number, sequence, start = parent.snapshot_id + 1, parent.sequence_number + 1, f"{table.location()}/deletes"
        with table.io.new_output(f"{start}.parquet").create() as file:
            pq.write_table(rows, file)
        facts = {"file_format": FileFormat.PARQUET, "partition": {}, "record_count": len(rows), "file_size_in_bytes": 1}
        deletes = DataFile.from_args(file_path=f"{start}.parquet", **facts, **kind)
        with _DeleteManifest(
            table.spec(), table.schema(), table.io.new_output(f"{start}.avro"), number, "null"
        ) as manifest:
            manifest.add_entry(
                ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, snapshot_id=number, data_file=deletes)
            )
        listing = f"{start}-list.avro"
        with write_manifest_list(
            2, table.io.new_output(listing), number, parent.snapshot_id, sequence, "null"
        ) as writer:
            writer.add_manifests([manifest.to_manifest_file(), *parent.manifests(table.io)])
        ids = {"snapshot_id": number, "parent_snapshot_id": parent.snapshot_id, "sequence_number": sequence}
        snapshot = Snapshot(**ids, manifest_list=listing, summary=Summary(Operation.DELETE), schema_id=parent.schema_id)
        head = SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=number)
        self.table = (
            table.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head)) and table.refresh()
        )


LAKES = {"delta": Delta, "iceberg": Iceberg}
