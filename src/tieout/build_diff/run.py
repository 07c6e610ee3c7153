"""A whole diff: choose the models, find their tables, and compare each. One model's error does not stop the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tieout.build_diff import filters
from tieout.build_diff.arguments import check_named_columns, validate
from tieout.build_diff.compare import Comparer
from tieout.build_diff.places import Place, Places, refuse_same_table
from tieout.build_diff.plan import ModelPlan, plan_model
from tieout.build_diff.request import DbtDiffRequest
from tieout.build_diff.result import DbtDiffResult, ModelDiff, ModelTable
from tieout.build_diff.subjects import Subject, Subjects, choose_subjects
from tieout.dbt_project.artifacts import RunResults, read_run_results
from tieout.dbt_project.definitions import DefinedManifest
from tieout.dbt_project.project import Project
from tieout.engines.run import Run
from tieout.model.errors import TieoutError
from tieout.model.reading import listed
from tieout.model.request import Request
from tieout.recon.suite.pool import in_turns, memory_share

_INCREMENTAL = "It is incremental, so production may hold history that a fresh build does not."


@dataclass(frozen=True)
class _Job:
    model: ModelDiff
    """What is known without reading a row. Its status is ``error`` until the model has been read."""
    places: Sequence[Place] = ()
    """Production's table and the build's, or the build's alone if the model is new."""
    plan: ModelPlan | None = None
    note_if_changed: str | None = None


def diff_build(request: DbtDiffRequest, run: Run) -> DbtDiffResult:
    validate(request)
    bounds = Request(dry_run=request.dry_run, max_bytes=request.max_bytes, memory_limit=memory_share(run, request.jobs))
    project = Project(Path(request.project_dir))
    state = DefinedManifest(_state_manifest(request))
    results = read_run_results(project.artifact("run_results.json"))
    manifest = DefinedManifest(project.artifact("manifest.json"))
    subjects = choose_subjects(state, manifest, results, listed(request.select))

    jobs = run.do(lambda: _find_tables(subjects, request, project, results, run))
    tables = [place.table for job in jobs if job.plan for place in job.places]
    notes = [*_run_notes(results), *check_named_columns(request, tables, manifest)]
    if request.where and tables and not any(filters.applies(request.where, job.places) for job in jobs if job.plan):
        notes.append("No compared model has every column that --where names, so it filtered nothing.")
    comparer = Comparer(bounds, run)
    return DbtDiffResult(
        results=in_turns(lambda job: _attempt(job, comparer, run), jobs, request.jobs, run),
        fail_on_change=request.fail_on_change,
        not_built=subjects.not_built,
        skipped=len(subjects.skipped),
        skipped_models=subjects.skipped,
        notes=notes,
        statements=comparer.statements if request.dry_run else None,
    )


def _state_manifest(request: DbtDiffRequest) -> Path:
    state = Path(request.state)
    path = state if state.is_file() else state / "manifest.json"
    if not path.is_file():
        raise TieoutError("file", f"{path} does not exist. Give --state the folder with production's manifest.json.")
    return path


def _run_notes(results: RunResults) -> Iterator[str]:
    for flag in results.limiting_flags:
        yield f"dbt ran with {flag}, so the build may lack rows that a full one would have."


def _find_tables(
    subjects: Subjects, request: DbtDiffRequest, project: Project, results: RunResults, parent: Run
) -> list[_Job]:
    if not any(subject.build and not subject.error for subject in subjects.chosen):
        return [_Job(_outline(subject)) for subject in subjects.chosen]
    with Run(Request(), parent) as run:
        places = Places(request, project, results, run)
        return [_job(subject, places, request, run) for subject in subjects.chosen]


def _outline(subject: Subject) -> ModelDiff:
    """What the manifests alone say of a model."""
    model = subject.latest.model
    models, exposures = subject.latest.manifest.downstream(model.id)
    outline = ModelDiff(name=model.name, status="error", downstream_models=models, downstream_exposures=exposures)
    if subject.build is None:
        return replace(outline, status="removed", production=ModelTable(f"{model.schema}.{model.alias}"))
    return replace(outline, error=subject.error)


def _job(subject: Subject, places: Places, request: DbtDiffRequest, run: Run) -> _Job:
    outline = _outline(subject)
    if subject.build is None or subject.error:
        return _Job(outline)
    try:
        build = places.in_build(subject.build.model)
        if subject.production is None:
            return _Job(outline, [build])
        databases = {model.database for model in subject.production.manifest.models.values()}
        production = places.in_production(subject.production.model, databases)
        refuse_same_table(production, build)
        plan = plan_model((subject.production, subject.build), (production, build), request)
    except TieoutError as error:
        run.check()
        return _Job(replace(outline, error=error))
    is_incremental = subject.production.definition.materialized == "incremental"
    return _Job(outline, [production, build], plan, _INCREMENTAL if is_incremental else None)


def _attempt(job: _Job, comparer: Comparer, run: Run) -> ModelDiff:
    if not job.places:
        return job.model
    run.progress(f"Comparing {job.model.name}")
    try:
        model = comparer.compare(job.model, job.plan) if job.plan else comparer.count(job.model, job.places[-1])
    except TieoutError as error:
        run.check()
        return replace(job.model, error=error)
    if job.note_if_changed and model.rows and (model.rows.removed or model.rows.changed):
        return replace(model, notes=[*model.notes, job.note_if_changed])
    return model
