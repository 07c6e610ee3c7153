"""A user's regular expression, written anew so that every engine reads it alike.

Engines disagree on what a dot, a digit or a letter is. So each becomes a plain list of characters.
"""

import re
import sys
from collections.abc import Iterable, Sequence
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from tieout.model.errors import TieoutError

Ranges = list[tuple[int, int]]
"""Code points, each pair with its first and its last."""

# PostgreSQL allows no higher count.
_MOST_REPEATS = 255
# Only so many characters of a range are looked at for their other case.
_MOST_CASED = 1000
_DIGITS = [(ord("0"), ord("9"))]
_CLASSES = {
    "DIGIT": _DIGITS,
    "WORD": [*_DIGITS, (ord("A"), ord("Z")), (ord("_"), ord("_")), (ord("a"), ord("z"))],
    "SPACE": [(ord("\t"), ord("\r")), (ord(" "), ord(" "))],
}
# This flag travels with Python's own, which all lie in lower bits.
_SEARCH = 1 << 20
_ANY_TEXT = "([^a]|a){0,}"
_UNSUPPORTED = "It may use no look-around, back-reference or word boundary, and ^ and $ only at its ends."


def portable(pattern: str, is_search: bool = False) -> str:
    """A pattern in Python's syntax, for a match of a whole text. Its classes are those of ASCII.

    For a search, the result also matches any text around the pattern, except beyond a ^ or a $.
    """
    if re.search(r"\[:[a-z]+:\]", pattern):
        raise _refusal("Write a class such as [:alpha:] as a range, such as A-Z.")
    try:
        parsed = _parser.parse(pattern)
    except re.error as error:
        raise _refusal(f"At its character {(error.pos or 0) + 1}: {error.msg}.") from None
    except (RecursionError, OverflowError):
        raise _refusal("It is too large.") from None
    flags = parsed.state.flags | (_SEARCH if is_search else 0)
    return _sequence(parsed, flags, is_first=True, is_last=True)


def _refusal(reason: str) -> TieoutError:
    return TieoutError("config", f"Its pattern cannot be used. {reason}")


def _sequence(parts: Sequence[tuple[Any, Any]], flags: int, is_first: bool, is_last: bool) -> str:
    """``is_first`` and ``is_last`` say whether the parts lie at the ends of the whole pattern."""
    written = "".join(
        _part(str(kind), detail, flags, is_first and place == 0, is_last and place == len(parts) - 1)
        for place, (kind, detail) in enumerate(parts)
    )
    if not flags & _SEARCH:
        return written
    before = _ANY_TEXT if is_first and _is_open(parts, 0, "BEGINNING") else ""
    after = _ANY_TEXT if is_last and _is_open(parts, -1, "END") else ""
    return before + written + after


def _is_open(parts: Sequence[tuple[Any, Any]], end: int, anchor: str) -> bool:
    """Whether other text may lie beyond this end. A group or a choice at the end decides that for itself."""
    if not parts:
        return True
    kind, detail = parts[end]
    return str(kind) not in ("BRANCH", "SUBPATTERN") and not (str(kind) == "AT" and anchor in str(detail))


def _part(kind: str, detail: Any, flags: int, is_first: bool, is_last: bool) -> str:
    match kind:
        case "LITERAL":
            return _one_of(_in_any_case([(detail, detail)], flags))
        case "NOT_LITERAL":
            return _one_of(_all_but(_in_any_case([(detail, detail)], flags)))
        case "ANY":
            return _one_of(_all_but([] if flags & re.DOTALL else [(ord("\n"), ord("\n"))]))
        case "IN":
            ranges = _in_any_case([pair for member in detail for pair in _member(*member)], flags)
            return _one_of(_all_but(ranges) if str(detail[0][0]) == "NEGATE" else ranges)
        case "BRANCH":
            return f"({'|'.join(_sequence(branch, flags, is_first, is_last) for branch in detail[1])})"
        case "SUBPATTERN":
            _, added, removed, parts = detail
            return _sequence(parts, (flags | added) & ~removed, is_first, is_last)
        # For a match of the whole text, it makes no difference whether a repeat is greedy.
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, parts = detail
            return _repeated(f"({_sequence(parts, flags, is_first=False, is_last=False)})", least, most)
        case "AT" if (is_first and "BEGINNING" in str(detail)) or (is_last and "END" in str(detail)):
            return ""
    raise _refusal(_UNSUPPORTED)


def _member(kind: Any, detail: Any) -> Ranges:
    if str(kind) == "CATEGORY":
        ranges = _CLASSES[str(detail).rpartition("_")[2]]
        return _all_but(ranges) if "NOT" in str(detail) else ranges
    if str(kind) == "RANGE":
        return [detail]
    return [(detail, detail)] if str(kind) == "LITERAL" else []


def _repeated(group: str, least: int, most: int) -> str:
    is_open = most == _parser.MAXREPEAT
    if (least if is_open else most) > _MOST_REPEATS:
        raise _refusal(f"A count in braces may be {_MOST_REPEATS} at most. For a length, write a check.")
    return f"{group}{{{least},{'' if is_open else most}}}"


def _in_any_case(ranges: Ranges, flags: int) -> Ranges:
    if not flags & re.IGNORECASE:
        return ranges
    letters = [chr(point) for first, last in ranges for point in range(first, min(last, first + _MOST_CASED) + 1)]
    others = [ord(other) for letter in letters for other in (letter.lower(), letter.upper()) if len(other) == 1]
    return [*ranges, *((point, point) for point in others)]


def _merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: Ranges = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged


def _all_but(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for first, last in _merged(ranges):
        if first > start:
            gaps.append((start, first - 1))
        start = last + 1
    return [*gaps, (start, sys.maxunicode)] if start <= sys.maxunicode else gaps


def _one_of(ranges: Ranges) -> str:
    """No statement can hold the character 0, so a list with that one is written as all but the others."""
    ranges = _merged(ranges)
    if not ranges:
        raise _refusal("One of its classes has no character.")
    if ranges[0][0] == 0:
        others = _all_but(ranges)
        return f"[^{_listed(others)}]" if others else "([^a]|a)"
    is_single = len(ranges) == 1 and ranges[0][0] == ranges[0][1]
    return _listed(ranges) if is_single else f"[{_listed(ranges)}]"


def _listed(ranges: Ranges) -> str:
    return "".join(
        _escaped(first) if first == last else f"{_escaped(first)}-{_escaped(last)}" for first, last in ranges
    )


def _escaped(point: int) -> str:
    character = chr(point)
    return f"\\{character}" if character in "\\^$.|?*+()[]{}-&" else character
