"""The laws that an engine must pass, against itself and against Parquet."""

import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tieout
from tieout.model.exact import EXACT

if TYPE_CHECKING:
    import pyarrow as pa

    from tieout.plugins.law_table import LawTable

TABLE = "LAWS_OF_TIEOUT"
_MOST_SHOWN = 1000


class Place(NamedTuple):
    """A table with its connection, or a file with none."""

    table: str | Path
    url: str | None = None


def check_laws(url: str, load: Callable[[str, "pa.Table"], object], *, lacks: Collection[str] = ()) -> None:
    """Raise an ``AssertionError`` that lists the laws which the engine at ``url`` breaks, if it breaks any.

    ``load`` takes a name and an Arrow table. It must create or replace that table in the database, and commit.
    ``lacks`` lists what the engine cannot store: ``wide_decimals``, ``microseconds``, ``nan`` or ``empty_text``.
    """
    # A plugin imports this package on every run, and only its tests need Arrow's writer.
    import pyarrow.parquet as pq

    from tieout.plugins.law_rows import LIMITS
    from tieout.plugins.law_table import LawTable

    if not set(lacks) <= set(LIMITS):
        raise tieout.TieoutError("usage", f"lacks takes a list of these: {', '.join(LIMITS)}.")
    table = LawTable(lacks)
    load(TABLE, table.to_arrow())
    with tempfile.TemporaryDirectory() as folder:
        engine, file = Place(TABLE, url), Place(Path(folder, "laws.parquet"))
        pq.write_table(table.to_arrow(), file.table)
        broken = [
            *(f"Against itself: {law}" for law in broken_laws(table, engine, engine)),
            *(f"Against Parquet: {law}" for law in broken_laws(table, engine, file)),
        ]
    if broken:
        raise AssertionError("\n".join(["The engine breaks these laws.", *broken]))


def broken_laws(table: "LawTable", source: Place, target: Place) -> Iterator[str]:
    from tieout.plugins.law_table import CHANGED, COPY, ORIGINAL, REPEATED

    def compare(variant: str, key: Sequence[str] = ("ID",), **options: Any) -> "tieout.ReconcileResult":
        return tieout.reconcile(
            source=source.table,
            source_connection=source.url,
            source_where="KIND = :original",
            target=target.table,
            target_connection=target.url,
            target_where="KIND = :variant",
            param={"original": ORIGINAL, "variant": variant},
            rows=True,
            exclude="KIND",
            exact_precision=True,
            show=_MOST_SHOWN,
            key=key,
            **options,
        )

    summed = [name for name in ("WHOLE", "AMOUNT", "WIDE") if name in table.columns]
    copy = compare(COPY, sum=summed, fingerprint=True)
    if not copy.passed:
        yield f"A copy must match. {_listed(_differences(copy))}"
    if copy.source.fingerprint != copy.target.fingerprint:
        yield "A copy must have the same fingerprint."
    totals = {name.upper(): total for name, total in copy.source.sums.items()}
    for name in summed:
        total = reduce(EXACT.add, (row.get(name, 0) for row in table.original), Decimal(0))
        if totals[name] != total:
            yield f"The total of {name} must be exact."

    for method in ("exact", "checksum"):
        found = _differences(compare(CHANGED, method=method))
        if missed := [one for one in table.differences if one not in found]:
            yield f"The method {method} must find every difference. {_listed(missed)}"
        if invented := [one for one in found if one not in table.differences]:
            yield f"The method {method} must find nothing else. {_listed(invented)}"

    if compare(REPEATED).target.duplicate_keys != 1:
        yield "A repeated key must be counted."
    if compare(REPEATED, key=()).passed or not compare(COPY, key=()).passed:
        yield "With no key, a repeated row must be found, and a copy must match."


def _differences(result: "tieout.ReconcileResult") -> list[tuple[str, int, list[str]]]:
    found = []
    for row in result.to_dict()["rows"]["sample"]:
        columns = sorted(name.upper() for name in row["source"]) if row["kind"] == "changed" else []
        (key,) = row["key"].values()
        found.append((row["kind"], int(key), columns))
    return found


def _listed(differences: list[tuple[str, int, list[str]]]) -> str:
    rows = (f"{key} ({', '.join(columns) or kind})" for kind, key, columns in differences)
    return f"See the rows whose ID is: {', '.join(rows) or 'none'}."
