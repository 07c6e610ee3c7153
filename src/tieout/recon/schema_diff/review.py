"""Comparing the catalogs, and finding the columns that were only renamed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tieout.model.errors import TieoutError
from tieout.model.findings import Finding
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.partners import Partners
from tieout.recon.request import ReconcileRequest
from tieout.recon.schema_diff.result import SchemaDifference
from tieout.recon.sides import Pair


@dataclass(frozen=True)
class SchemaReview:
    differences: Sequence[SchemaDifference] | None = None
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Each column that only the source has, with the column that only the target has and that holds its values."""


def review_schema(request: ReconcileRequest, plan: Plan, partners: Partners, pair: Pair) -> SchemaReview:
    if request.schema_diff:
        raise TieoutError("unsupported", "--schema-diff cannot read this engine's catalog.")
    return SchemaReview()
