"""One reconciliation, from its request to its result: open, plan, compare, excuse, describe and judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tieout.engines.run import Run
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.flags import flag_name
from tieout.model.output import to_json, write_text
from tieout.model.reading import listed
from tieout.model.schema import Kind
from tieout.recon.arguments import parse_allowance, validate
from tieout.recon.checks import Expectations, with_findings, with_schema_review
from tieout.recon.comparison import Comparison
from tieout.recon.describe import describe_sides, measure_asked_groups, with_groups
from tieout.recon.describe_rows import with_rows
from tieout.recon.excusing.excuses import Excuses
from tieout.recon.excusing.remainder import Remainder
from tieout.recon.ledger import compare_ledger
from tieout.recon.measure.manifest import read_manifest
from tieout.recon.opening.session import Session, open_session
from tieout.recon.passes import first_pass
from tieout.recon.repair.script import check_repairable, write_repair
from tieout.recon.repair.script_file import remove_stale_script
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import ReconcileResult
from tieout.recon.schema_diff.review import review_schema
from tieout.sources.dataset import Dataset
from tieout.sources.read_options import read_options_of
from tieout.sources.snapshots import confirm_unchanged

_OUTPUTS = ("diff_file", "repair_sql", "record")


def reconcile_pair(request: ReconcileRequest, run: Run, *, any_key: bool = False) -> ReconcileResult:
    """With ``any_key``, a request that names no key takes the declared one, if there is one."""
    request = replace(request, rows=True) if request.rollup else request
    validate(replace(request, key=request.key or "auto") if any_key else request)
    if request.repair_sql is not None and not request.dry_run:
        remove_stale_script(str(request.repair_sql))
    manifest = None if request.manifest is None else read_manifest(request.manifest)
    # The manifest's columns are totalled too, though only those of --sum are held against the source.
    planned = replace(request, sum=[*listed(request.sum), *(manifest.sums if manifest else ())])
    session = open_session(planned, Workspace(run), any_key=any_key)
    plan, pair = session.plan, session.pair
    _check_before_reading(request, session)
    excuses = Excuses(request, session, lambda: open_session(planned, pair.workspace, any_key=any_key))

    with pair.naming_damaged_files():
        review = review_schema(request, plan, session.partners, pair)
        found = first_pass(request, plan, pair)
        result = describe_sides(request, session, found)
        groups = measure_asked_groups(request, plan, pair)
        unlisted = None
        if session.ledger:
            unlisted = compare_ledger(session.ledger, pair, plan, read_options_of(request), request.method)
        remainder = excuses.remainder_of(found)
        if groups:
            result = with_groups(result, request, session, groups, remainder)
        if request.rows:
            result = with_rows(result, request, plan, excuses.as_of_now(found), remainder)
    if run.dry_run:
        return replace(result, statements=run.statements)
    confirm_unchanged(excuses.session.datasets)
    if request.repair_sql is not None:
        repair = write_repair(request, plan, excuses.session.pair, remainder.rest if remainder else None)
        result = replace(result, repair=repair)

    if manifest:
        column = pair.source.dataset.column
        manifest = replace(manifest, sums={column(name).name: total for name, total in manifest.sums.items()})
    expected = replace(_expectations(request, session, found, remainder), manifest=manifest, ledger=unlisted)
    result = with_schema_review(with_findings(result, expected), review)
    if request.record is not None:
        run.check()
        write_text(request.record, to_json(_without_values(result).to_dict()) + "\n", append=True)
    return result


def _check_before_reading(request: ReconcileRequest, session: Session) -> None:
    if not session.plan.keys:
        # Under a wildcard, a table may turn out to have no key. It is then compared without a recheck.
        validate(replace(request, recheck=0, recheck_wait=None))
    _check_outputs(request, session.datasets)
    if request.repair_sql is not None:
        check_repairable(request, session.plan, session.pair)


def _check_outputs(request: ReconcileRequest, datasets: Sequence[Dataset]) -> None:
    taken = {file.path.resolve() for dataset in datasets for file in dataset.files}
    taken |= {Path(*dataset.engine.connection.path) for dataset in datasets}
    if request.accepted is not None:
        taken.add(Path(request.accepted).resolve())
    for name in _OUTPUTS:
        path, flag = getattr(request, name), flag_name(name)
        if path is None:
            continue
        if Path(path).resolve() in taken:
            raise TieoutError("usage", f"{flag} would overwrite a file that is being read or written. Name another.")
        if Path(path).is_dir() or not Path(path).resolve().parent.is_dir():
            raise TieoutError("file", f"Cannot write {path}. Give {flag} a file in a folder that exists.")
        taken.add(Path(path).resolve())


def _expectations(
    request: ReconcileRequest, session: Session, found: Comparison, remainder: Remainder | None
) -> Expectations:
    plan = session.plan
    is_excused = remainder is not None and remainder.rest is not remainder.found
    return Expectations(
        non_null=[pairing.name for pairing in plan.non_null],
        one_sided=plan.one_sided,
        float_sums=[pairing.name for pairing in plan.sums if pairing.kind == Kind.FLOAT],
        shows_rows=request.show > 0,
        saves_rows=request.diff_file is not None,
        allowance=parse_allowance(request.allow_differences),
        expect_rows=request.expect_rows,
        min_rows=request.min_rows,
        rolled_up=request.rollup,
        compares_repeats=request.repeated_keys == "compare",
        could_recheck=not request.recheck and any(dataset.is_in_a_database for dataset in session.datasets),
        totals=remainder.totals(found.totals, session.pair, plan) if remainder and is_excused else None,
        unmatched=remainder.rest.counts.unmatched if remainder and is_excused and plan.keys else None,
    )


def _without_values(result: ReconcileResult) -> ReconcileResult:
    """The result as it would be without ``--show``."""
    return replace(
        result,
        rows=result.rows and replace(result.rows, sample=[]),
        groups=result.groups and replace(result.groups, sample=[]),
        diagnosis=[item.without_value() for item in result.diagnosis],
    )
