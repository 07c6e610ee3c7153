"""The gate on a dbt project's tables: ``dbt``, ``dbt_run_and_watch`` and ``verify(dbt_project=...)``."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from tieout.api.gate import run_gate
from tieout.api.publishing import with_alerts
from tieout.dbt_project.artifacts import Manifest, Model, read_run_results
from tieout.dbt_project.connection import chosen_connection, profiles_dir_of
from tieout.dbt_project.profiles import find_profiles
from tieout.dbt_project.project import Project
from tieout.engines.run import Run
from tieout.gate.collect.catalog import Tables
from tieout.gate.findings import GateFinding
from tieout.gate.outcome import Baselines, GateRun
from tieout.gate.request import VERIFY, AlertFlags, CheckRequest, Command, Learn, StoreRequest, VerifyRequest
from tieout.gate.result import GateResult
from tieout.gate.run import check_tables, paired_baselines
from tieout.gate.run_result import result_of
from tieout.gate.saving import save_of
from tieout.model.errors import TieoutError
from tieout.model.findings import FailOn, passes
from tieout.model.names import match_name
from tieout.model.records import Save, TableId
from tieout.model.request import takes

# A message names this many downstream models. The finding's own fields have them all.
_MOST_NAMES = 5


@dataclass(frozen=True, kw_only=True)
class DbtRequest(AlertFlags, StoreRequest):
    fail_on: FailOn = "critical"
    learn: Learn = "noncritical"
    rescan: str | None = None
    contracts: Sequence[str | Path] = ()
    project_dir: str | Path = "."
    profiles_dir: str | Path | None = None
    target: str | None = None

    def as_check(self) -> CheckRequest:
        shared = {one.name: getattr(self, one.name) for one in fields(StoreRequest)}
        return CheckRequest(
            **shared, fail_on=self.fail_on, learn=self.learn, rescan=self.rescan, contracts=self.contracts
        )


@dataclass(frozen=True, kw_only=True)
class DbtRunRequest(DbtRequest):
    build: bool = False
    """Run ``dbt build`` in place of ``dbt run``."""
    select: Sequence[str] = ()
    dbt_arguments: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class DbtFinding(GateFinding):
    downstream_models: Sequence[str]
    downstream_exposures: Sequence[str]
    upstream_failure: str | None
    """The furthest model upstream that fails too."""


@dataclass(frozen=True, kw_only=True)
class DbtResult(GateResult):
    dbt_models_not_found: Sequence[str]

    @property
    def idle(self) -> bool:
        return self.passed and not (self.tables_verified or self.tables_without_baseline)

    @property
    def verdict(self) -> str:
        return "PASSED: dbt built no model to check, so nothing was checked." if self.idle else super().verdict

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"dbt_models_not_found": list(self.dbt_models_not_found)}


@takes(DbtRequest)
@with_alerts
def dbt(request: DbtRequest) -> GateResult:
    """Compare every model, seed and snapshot of a dbt project with its baseline, and learn."""
    return _check_project(request, Command(name="dbt", records=False))


@takes(DbtRunRequest)
@with_alerts
def dbt_run_and_watch(request: DbtRunRequest) -> GateResult:
    """Run dbt, whose output goes to stderr. If it succeeds, compare what it built with the baselines, and learn."""
    project, command = Project(Path(request.project_dir)), Command(name="dbt-run-and-watch", records=False)
    if request.dry_run:
        return _check_project(request, command)
    check = request.as_check()
    with Run(request) as run:
        _run_dbt(request, project, run.seconds_left())
        run.check()
        left = run.seconds_left()
    check = replace(check, timeout=left and f"{left:.6f}")
    return _check_built(check, command, project, started_with=request)


def verify_built(request: VerifyRequest, folder: str | Path) -> GateResult:
    if not str(folder).strip():
        raise TieoutError("usage", "--dbt-project is empty. If it comes from a CI variable, check that it exists.")
    return _check_built(request, VERIFY, Project(Path(folder)))


def _check_project(request: DbtRequest, command: Command) -> GateResult:
    project = Project(Path(request.project_dir))
    manifest = Manifest(project.artifact("manifest.json"))
    connection = chosen_connection(request.connection, project, request.profiles_dir, request.target)
    check = replace(request.as_check(), connection=connection)
    return run_gate(check, command, partial(_check_models, manifest, list(manifest.models.values())))


def _check_built(
    request: CheckRequest, command: Command, project: Project, started_with: DbtRunRequest | None = None
) -> GateResult:
    """``started_with`` is given when tieout ran dbt itself, and so knows what dbt 2 leaves out of its results."""
    results = read_run_results(project.artifact("run_results.json"))
    manifest = Manifest(project.artifact("manifest.json"))
    profiles_dir: str | Path | None = profiles_dir_of(results)
    target, use_default = results.target, not results.omits_target
    if started_with:
        target = target or _passed_to_dbt(started_with, "--target", "-t") or started_with.target
        profiles_dir = profiles_dir or started_with.profiles_dir
        use_default = True
    connection = chosen_connection(request.connection, project, profiles_dir, target, use_default=use_default)
    request = replace(request, connection=connection)
    return run_gate(request, command, partial(_check_models, manifest, manifest.built(results)))


def _passed_to_dbt(request: DbtRunRequest, *flags: str) -> str | None:
    """The last value that the arguments for dbt give to one of the flags."""
    words = [part for word in request.dbt_arguments for part in (word.split("=", 1) if word[:1] == "-" else [word])]
    values = [value for flag, value in pairwise(words) if flag in flags]
    return values[-1] if values else None


def _run_dbt(request: DbtRunRequest, project: Project, seconds: float | None) -> None:
    if not (project.folder / "dbt_project.yml").exists():
        raise TieoutError("usage", f"{project.folder} has no dbt_project.yml. Pass --project-dir.")
    command = ["dbt", "build" if request.build else "run", f"--project-dir={project.folder.absolute()}"]
    if profiles := find_profiles(project, request.profiles_dir):
        command.append(f"--profiles-dir={profiles.parent.absolute()}")
    command += [f"--target={request.target}"] if request.target else []
    for selector in [request.select] if isinstance(request.select, str) else request.select:
        command += ["--select", selector]
    results = project.artifact("run_results.json")
    before = results.exists() and results.stat().st_mtime_ns
    try:
        with subprocess.Popen([*command, *request.dbt_arguments], cwd=project.folder, stdout=2) as process:
            try:
                code = process.wait(seconds)
            finally:
                # On this signal dbt cancels its queries.
                process.terminate()
    except OSError as error:
        raise TieoutError("config", f"Cannot start dbt: {error.strerror}. Put it on the PATH.") from None
    except subprocess.TimeoutExpired:
        raise TieoutError("timeout", "dbt passed --timeout and was stopped. Raise it, or select less.") from None
    if code:
        raise TieoutError("query", f"dbt failed with exit code {code}, so nothing was checked. Its output says why.")
    if not results.exists() or results.stat().st_mtime_ns == before:
        raise TieoutError("file", f"dbt did not write {results}. To move it, set DBT_TARGET_PATH.")


def _check_models(manifest: Manifest, models: Sequence[Model], run: GateRun) -> tuple[GateResult, Save]:
    baselines = {**paired_baselines(run), **_paired_custom_schemas(run)}
    located = _locate(manifest, models, run, baselines)
    run = replace(run, tested_keys={name: manifest.tested_keys[model.id] for name, model in located.models.items()})
    outcome = check_tables(run, baselines, located.tables, _is_by_design)
    result = result_of(run, outcome)

    errors = list(result.errors)
    if result.require_baseline or not located.tables:
        message = f"dbt's table is not in {run.database.scope}. Check the connection and the target."
        errors += [{"table": model.name, "type": "not_found", "message": message} for model in located.not_found]
    ids = {name.label(run.database.default_schema): model.id for name, model in located.models.items()}
    failing = {ids.get(one.table, "") for one in result.anomalies if not passes([one], result.fail_on or "critical")}
    anomalies = [_with_lineage(one, manifest, ids.get(one.table, ""), failing) for one in result.anomalies]
    result = replace(result, anomalies=anomalies, errors=errors)
    result = DbtResult(**vars(result), dbt_models_not_found=[model.name for model in located.not_found])
    return result, save_of(run, outcome, result)


def _is_by_design(found: GateFinding) -> bool:
    """A snapshot's rows are all current until one changes."""
    return found.type == "column_all_null" and (found.column or "").lower() == "dbt_valid_to"


def _paired_custom_schemas(run: GateRun) -> Baselines:
    """dbt names a custom schema after the target's own, so ``ci_finance`` pairs with ``analytics_finance``."""
    if not run.against:
        return {}
    prefix = f"{run.stored.default_schema}_"
    return {
        TableId(f"{run.database.default_schema}_{table.schema.removeprefix(prefix)}", table.name): baseline
        for table, baseline in run.stored.baselines.items()
        if table.schema.startswith(prefix)
    }


@dataclass(frozen=True)
class _LocatedModels:
    tables: Tables
    """The tables to check. One that has a baseline and is gone is among them, which makes it a finding."""
    models: Mapping[TableId, Model]
    not_found: Sequence[Model]


def _locate(manifest: Manifest, models: Sequence[Model], run: GateRun, baselines: Baselines) -> _LocatedModels:
    catalog = run.database.catalog(baselines)
    # A connection that was given may be to a copy under another name. Only if the project knows this database
    # does another name mean that a model lies elsewhere, and a table of its name here is not that model.
    own_database = match_name(run.database.name or "", {model.database or "" for model in manifest.models.values()})
    tables = Tables()
    located: dict[TableId, Model] = {}
    not_found = []
    for model in models:
        is_elsewhere = own_database and model.database and model.database != own_database
        found = {} if is_elsewhere else catalog.built([TableId(model.schema, model.alias)])
        tables |= found
        located |= dict.fromkeys(found, model)
        if not found:
            not_found.append(model)

    # A build need not have every table that production has, so with --against none counts as gone.
    if not run.against:
        with_baseline = {(name.schema.casefold(), name.name.casefold()): name for name in baselines}
        for model in not_found:
            if name := with_baseline.get((model.schema.casefold(), model.alias.casefold())):
                tables |= catalog.named([name.label(run.database.default_schema)])
                located.setdefault(name, model)
    return _LocatedModels(tables, located, not_found)


def _with_lineage(finding: GateFinding, manifest: Manifest, id: str, failing: set[str]) -> DbtFinding:
    models, exposures = manifest.downstream(id)
    upstream = manifest.furthest_upstream(id, failing)
    below = [_some(names, noun) for names, noun in ((models, "model"), (exposures, "exposure")) if names]
    message = finding.message + (f" Downstream: {'; '.join(below)}." if below else "")
    message += f" Upstream, {upstream} fails too." if upstream else ""
    plain = vars(replace(finding, message=message))
    return DbtFinding(**plain, downstream_models=models, downstream_exposures=exposures, upstream_failure=upstream)


def _some(names: Sequence[str], noun: str) -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return f"{noun}{'s' if len(names) > 1 else ''} {', '.join(names[:_MOST_NAMES])}{rest}"
