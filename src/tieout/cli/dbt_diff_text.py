"""A dbt diff as text: each model that is not identical, and then one line for the rest."""

from tieout.cli.terminal import print_table, say
from tieout.render import model_changes
from tieout.render.outcome import Json

_COLOURS = {"error": "red", "changed": "yellow"}


def print_diff(diff: Json) -> None:
    for model in model_changes.differing(diff):
        say(f"{model['name']}: {model_changes.change_sentence(model)}", _COLOURS.get(model["status"]))
        if model["columns"]:
            print_table(*model_changes.column_table(model), numbers_from=1, indent="  ")
        for label, text in model_changes.details(model):
            say(f"  {label}: {text}")
        say()
    for label, text in model_changes.closing_lines(diff):
        say(f"{label}: {text}")
    for side, name in (("production", "Production"), ("build", "The build")):
        scopes = {model[side]["scope"] for model in diff["results"] if model[side] and model[side]["scope"]}
        if scopes:
            say(f"{name} was read through {', '.join(sorted(scopes))}.")
