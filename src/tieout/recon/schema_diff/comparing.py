"""One schema diff: which columns take part, and then each aspect in turn."""

from collections.abc import Sequence
from dataclasses import replace

from tieout.model.reading import listed
from tieout.recon.plan.columns import Plan, narrowed
from tieout.recon.plan.partners import Partners, SideColumn
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import SOURCE, TARGET
from tieout.recon.schema_diff.catalogs import Schemas, read_catalog
from tieout.recon.schema_diff.columns import compare_columns
from tieout.recon.schema_diff.keys import compare_keys
from tieout.recon.schema_diff.report import Report
from tieout.recon.schema_diff.result import SchemaDifference
from tieout.recon.schema_diff.sequences import compare_sequences
from tieout.recon.sides import Pair


def compare_schemas(
    request: ReconcileRequest, plan: Plan, partners: Partners, pair: Pair
) -> tuple[Report, Sequence[SideColumn]]:
    """The report, and the columns that only one side has."""
    chosen = _chosen_columns(request, plan, partners)
    paired = {column: partners.of[column] for role, column in chosen if role == SOURCE and column in partners.of}
    one_sided = [one for one in chosen if one.role == TARGET or one.column not in paired]
    source, target = pair.each(lambda side: read_catalog(side, pair.workspace))
    made_in_source, made_in_target = (side.dataset.made for side in pair)
    schemas = Schemas(
        source,
        target,
        paired,
        left_out=frozenset(one.column.name for one in _every_column(partners) if one not in chosen),
        converted=frozenset(old.name for old, new in paired.items() if old in made_in_source or new in made_in_target),
    )

    report = Report(pair.target.dataset.label, notes=[side.limits for side in (source, target) if side.limits])
    _list_one_sided(one_sided, plan, report)
    redacted = frozenset(partners.on_either_side(name).column.name for name in listed(request.redact))
    compare_columns(schemas, report, redacted=redacted, target_is_utc=request.target_timezone == "UTC")
    compare_keys(schemas, report)
    compare_sequences(schemas, report, [column for role, column in one_sided if role == TARGET])
    return report, one_sided


def _every_column(partners: Partners) -> list[SideColumn]:
    """The source's columns, and then the target's that have no partner."""
    paired = set(partners.of.values())
    in_source = [SideColumn(SOURCE, column) for column in partners.source.columns]
    return in_source + [SideColumn(TARGET, column) for column in partners.target.columns if column not in paired]


def _chosen_columns(request: ReconcileRequest, plan: Plan, partners: Partners) -> list[SideColumn]:
    """The key's columns, and the others that ``--column`` and ``--exclude`` leave."""
    columns = _every_column(partners)
    chosen = {SideColumn(SOURCE, key.columns[SOURCE]) for key in plan.keys}
    chosen.update(narrowed(columns, replace(request, rollup=None), partners))
    return [column for column in columns if column in chosen]


def _list_one_sided(one_sided: Sequence[SideColumn], plan: Plan, report: Report) -> None:
    """A column that the target lacks is a finding, unless the comparison of rows has already made it one."""
    for one in one_sided:
        name, type_name = one.column.name, one.column.type or "no type"
        if one.role == TARGET:
            report.add(SchemaDifference(name, "column", None, type_name))
        else:
            loss = None if one in plan.one_sided else "Only the source has this column, so its values are lost."
            report.add(SchemaDifference(name, "column", type_name, None), loss)
