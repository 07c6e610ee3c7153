"""Checking a diff's flags, so that a mistake is one error and not one for each model."""

from collections.abc import Sequence

from tieout.build_diff.columns import ColumnPair
from tieout.build_diff.request import DbtDiffRequest
from tieout.dbt_project.definitions import DefinedManifest
from tieout.model.errors import TieoutError
from tieout.model.flags import flag_name
from tieout.model.names import shown
from tieout.model.reading import listed
from tieout.model.schema import Table
from tieout.recon import arguments
from tieout.recon.request import ReconcileRequest
from tieout.recon.suite.paths import PLACEHOLDER


def validate(request: DbtDiffRequest) -> None:
    for name in ("state", "project_dir"):
        if not str(getattr(request, name) or "").strip():
            raise TieoutError("usage", f"{flag_name(name)} needs a folder. If it comes from a CI variable, check that.")
    if request.diff_file is not None and PLACEHOLDER not in str(request.diff_file):
        raise TieoutError("usage", f"--diff-file needs {PLACEHOLDER} in its path, since each model gets a file.")
    # The flags that are reconcile's follow its rules, which are tried here on a pair that stands for any model.
    shared = {name: getattr(request, name) for name in ("column_tolerance", "method", "show", "diff_file")}
    arguments.validate(ReconcileRequest(source="production", target="build", key="id", rows=True, **shared))
    arguments.assigned(request.map, "--map")


def check_named_columns(request: DbtDiffRequest, tables: Sequence[Table], manifest: DefinedManifest) -> list[str]:
    """A note for each column that a flag names and no compared model has, which is usual when few were built.

    A mistyped ``--redact`` would let the values out, so that is an error where values are asked for.
    """
    if not tables:
        return []
    known = [ColumnPair(column, None) for table in tables for column in table.columns]
    documented = {name.casefold() for model in manifest.definitions.values() for name in model.documented_columns}
    named = {
        "--column": listed(request.column),
        "--exclude": listed(request.exclude),
        "--map": list(arguments.assigned(request.map, "--map")),
        "--column-tolerance": list(arguments.assigned(request.column_tolerance, "--column-tolerance")),
        "--redact": listed(request.redact),
    }
    notes = []
    for flag, names in named.items():
        for name in names:
            if any(column.matches(name) if flag == "--exclude" else column.is_called(name) for column in known):
                continue
            unknown = f"{flag} names {shown(name)}, which no compared model has."
            if flag == "--redact" and (request.show or request.diff_file) and name.casefold() not in documented:
                raise TieoutError("not_found", f"{unknown} Check the spelling, or list it under a model's columns.")
            notes.append(unknown)
    return notes
