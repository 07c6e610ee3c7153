"""The plain comparisons in a user's filter, by which whole files can be ruled out before they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp, parse_one

from tieout.sql.guard import guard_filter
from tieout.sql.text import Params, bind, render

_DIALECT = "duckdb"
_OPERATORS: dict[type[exp.Expr], str] = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}


@dataclass(frozen=True)
class Condition:
    """A row that fails it fails the whole filter."""

    column: str
    operator: str
    """With ``=``, the column equals any one of the constants."""
    constants: Sequence[str]
    """As DuckDB's SQL."""
    params: Params

    def on(self, value: str) -> str:
        return f"({' OR '.join(f'{value} {self.operator} {constant}' for constant in self.constants)})"


def conditions_of(text: str, what: str, params: Params) -> list[Condition]:
    """``what`` names the filter in an error. A comparison with a parameter that ``params`` lacks is left out."""
    guarded = guard_filter(text, _DIALECT, what)
    names = guarded.sql.split("\0")[1::2]
    tree = parse_one(render(guarded.sql, lambda at: f"${names[at]}")[0], _DIALECT)
    conditions = []
    for column, operator, others in _comparisons(tree):
        constants = [_constant(other, params) for other in others]
        if isinstance(column, exp.Column) and not column.table and constants and all(constants):
            conditions.append(Condition(column.name, operator, constants, params))
    return conditions


def _comparisons(tree: exp.Expr) -> Iterator[tuple[exp.Expr, str, Sequence[exp.Expr]]]:
    tree = tree.unnest()
    if isinstance(tree, exp.And):
        yield from _comparisons(tree.left)
        yield from _comparisons(tree.right)
    elif isinstance(tree, exp.In):
        yield tree.this, "=", tree.expressions
    elif isinstance(tree, exp.Between) and not tree.args.get("symmetric"):
        yield tree.this, ">=", [tree.args["low"]]
        yield tree.this, "<=", [tree.args["high"]]
    elif type(tree) in _OPERATORS:
        yield tree.this, _OPERATORS[type(tree)], [tree.expression]


def _constant(tree: exp.Expr, params: Params) -> str:
    """It is empty for anything but a literal, a parameter, or a date or a time that is made from one."""
    if isinstance(tree, exp.Placeholder):
        return bind(tree.name) if tree.name in params else ""
    if isinstance(tree, exp.Literal) or (isinstance(tree, exp.Neg) and tree.is_number):
        return tree.sql(_DIALECT)
    if type(tree) is exp.Cast and tree.to.is_type("date", "timestamp", "timestampntz", "timestamptz"):
        inner = _constant(tree.this, params)
        return inner and f"CAST({inner} AS {tree.to.sql(_DIALECT)})"
    return ""
