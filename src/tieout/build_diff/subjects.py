"""Which models a diff is about, and each one's counterpart in production. Only the artifacts are read."""

from collections.abc import Sequence
from dataclasses import dataclass

from tieout.dbt_project.artifacts import Model, RunResults
from tieout.dbt_project.definitions import DefinedManifest, Definition
from tieout.dbt_project.selection import selected
from tieout.model.errors import TieoutError
from tieout.model.names import shown

# dbt left these as they were, which is no fault.
_LEFT_ALONE = ("no-op", "reused")
_WHY_NOT_BUILT = {
    "skipped": "dbt skipped it, as it does after a failure upstream",
    "partial success": "dbt built only some of its batches",
    **dict.fromkeys(("error", "runtime error", "fail"), "dbt failed to build it"),
}


@dataclass(frozen=True)
class Version:
    """A model as one of the two manifests has it."""

    model: Model
    manifest: DefinedManifest

    @property
    def definition(self) -> Definition:
        return self.manifest.definitions[self.model.id]


@dataclass(frozen=True)
class Subject:
    production: Version | None
    """None if the model is new."""
    build: Version | None
    """None if the model was removed."""
    error: TieoutError | None = None
    """Why the build's table cannot be trusted to be this run's."""

    @property
    def latest(self) -> Version:
        return next(version for version in (self.build, self.production) if version)


@dataclass(frozen=True)
class Subjects:
    chosen: Sequence[Subject]
    not_built: Sequence[str]
    skipped: Sequence[str]


def choose_subjects(
    state: DefinedManifest, manifest: DefinedManifest, results: RunResults, select: Sequence[str]
) -> Subjects:
    _check_one_run(manifest, results)
    before = _counterparts(state, manifest)
    ran = [id for id, node in results.nodes.items() if id in manifest.models and node.status not in _LEFT_ALONE]
    subjects = [
        Subject(before.get(id), Version(manifest.models[id], manifest), _fault(results.nodes[id].status)) for id in ran
    ]
    kept = {version.model.id for version in before.values()}
    subjects += [Subject(Version(model, state), None) for id, model in state.models.items() if id not in kept]

    wanted = _wanted(state, manifest, select)
    chosen = [subject for subject in subjects if wanted is None or subject.latest.model.id in wanted]
    expected = {id for id in manifest.models if _is_edited(id, state, manifest)} if wanted is None else wanted
    not_built = [manifest.models[id].name for id in expected.difference(ran) if id in manifest.models]
    skipped = [one.latest.model.name for one in subjects if wanted is not None and one.latest.model.id not in wanted]
    return Subjects(chosen, sorted(not_built), skipped)


def _counterparts(state: DefinedManifest, manifest: DefinedManifest) -> dict[str, Version]:
    """Production's version of each model, by the model's id in the build.

    A model that got a version or another name has another id. It is still the same if it keeps its table's name.
    """
    found = {id: Version(state.models[id], state) for id in manifest.models if id in state.models}
    gone = [model for id, model in state.models.items() if id not in manifest.models]
    fresh = [model for id, model in manifest.models.items() if id not in state.models]
    for model in fresh:
        earlier = [other for other in gone if other.alias == model.alias]
        if len(earlier) == 1 and sum(other.alias == model.alias for other in fresh) == 1:
            found[model.id] = Version(earlier[0], state)
    return found


def _check_one_run(manifest: DefinedManifest, results: RunResults) -> None:
    """Refuse a manifest that does not describe the tables which the run built."""
    if results.command == "clone":
        raise TieoutError("config", "The last run was `dbt clone`, which copies production. Run `dbt build` first.")
    for model in manifest.built(results):
        relation = results.nodes[model.id].relation
        if relation and relation != manifest.definitions[model.id].relation:
            cause = f"dbt built {relation}, and a later dbt command rewrote manifest.json for another target."
            raise TieoutError("config", f"{cause} Give that command a --target-path of its own.")


def _fault(status: str) -> TieoutError | None:
    why = _WHY_NOT_BUILT.get(status)
    return TieoutError("query", f"{why}. dbt's output says why.") if why else None


def _is_edited(id: str, state: DefinedManifest, manifest: DefinedManifest) -> bool:
    """Whether a model's file differs from production's, or that of an ephemeral model which it contains."""
    seen, waiting = {id}, [id]
    for node in waiting:
        if node not in state.definitions or state.definitions[node].checksum != manifest.definitions[node].checksum:
            return True
        inlined = {one for one in manifest.parents(node) if one in manifest.definitions and one not in manifest.models}
        waiting += inlined - seen
        seen |= inlined
    return False


def _wanted(state: DefinedManifest, manifest: DefinedManifest, select: Sequence[str]) -> set[str] | None:
    """The ids that ``--select`` names. Production's manifest answers only for the models that were removed."""
    if not select:
        return None
    wanted: set[str] = set()
    for selector in (part for text in select for part in text.split() or [text]):
        found = selected(manifest, selector) | selected(state, selector).difference(manifest.models)
        if not any(id in manifest.models or id in state.models for id in found):
            raise TieoutError("not_found", f"--select {shown(selector)} matches no model that has a table. Check it.")
        wanted |= found
    return wanted
