"""A folder of Parquet files that is read again and again. What was found out about a file holds until it changes."""

import hashlib
from collections.abc import Mapping, Sequence
from math import isfinite

from tieout.engines.workspace import Workspace, path_literal
from tieout.model.schema import INSTANTS, FileDays, Partition
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import parquet_dataset
from tieout.sources.files import DataFile
from tieout.sources.parquet.reader import Settled, readable_files

_VERSION_BYTES = 10
_SECONDS_IN_A_DAY = 86_400
# A daily check looks at its newest days many times, and at the older ones only once or twice.
_RECENT_DAYS = 7


class Folder:
    def __init__(
        self,
        name: str,
        files: Sequence[DataFile],
        column: str | None,
        known: Mapping[str, FileDays],
        workspace: Workspace,
    ) -> None:
        """``known`` holds the days of ``column`` in the files of an earlier reading, by their versions."""
        self._files, self._workspace = files, workspace
        # Several statements pass over every file, and only the first needs to read its footer.
        workspace.engine.look_up("SET parquet_metadata_cache = true")
        self._versions = {file.name: _version(file) for file in files}
        unchanged = {file: known[version] for file in files if (version := self._versions[file.name]) in known}
        self._days = {column: {self._versions[file.name]: days for file, days in unchanged.items()}}
        readable = readable_files(files, workspace, alike=unchanged)
        self._is_read_in_place = all(one.is_plain(file) for one, file in zip(readable, files, strict=True))
        self._stored_columns = set(readable[0].leaves)
        settled = self._settled(column, unchanged) if column in self._stored_columns else None
        self.dataset: Dataset = parquet_dataset(name, files, readable, workspace, settled)

    def _settled(self, column: str | None, unchanged: Mapping[DataFile, FileDays]) -> Settled | None:
        dated = {file: days.last for file, days in unchanged.items() if days.last is not None and not days.has_nulls}
        if column is None or not dated:
            return None
        recent = max(dated.values()) - _RECENT_DAYS
        quoted = self._workspace.engine.dialect.quote(column)
        return Settled({file for file, last in dated.items() if last < recent}, quoted, recent)

    def days(self, column: str) -> Mapping[str, FileDays]:
        """Each file's days by its version, or nothing if they cannot be told. Only the files that are new are read."""
        is_a_time = any(one.name == column and one.kind in INSTANTS for one in self.dataset.columns)
        if not (is_a_time and column in self._stored_columns and self._is_read_in_place):
            return {}
        found = self._days.setdefault(column, {})
        new = {str(file.path.absolute()): file for file in self._files if self._versions[file.name] not in found}
        if not new:
            return found
        engine = self._workspace.engine
        value = engine.dialect.quote(column)
        day = f"if(isfinite({value}), floor(epoch({value}) / {_SECONDS_IN_A_DAY}), 'infinity')"
        paths = ", ".join(path_literal(file.path) for file in new.values())
        source = f"read_parquet([{paths}], hive_partitioning = false, filename = 'tie_path')"
        timed = f"FILTER ({value} IS NOT NULL)"
        measures = f"min({day}) {timed}, max({day}) {timed}, count({value}) < count(*)"
        spans = {path: span for path, *span in engine.rows(f"SELECT tie_path, {measures} FROM {source} GROUP BY 1")}
        has_infinity = any(last is not None and not isfinite(last) for _, last, _ in spans.values())
        if engine.run.dry_run or has_infinity or not spans.keys() <= new.keys():
            return {}
        for path, file in new.items():
            first, last, has_nulls = spans.get(path, (None, None, False))
            days = FileDays(None, None, has_nulls)
            if first is not None and last is not None:
                days = FileDays(int(first), int(last), has_nulls)
            found[self._versions[file.name]] = days
        return found

    def partitions(self, column: str) -> list[Partition] | None:
        """A row with no time is in no partition, and is read at every run."""
        return [
            Partition(first, last, version)
            for version, (first, last, _) in self.days(column).items()
            if first is not None and last is not None
        ] or None


def _version(file: DataFile) -> str:
    """A program can set a file's time of modification back, but not that of its last change of status."""
    try:
        changed = None if file.is_remote else file.path.stat().st_ctime_ns
    except OSError as error:
        raise file.fault(f"cannot be read: {error.strerror}") from None
    facts = repr((file.name, file.size, file.modified.timestamp(), changed))
    return hashlib.sha256(facts.encode()).digest()[:_VERSION_BYTES].hex()
