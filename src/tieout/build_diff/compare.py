"""One model, from its plan to what is said of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from tieout.build_diff.places import Place
from tieout.build_diff.plan import ModelPlan
from tieout.build_diff.result import ColumnChange, ModelDiff, ModelTable, RowChanges
from tieout.build_diff.totals import measure_totals
from tieout.build_diff.unpaired import count_replaced
from tieout.engines.registry import open_engine
from tieout.engines.run import Run, Statement
from tieout.engines.urls import parse_connection
from tieout.model.errors import TieoutError
from tieout.model.request import Request
from tieout.recon.diagnosis.pattern import Diagnosis
from tieout.recon.result import ReconcileResult, SideResult
from tieout.recon.run import reconcile_pair
from tieout.render.outcome import counted

T = TypeVar("T")


class Comparer:
    """Each step has a run of its own, so that it gives back its memory and its connections before the next."""

    def __init__(self, bounds: Request, parent: Run) -> None:
        self._bounds, self._parent = bounds, parent
        self.statements: list[Statement] = []

    def _step(self, work: Callable[[Run], T]) -> T:
        with Run(self._bounds, self._parent) as run:
            found = run.do(lambda: work(run))
            self.statements += run.statements
            return found

    def count(self, model: ModelDiff, place: Place) -> ModelDiff:
        """A new model has nothing to be compared with."""

        def count_rows(run: Run) -> int:
            engine = open_engine(parse_connection(place.url), run)
            (rows,) = engine.scan(engine.relation(place.table), ["COUNT(*)"])
            return int(rows or 0)

        return replace(model, status="new", build=ModelTable(place.name, place.scope, self._step(count_rows)))

    def compare(self, model: ModelDiff, plan: ModelPlan) -> ModelDiff:
        result = self._step(lambda run: reconcile_pair(plan.request, run))
        if self._bounds.dry_run:
            return model
        rows = _row_changes(result)
        is_identical = rows is not None and not (rows.added or rows.removed or rows.changed or plan.schema_changes)
        model = replace(
            model,
            status="identical" if is_identical else "changed",
            production=_table(result.source),
            build=_table(result.target),
            key=result.key,
            key_basis=plan.key_basis,
            compared=result.compared,
            rows=rows,
            schema_changes=plan.schema_changes,
            diagnosis=[_in_dbts_words(cause) for cause in result.diagnosis],
            in_force=[*plan.in_force, *_forgiven(result)],
            notes=[*plan.notes, *_key_notes(result), *result.notes],
        )
        return model if is_identical or rows is None else self._with_columns(model, rows, plan, result)

    def _with_columns(self, model: ModelDiff, rows: RowChanges, plan: ModelPlan, result: ReconcileResult) -> ModelDiff:
        paired = result.rows.columns if result.rows else {}
        has_unpaired_rows = not result.key or any(side.null_keys or side.duplicate_keys for side in _sides(result))
        replaced = {}
        if has_unpaired_rows and rows.added and rows.removed:
            replaced = self._step(lambda run: count_replaced(plan, run))
        changed = {*paired, *replaced}
        totals = self._step(lambda run: measure_totals(plan, changed, bool(rows.added or rows.removed), run))
        columns = [
            ColumnChange(
                name=name,
                **(vars(paired[name]) if name in paired else {}),
                replaced=replaced.get(name, 0),
                total=totals.by_column.get(name),
            )
            for name in (pair.name for pair in plan.values)
            if name in changed or name in totals.by_column
        ]
        return replace(model, columns=columns, notes=[*model.notes, *filter(None, [totals.note])])


def _sides(result: ReconcileResult) -> tuple[SideResult, SideResult]:
    return result.source, result.target


def _table(side: SideResult) -> ModelTable:
    return ModelTable(side.table, side.scope, side.row_count, side.read_at)


def _row_changes(result: ReconcileResult) -> RowChanges | None:
    """None if the tables share no column, so that only their rows were counted."""
    rows = result.rows
    if rows is None:
        return None
    if rows.missing is None or rows.unexpected is None or rows.changed is None or rows.unchanged is None:
        raise TieoutError("data", "Its rows could not be paired. Run again when nothing writes to it.")
    return RowChanges(
        added=rows.unexpected, removed=rows.missing, changed=rows.changed, unchanged=rows.unchanged, sample=rows.sample
    )


def _forgiven(result: ReconcileResult) -> list[str]:
    """What reconcile forgave. The plan names the columns left out, and comparing repeated keys forgives nothing."""
    leniency = [entry for entry in result.leniency if not entry.startswith("--repeated-keys")]
    return replace(result, leniency=leniency, not_compared=()).in_force


def _in_dbts_words(cause: Diagnosis) -> Diagnosis:
    """In dbt, a source and a target are other things. A row's value, under ``--show``, stays as it is."""
    sentence = cause.without_value().detail
    reworded = sentence.replace("the source", "production").replace("the target", "the build")
    return replace(cause, detail=reworded + cause.detail.removeprefix(sentence))


def _key_notes(result: ReconcileResult) -> Iterator[str]:
    before, after = (side.duplicate_keys or 0 for side in _sides(result))
    if before or after:
        repeats = f"{counted(before, 'repeated key')} in production, {after:,} in the build"
        yield f"The key is not unique: {repeats}. Their rows count as added or removed, and never as changed."
