"""What every report says of a dbt diff, as plain text."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from tieout.render.outcome import Json, counted
from tieout.render.reconciliation import at_one_scale, cell, change_text

Line = tuple[str, str]
"""A label, and its text."""

# Reports follow this order.
_STATUSES = {
    "error": "could not be compared",
    "changed": "changed",
    "removed": "removed",
    "new": "new",
    "identical": "identical",
}
_MOST_NAMES = 10
_MOST_IDENTICAL_NAMES = 50
_MOST_LENIENT_NAMES = 3
_SHOWN_PLACES = 2
_SAMPLE_KINDS = {"missing": "Removed row", "unexpected": "Added row", "changed": "Changed row"}


def tally(models: Sequence[Json], not_built: Sequence[str], skipped: int) -> str:
    """Such as "2 models changed, 1 new, 9 identical". None of its words is a name."""
    statuses = [model["status"] for model in models]
    counts = [(statuses.count(status), word) for status, word in _STATUSES.items()]
    counts += [(len(not_built), "not built"), (skipped, "skipped by --select")]
    present = [(count, word) for count, word in counts if count]
    phrases = [f"{f'{count:,}' if at else counted(count, 'model')} {word}" for at, (count, word) in enumerate(present)]
    if set(statuses) <= {"removed"}:
        nothing = "no selected model was built" if skipped else "dbt built no model"
        return f"{nothing}, so nothing was compared" + (f" ({', '.join(phrases)})" if phrases else "")
    return ", ".join(phrases)


def leniency_phrases(models: Sequence[Json]) -> list[str]:
    """Each thing that was in force, with the models that it applied to."""
    names: dict[str, list[str]] = {}
    for model in models:
        for phrase in model["in_force"]:
            names.setdefault(phrase, []).append(model["name"])
    return [
        f"{phrase} ({', '.join(some) if len(some) <= _MOST_LENIENT_NAMES else counted(len(some), 'model')})"
        for phrase, some in names.items()
    ]


def differing(diff: Json) -> list[Json]:
    """The models that are not identical. Errors come first; within a status, what is upstream does."""
    models = [model for model in diff["results"] if model["status"] != "identical"]
    return sorted(models, key=lambda model: list(_STATUSES).index(model["status"]))


def exposures_reached(diff: Json) -> list[str]:
    models = [model for model in diff["results"] if model["status"] in ("changed", "removed")]
    return list(dict.fromkeys(name for model in models for name in model["downstream_exposures"]))


def change_sentence(model: Json) -> str:
    status = model["status"]
    if status == "error":
        return f"Not compared. {model['error']['message']}"
    if status == "removed":
        return "Removed: the project no longer builds it."
    after = model["build"]["row_count"]
    if status == "new":
        return f"New, with {counted(after, 'row')}."
    if status == "identical":
        return f"Identical over {counted(after, 'row')}."
    before, rows = model["production"]["row_count"], model["rows"]
    if rows is None:
        return f"No column can be compared. It had {counted(before, 'row')}, and has {after:,}."
    if not (rows["changed"] or rows["added"] or rows["removed"]):
        return f"Its columns changed. What could be compared is the same in all {counted(after, 'row')}."
    counts = [f"{rows['changed']:,} of {counted(before, 'row')} changed"] if rows["changed"] else []
    counts += [f"{counted(rows[kind], 'row')} {kind}" for kind in ("added", "removed") if rows[kind]]
    sentences = [", ".join(counts) + (f", matched by {', '.join(model['key'])}." if model["key"] else ".")]
    if before != after:
        sentences.append(f"It had {counted(before, 'row')}, and has {after:,}.")
    if rows["added"] and rows["removed"] and not model["key"]:
        sentences.append("It has no key, so a changed row counts as one removed and one added.")
    return " ".join(sentences)


def column_table(model: Json) -> tuple[list[str], list[list[str]]]:
    """The header, and a row for each column whose values or total differ."""
    rows = [[column["name"], _changed_rows(column), *_totals(column["total"])] for column in model["columns"]]
    header = ["Column", "Rows changed", "Total before", "Total after", "Change"]
    width = len(header) if any(column["total"] for column in model["columns"]) else header.index("Total before")
    return header[:width], [row[:width] for row in rows]


def _changed_rows(column: Json) -> str:
    count = column["changed"] + column["replaced"]
    nulls = [f"{column[f'{way}_null']:,} {way} NULL" for way in ("to", "from") if column[f"{way}_null"]]
    text = f"at least {count:,}" if column["replaced"] else f"{count:,}"
    return f"{text} ({', '.join(nulls)})" if nulls else text


def _totals(total: Json | None) -> list[str]:
    if total is None:
        return ["", "", ""]
    both = [total["before"], total["after"]]
    short = [_shortened(number) for number in both]
    percent = total["change_pct"]
    change = "" if percent is None else f"{percent:+,}%" if percent else "0%"
    # Rounding must not make two totals look the same, unless they are.
    shown = both if short[0] == short[1] and both[0] != both[1] else short
    return [*at_one_scale([Decimal(number) for number in shown], 0), change]


def _shortened(number: Decimal | int | str) -> Decimal | int | str:
    """A total of floats has many places. The JSON keeps them all."""
    if isinstance(number, Decimal) and number.is_finite() and abs(number) >= 1 and number != int(number):
        return Decimal(f"{number:.{_SHOWN_PLACES}f}")
    return number


def details(model: Json) -> Iterator[Line]:
    """All else that is said of a model."""
    yield from remarks(model)
    for row in model["rows"]["sample"] if model["rows"] else ():
        yield _SAMPLE_KINDS[row["kind"]], _sample_text(row)


def remarks(model: Json) -> Iterator[Line]:
    """The details that are not about a single row."""
    if model["schema_changes"]:
        yield "Columns", "; ".join(map(_schema_phrase, model["schema_changes"])) + "."
    for cause in model["diagnosis"]:
        yield "Why", cause["detail"]
    kinds = (("exposure", model["downstream_exposures"]), ("model", model["downstream_models"]))
    below = [f"{noun}{'s' if len(names) > 1 else ''} {some(names)}" for noun, names in kinds if names]
    if below and model["status"] != "identical":
        yield "Downstream", f"{'; '.join(below)}."
    for note in model["notes"]:
        yield "Note", note


def _schema_phrase(change: Json) -> str:
    if change["change"] == "renamed":
        return f"{change['before']} renamed to {change['after']}"
    if change["change"] == "retyped":
        return f"{change['column']} retyped from {change['before']} to {change['after']}"
    return f"{change['column']} {change['change']}"


def _sample_text(row: Json) -> str:
    def fields(values: Json | None) -> str:
        return ", ".join(f"{name}={cell(value)}" for name, value in (values or {}).items())

    if row["kind"] == "changed":
        values = ", ".join(change_text(name, was, row["target"][name]) for name, was in row["source"].items())
    else:
        values = fields(row["source"] or row["target"])
    return ": ".join(filter(None, [fields(row["key"]), values]))


def closing_lines(diff: Json) -> Iterator[Line]:
    """The identical models in one line, and whatever bounds the whole diff."""
    identical = [model for model in diff["results"] if model["status"] == "identical"]
    if identical:
        names = [model["name"] + ("" if model["build"]["row_count"] else " (empty)") for model in identical]
        yield "Identical", f"{some(sorted(names), _MOST_IDENTICAL_NAMES)}."
    if diff["not_built"]:
        yield "Not built, so not compared", f"{some(diff['not_built'], _MOST_IDENTICAL_NAMES)}."
    if in_force := leniency_phrases(diff["results"]):
        yield "In force", f"{'; '.join(in_force)}."
    for model in identical:
        for note in model["notes"]:
            yield "Note", f"{model['name']}: {note}"
    for note in diff["notes"]:
        yield "Note", note


def some(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
