"""Applying a request's excuses in turn: first the accepted rows, then the rechecks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tieout.model.errors import TieoutError
from tieout.model.reading import listed
from tieout.recon.arguments import recheck_seconds
from tieout.recon.comparison import Comparison
from tieout.recon.excusing.accepted import without_accepted
from tieout.recon.excusing.accepted_file import read_accepted
from tieout.recon.excusing.recheck import Recheck
from tieout.recon.excusing.remainder import Remainder, require_compared
from tieout.recon.opening.session import Session
from tieout.recon.passes import differences_in, later_pass
from tieout.recon.request import ReconcileRequest
from tieout.recon.roles import ROLES, SOURCE, TARGET
from tieout.recon.rows.differences import Differences
from tieout.recon.rows.matching import rows_changed_meanwhile
from tieout.recon.sides import Pair, Side
from tieout.sources.snapshots import confirm_unchanged


class Excuses:
    def __init__(self, request: ReconcileRequest, session: Session, reopen: Callable[[], Session]) -> None:
        """Whatever is wrong with the excuses is refused here, before any row is read."""
        self._request, self._reopen, self._plan = request, reopen, session.plan
        self.session = session
        """The newest one."""
        if request.accepted is not None or request.recheck:
            asked = session.partners.source_names(listed(request.sum))
            judged = replace(self._plan, sums=[pairing for pairing in self._plan.sums if pairing.name in asked])
            require_compared(judged.measured, self._plan, "--recheck" if request.recheck else "--accepted")
        self._accepted = None
        if request.accepted is not None:
            self._accepted = read_accepted(request.accepted, self._plan.keys, self._plan.values, session.pair.workspace)

    def remainder_of(self, found: Comparison) -> Remainder | None:
        """None if the differences are not all at hand. The first session may be closed afterwards."""
        differences = None if self._request.dry_run else differences_in(found, self._plan)
        if differences is None:
            return None
        remainder = (
            without_accepted(differences, self._accepted) if self._accepted else Remainder(differences, differences)
        )
        if not self._request.recheck:
            return remainder
        if not self._plan.keys:
            return replace(remainder, notes=[*remainder.notes, "Nothing was rechecked, since the table has no key."])
        had_rows = [totals.row_count > 0 for totals in found.totals]
        recheck = Recheck(self._request.recheck, lambda: self._wait_and_reopen(had_rows), self._differences_of)
        return recheck.settle(remainder, self.session.pair)

    def as_of_now(self, found: Comparison) -> Comparison:
        """The comparison with sides that can still be read."""
        return replace(found, whole=self.session.pair)

    def _wait_and_reopen(self, had_rows: Sequence[bool]) -> Pair:
        workspace = self.session.pair.workspace
        confirm_unchanged(self.session.datasets)
        self.session.run.close()
        workspace.run.wait(recheck_seconds(self._request))
        self.session = self._reopen()
        if self.session.plan.compared != self._plan.compared:
            raise rows_changed_meanwhile()
        has_rows = [_has_rows(side) for side in self.session.pair]
        # A side that was emptied would settle every key that only it had. A queue may drain, but then both sides do.
        if has_rows[SOURCE] != has_rows[TARGET] and had_rows[has_rows.index(False)]:
            problem = f"The {ROLES[has_rows.index(False)]} was emptied while --recheck waited"
            raise TieoutError("data", f"{problem}. Run again when it is loaded.")
        return self.session.pair

    def _differences_of(self, pair: Pair, is_narrowed: bool) -> Differences | None:
        now = later_pass(self._request, self._plan, pair, is_narrowed=is_narrowed)
        return without_accepted(now, self._accepted).rest if now and self._accepted else now


def _has_rows(side: Side) -> bool:
    return bool(side.engine.rows(side.dialect.limit(side.relation.select(["1 AS tie_here"]), 1), side.relation.params))
