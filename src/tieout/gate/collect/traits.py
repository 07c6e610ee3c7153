"""The traits of a value that a batch scan counts. A finding's query picks its rows by the same conditions."""

from tieout.engines.dialect import Dialect
from tieout.gate.collect.reader import TableReader
from tieout.gate.collect.stacking import number, plain_text, word

_FILLERS = (
    *("n/a", "na", "null", "none", "nil", "nan", "unknown"),
    *("undefined", "missing", "tbd", "-", "--", "?", "(null)"),
)
# Most texts hold only these characters. One test sets them aside, and spares them the search for each sign of damage.
_PLAIN = "[A-Za-z0-9 .,:/_@()+-]*"
# The patterns hold no backslash and only ASCII, so that every engine and encoding takes them.
_NOT_ASCII = "[^ -~]"
_BACKSLASH_OR_BRACKET = "[^ -Z^-~]"
_SEARCHES = {
    "non_ascii": _NOT_ASCII,
    # UTF-8 that was read in another encoding has two or three odd characters for each one.
    "garbled": _NOT_ASCII * 2,
    "escaped": f"&#?[a-z0-9]+;|</?[a-z]+[ />]|{_BACKSLASH_OR_BRACKET}(x[89a-f][0-9a-f]|u[0-9][0-9][0-9a-f][0-9a-f])",
    "lost_letters": "[A-Za-z][?]+[a-z][a-z]?[a-z]? |[?][?][?]",
    "wrapped": '^["{][^"]*["}]$',
}


def trait_conditions(dialect: Dialect, text: str, amount: str) -> dict[str, str]:
    """Each trait's condition, for a value that is given as text and as a number."""
    fillers = ", ".join(f"'{filler}'" for filler in _FILLERS)
    trimmed_length = dialect.length(f"TRIM({text})")
    as_written = dialect.by_code_points(text)
    nearest_tenths = dialect.floor(f"{amount} * 10 + 0.5")
    return {
        "blank": f"{trimmed_length} = 0",
        "filler": f"LOWER(TRIM({text})) IN ({fillers})",
        "padded": f"{trimmed_length} BETWEEN 1 AND {dialect.length(text)} - 1",
        "upper": f"{as_written} <> {dialect.by_code_points(f'LOWER({text})')}",
        "lower": f"{as_written} <> {dialect.by_code_points(f'UPPER({text})')}",
        "zero": f"{amount} = 0",
        "negative": f"{amount} < 0",
        "whole": f"{amount} <> 0 AND {amount} = {dialect.floor(amount)}",
        # A float cannot hold most tenths exactly, so near enough counts.
        "tenths": f"{amount} <> 0 AND ABS({amount} * 10 - {nearest_tenths}) < 1e-5",
    }


def unless_plain(dialect: Dialect, text: str) -> str:
    """The text, or NULL if it can have no sign of damage."""
    return f"CASE WHEN {dialect.matches(text, _PLAIN)} THEN NULL ELSE {text} END"


def mark_conditions(dialect: Dialect, text: str, odd_text: str) -> dict[str, str]:
    """The condition of each mark. ``odd_text`` is the same text, but may be NULL where that is plain."""

    def is_shortened(whole: str, rest: str) -> str:
        return f"{dialect.length(rest)} < {dialect.length(whole)}"

    in_lower, in_upper = (dialect.by_code_points(f"{case}({text})") for case in ("LOWER", "UPPER"))
    trimmed = f"TRIM({text})"
    return {
        **{
            mark: is_shortened(odd_text, dialect.replace_all(odd_text, search, ""))
            for mark, search in _SEARCHES.items()
        },
        "link": f"{dialect.first_characters(text, 4)} = 'http'",
        "spaced": is_shortened(trimmed, dialect.replace(trimmed, " ", "")),
        "letterless": f"{in_lower} = {in_upper}",
    }


def is_found_by_pattern(trait: str) -> bool:
    return trait in _SEARCHES


def has_trait(reader: TableReader, name: str, trait: str) -> str:
    """The condition of any trait or mark, on a column of the table itself."""
    dialect, text, amount = reader.dialect, plain_text(reader, name), number(reader, name)
    if not reader.outline.columns[name].loose:
        text = word(reader, name)
    if trait == "null":
        return f"{reader.value(name)} IS NULL"
    if trait == "fraction":
        return f"{amount} <> {dialect.floor(amount)}"
    condition = (trait_conditions(dialect, text, amount) | mark_conditions(dialect, text, text))[trait]
    if is_found_by_pattern(trait):
        return f"CASE WHEN {dialect.matches(text, _PLAIN)} THEN 1 = 0 ELSE {condition} END"
    return condition
