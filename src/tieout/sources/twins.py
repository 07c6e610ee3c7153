"""Finding the files of a glob that have the same bytes as another."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from tieout.sources.files import DataFile

# Files of one size nearly always differ in their last bytes, which spares reading the rest.
_TAIL_BYTES = 4096


def find_twins(files: Sequence[DataFile]) -> list[tuple[DataFile, DataFile]]:
    """Each file that repeats another, with that other. The one that was written last comes last."""
    groups = [sorted(files, key=lambda file: file.modified)]
    for trait in (_size, _tail, _digest):
        groups = [alike for group in groups for alike in _alike_in(trait, group)]
    twins = [(twin, first) for first, *others in groups for twin in others]
    return sorted(twins, key=lambda pair: pair[0].modified)


def _alike_in(trait: Callable[[DataFile], Hashable], files: Sequence[DataFile]) -> list[list[DataFile]]:
    groups = defaultdict[Hashable, list[DataFile]](list)
    for file in files:
        try:
            groups[trait(file)].append(file)
        except OSError as error:
            raise file.fault(f"cannot be read: {error.strerror}") from None
    return [group for group in groups.values() if len(group) > 1]


def _size(file: DataFile) -> int:
    return file.size


def _tail(file: DataFile) -> bytes:
    with file.path.open("rb") as opened:
        opened.seek(max(0, file.size - _TAIL_BYTES))
        return opened.read()


def _digest(file: DataFile) -> bytes:
    with file.path.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()
