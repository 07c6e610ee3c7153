"""What the terminal and the sign-off page both say about a reconciliation."""

import json
from collections.abc import Iterator
from decimal import Decimal

from tieout.render.outcome import Json, counted

LACKED = "keys the other side lacks"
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


def cell(value: object) -> str:
    """A row's value, so that NULL, empty text and blanks can be told apart."""
    if value is None:
        return "NULL"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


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
            yield f"sum of {name}", _total(source, name), _total(target, name)
        yield f"non-NULL {name}", figure(count), figure(target["non_null"][name])


def _total(side: Json, name: str) -> str:
    if side["non_null"][name]:
        return figure(side["sums"][name])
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
