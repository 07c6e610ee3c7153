"""What the gate has learned about one table, and its encoding in the store."""

import json
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

from tieout.gate.profile import Profile
from tieout.model.errors import TieoutError
from tieout.model.records import StoredBaseline


class Step(NamedTuple):
    """A learned reading that differed from the one before."""

    at: float
    rows: int


@dataclass(frozen=True, kw_only=True)
class Baseline:
    profile: Profile
    steps: list[Step]
    salt: int = field(default_factory=lambda: secrets.randbits(62))

    @property
    def peak(self) -> int:
        """The row count before the present run of drops."""
        peak = self.profile.rows
        for step in self.steps[-2::-1]:
            if step.rows <= peak:
                break
            peak = step.rows
        return peak

    def stored(self) -> StoredBaseline:
        return StoredBaseline(secrets.token_hex(8), json.dumps(vars(self), default=vars), b"")

    @classmethod
    def read(cls, stored: StoredBaseline) -> "Baseline":
        try:
            state = json.loads(stored.state)
            return cls(
                profile=Profile.from_json(state["profile"]),
                steps=[Step(*step) for step in state["steps"]],
                salt=state["salt"],
            )
        except (ValueError, LookupError, TypeError):
            raise TieoutError("store", "A baseline in the store is damaged. Restore a copy of the store.") from None
