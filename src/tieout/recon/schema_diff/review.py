"""Comparing the catalogs, and finding the columns that were only renamed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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
    if not (request.schema_diff or plan.one_sided):
        return SchemaReview()
    # Most runs come no further, so these modules are imported late.
    from tieout.recon.schema_diff.renamed import find_renamed

    if not request.schema_diff:
        return SchemaReview(renamed=find_renamed(pair, plan.keys, plan.one_sided))
    from tieout.recon.schema_diff.comparing import compare_schemas

    report, one_sided = compare_schemas(request, plan, partners, pair)
    return SchemaReview(report.differences, report.findings, report.notes, find_renamed(pair, plan.keys, one_sided))
