"""A user's SQL as a report may quote it: as it was written, but without its comments and its credentials."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from tieout.model.credentials import names_a_secret, without_credentials

_MASK = "'***'"
_CUT = "/* cut */"
_SHORTEST_PIN = 4
"""A number of fewer digits is taken for a length or a flag."""
_UNREADABLE = "(withheld, since it could not be searched for credentials)"
# These take a key, a password or a connection among their arguments, in a place that differs from one to the next.
_TAKES_A_SECRET = re.compile(
    r".*((en|de)crypt|hmac|password).*|crypt|open(rowset|datasource)|remote(secure)?|jdbc|odbc|headers"
    r"|mysql|postgresql|mongodb|redis|(postgres|mysql)_(scan|attach).*"
    r"|(s3|gcs|oss|cosn|azureblobstorage|iceberg(s3|azure)?|deltalake|hudi)(cluster)?",
    re.IGNORECASE,
)
_BETWEEN_TERMS = frozenset(
    TokenType[name] for name in ("SELECT", "FROM", "JOIN", "ON", "WHERE", "HAVING", "AND", "OR", "UNION")
)
_DEPTH_CHANGES = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_INTO_JSON = (TokenType.ARROW, TokenType.DARROW)
_TEXTS = frozenset(type for type in TokenType if type.name.endswith("STRING"))


@dataclass(frozen=True)
class ShownSql:
    text: str
    secret_parameters: frozenset[str] = frozenset()
    """The parameters that stand where a credential would."""


def shown_sql(text: str, dialect: str) -> ShownSql:
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(text)
    except SqlglotError:
        return ShownSql(_UNREADABLE, frozenset(re.findall(r":(\w+)", text)))
    pieces, secret_parameters = [], set()
    end = tokens[0].start if tokens else 0
    secret_places = {*_in_calls_that_take_secrets(tokens), *_in_terms_that_name_secrets(tokens)}
    for at, token in enumerate(tokens):
        is_secret = at in secret_places
        written = text[token.start : token.end + 1]
        if is_secret and at and tokens[at - 1].token_type == TokenType.COLON:
            secret_parameters.add(token.text)
        pieces.append(_without_comments(text[end : token.start]))
        pieces.append(_shown_token(token, written, is_secret=is_secret))
        end = token.end + 1
    return ShownSql("".join(pieces), frozenset(secret_parameters))


def _in_calls_that_take_secrets(tokens: Sequence[Token]) -> Iterator[int]:
    # Each open bracket has an entry, which says whether it holds credentials.
    brackets: list[bool] = []
    for at, token in enumerate(tokens):
        if any(brackets):
            yield at
        if token.token_type == TokenType.L_PAREN:
            brackets.append(at > 0 and bool(_TAKES_A_SECRET.fullmatch(tokens[at - 1].text)))
        elif token.token_type == TokenType.R_PAREN and brackets:
            brackets.pop()


def _in_terms_that_name_secrets(tokens: Sequence[Token]) -> Iterator[int]:
    """A term is a stretch such as ``md5(password) = md5('x')``. Any value in it may be the secret."""
    for term in _terms(tokens):
        if any(_is_a_name(tokens, at) and names_a_secret(tokens[at].text) for at in term):
            yield from term
            yield from _rest_of_open_brackets(tokens, term)


def _terms(tokens: Sequence[Token]) -> Iterator[list[int]]:
    term: list[int] = []
    awaits_an_upper_bound = False
    for at, token in enumerate(tokens):
        if token.token_type == TokenType.AND and awaits_an_upper_bound:
            awaits_an_upper_bound = False
        elif token.token_type in _BETWEEN_TERMS:
            yield term
            term = []
        else:
            awaits_an_upper_bound |= token.token_type == TokenType.BETWEEN
            term.append(at)
    yield term


def _rest_of_open_brackets(tokens: Sequence[Token], term: Sequence[int]) -> Iterator[int]:
    """In ``password = (SELECT 'x')``, the value lies past the term's end."""
    depth = 0
    for at in range(term[0], len(tokens)):
        if at > term[-1] and not depth:
            return
        depth = max(depth + _DEPTH_CHANGES.get(tokens[at].token_type, 0), 0)
        yield at


def _is_a_name(tokens: Sequence[Token], at: int) -> bool:
    """Text is a name only as the key of a struct or of JSON."""
    if tokens[at].token_type not in _TEXTS:
        return True
    is_before_a_colon = at + 1 < len(tokens) and tokens[at + 1].token_type == TokenType.COLON
    return is_before_a_colon or (at > 0 and tokens[at - 1].token_type in _INTO_JSON)


def _shown_token(token: Token, written: str, *, is_secret: bool) -> str:
    if token.token_type == TokenType.HINT:
        return ""
    is_text = token.token_type in _TEXTS
    may_be_a_pin = token.token_type == TokenType.NUMBER and len(written) >= _SHORTEST_PIN
    if is_secret and (is_text or may_be_a_pin):
        return _MASK
    if is_text or token.token_type == TokenType.IDENTIFIER:
        cleaned = without_credentials(token.text)
        if cleaned != token.text:
            # With no mark, the reader would take the rest for the value that was used.
            return f"'{cleaned}'" if "***" in cleaned else f"'{cleaned}' {_CUT}"
    return written


def _without_comments(gap: str) -> str:
    """What lies between two tokens is blanks and comments. The layout of the lines is kept."""
    if not gap.strip():
        return gap
    _, newline, last_line = gap.rpartition("\n")
    indent = last_line[: len(last_line) - len(last_line.lstrip())]
    return newline + indent if newline else " "
