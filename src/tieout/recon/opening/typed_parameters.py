"""A config's parameter such as ``1.10``: that text where it is compared with text, and a number anywhere else.

Each use is decided apart, since an engine would round the text beside an integer, or shorten the number beside text.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

import sqlglot
from sqlglot import exp

from tieout.engines.base import Engine
from tieout.model.errors import TieoutError
from tieout.model.schema import Column, Kind
from tieout.sql.relation import Relation
from tieout.sql.text import Params, bind, render

_AS_TEXT = ".text"
"""The ending of the name that the text is bound under. No name of a user's has a point in it."""
_STAND_IN = "tieout_use_"
# These give text if their first argument is text.
_KEEP_TEXT = (exp.Paren, exp.Trim, exp.Lower, exp.Upper, exp.Coalesce, exp.Substring, exp.Left, exp.Right, exp.Collate)


def with_text_where_it_meets_text(
    relation: Relation, engine: Engine, columns: Sequence[Column], texts: Params
) -> Relation:
    """``texts`` holds the typed form of each parameter that is so far bound as a number or a time."""
    source = _rebound(relation.source, "SELECT 1 FROM {}", engine, columns, texts)
    filters = tuple(_rebound(sql, "SELECT 1 WHERE {}", engine, columns, texts) for sql in relation.filters)
    params = {**relation.params, **{name + _AS_TEXT: text for name, text in texts.items()}}
    return Relation(source, filters, params)


def _rebound(sql: str, statement: str, engine: Engine, columns: Sequence[Column], texts: Params) -> str:
    """The SQL with the text bound at each use that meets text. ``statement`` makes it whole enough to parse."""
    if not any(bind(name) in sql for name in texts):
        return sql
    marked, names = render(sql, lambda at: f"{_STAND_IN}{at}")
    try:
        tree = sqlglot.parse_one(statement.format(marked), engine.grammar)
    except sqlglot.errors.SqlglotError:
        return sql
    text_columns = _text_columns(engine, columns, list(tree.find_all(exp.Table)))
    for use in tree.find_all(exp.Column):
        if use.name.startswith(_STAND_IN) and _meets_text(use, text_columns):
            at = int(use.name.removeprefix(_STAND_IN))
            if names[at] in texts:
                names[at] += _AS_TEXT
    rebound, _ = render(sql, lambda at: bind(names[at]))
    return rebound


def _text_columns(engine: Engine, known: Sequence[Column], tables: Sequence[exp.Table]) -> set[str]:
    """The names that stand for text, among the known columns and in every table that the SQL reads."""
    columns = list(known)
    for table in tables:
        # The name may be that of a common table expression.
        with suppress(TieoutError):
            columns += engine.resolve(".".join(part.name for part in table.parts)).columns
    texts = {column.name.casefold() for column in columns if column.kind == Kind.TEXT}
    others = {column.name.casefold() for column in columns if column.kind not in (Kind.TEXT, Kind.UNTYPED)}
    return texts - others


def _meets_text(use: exp.Expr, text_columns: Collection[str]) -> bool:
    while isinstance(use.parent, exp.Paren):
        use = use.parent
    comparison = use.parent
    if not isinstance(comparison, exp.Predicate):
        return False
    return any(_is_text(operand, text_columns) for operand in comparison.iter_expressions())


def _is_text(expression: exp.Expr, text_columns: Collection[str]) -> bool:
    if isinstance(expression, exp.Column):
        return expression.name.casefold() in text_columns
    if isinstance(expression, _KEEP_TEXT):
        return _is_text(expression.this, text_columns)
    if isinstance(expression, exp.Cast):
        return expression.to.is_type(*exp.DataType.TEXT_TYPES)
    return isinstance(expression, exp.Concat | exp.DPipe)
