"""What ``dbt_diff`` is asked. Each field is a keyword of the API and a flag, which ``--help`` lists in this order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tieout.model.flags import flag
from tieout.model.reading import Names
from tieout.model.request import Request
from tieout.recon.request import Amount


@dataclass(frozen=True, kw_only=True)
class DbtDiffRequest(Request):
    # The two sides
    state: str | Path = field(metadata=flag("The folder with production's manifest.json. Required.", "DIR"))
    project_dir: str | Path = field(default=".", metadata=flag("The dbt project. Default: the working folder.", "DIR"))
    select: Names = field(default=(), metadata=flag("Only these of the models that were built.", "SELECTOR"))
    profiles_dir: str | Path | None = field(
        default=None, metadata=flag("Where profiles.yml is. Default: where dbt found it.", "DIR")
    )
    target: str | None = field(
        default=None, metadata=flag("The profile's target for the build. Default: the one that dbt used.", "NAME")
    )
    state_target: str | None = field(default=None, metadata=flag("The profile's target for production.", "NAME"))
    state_connection: str | None = field(
        default=None, repr=False, metadata=flag("Production's database, if the build's cannot reach it.", "URL")
    )
    fail_on_change: bool = field(default=False, metadata=flag("Exit with 1 if a model is changed, new or removed."))

    # These are reconcile's. One that names a column applies to the models that have it.
    column: Names = field(default=(), metadata=flag("Compare only these columns, in a model that has any.", "COL"))
    exclude: Names = field(default=(), metadata=flag("Leave out this column, or those that a glob matches.", "COL"))
    map: Mapping[str, str] | Names = field(default=(), metadata=flag("Compare a renamed column.", "OLD=NEW"))
    where: str | None = field(default=None, metadata=flag("A filter, for the models that have its columns.", "SQL"))
    column_tolerance: Mapping[str, Amount] | Names = field(
        default=(), metadata=flag("Allow a gap of 0.01, 0.1% or 1ms.", "COL=VALUE")
    )
    trim: bool = field(default=False, metadata=flag("Ignore blanks around text."))
    ignore_case: bool = field(default=False, metadata=flag("Ignore the case of text."))
    empty_as_null: bool = field(default=False, metadata=flag("Take empty text as NULL."))
    exact_precision: bool = field(
        default=False, metadata=flag("Do not forgive digits that a coarser time column lost.")
    )
    allow_partial_view: bool = field(
        default=False, metadata=flag("Compare the visible rows of a table that a policy hides in part.")
    )
    method: Literal["auto", "exact", "checksum"] = field(default="auto", metadata=flag("How to find differing rows."))
    show: int = field(default=0, metadata=flag("Print up to N differing rows of each model, values and all.", "N"))
    diff_file: str | Path | None = field(
        default=None, metadata=flag("Write each model's differences. {table} stands for its name.", "PATH")
    )
    redact: Names = field(default=(), metadata=flag("Never print this column's values or its total.", "COL"))
    jobs: int = field(default=1, metadata=flag("Models at a time. Default: 1.", "N"))
