"""The checks that a file gets only as the next batch of a table."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from tieout.gate.checks import days, fixed, volume
from tieout.gate.config import TableConfig
from tieout.gate.findings import GateFinding, finding
from tieout.gate.state.baseline import Baseline
from tieout.gate.state.batch import BatchKind
from tieout.gate.state.clock import date_of
from tieout.gate.state.context import RunContext
from tieout.gate.state.judgement import Judgement
from tieout.gate.state.observation import Days
from tieout.gate.state.profile import Profile, key_name
from tieout.gate.state.references import KeyCounts, Link
from tieout.model.findings import Severity
from tieout.model.names import shown
from tieout.model.schema import Column

# Where a table has always had some orphans, a file may have this many times their share.
_TIMES_THE_USUAL_ORPHANS = 2


def other_columns(of_table: Mapping[str, Column], of_file: Collection[str]) -> Iterator[GateFinding]:
    for name, column in of_table.items():
        if name not in of_file:
            message = "The file lacks this column. If the database fills it, list it under exclude_columns."
            yield finding("column_removed", "CRITICAL", name, "column_type", column.type, None, message)
    for name in of_file:
        if name not in of_table:
            yield finding("column_added", "WARNING", name, "column_type", None, None, "The table lacks this column.")


def held_keys(key: tuple[str, ...], counts: KeyCounts) -> Iterator[GateFinding]:
    """``counts`` are those of the file's keys among the table's."""
    if held := counts.rows - counts.orphans:
        message = f"{held:,} of {counts.rows:,} rows have a key that the table already holds."
        yield finding("duplicate_keys", "CRITICAL", key_name(key), "held_keys", 0, held, message, (0, 0))


def orphans(link: Link, counts: KeyCounts, usual_share: float) -> Iterator[GateFinding]:
    if counts.orphans > _TIMES_THE_USUAL_ORPHANS * usual_share * counts.rows:
        message = f"{counts.orphans:,} of {counts.rows:,} rows have a key that {shown(link.parent.name)} lacks."
        severity: Severity = "WARNING" if usual_share else "CRITICAL"
        share = counts.orphans / counts.rows
        yield finding("orphan_keys", severity, key_name(link.columns), "orphan_rate", usual_share, share, message)


def held_days(of_file: Days, baseline: Baseline) -> Iterator[GateFinding]:
    """The days that were complete in the table before the file came."""
    held = [day for day in of_file.rows if baseline.calendar.days.get(day)]
    if held:
        day, before = str(date_of(held[0])), baseline.calendar.days[held[0]]
        added = of_file.rows[held[0]]
        message = f"The table already has {before:,} rows of {day}, and the file would add {added:,}."
        found = finding("volume_spike", "CRITICAL", None, "batch_row_count", before, before + added, message)
        yield replace(found, period=day)


def row_count(
    kind: BatchKind, of_file: Days | None, rows: int, baseline: Baseline, config: TableConfig, context: RunContext
) -> Judgement:
    """The size of a file that is one batch."""
    if of_file:
        return days.check_day(of_file, of_file.newest_day, baseline, config)
    if kind == BatchKind.WHOLE_TABLE:
        return volume.check_rebuilt(baseline, context.refused, context.now, rows, config)
    return volume.check_additions(baseline, context.now, rows, config)


def by_fixed_limits(names: Collection[str], of_file: Profile, of_table: Profile, config: TableConfig) -> Judgement:
    """These columns' NULL rates and means, against those of the whole table."""
    shared = [name for name in names if name in of_table.columns]
    columns = {name: replace(of_file.columns[name], type=of_table.columns[name].type) for name in shared}
    judged = fixed.check_columns(of_table, Profile(rows=of_file.rows, columns=columns), (), config, on_sample=True)
    return Judgement([found for found in judged.findings if found.type != "cardinality_change"])
