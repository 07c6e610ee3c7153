"""Loading the macros that give values their normal form, and applying them to many columns at once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.model.schema import NUMBERS, Kind
from tieout.sql.relation import Relation

TEXT = "\x01"
"""Stands for the value in a normaliser."""

_PATTERNS = {
    "number": NUMBER_PATTERN,
    "day": "[0-9]{4,7}-[0-9]{2}-[0-9]{2}",
    "clock": "([01][0-9]|2[0-3]):[0-5][0-9]",
    "offset": "(Z|UTC|[+-][0-9]{2}(:?[0-9]{2}){0,2})",
    "duration": "P(#Y)?(#M)?(#W)?(#D)?(T(#H)?(#M)?(#([.][0-9]{1,6})?S)?)?".replace("#", "-?[0-9]{1,12}"),
}
MACROS = Template(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")).safe_substitute(_PATTERNS)
# The macro that gives each kind its normal form. Text needs none, and JSON gets its own in Python.
MACROS_BY_KIND = {
    **dict.fromkeys(NUMBERS, "tieout_number"),
    Kind.BOOLEAN: "tieout_boolean",
    Kind.DATE: "tieout_day",
    Kind.TIME: "tieout_time",
    Kind.INTERVAL: "tieout_interval",
    Kind.BINARY: "tieout_bytes",
    Kind.UUID: "tieout_uuid",
    Kind.UNTYPED: "tieout_plain",
}
# Up to this many columns, each gets its own copy of a normaliser.
_MOST_COPIES = 8


@dataclass(frozen=True)
class Normalised:
    """A value, and the SQL that gives it its normal form. As text, it is the one applied to the other."""

    value: str
    normaliser: str = TEXT

    def __str__(self) -> str:
        return self.normaliser.replace(TEXT, self.value)


def select_normalised(relation: Relation, columns: Mapping[str, Normalised]) -> str:
    """A SELECT of these columns by name.

    The workspace plans each use of a macro slowly and gives it megabytes of buffers. So when many columns share a
    normaliser, they go through it once, as a list.
    """
    sharing = defaultdict[str, list[str]](list)
    for name, column in columns.items():
        sharing[column.normaliser].append(name)
    inner: list[str] = []
    outer = {name: name for name in columns}
    for normaliser, names in sharing.items():
        if normaliser == TEXT or len(names) <= _MOST_COPIES:
            inner += [f"{columns[name]} AS {name}" for name in names]
            continue
        values, together = ", ".join(columns[name].value for name in names), f"{names[0]}_all"
        inner.append(f"list_transform([{values}], lambda tie_text: {Normalised('tie_text', normaliser)}) AS {together}")
        outer |= {name: f"{together}[{at}] AS {name}" for at, name in enumerate(names, start=1)}
    # OFFSET keeps the planner from copying each normaliser into every expression above it.
    return f"SELECT {', '.join(outer.values())} FROM ({relation.select(inner)} OFFSET 0)"
