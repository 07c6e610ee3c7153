"""What a reader must know beside a verdict, as plain sentences that every report can carry."""

from collections.abc import Iterator

from tieout.render.outcome import Json
from tieout.render.reconciliation import repair_sentence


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
