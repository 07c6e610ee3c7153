"""Why the rows differ. A sample proposes each pattern; a count over all the differences confirms it."""

from collections.abc import Mapping

from tieout.model.schema import Kind
from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis.cells import explain_cells
from tieout.recon.diagnosis.fan_out import explain_repeats
from tieout.recon.diagnosis.missing import explain_missing
from tieout.recon.diagnosis.pattern import Diagnosis
from tieout.recon.plan import Plan
from tieout.recon.rows import ColumnChanges

# How two text files may write one value: what to look for in the two texts, and the flag that settles it.
_SPELLINGS = {
    "decimal commas; pass --decimal-comma": (
        "contains({a}, ',') AND tieout_plain(replace({a}, ',', '.')) = tieout_plain({b})"
    ),
    "NULL as text; pass --null-text": (
        r"{b} IS NULL AND lower({a}) IN ('na', 'n/a', '#n/a', 'null', 'none', 'nan', '\n', '-', '')"
    ),
    "dates in another spelling; pass --date-format": (
        "TRY_CAST({b} AS TIMESTAMP) IS NOT NULL"
        " AND regexp_matches({a}, '^[0-9]+[/. -][0-9A-Za-z]+[/. -][0-9][0-9]|^[A-Za-z]+ [0-9]')"
        " AND coalesce(TRY_CAST({a} AS TIMESTAMP) = TRY_CAST({b} AS TIMESTAMP), true)"
    ),
    "numbers with blanks, thousands marks or units; export them plain": (
        r"TRY_CAST({b} AS DOUBLE) IS NOT NULL AND tieout_plain(regexp_replace({a}, '[,''%\pZ\p{{Sc}}]', '', 'g')) = {b}"
    ),
}


def diagnose(
    found: Comparison, plan: Plan, changed: Mapping[str, ColumnChanges], *, show_values: bool
) -> list[Diagnosis]:
    run = found.whole.workspace.run
    if run.dry_run:
        return []
    run.progress("Diagnosing")
    if found.differences is None:
        return explain_repeats(found, plan) if found.keys_repeat else []
    return [*explain_cells(found.differences, changed), *explain_missing(found, found.differences, show_values)]


def spelling_notes(found: Comparison, changed: Mapping[str, ColumnChanges]) -> list[str]:
    """Between two text files no kind is known, so another way of writing values shows up as changes. Name it."""
    notes = []
    for at, rule in enumerate(found.differences.values if found.differences else ()):
        if found.differences and rule.kind == Kind.UNTYPED and rule.name in changed:
            s, t = f"s{at}", f"t{at}"
            tests = [
                f"count(*) FILTER (({test.format(a=s, b=t)}) OR ({test.format(a=t, b=s)}))"
                for test in _SPELLINGS.values()
            ]
            some_rows = f"({found.differences.relation.where(f'x{at}').select([s, t])} LIMIT 1000)"
            *counts, total = found.whole.workspace.engine.rows(f"SELECT {', '.join(tests)}, count(*) FROM {some_rows}")[
                0
            ]
            causes = [cause for count, cause in zip(counts, _SPELLINGS, strict=True) if 2 * count > total]
            notes += [f"In {rule.name}, one file seems to write {cause}." for cause in causes[:1]]
    return notes
