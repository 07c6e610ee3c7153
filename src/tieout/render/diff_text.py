"""A dbt diff as text: each model that is not identical, and then one line for the rest."""

from collections.abc import Iterator

from tieout.render import model_changes
from tieout.render.lines import Line, table_lines
from tieout.render.outcome import Json

_COLOURS = {"error": "red", "changed": "yellow"}


def diff_lines(diff: Json) -> Iterator[Line]:
    for model in model_changes.differing(diff):
        yield Line(f"{model['name']}: {model_changes.change_sentence(model)}", _COLOURS.get(model["status"]))
        if model["columns"]:
            yield from table_lines(*model_changes.column_table(model), numbers_from=1, indent="  ")
        for label, text in model_changes.details(model):
            yield Line(f"  {label}: {text}")
        yield Line()
    for label, text in model_changes.closing_lines(diff):
        yield Line(f"{label}: {text}")
    for side, name in (("production", "Production"), ("build", "The build")):
        scopes = {model[side]["scope"] for model in diff["results"] if model[side] and model[side]["scope"]}
        if scopes:
            yield Line(f"{name} was read through {', '.join(sorted(scopes))}.")
