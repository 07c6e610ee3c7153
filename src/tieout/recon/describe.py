"""From a comparison to a result with its measures, its leniency and its notes."""

from collections.abc import Iterator
from dataclasses import replace

from tieout.model.credentials import without_credentials
from tieout.model.reading import listed
from tieout.model.schema import Kind
from tieout.recon.arguments import parse_allowance, parse_amount
from tieout.recon.comparison import Comparison
from tieout.recon.diagnosis.file_habits import name_habits
from tieout.recon.equality.pairing import SPREADSHEET_DIGITS, Pairing
from tieout.recon.excusing.remainder import Remainder
from tieout.recon.measure.groups import GroupTotals, compare_groups, measure_groups
from tieout.recon.opening.session import Session
from tieout.recon.opening.visibility import Visibility
from tieout.recon.plan.columns import Plan
from tieout.recon.plan.partners import Partners
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import LOST_DIGITS, ComparedColumn, ReconcileResult, SideResult
from tieout.recon.roles import ROLES
from tieout.recon.rows.differences import count_lost_digits
from tieout.recon.rows.fingerprint import fingerprint
from tieout.recon.rows.long_values import LONG_BYTES
from tieout.recon.sides import Pair, Side
from tieout.recon.terms import Terms


def describe_sides(request: ReconcileRequest, session: Session, found: Comparison) -> ReconcileResult:
    """What the first pass measured. Rows and groups are added once it is known which differences are excused."""
    pair, plan, visibility = found.whole, session.plan, session.visibility
    terms = Terms(request, session)
    missing_keys, extra_keys = found.matching.unmatched or (None, None)
    allowance = parse_allowance(request.allow_differences)
    return ReconcileResult(
        source=_side(request, plan, found, pair.source, terms),
        target=_side(request, plan, found, pair.target, terms),
        key=[key.name for key in plan.keys],
        sum=[pairing.name for pairing in _asked_sums(request, plan, pair)],
        tolerance=parse_amount(request.tolerance, "--tolerance"),
        missing_keys=missing_keys,
        extra_keys=extra_keys,
        rows=None,
        groups=None,
        diagnosis=[],
        compared=[_compared_column(pairing) for pairing in (plan.compared if request.rows else plan.keys)],
        not_compared=plan.not_compared if request.rows else _unused_columns(plan, session.partners),
        leniency=[*terms.transforms(), *_leniency(request, plan, found, visibility)],
        params=list(terms.parameters()),
        reading=list(terms.reading()),
        requirements=list(terms.requirements()),
        renamed={old.name: new.name for old, new in session.partners.of.items() if old.name != new.name},
        rounded=_rounded_columns(plan),
        scales={pairing.name: _scale(pairing) for pairing in plan.sums},
        allow_differences=None if allowance is None else str(allowance),
        notes=[*visibility.notes, *_notes(request, plan, found)],
    )


def _asked_sums(request: ReconcileRequest, plan: Plan, pair: Pair) -> list[Pairing]:
    asked = {pair.source.dataset.column(name).name for name in listed(request.sum)}
    return [pairing for pairing in plan.sums if pairing.name in asked]


def measure_asked_groups(request: ReconcileRequest, plan: Plan, pair: Pair) -> list[GroupTotals] | None:
    return measure_groups(pair, plan.by, _asked_sums(request, plan, pair)) if plan.by else None


def with_groups(
    result: ReconcileResult,
    request: ReconcileRequest,
    session: Session,
    measured: list[GroupTotals],
    remainder: Remainder | None,
) -> ReconcileResult:
    plan, pair = session.plan, session.pair
    sums = _asked_sums(request, plan, pair)
    if remainder:
        measured = remainder.groups(measured, pair, plan, sums)
    groups = compare_groups(
        measured, plan.by, sums, tolerance=result.tolerance, judges_counts=not request.rollup, show=request.show
    )
    return replace(result, groups=groups)


def _side(request: ReconcileRequest, plan: Plan, found: Comparison, side: Side, terms: Terms) -> SideResult:
    dataset, totals, role = side.dataset, found.totals[side.role], ROLES[side.role]
    keys = found.matching.key_counts[side.role] if plan.keys else None
    own_version = getattr(request, f"{role}_version")
    as_of = getattr(request, f"{role}_as_of")
    local = found.matching.local
    return SideResult(
        table=without_credentials(dataset.label) if "://" in dataset.label else dataset.label,
        scope=dataset.engine.connection.scope if dataset.is_in_a_database else None,
        row_count=totals.row_count,
        null_keys=totals.null_keys if keys else None,
        distinct_keys=keys.distinct if keys else None,
        duplicate_keys=keys.repeated if keys else None,
        duplicate_rows=keys.rows - keys.distinct if keys else None,
        sums=totals.sums,
        non_null=totals.non_null,
        query=terms.query(side.role),
        where=terms.where(side.role),
        as_of=None if as_of is None else str(as_of),
        read_at=dataset.read_at,
        version=without_credentials(own_version) if own_version else dataset.version,
        consistency=dataset.consistency,
        timezone=getattr(request, f"{role}_timezone"),
        fingerprint=fingerprint(local, local[side.role], plan.compared) if request.fingerprint and local else None,
    )


def _compared_column(pairing: Pairing) -> ComparedColumn:
    source, target = pairing.columns
    return ComparedColumn(
        name=source.name,
        target_name=target.name,
        source_type=source.type,
        target_type=target.type,
        compared_as="text or plain number" if pairing.kind == Kind.UNTYPED else str(pairing.kind),
        tolerance=str(pairing.tolerance) if pairing.tolerance else None,
        second_digits=None if pairing.coarser is None or pairing.is_key else pairing.columns[pairing.coarser].scale,
    )


def _scale(pairing: Pairing) -> int:
    return max((column.scale or 0 for column in pairing.columns if column.kind == Kind.DECIMAL), default=0)


def _unused_columns(plan: Plan, partners: Partners) -> list[str]:
    """The source's columns that nothing measured, and then the target's that have no partner."""
    used = {pairing.name for pairing in (*plan.keys, *plan.sums, *plan.non_null)}
    paired = set(partners.of.values())
    in_source = [column.name for column in partners.source.columns if column.name not in used]
    return in_source + [column.name for column in partners.target.columns if column not in paired]


def _leniency(request: ReconcileRequest, plan: Plan, found: Comparison, visibility: Visibility) -> Iterator[str]:
    if request.rollup:
        yield f"--rollup {request.rollup}"
    if request.repeated_keys == "compare":
        yield "--repeated-keys compare"
    if request.rows:
        yield from (f"--exclude {glob}" for glob in plan.excluding_globs)
        yield from plan.leniency.in_force
    local, differences = found.matching.local, found.matching.differences
    if local and differences:
        for name, count in count_lost_digits(local, differences).items():
            yield f"{count:,} {'cell' if count == 1 else 'cells'} of {name}{LOST_DIGITS}"
    if visibility.is_partial:
        yield "allow_partial_view"


def _notes(request: ReconcileRequest, plan: Plan, found: Comparison) -> Iterator[str]:
    grids = [side.dataset.grid for side in found.whole if side.dataset.grid]
    for grid in grids:
        yield from grid.notes
    for side in found.whole:
        yield from side.dataset.notes
    if request.rows:
        for pairing in plan.values:
            yield from _column_notes(pairing)
    if rounded := _rounded_columns(plan):
        names = ", ".join(rounded)
        yield f"A spreadsheet's numbers have {SPREADSHEET_DIGITS} digits, so any later ones are rounded: {names}."
    differences = found.matching.differences
    if differences and differences.shortened:
        yield f"Values of over {LONG_BYTES:,} bytes were compared by their SHA-256, and are shown cut short."
    if found.sample:
        yield (
            "Too many rows differ to fetch. The counts are exact; the diagnosis and --show draw on one key in"
            f" {found.one_in:,}. Pass --diff-file to fetch them all."
        )
    if differences and grids:
        yield from name_habits(differences, differences.counts.columns)


def _column_notes(pairing: Pairing) -> Iterator[str]:
    if pairing.coarser is not None:
        source, target = (column.scale for column in pairing.columns)
        digits = f"{source} digits after the second in the source and {target} in the target"
        yield f"{pairing.name} has {digits}; the {ROLES[pairing.coarser]}'s may be the other's cut or rounded."
    if pairing.kind == Kind.TEXT and any(column.kind == Kind.OTHER for column in pairing.columns):
        yield f"{pairing.name} is compared as the text that its engine writes for it."


def _rounded_columns(plan: Plan) -> list[str]:
    return list(dict.fromkeys(pairing.name for pairing in (*plan.values, *plan.sums) if _may_be_rounded(pairing)))


def _may_be_rounded(pairing: Pairing) -> bool:
    return bool(pairing.spreadsheet_sides) and pairing.kind != Kind.INTEGER
