"""Why keys repeat: the columns that differ among the rows of one key point at the join that multiplied them."""

from tieout.engines.packing import PACKED, pack
from tieout.model.schema import Kind
from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis.pattern import Diagnosis, diagnosis
from tieout.recon.equality.pairing import Pairing
from tieout.recon.measure.keys import with_repeated_keys
from tieout.recon.plan.columns import Plan
from tieout.recon.roles import ROLES
from tieout.recon.sides import Side
from tieout.sql.relation import Relation, aliased

_MOST_COLUMNS = 300
"""Each column adds two aggregates to one statement, so a wider table is not searched."""


def explain_repeats(found: Comparison, plan: Plan) -> list[Diagnosis]:
    explained = (_explain(found, plan, side) for side in found.whole if found.matching.key_counts[side.role].repeated)
    return [item for item in explained if item]


def _explain(found: Comparison, plan: Plan, side: Side) -> Diagnosis | None:
    # Under a roll-up, a side no longer has the columns that could tell.
    if side.fields:
        return None
    # Every column counts, compared or not: the one that a join brought in is often on one side only.
    keys = {pairing.columns[side.role] for pairing in plan.keys}
    columns = [column for column in side.dataset.readable_columns if column not in keys and column.kind != Kind.OTHER]
    others = [Pairing((column, column), column.kind) for column in columns]
    if len(others) > _MOST_COLUMNS:
        return None
    extra_rows, varying = _varying_columns(found, plan, side, others)
    # Rows that differ in every column are different things that share a key, and no join made them.
    all_vary = len(varying) > 1 and len(varying) == len(others)
    if not extra_rows or all_vary:
        return None
    repeats = found.matching.key_counts[side.role]
    opening = f"The rows of the {ROLES[side.role]}'s repeated keys"
    if varying:
        detail = f"{opening} differ only in {', '.join(varying)}: the join that brings that in multiplies them."
    else:
        detail = f"{opening} are exact copies: a join that multiplies them, or a load that ran twice."
    return diagnosis("fan_out", ",".join(varying) or None, extra_rows, repeats.rows - repeats.distinct, detail)


def _varying_columns(found: Comparison, plan: Plan, side: Side, others: list[Pairing]) -> tuple[int, list[str]]:
    """The number of rows past each repeated key's first, and the columns that differ among the rows of some key."""
    repeated = with_repeated_keys(found.whole, side, plan.keys, [*others, *plan.keys])
    dialect = side.engine.dialect
    forms = [dialect.comparable(pack(dialect, [repeated.field(pairing)]), PACKED, PACKED) for pairing in others]
    varies = [f"CASE WHEN MIN({form}) <> MAX({form}) THEN 1 ELSE 0 END" for form in forms]
    key_columns = {pairing.columns[side.role] for pairing in plan.keys}
    keys = [f"tie_key_{at}" for at in range(len(key_columns))]
    by_key = repeated.relation.select(["COUNT(*) AS tie_rows", *aliased(varies, "tie_varies_")], keys)
    sums = ["SUM(tie_rows - 1)", *(f"SUM(tie_varies_{at})" for at in range(len(others)))]
    extra_rows, *counts = side.engine.scan(Relation(f"({by_key}) AS tie_keys", params=side.relation.params), sums)
    return int(extra_rows or 0), [pairing.name for pairing, count in zip(others, counts, strict=True) if count]
