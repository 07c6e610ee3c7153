"""Whether the target's sequences are ahead of their columns. Their numbers are row values, and are never printed."""

from collections.abc import Sequence

from tieout.model.declarations import Numbering
from tieout.model.names import shown
from tieout.model.schema import NUMBERS, Column, Table
from tieout.recon.schema_diff.catalogs import Catalog, Schemas
from tieout.recon.schema_diff.report import Report
from tieout.recon.schema_diff.result import SchemaDifference

_NUMBERED = "numbers new rows"
_BEHIND = "behind its column"


def compare_sequences(schemas: Schemas, report: Report, target_only: Sequence[Column]) -> None:
    """``target_only`` holds the columns that the source lacks, whose sequences can be behind too."""
    target = schemas.target
    if target.table is None or not target.declares("sequence"):
        return
    partners: list[tuple[Column | None, Column]] = [*schemas.paired.items(), *((None, new) for new in target_only)]
    for old, new in partners:
        name = (old or new).name
        before, after = _numbering(schemas.source, old), _numbering(target, new)
        in_source = _NUMBERED if before else None
        is_behind = _is_behind(after, new, target, target.table) if after else False
        if is_behind:
            loss = "The target's sequence is behind the column's values, so it would give a new row a number in use."
            report.add(SchemaDifference(name, "sequence", in_source, _BEHIND), loss)
        elif old and schemas.source.declares("sequence") and bool(before) != bool(after):
            report.add(SchemaDifference(name, "sequence", in_source, _NUMBERED if after else None))
        if is_behind is None:
            report.notes.append(f"--schema-diff cannot tell whether the target's sequence for {shown(name)} is behind.")


def _numbering(catalog: Catalog, column: Column | None) -> Numbering | None:
    declared = catalog.find(column) if column else None
    return declared.numbering if declared else None


def _is_behind(numbering: Numbering, column: Column, catalog: Catalog, table: Table) -> bool | None:
    """None if that cannot be told. The whole table counts, whatever the filter."""
    if not numbering.is_readable or column.kind not in NUMBERS:
        return None
    if numbering.next_between is None:
        return False
    engine = catalog.side.engine
    value = engine.dialect.value(column)
    furthest = f"MIN({value}) <=" if numbering.descends else f"MAX({value}) >="
    tests = [f"CASE WHEN {furthest} {number} THEN 1 ELSE 0 END" for number in numbering.next_between]
    reached = engine.scan(engine.relation(table), tests)
    if all(reached):
        return True
    return None if any(reached) else False
