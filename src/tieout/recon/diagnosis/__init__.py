"""Why the rows differ. A sample proposes each pattern; a count over all the differences confirms it."""

from dataclasses import replace

from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis.cells import explain_cells
from tieout.recon.diagnosis.fan_out import explain_repeats
from tieout.recon.diagnosis.lag import explain_lag, suggests_lag
from tieout.recon.diagnosis.missing import explain_missing
from tieout.recon.diagnosis.pattern import Diagnosis
from tieout.recon.plan.columns import Plan


def diagnose(found: Comparison, plan: Plan, *, show_values: bool) -> list[Diagnosis]:
    run = found.whole.workspace.run
    if run.dry_run:
        return []
    run.progress("Diagnosing")
    if found.sample:
        sampled = diagnose(found.sample, plan, show_values=show_values)
        return [replace(item, detail=f"From a sample: {item.detail}") for item in sampled]
    if found.matching.differences is None:
        return explain_repeats(found, plan) if found.matching.keys_repeat and not found.matching.row_counts else []
    differences = found.matching.differences
    patterns = [*explain_cells(differences, show_values), *explain_missing(found, differences, show_values)]
    return [*patterns, *explain_lag(found, differences, missing_are_explained=any(map(suggests_lag, patterns)))]
