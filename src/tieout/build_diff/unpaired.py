"""Which columns differ among the rows that no key pairs: those with no key, a NULL in it, or one that repeats."""

from dataclasses import replace

from tieout.build_diff.plan import ModelPlan
from tieout.engines.run import Run
from tieout.engines.workspace import Workspace, path_literal
from tieout.recon.equality.conditions import lenient_form
from tieout.recon.equality.pairing import Leniency, pair_columns
from tieout.recon.run import reconcile_pair
from tieout.sources.normal_forms import MACROS

_FIRST_KEY_POSITION = 2
"""In a file of differences, the key's columns follow ``kind``."""


def count_replaced(plan: ModelPlan, run: Run) -> dict[str, int]:
    """For each column: how many values of the removed rows gave way to other values in the added ones.

    Each column is a multiset of its own. Where there is a key, values are held against those of the same key.
    """
    path = run.scratch() / "differences.parquet"
    request = replace(plan.request, diff_file=path, show=0, redact=())
    keys = reconcile_pair(request, run).key
    workspace = Workspace(run)
    workspace.define(MACROS)
    quote = workspace.engine.dialect.quote
    key_parts = "".join(f"#{_FIRST_KEY_POSITION + at}, " for at in range(len(keys)))
    leniency = Leniency(request.trim, request.ignore_case, request.empty_as_null)
    counts = {}
    for both in (pair.both for pair in plan.values if pair.both):
        pairing = replace(pair_columns(*both), leniency=leniency)
        before, after = (quote(f"{role}_{pairing.name}") for role in ("source", "target"))
        rows = (
            f"SELECT ROW({key_parts}0) AS key, if(kind = 'missing', 1, -1) AS sign, coalesce({before}, {after}) AS cell"
            f" FROM read_parquet({path_literal(path)}) WHERE kind IN ('missing', 'unexpected')"
        )
        surplus = f"SELECT key, sum(sign) AS n FROM ({rows}) GROUP BY key, {lenient_form(pairing, 'cell')}"
        by_key = f"SELECT least(sum(greatest(n, 0)), sum(greatest(-n, 0))) AS replaced FROM ({surplus}) GROUP BY key"
        ((replaced,),) = workspace.engine.rows(f"SELECT sum(replaced) FROM ({by_key})")
        if replaced:
            counts[pairing.name] = int(replaced)
    return counts
