"""A dbt diff as Markdown, for a pull request's reviewer."""

from collections.abc import Iterable, Sequence

from tieout.render import model_changes
from tieout.render.escaping import escape
from tieout.render.outcome import Json, counted

_OPEN_MODELS = 5
"""Any further models are folded away, since they are mostly downstream of these."""
_FOLD = "<details><summary>{}</summary>\n\n{}\n</details>\n"
_SPARE_BYTES = 200
"""Room for the fold, and for the line that says how many models were dropped."""


def diff_markdown(diff: Json, max_bytes: int) -> str:
    """Past ``max_bytes`` it drops the last models, and says how many. What was in force is dropped last."""
    tally = model_changes.tally(diff["results"], diff["not_built"], diff["skipped"])
    opening = [f"### dbt diff{'' if diff['passed'] else ' failed'}: {tally}\n"]
    if exposures := model_changes.exposures_reached(diff):
        opening.append(f"**Exposures affected:** {escape(model_changes.some(exposures))}\n")
    room = max_bytes - _size(opening) - _SPARE_BYTES
    lines = [f"**{label}:** {escape(text)}\n" for label, text in model_changes.closing_lines(diff)]
    closing = _fitting(lines, room)
    models = model_changes.differing(diff)
    blocks = _fitting(map(_model, models), room - _size(closing))
    shown, folded = blocks[:_OPEN_MODELS], blocks[_OPEN_MODELS:]
    if folded:
        shown.append(_FOLD.format(counted(len(folded), "more model"), "\n".join(folded)))
    for dropped, noun in ((len(models) - len(blocks), "more model"), (len(lines) - len(closing), "more note")):
        if dropped:
            shown.append(f"… and {counted(dropped, noun)}, in the JSON report.\n")
    return "\n".join([*opening, *shown, *closing])


def _size(blocks: Sequence[str]) -> int:
    return sum(len(block.encode()) + len("\n") for block in blocks)


def _fitting(blocks: Iterable[str], room: int) -> list[str]:
    """The blocks that fit. A long one is passed over, so that it does not cost the short ones after it."""
    kept = []
    for block in blocks:
        if _size([block]) <= room:
            room -= _size([block])
            kept.append(block)
    return kept


def _model(model: Json) -> str:
    blocks = [f"#### {escape(model['name'])}\n", f"{escape(model_changes.change_sentence(model))}\n"]
    if model["columns"]:
        header, rows = model_changes.column_table(model)
        alignment = ["---", *["--:"] * (len(header) - 1)]
        lines = [header, alignment, *([escape(cell) for cell in row] for row in rows)]
        blocks.append("".join(f"| {' | '.join(line)} |\n" for line in lines))
    if details := list(model_changes.details(model)):
        blocks.append("".join(f"- **{label}:** {escape(text)}\n" for label, text in details))
    return "\n".join(blocks)
