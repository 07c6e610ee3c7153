"""One reconciliation, from its request to its result: open, plan, compare, describe and judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tieout.engines.run import Run
from tieout.engines.workspace import Workspace
from tieout.model.errors import TieoutError
from tieout.model.output import to_json, write_text
from tieout.model.reading import listed
from tieout.model.schema import Kind
from tieout.recon.arguments import parse_allowance, validate
from tieout.recon.checks import Expectations, with_findings, with_schema_review
from tieout.recon.comparison import compare
from tieout.recon.describe import describe
from tieout.recon.ledger import compare_ledger
from tieout.recon.measure.keys import Unmatched
from tieout.recon.measure.manifest import Manifest, read_manifest
from tieout.recon.opening.opener import Opener
from tieout.recon.opening.text_sides import ready_datasets
from tieout.recon.opening.visibility import check_visibility
from tieout.recon.plan.columns import Plan, declared_key, make_plan
from tieout.recon.plan.partners import Partners
from tieout.recon.plan.strategy import Demand
from tieout.recon.repair.script import check_repairable, write_repair
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import ReconcileResult
from tieout.recon.rows.differences import no_differences
from tieout.recon.schema_diff.review import review_schema
from tieout.recon.sides import Pair
from tieout.sources.dataset import Dataset
from tieout.sources.read_options import read_options_of
from tieout.sources.snapshots import confirm_unchanged, open_and_hold


def reconcile_pair(request: ReconcileRequest, run: Run, *, any_key: bool = False) -> ReconcileResult:
    """With ``any_key``, a request that names no key takes the declared one, if there is one."""
    validate(request)
    options = read_options_of(request)
    manifest = None if request.manifest is None else read_manifest(request.manifest)
    workspace = Workspace(run)

    datasets = open_and_hold(Opener(request, workspace).open_all)
    source, target, *ledgers = datasets
    visibility = check_visibility(datasets, request)
    _check_outputs(request, datasets)

    if any_key and not request.key and declared_key(source, target):
        request = replace(request, key="auto")
    # The manifest's columns are totalled too, though only those of --sum are held against the source.
    planned = replace(request, sum=[*listed(request.sum), *(manifest.sums if manifest else ())])
    partners = Partners(planned, source, target)
    plan = make_plan(planned, partners)
    source, target = ready_datasets(plan, partners, options, workspace)

    pair = Pair.of(source, target, workspace)
    if request.repair_sql is not None:
        check_repairable(request, plan, pair)
    with pair.naming_damaged_files():
        review = review_schema(request, plan, partners, pair)
        found = compare(pair, plan, _demand(request))
        result = describe(request, plan, found, visibility)
        unlisted = compare_ledger(ledgers[0], pair, plan, options, request.method) if ledgers else None
    if run.dry_run:
        return replace(result, statements=run.statements)
    confirm_unchanged(datasets)
    if request.repair_sql is not None:
        differences = found.matching.differences or no_differences(workspace, plan.keys, plan.values)
        repair = write_repair(request, plan, pair, None if found.matching.keys_repeat else differences)
        result = replace(result, repair=repair)

    if manifest:
        manifest = replace(manifest, sums={source.column(name).name: total for name, total in manifest.sums.items()})
    result = with_findings(result, _expectations(request, plan, manifest, unlisted))
    result = with_schema_review(result, review)
    if request.record is not None:
        run.check()
        write_text(request.record, to_json(_without_values(result).to_dict()) + "\n", append=True)
    return result


def _check_outputs(request: ReconcileRequest, datasets: Sequence[Dataset]) -> None:
    inputs = {file.path.resolve() for dataset in datasets for file in dataset.files}
    inputs |= {Path(*dataset.engine.connection.path) for dataset in datasets}
    for flag, path in (
        ("--diff-file", request.diff_file),
        ("--repair-sql", request.repair_sql),
        ("--record", request.record),
    ):
        if path is None:
            continue
        if Path(path).resolve() in inputs:
            raise TieoutError("usage", f"{flag} would overwrite a file that is being read. Name another.")
        if Path(path).is_dir() or not Path(path).resolve().parent.is_dir():
            raise TieoutError("file", f"Cannot write {path}. Give {flag} a file in a folder that exists.")


def _demand(request: ReconcileRequest) -> Demand:
    return Demand(
        rows=request.rows,
        method=request.method,
        all_rows_fetched=request.fingerprint,
        all_differences_fetched=request.diff_file is not None or request.repair_sql is not None,
    )


def _expectations(
    request: ReconcileRequest, plan: Plan, manifest: Manifest | None, ledger: Unmatched | None
) -> Expectations:
    return Expectations(
        non_null=[pairing.name for pairing in plan.non_null],
        one_sided=plan.one_sided,
        float_sums=[pairing.name for pairing in plan.sums if pairing.kind == Kind.FLOAT],
        shows_rows=request.show > 0,
        allowance=parse_allowance(request.allow_differences),
        expect_rows=request.expect_rows,
        min_rows=request.min_rows,
        manifest=manifest,
        ledger=ledger,
    )


def _without_values(result: ReconcileResult) -> ReconcileResult:
    """The result as it would be without ``--show``."""
    return replace(
        result,
        rows=result.rows and replace(result.rows, sample=[]),
        groups=result.groups and replace(result.groups, sample=[]),
        diagnosis=[item.without_value() for item in result.diagnosis],
    )
