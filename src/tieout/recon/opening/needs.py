"""What a request may read of a side, judged before that side's columns are known. It errs toward reading more."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tieout.model.reading import listed
from tieout.model.typed_text import TypedText
from tieout.recon.arguments import assigned, transforms_of
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import ROLES
from tieout.sources.needs import Needs
from tieout.sources.text.header import loose_name

if TYPE_CHECKING:
    from tieout.sql.conditions import Condition


def filters_of(request: ReconcileRequest, role: str) -> dict[str, str]:
    """By the name of their flag."""
    given = {"--where": request.where, f"--{role}-where": getattr(request, f"{role}_where")}
    return {flag: text for flag, text in given.items() if text is not None}


def needs_of(request: ReconcileRequest, role: str) -> Needs:
    filters = filters_of(request, role)
    sql = " ".join([*filters.values(), *map(str, transforms_of(request, ROLES.index(role)).values())]).casefold()
    mapped = assigned(request.map, "--map")
    asked = [*listed(request.key), *listed(request.sum), *listed(request.non_null), *listed(request.column)]
    asked += [name for text in listed(request.by) for name in (text, text.rpartition(":")[0])]
    named = set(map(loose_name, [*asked, *mapped, *mapped.values()]))
    compares_all = (request.rows or request.fingerprint) and not request.column and not request.rollup
    # DuckDB's COLUMNS() picks columns by a pattern and its #1 by their place, and a declared key is not known yet.
    may_read_any = request.schema_diff or "columns" in sql or "#" in sql or listed(request.key) == ["auto"]

    def may_read(name: str) -> bool:
        if may_read_any or loose_name(name) in named or name.casefold().replace('"', '""') in sql:
            return True
        return compares_all and name not in listed(request.exclude)

    def conditions() -> Sequence["Condition"]:
        if not filters:
            return ()
        from tieout.sql.conditions import conditions_of

        # What a config's parameter means depends on the column that it meets, so it rules nothing out.
        params = assigned(request.param, "--param")
        plain = {name: value for name, value in params.items() if not isinstance(value, TypedText)}
        return [found for flag, text in filters.items() for found in conditions_of(text, flag, plain)]

    as_of = getattr(request, f"{role}_as_of")
    return Needs(may_read, conditions, None if as_of is None else str(as_of))
