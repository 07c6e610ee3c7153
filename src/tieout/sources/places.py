"""Opening what a path or a URL names: a lake's table, Parquet in a bucket, or any other files."""

from tieout.engines.workspace import Workspace
from tieout.sources.dataset import Dataset
from tieout.sources.file_datasets import open_files
from tieout.sources.files import find_files, is_remote, list_objects
from tieout.sources.lakes import lake_format
from tieout.sources.needs import Needs
from tieout.sources.text.reader import TextFiles


def open_place(name: str, needs: Needs, workspace: Workspace) -> Dataset | TextFiles:
    """The readers of lakes and buckets are imported late, since they load Arrow."""
    if kind := lake_format(name):
        from tieout.sources.lakes.snapshot import open_lake

        return open_lake(name, kind, needs, workspace)
    if is_remote(name):
        objects = list_objects(name)
        if all(found.url.lower().endswith((".parquet", ".pq")) for found in objects):
            from tieout.sources.parquet.in_a_bucket import open_in_bucket

            return open_in_bucket(name, objects, needs, workspace)
    return open_files(name, find_files(name, workspace), workspace)
