"""The files that a query names in place of tables, as in ``select * from 'export.csv'``."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp, parse_one

from tieout.model.errors import TieoutError
from tieout.sql.guard import guard_query
from tieout.sql.text import render

_DIALECT = "duckdb"
_READERS = re.compile(r"(read_(csv|parquet|json|ndjson|xlsx)(_auto)?|parquet_scan)[(]", re.IGNORECASE)


@dataclass(frozen=True)
class FileReferences:
    files: list[str]
    names: frozenset[str] | None
    """Every name in the query, in lower case. None if it has a star, and so may use any column."""
    text_columns: frozenset[str]
    """Those of the names that it uses only as text."""
    reads_other_files: bool
    """Whether it also has DuckDB read a file by DuckDB's own rules, as ``read_csv`` does."""


def file_references(text: str, is_file: Callable[[str], bool]) -> FileReferences | None:
    """None for a query that names no file, or that is not in DuckDB's dialect."""
    try:
        guarded = guard_query(text, _DIALECT, "The query")
    except TieoutError:
        return None
    sql, _ = render(guarded.sql, lambda _: "1")
    tree = parse_one(sql, _DIALECT)
    tables = list(tree.find_all(exp.Table))
    named = [table for table in tables if not table.db and is_file(table.name)]
    calls_a_reader = any(isinstance(table.this, exp.Func) and _READERS.match(table.this.sql()) for table in tables)
    if not named and not calls_a_reader:
        return None
    stars = (star for star in tree.find_all(exp.Star, exp.Columns) if not isinstance(star.parent, exp.Count))
    selects_all = any(stars) or any(not select.expressions for select in tree.find_all(exp.Select))
    return FileReferences(
        files=list(dict.fromkeys(table.name for table in named)),
        names=None if selects_all else frozenset(name.name.lower() for name in tree.find_all(exp.Identifier)),
        text_columns=guarded.text_columns,
        reads_other_files=calls_a_reader or any(table.db for table in tables),
    )
