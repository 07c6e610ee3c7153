"""From a model's two tables and the flags to one request of reconcile. No query is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tieout.build_diff import columns, filters
from tieout.build_diff.columns import ColumnPair
from tieout.build_diff.places import Place
from tieout.build_diff.request import DbtDiffRequest
from tieout.build_diff.result import SchemaChange
from tieout.build_diff.subjects import Version
from tieout.dbt_project.keys import StatedKey
from tieout.model.errors import TieoutError
from tieout.model.reading import listed
from tieout.recon.arguments import assigned, parse_tolerance
from tieout.recon.equality.pairing import pair_columns
from tieout.recon.request import Amount, ReconcileRequest
from tieout.recon.suite.paths import path_for


@dataclass(frozen=True, kw_only=True)
class ModelPlan:
    request: ReconcileRequest
    key_basis: str | None
    values: Sequence[ColumnPair]
    """The columns that are compared, beside the key."""
    schema_changes: Sequence[SchemaChange]
    in_force: Sequence[str]
    notes: Sequence[str]


def plan_model(versions: tuple[Version, Version], places: tuple[Place, Place], asked: DbtDiffRequest) -> ModelPlan:
    """Both pairs have production first, and then the build."""
    production, build = places
    pairs = columns.pair_up(production.table, build.table, asked)
    snapshots = [version.definition.snapshot for version in versions]
    bookkeeping = filters.bookkeeping(pairs, [snapshot for snapshot in snapshots if snapshot])
    excluded = columns.excluded(pairs, asked)
    key, key_basis = _key(versions, places, [pair for pair in pairs if pair not in (*excluded, *bookkeeping)])
    unchosen = columns.unchosen(pairs, key, asked)
    kept = [pair for pair in pairs if pair not in {*excluded, *bookkeeping, *unchosen}]
    values = [pair for pair in kept if pair.both and pair not in key]
    if not kept:
        raise TieoutError("usage", "No column is left to compare. Check --column and --exclude.")

    in_force = []
    if excluded:
        in_force.append(f"{_names(excluded)} not compared")
    if unchosen:
        in_force.append(f"only {_names(kept)} compared")
    own_filters = [filters.current_rows(snapshot, at) for snapshot, at in zip(snapshots, places, strict=True)]
    if bookkeeping:
        in_force.append("current rows only, without dbt's snapshot columns")
    where = asked.where if asked.where is not None and filters.applies(asked.where, places) else None
    if where is not None:
        in_force.append(f"only rows where {filters.as_shown(where, build)}")

    tolerances = dict(_tolerances(values, asked))
    notes = [f"The values of {pair.name} were not compared, since its type changed." for pair in _incomparable(kept)]
    if tolerances and not key:
        notes.append("--column-tolerance was not applied, since it needs a key.")
    compares_rows = bool(key or values)
    request = ReconcileRequest(
        source=production.name,
        target=build.name,
        source_connection=production.url,
        target_connection=build.url,
        allow_files=False,
        where=where,
        source_where=own_filters[0],
        target_where=own_filters[1],
        map=columns.renamed(pairs),
        key=[pair.name for pair in key],
        rows=compares_rows,
        repeated_keys="compare" if key else "invalid_keys",
        exclude=[pair.name for pair in pairs if pair.before and pair not in (*key, *values)] if compares_rows else (),
        column_tolerance=tolerances if key else {},
        trim=asked.trim,
        ignore_case=asked.ignore_case,
        empty_as_null=asked.empty_as_null,
        exact_precision=asked.exact_precision,
        allow_partial_view=asked.allow_partial_view,
        method=asked.method,
        show=asked.show,
        diff_file=path_for(asked.diff_file, versions[1].model.name) if asked.diff_file and compares_rows else None,
        redact=[pair.name for pair in pairs if any(map(pair.is_called, listed(asked.redact)))],
        dry_run=asked.dry_run,
        max_bytes=asked.max_bytes,
    )
    changes = [change for pair in kept for change in pair.changes()]
    return ModelPlan(
        request=request, key_basis=key_basis, values=values, schema_changes=changes, in_force=in_force, notes=notes
    )


def _names(pairs: Sequence[ColumnPair]) -> str:
    return ", ".join(pair.name for pair in pairs)


def _incomparable(pairs: Sequence[ColumnPair]) -> list[ColumnPair]:
    return [pair for pair in pairs if pair.before and pair.after and not pair.both]


def _key(
    versions: Sequence[Version], places: Sequence[Place], pairs: Sequence[ColumnPair]
) -> tuple[list[ColumnPair], str | None]:
    """The first stated key whose columns both tables have, with what states it. The build's manifest comes first."""
    stated = [key for version in reversed(versions) for key in version.definition.keys]
    stated += [StatedKey(key.columns, "primary key") for place in places for key in place.table.keys if key.primary]
    usable = [pair for pair in pairs if pair.both]
    for key in stated:
        found = [columns.called(usable, name) for name in key.columns]
        if all(len(matches) == 1 for matches in found):
            return list(dict.fromkeys(matches[0] for matches in found)), key.basis
    return [], None


def _tolerances(values: Sequence[ColumnPair], asked: DbtDiffRequest) -> Iterator[tuple[str, Amount]]:
    """A tolerance is passed over where a model's column of that name is of a kind that it does not fit."""
    for name, amount in assigned(asked.column_tolerance, "--column-tolerance").items():
        tolerance = parse_tolerance(amount, "--column-tolerance")
        for both in (pair.both for pair in columns.called(values, name) if pair.both):
            try:
                pairing = pair_columns(*both).with_tolerance(tolerance)
            except TieoutError:
                continue
            yield pairing.name, amount
