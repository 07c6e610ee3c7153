"""Two large CSV files of one layout: the lines that both hold are set aside unparsed, and only the rest are compared.

Lines are dealt into buckets by their hash, and each bucket has a salted checksum, as in ``rows/checksums.py``. The
same line is the same row only if each line is one whole row. Rows may be set aside only if none of them shares its
key with another row. One parse of the source shows both, and without both the files are read in full.
"""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from tieout.engines.workspace import Workspace
from tieout.recon.equality.pairing import Pairing, Pushdown, all_allow
from tieout.recon.measure.keys import KeyCounter
from tieout.recon.plan.columns import Plan
from tieout.recon.roles import SIGNS, SOURCE, TARGET
from tieout.recon.sides import FETCHED_TEXT, Pair, Remaining, Side
from tieout.sources.dataset import Dataset
from tieout.sources.text.plain_cells import NotPlain, PlainCells
from tieout.sources.text.plain_csv import PlainCsv
from tieout.sql.relation import Relation, aliased

_BUCKETS = 65_536
_MOST_DIFFERING = _BUCKETS // 2
"""With more buckets than this to read, setting the others aside would save little."""
_BUCKET = f"CAST(hash(line) % {_BUCKETS} AS INTEGER)"


def have_one_layout(plan: Plan, datasets: Sequence[Dataset], files: Sequence[PlainCsv]) -> bool:
    """Whether a line means the same in both files, and all of it is compared."""
    source, target = datasets
    if files[SOURCE].delimiter != files[TARGET].delimiter or files[SOURCE].width == 1:
        return False
    paired_in_order = set(zip(source.columns, target.columns, strict=False))
    are_all_compared = {pairing.columns for pairing in plan.compared} == paired_in_order
    return len(source.columns) == len(target.columns) and are_all_compared and all_allow(plan.read, Pushdown.SKIP_SAME)


def without_shared_lines(
    plan: Plan, datasets: Sequence[Dataset], cells: Sequence[PlainCells], workspace: Workspace
) -> Pair:
    """Both files where they lie, with the rows that remain to be compared. It raises ``NotPlain`` if they cannot be."""
    workspace.run.progress("Taking checksums")
    buckets, source_lines = _differing_buckets([side.file for side in cells], workspace)
    is_listed = workspace.engine.dialect.among(_BUCKET, buckets) if buckets else "false"
    remaining, counts = [], []
    for dataset, side in zip(datasets, cells, strict=True):
        file, count = side.file.with_only(side.file.lines.where(is_listed), workspace)
        rows = replace(side, file=file).stored()
        if workspace.engine.scan(rows, ["count(*)"]) != [count]:
            raise NotPlain
        remaining.append(replace(dataset, relation=rows))
        counts.append(count)
    source, target = (replace(one, relation=side.in_place()) for one, side in zip(datasets, cells, strict=True))
    whole, rest = Pair.of(source, target, workspace), Pair.of(remaining[SOURCE], remaining[TARGET], workspace)
    workspace.run.progress("Counting keys")
    _check_the_source(whole, rest, plan, source_lines)
    return replace(whole, remaining=Remaining(rest, set_aside=source_lines - counts[SOURCE]))


def _differing_buckets(files: Sequence[PlainCsv], workspace: Workspace) -> tuple[list[int], int]:
    """The buckets whose lines differ, in order, and the count of the source's lines."""
    engine = workspace.engine
    line_hash = engine.dialect.row_hash([("line", FETCHED_TEXT, FETCHED_TEXT)], secrets.randbits(62))
    selects = []
    for file, sign in zip(files, SIGNS, strict=True):
        sums = [f"{_BUCKET} AS bucket", f"{sign} * count(*) AS lines", f"{sign} * sum({line_hash}) AS hashes"]
        selects.append(file.lines.select(sums, ["bucket"]))
    differs = "sum(lines) <> 0 OR sum(hashes) <> 0"
    both = Relation(f"({' UNION ALL '.join(selects)})")
    compared = both.select(["bucket", f"{differs} AS differs", "greatest(max(lines), 0) AS in_source"], ["bucket"])
    found = ["list(bucket ORDER BY bucket) FILTER (differs)", "sum(in_source)"]
    buckets, source_lines = engine.scan(Relation(f"({compared})"), found)
    if len(buckets or ()) > _MOST_DIFFERING:
        raise NotPlain
    return buckets or [], int(source_lines or 0)


def _check_the_source(whole: Pair, rest: Pair, plan: Plan, lines: int) -> None:
    """Each of the source's lines must be one row that holds something, under a key that no row set aside repeats."""
    source, keys = whole.source, plan.keys
    if not keys:
        holds_something = f"coalesce({', '.join(map(source.value, plan.values))})"
        if source.engine.scan(source.relation, [f"count({holds_something})"]) != [lines]:
            raise NotPlain
        return
    # The keys that only the target's remaining rows have are counted with the source's, to show that they are new.
    new_keys = whole.workspace.keep(f"{_keys(rest.target, keys)} EXCEPT {_keys(rest.source, keys)}")
    (new,) = source.engine.scan(new_keys, ["count(*)"])
    names = [f"tie_key_{at}" for at in range(len(keys))]
    # Reading a large file and grouping its keys do not fit in memory together, so the keys are stored first.
    with whole.workspace.engine.in_any_order():
        all_keys = whole.workspace.keep(f"{_keys(source, keys)} UNION ALL {new_keys.select(names)}")
    counts = KeyCounter(whole, keys).count(source.renamed(keys, "tie_key_", all_keys))
    if not counts.rows == counts.distinct == lines + new:
        raise NotPlain


def _keys(side: Side, keys: Sequence[Pairing]) -> str:
    return side.relation.where(side.has_key(keys)).select(aliased(map(side.value, keys), "tie_key_"))
