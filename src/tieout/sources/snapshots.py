"""Reading datasets as they are at one moment, though their tables may be emptied or replaced meanwhile."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from tieout.engines.base import MOST_SNAPSHOTS, Engine
from tieout.model.errors import TieoutError
from tieout.sources.dataset import Dataset
from tieout.sources.files import DataFile
from tieout.sql.relation import Relation


def open_and_hold(open_datasets: Callable[[], Sequence[Dataset]]) -> Sequence[Dataset]:
    """Open the datasets, and again if one of their tables was replaced just as the snapshot was taken."""
    for _ in range(MOST_SNAPSHOTS):
        datasets = open_datasets()
        outdated = [engine for engine, relations in _by_engine(datasets).items() if not engine.hold(relations)]
        if not outdated:
            return datasets
    raise outdated[0].failure("replaced")


def confirm_unchanged(datasets: Sequence[Dataset]) -> None:
    """After the last read: raise if a table was replaced, or a file that is read more than once was written to."""
    for engine in _by_engine(datasets):
        engine.confirm_snapshot()
    # An object in a bucket is read from a copy.
    reread = [file for dataset in datasets if dataset.is_reread for file in dataset.files if not file.is_remote]
    for file in reread:
        if not _is_as_it_was(file):
            raise TieoutError("data", f"{file.name} was written to while it was read. Run again when it is whole.")


def _by_engine(datasets: Sequence[Dataset]) -> dict[Engine, list[Relation]]:
    relations = defaultdict[Engine, list[Relation]](list)
    for dataset in datasets:
        if not dataset.files:
            relations[dataset.engine].append(dataset.relation)
    return relations


def _is_as_it_was(file: DataFile) -> bool:
    try:
        now = file.path.stat()
    except OSError:
        return False
    return (now.st_size, datetime.fromtimestamp(now.st_mtime, UTC)) == (file.size, file.modified)
