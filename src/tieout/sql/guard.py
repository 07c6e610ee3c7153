"""The guard on SQL that users write. It is parsed only to be judged: what runs is the user's own text."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from tieout.model.errors import TieoutError
from tieout.sql.text import bind

MAX_CHARACTERS = 200_000

# sqlglot logs the SQL that it cannot parse.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.NextValueFor, exp.Set)
# A read-only transaction does not stop all of these, and warehouses have none.
_ACTING_FUNCTIONS = re.compile(
    r"nextval|setval|set_config|dblink.*|lo_(im|ex)port|lo_(creat.*|put|unlink|from_bytea)|query_to_xml.*"
    r"|pg_((terminate|cancel)_backend|(try_)?advisory.*|notify|reload_conf|file_.*|stat.*_reset.*|switch_wal|promote"
    r"|(create|drop|copy)_.*|logical_.*|replication_.*|rotate_logfile|backup_.*)"
    r"|get_lock|load_extension|writefile|(force_)?checkpoint|(en|dis)able_(logging|profiling)|query"
    r"|procedure|native_query|raw_query"
    r"|system\$.*|java_method|(try_)?reflect",
    re.IGNORECASE,
)
# After a name or a bracket, a colon is a slice or a path into JSON.
_PARAMETER = re.compile(r"(?<![\w\"'`\]):]):([A-Za-z_]\w*)", re.ASCII)
_ALLOWS_BARE_COLUMNS = ("sqlite", "mysql")
_NOT_BOOLEAN = (exp.Literal, exp.Star, exp.Tuple, exp.Alias, exp.Query, exp.Null, exp.Add, exp.Sub, exp.Mul, exp.Div)
_JOINS_TEXTS = (exp.DPipe, exp.Concat, exp.ConcatWs)
_TAKES_TEXT = (
    *(exp.Trim, exp.Lower, exp.Upper, exp.Pad, exp.Substring, exp.Left, exp.Right, exp.Length, exp.Replace),
    *(exp.StrToTime, exp.SplitPart, exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpReplace, exp.RegexpExtract),
)


@dataclass(frozen=True)
class Guarded:
    sql: str
    """The user's text without comments, in brackets, with a marker for each ``:name``."""
    names: frozenset[str]
    """The parameters that it uses."""
    columns: frozenset[str]
    """The column names that it mentions, in lower case."""
    is_plain: bool = True
    """Whether it names no table, so that it means the same wherever the columns have their own names."""
    text_columns: frozenset[str] = frozenset()
    """Those of the columns that it uses only as text."""
    has_window: bool = False


def guard_filter(text: str, dialect: str, what: str) -> Guarded:
    """One boolean expression, or an error. ``what`` names the flag."""
    wrong = f'{what} must be one boolean SQL expression, such as "batch = :b".'
    guarded, tree = _guard(text, dialect, what, wrong, exp.Condition)
    if isinstance(tree.unnest(), _NOT_BOOLEAN):
        raise TieoutError("usage", wrong)
    return guarded


def guard_expression(text: str, dialect: str, what: str) -> Guarded:
    """One value for each row. An aggregate would fold the rows into one, and an unnesting would drop some."""
    wrong = f'{what} takes one SQL expression that gives a value for each row, such as "amount=cents / 100.0".'
    guarded, tree = _guard(text, dialect, what, wrong, exp.Condition)
    changes_rows = tree.find_all(exp.AggFunc, exp.Explode, exp.Unnest, exp.ExplodingGenerateSeries)
    for function in changes_rows:
        # With several arguments, SQLite's min and max are no aggregates.
        is_scalar = isinstance(function, exp.Min | exp.Max) and function.expressions
        if not is_scalar and not function.find_ancestor(exp.Window, exp.Query):
            raise TieoutError("usage", wrong)
    if isinstance(tree.unnest(), exp.Star | exp.Tuple | exp.Alias):
        raise TieoutError("usage", wrong)
    return guarded


def guard_aggregate(text: str, dialect: str, what: str) -> Guarded:
    """One expression that sums up the rows. Some engines would answer a bare column with one row's value."""
    wrong = f'{what} must be one SQL aggregate, such as "sum(amount)".'
    guarded, tree = _guard(text, dialect, what, wrong, exp.Condition)
    # Where the engine refuses a bare column by itself, a function that sqlglot does not know may be an aggregate.
    aggregates = (exp.AggFunc,) if dialect in _ALLOWS_BARE_COLUMNS else (exp.AggFunc, exp.Anonymous)
    is_bare = any(not column.find_ancestor(*aggregates, exp.Filter, exp.Query) for column in tree.find_all(exp.Column))
    if is_bare or not tree.find(*aggregates) or tree.find(exp.Window):
        raise TieoutError("usage", wrong)
    return guarded


def for_counting(query: Guarded, dialect: str) -> str:
    """A query with as many rows. The star of a join can give two columns one name, which some engines refuse."""
    star = re.match(r"\(\s*select\s+\*\s+(?=from\b)", query.sql, re.IGNORECASE)
    tree = Dialect.get_or_raise(dialect).parse(query.sql[1:-1])[0]
    if star and isinstance(tree, exp.Select) and not any(map(tree.args.get, ("group", "having", "order"))):
        return f"(SELECT 1 AS tie_row {query.sql[star.end() :]}"
    return query.sql


def literal(value: object, dialect: str) -> str:
    """A value of the user's own, for a query that is printed and not sent."""
    return exp.convert(value).sql(dialect)


def guard_query(text: str, dialect: str, what: str) -> Guarded:
    """One SELECT that cannot write, or an error. ``what`` names the flag."""
    wrong = f"{what} must be one SELECT statement that only reads. Check its syntax."
    guarded, tree = _guard(text, dialect, what, wrong, None)
    if not isinstance(tree, exp.Query | exp.Values):
        raise TieoutError("usage", wrong)
    return guarded


def _guard(text: str, name: str, what: str, wrong: str, into: type[exp.Expr] | None) -> tuple[Guarded, exp.Expr]:
    if len(text) > MAX_CHARACTERS:
        raise TieoutError("limit", f"{what} is over the limit of {MAX_CHARACTERS:,} characters. Put it in a view.")
    dialect = Dialect.get_or_raise(name)
    try:
        tokens = dialect.tokenize(text)
        # A query may end in semicolons. Any other semicolon would start a second statement.
        while into is None and tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if not tokens or "\0" in text or any(token.token_type == TokenType.SEMICOLON for token in tokens):
            raise TieoutError("usage", wrong)
        pieces = _pieces(text, tokens, name)
        sample = _joined(pieces, lambda _: "1")
        (tree,) = dialect.parse_into(into, sample) if into else dialect.parse(sample)
        dialect.parse(f"({sample})")  # The text is run in brackets, so it must parse in them too.
    except TieoutError:
        raise
    except (SqlglotError, RecursionError, ValueError, LookupError, AttributeError, TypeError):
        raise TieoutError("usage", wrong) from None
    if tree is None:
        raise TieoutError("usage", wrong)
    called = (token.text for token, after in pairwise(tokens) if after.token_type == TokenType.L_PAREN)
    if tree.find(*_WRITES) or any(_ACTING_FUNCTIONS.fullmatch(function) for function in called):
        raise TieoutError("usage", f"{what} could write or lock, so it is refused. tieout only reads.")
    sql = _joined(pieces, bind)
    columns = frozenset(column.name.lower() for column in tree.find_all(exp.Column))
    is_plain = not tree.find(exp.Query) and not any(column.table for column in tree.find_all(exp.Column))
    names, has_window = frozenset(pieces[1::2]), bool(tree.find(exp.Window))
    return Guarded(f"({sql})", names, columns, is_plain, _used_only_as_text(tree), has_window), tree


def _used_only_as_text(tree: exp.Expr) -> frozenset[str]:
    def is_text(column: exp.Column) -> bool:
        is_first = column.arg_key == "this"
        return isinstance(column.parent, _JOINS_TEXTS) or (is_first and isinstance(column.parent, _TAKES_TEXT))

    # A column that a query only passes on is not used as anything.
    uses = [column for column in tree.find_all(exp.Column) if not isinstance(column.parent, exp.Select | exp.Alias)]
    as_text = {column.name.lower() for column in uses if is_text(column)}
    return frozenset(as_text - {column.name.lower() for column in uses if not is_text(column)})


def _joined(pieces: list[str], parameter: Callable[[str], str]) -> str:
    """The text again, with what ``parameter`` gives for each parameter's name."""
    return "".join(parameter(piece) if at % 2 else piece for at, piece in enumerate(pieces))


def _pieces(text: str, tokens: list[Token], dialect: str) -> list[str]:
    """The text without comments (MySQL runs some), cut so that every second piece is a parameter's name."""
    pieces, end = [""], tokens[0].start
    for token in tokens:
        # The token is part of a parameter that was already taken.
        if token.start < end:
            continue
        gap, word = text[end : token.start], text[token.start : token.end + 1]
        pieces[-1] += " " if gap.strip() else gap
        end = token.end + 1
        parameter = _PARAMETER.match(text, token.start)
        if parameter:
            pieces += [parameter[1], ""]
            end = parameter.end()
        elif token.token_type == TokenType.HINT:
            pieces[-1] += " "
        elif dialect == "sqlite" and token.token_type == TokenType.IDENTIFIER:
            # SQLite reads a mistyped "name" as a string; in backticks it is an error.
            pieces[-1] += "`" + token.text.replace("`", "``") + "`"
        else:
            pieces[-1] += word
    return pieces
