"""What a reader must know beside a verdict, as plain sentences that every report can carry."""

from collections.abc import Iterator, Sequence

from tieout.render.outcome import Json
from tieout.render.reconciliation import cell, repair_sentence

_MOST_NAMED = 5


def on_one_line(sql: str) -> str:
    """Blanks within a line are kept, since they may be inside a literal."""
    return " ".join(filter(None, (line.strip() for line in sql.split("\n"))))


def not_compared_phrase(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return f"{', '.join(names[:_MOST_NAMED])}{f' and {rest:,} more' if rest > 0 else ''} not compared"


def scope_phrases(source: Json, target: Json, *, compares_rows: bool) -> list[str]:
    """How a pair's rows were chosen, and whether they were compared. A suite's summary has no other place for it."""
    sides = {"source": source, "target": target}
    phrases = [f"the {role} is a query" for role, side in sides.items() if side["query"]]
    filters = dict.fromkeys(side["where"] for side in sides.values() if side["where"])
    phrases += [f"only rows where {on_one_line(where)}" for where in filters]
    return phrases if compares_rows else [*phrases, "rows not compared one by one"]


def parameter_text(parameter: Json) -> str:
    if parameter["withheld"]:
        return f":{parameter['name']} is withheld"
    return f":{parameter['name']} = {cell(parameter['value'])}"


def pair_caveats(pair: Json) -> Iterator[str]:
    """What made a pass easier, how the schemas differ, and where the repair is."""
    if in_force := pair.get("in_force"):
        yield f"In force: {'; '.join(in_force)}."
    for difference in pair.get("schema") or ():
        source, target = (difference[role] or "none" for role in ("source", "target"))
        subject = " of ".join(name for name in (difference["aspect"], difference["column"]) if name)
        yield f"Schema, {subject}: {source} in the source, {target} in the target."
    if repair := pair.get("repair"):
        yield repair_sentence(repair)


def uncovered_sentences(suite: Json) -> Iterator[str]:
    """The tables that no pair reads."""
    for excluded, reason in ((False, "No pair reads"), (True, "exclude_tables leaves out")):
        for side in ("source", "target"):
            names = [one["table"] for one in suite["uncovered"] if (one["side"], one["excluded"]) == (side, excluded)]
            if names:
                yield f"{reason}, in the {side}: {', '.join(names)}."
