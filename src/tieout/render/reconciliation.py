"""What the terminal and the sign-off page both say about a reconciliation."""

import json
from collections.abc import Iterator, Sequence
from decimal import Decimal

from tieout.render.outcome import Json, counted
from tieout.render.visible import LONG_TEXT, shared_start, visible

LACKED = "keys the other side lacks"
_MOST_PADDED_PLACES = 6
"""A column that declares more places than this is a catch-all, and its zeros would say nothing."""
_KEY_COUNTS = {
    "distinct_keys": "distinct keys",
    "duplicate_keys": "repeated keys",
    "duplicate_rows": "rows past a key's first",
    "null_keys": "NULL keys",
}


def figure(number: int | Decimal | str) -> str:
    if isinstance(number, Decimal):
        return f"{number:,f}"
    return f"{number:,}" if isinstance(number, int) else str(number)


def at_one_scale(totals: Sequence[Decimal | int], scale: int) -> list[str]:
    """Totals of one column, with as many places as the column declares or any of them needs. None is rounded."""
    needed = [len(f"{Decimal(total):f}".partition(".")[2]) for total in totals]
    places = max([*needed, scale if scale <= _MOST_PADDED_PLACES else 0])
    return [f"{Decimal(total):,.{places}f}" for total in totals]


def cell(value: object) -> str:
    """A row's value, so that NULL, empty text, blanks and characters that look alike can be told apart."""
    return visible(quoted(value))


def quoted(value: object) -> str:
    if value is None:
        return "NULL"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def change_text(name: str, was: object, now: object) -> str:
    """A changed cell on one line."""
    text = f"{name} {cell(was)} -> {cell(now)}"
    if isinstance(was, str) and isinstance(now, str) and was != now and min(len(was), len(now)) >= LONG_TEXT:
        return f"{text} (from character {shared_start(was, now) + 1:,})"
    return text


def side_by_side(result: Json) -> Iterator[tuple[str, str, str]]:
    """Each measure's name, with the source's figure and the target's."""
    source, target = result["source"], result["target"]
    yield "rows", figure(source["row_count"]), figure(target["row_count"])
    if result["key"]:
        for field, name in _KEY_COUNTS.items():
            yield name, figure(source[field]), figure(target[field])
        yield LACKED, figure(result["missing_keys"]), figure(result["extra_keys"])
    for name, count in source["non_null"].items():
        if name in source["sums"]:
            before, after = at_one_scale([source["sums"][name], target["sums"][name]], result["scales"][name])
            yield f"sum of {name}", _total(before, source, name), _total(after, target, name)
        yield f"non-NULL {name}", figure(count), figure(target["non_null"][name])


def _total(text: str, side: Json, name: str) -> str:
    if side["non_null"][name]:
        return text
    return "0 (only NULLs)" if side["row_count"] else "0 (no rows)"


def rows_sentence(rows: Json) -> str:
    if rows["status"] == "invalid_keys":
        return "Rows cannot be paired, since keys repeat."
    counts = [f"{rows[name]:,} {name}" for name in ("unchanged", "changed", "missing", "unexpected")]
    counts += [
        f"{rows[name]:,} {name.replace('_', ' ')}" for name in ("accepted", "settled", "in_flight") if rows.get(name)
    ]
    sentence = f"Rows: {', '.join(counts)} (method: {rows['method']})."
    if rows.get("repeated_keys"):
        sentence += f" The rows of {counted(rows['repeated_keys'], 'repeated key')} were compared as multisets."
    return sentence


def repair_sentence(repair: Json) -> str:
    statements = ", ".join(counted(repair[f"{verb}s"], verb) for verb in ("insert", "update", "delete"))
    return f"{repair['path']} has the repair, for you to review and run: {statements}."
