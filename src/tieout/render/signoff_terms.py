"""The three lists at the top of a sign-off page: what was compared, what was left out and what was forgiven.

Each phrase of a result's ``in_force`` reaches one of the lists. A phrase that has no explanation here is still shown.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tieout.render.caveats import not_compared_phrase, scope_phrases, uncovered_sentences
from tieout.render.outcome import Json, counted

_ROLES = ("source", "target")
_WITHOUT_COMPLETENESS = "A row lost on both sides would still match."
# The first pattern that matches the start of a phrase explains it.
_LEFT_OUT = {
    "--exclude ": "Columns whose names match were not compared.",
    "--skip-": "These lines of each text file were not read.",
    "--sheet ": "No other sheet was read.",
    "--allow-partial-view": "Only what this account can see was compared.",
    "only |current rows only|exclude_tables |the (source|target) is a query|[^-].* not compared": "",
}
_FORGIVEN = {
    "--transform ": "This expression stood in for the source's column.",
    "--target-transform ": "This expression stood in for the target's column.",
    "--rollup ": "That side has many rows for each key, and only their totals were compared.",
    "--repeated-keys ": "A key may repeat, if its rows are the same on both sides.",
    "--trim": "Blanks around text were ignored.",
    "--ignore-case": "The case of text was ignored.",
    "--empty-as-null": "Empty text counted as NULL.",
    "--accepted ": "The differences that this file lists do not count.",
    "--recheck ": "Differing rows were read again, and those that then agreed do not count.",
    "--null-text ": "In a text file, this counted as NULL.",
    "--decimal-comma": "In a text file, 1.234,5 was read as 1234.5.",
    "--thousands ": "In a text file, this mark between thousands was ignored.",
    "--date-format ": "In a text file, dates were read in this form.",
    "--(source|target)-timezone ": "That side's times without a zone were taken to be in this one.",
    r".* compared to \d+ digits? after the second": "One side holds no more, and may have cut or rounded the rest.",
}


class Term(NamedTuple):
    text: str
    detail: str = ""


class Terms(NamedTuple):
    compared: list[Term]
    left_out: list[Term]
    forgiven: list[Term]


def of_pair(pair: Json) -> Terms:
    # These are told at greater length from the pair's own fields.
    retold = scope_phrases(pair["source"], pair["target"], compares_rows=pair["rows"] is not None)
    retold.append(not_compared_phrase(pair["not_compared"]))
    left_out, forgiven = _sorted(phrase for phrase in pair["in_force"] if phrase not in retold)
    if count := _allowed_rows(pair):
        forgiven.insert(0, Term(f"{counted(count, 'differing row')} passed", "They are within the allowance."))
    return Terms(list(_compared(pair)), [*_left_out(pair), *left_out], forgiven)


def of_suite(suite: Json) -> Terms:
    ran = [pair for pair in suite["results"] if "source" in pair]
    depths = [depth(pair) for pair in ran]
    compared = [Term(counted(depths.count(name), "pair"), f"By {name}.") for name in dict.fromkeys(depths)]
    left_out = [
        *_named("Skipped by --select", suite["skipped_pairs"], "pair"),
        *_named("Not compared", [pair["name"] for pair in suite["results"] if "source" not in pair], "pair"),
        *_named("Empty on both sides", [pair["name"] for pair in ran if is_empty_pair(pair)], "pair"),
        *map(Term, uncovered_sentences(suite)),
    ]
    narrowing, forgiven = _sorted_by_name(ran)
    if unchecked := sum(pair["completeness"] == "not_checked" for pair in ran):
        narrowing.append(Term(f"Completeness, in {counted(unchecked, 'pair')}", _WITHOUT_COMPLETENESS))
    return Terms(compared, [*left_out, *narrowing], forgiven)


def of_diff(diff: Json) -> Terms:
    def names(*statuses: str) -> list[str]:
        return [model["name"] for model in diff["results"] if model["status"] in statuses]

    both = names("identical", "changed")
    compared = [Term(counted(len(both), "model"), "Production's table against the build's.")] if both else []
    left_out = [
        *_named("Could not be compared", names("error"), "model"),
        *_named("On one side only", names("new", "removed"), "model"),
        *_named("Empty on both sides", [model["name"] for model in diff["results"] if is_empty_model(model)], "model"),
        *_named("Not built", diff["not_built"], "model"),
        *_named("Skipped by --select", diff["skipped_models"], "model"),
        *_columns_without_a_match(diff["results"]),
    ]
    narrowing, forgiven = _sorted_by_name(diff["results"])
    if not diff["fail_on_change"] and names("changed", "new", "removed"):
        forgiven.insert(0, Term("A change does not fail this run", "It would under --fail-on-change."))
    return Terms(compared, [*left_out, *narrowing], forgiven)


def has_terms(pair: Json) -> bool:
    """Whether a pass shows less than that two whole tables, with rows in them, are equal."""
    is_narrowed = any(pair[role]["where"] or pair[role]["query"] or pair[role]["as_of"] for role in _ROLES)
    return bool(pair["in_force"]) or is_narrowed or is_empty_pair(pair)


def is_empty_pair(pair: Json) -> bool:
    return not any(pair[role]["row_count"] for role in _ROLES)


def is_empty_model(model: Json) -> bool:
    return model["status"] == "identical" and not model["build"]["row_count"]


def depth(pair: Json) -> str:
    """How closely a pair was compared, such as "counts, keys and rows"."""
    asked = {
        "counts": not _is_rolled_up(pair),
        "keys": pair["key"],
        "totals": pair["sum"],
        "groups": pair["groups"],
        "rows": _rows_were_paired(pair),
    }
    *others, last = [name for name, was_asked in asked.items() if was_asked]
    return f"{', '.join(others)} and {last}" if others else f"{last} alone"


def differing_rows(pair: Json) -> int | None:
    """The rows that differ and were not excused. It is None if rows were not compared."""
    if not _rows_were_paired(pair):
        return None
    return sum(pair["rows"].get(kind) or 0 for kind in ("changed", "missing", "unexpected", "in_flight"))


def forgiven_rows(pair: Json) -> int:
    """The rows that differ, and that were allowed or accepted."""
    return _allowed_rows(pair) + ((pair.get("rows") or {}).get("accepted") or 0)


def _allowed_rows(pair: Json) -> int:
    return (differing_rows(pair) or 0) if pair["passed"] else 0


def _rows_were_paired(pair: Json) -> bool:
    return bool(pair.get("rows")) and pair["rows"]["status"] != "invalid_keys"


def _is_rolled_up(pair: Json) -> bool:
    return any(entry.startswith("--rollup ") for entry in pair["leniency"])


def _compared(pair: Json) -> Iterator[Term]:
    if not _is_rolled_up(pair):
        yield Term("The number of rows")
    if pair["key"]:
        yield Term("The keys", ", ".join(pair["key"]))
    if pair["sum"]:
        yield Term("Totals", ", ".join(pair["sum"]))
    if counts := [name for name in pair["source"]["non_null"] if name not in pair["source"]["sums"]]:
        yield Term("Counts of values", ", ".join(counts))
    if pair["groups"]:
        yield Term(counted(pair["groups"]["compared"], "group"), f"By {', '.join(pair['groups']['by'])}.")
    if _rows_were_paired(pair):
        unit = "Each key's totals" if _is_rolled_up(pair) else "Each row"
        how = "Rows were paired by their key." if pair["key"] else "With no key, whole rows were matched."
        yield Term(f"{unit}, in {counted(len(pair['compared']), 'column')}", how)
    if pair["renamed"]:
        yield Term("Under other names", ", ".join(f"{old} → {new}" for old, new in pair["renamed"].items()))
    if pair["schema"] is not None:
        yield Term("What the catalogs declare")
    for requirement in pair["requirements"]:
        yield Term(requirement, "The target was held against this too.")


def _left_out(pair: Json) -> Iterator[Term]:
    if pair["rows"] is None:
        yield Term("Rows were not compared one by one", "Errors that cancel would pass.")
    elif not _rows_were_paired(pair):
        yield Term("Rows were not compared one by one", "They cannot be paired, since keys repeat.")
    yield from _named("Not compared", pair["not_compared"], "column")
    filters = {role: pair[role]["where"] for role in _ROLES}
    if filters["source"] == filters["target"]:
        filters = {"source and the target": filters["source"]}
    for sides, where in filters.items():
        if where:
            yield Term(f"Rows of the {sides} that fail this filter", where)
    for role in _ROLES:
        if pair[role]["query"]:
            yield Term(f"Whatever the {role}'s query leaves out", "Its text is under “What was read”.")
        if pair[role]["as_of"]:
            yield Term(f"Later changes to the {role}", f"It was read as of {pair[role]['as_of']}.")
    if pair["completeness"] == "not_checked":
        yield Term("Completeness", _WITHOUT_COMPLETENESS)


def _columns_without_a_match(models: Iterable[Json]) -> Iterator[Term]:
    for model in models:
        compared = {column[side] for column in model["compared"] for side in ("name", "target_name")}
        names = dict.fromkeys(change["column"] for change in model["schema_changes"])
        if unmatched := [name for name in names if name not in compared]:
            why = "A column that was added, removed or retyped may have nothing to be compared with."
            yield Term(not_compared_phrase(unmatched), f"In {model['name']}. {why}")


def _named(what: str, names: list[str], noun: str) -> list[Term]:
    return [Term(f"{what}: {counted(len(names), noun)}", ", ".join(names))] if names else []


def _sorted(phrases: Iterable[str]) -> tuple[list[Term], list[Term]]:
    """The phrases that leave something out, and all the others."""
    left_out, forgiven = [], []
    for phrase in phrases:
        if (meaning := _meaning(phrase, _LEFT_OUT)) is not None:
            left_out.append(Term(phrase, meaning))
        else:
            forgiven.append(Term(phrase, _meaning(phrase, _FORGIVEN) or ""))
    return left_out, forgiven


def _sorted_by_name(parts: Iterable[Json]) -> tuple[list[Term], list[Term]]:
    """As ``_sorted``, for pairs or models. Each phrase is told once, with the names of those that it applied to."""
    names: dict[str, list[str]] = {}
    for part in parts:
        for phrase in part["in_force"]:
            names.setdefault(phrase, []).append(part["name"])

    def with_names(terms: list[Term]) -> list[Term]:
        return [Term(term.text, f"In {', '.join(names[term.text])}. {term.detail}".strip()) for term in terms]

    left_out, forgiven = _sorted(names)
    return with_names(left_out), with_names(forgiven)


def _meaning(phrase: str, meanings: dict[str, str]) -> str | None:
    return next((meaning for pattern, meaning in meanings.items() if re.match(pattern, phrase)), None)
