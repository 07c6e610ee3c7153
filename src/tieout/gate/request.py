"""What the gate's commands are asked, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tieout.model.errors import TieoutError
from tieout.model.findings import FailOn
from tieout.model.request import Request


@dataclass(frozen=True, kw_only=True)
class StoreRequest(Request):
    store: str | Path | None = None
    config: str | Path | None = None
    """Default: ``tieout.yml`` in the working folder, if there is one."""


@dataclass(frozen=True, kw_only=True)
class ProfileRequest(StoreRequest):
    tables: Sequence[str] = ()
    schemas: Sequence[str] = ()
    rescan: str | None = None
    """A duration such as ``7d``. Each run then reads only as much of a table's past as covers it in that time."""

    def __post_init__(self) -> None:
        _as_tuples(self, "tables", "schemas")


@dataclass(frozen=True, kw_only=True)
class CheckRequest(ProfileRequest):
    fail_on: FailOn = "critical"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fail_on not in ("critical", "warning"):
            raise TieoutError("usage", "fail_on must be critical or warning.")


@dataclass(frozen=True, kw_only=True)
class VerifyRequest(CheckRequest):
    against: str | None = None
    ignore: Sequence[Literal["volume"]] = ()
    require_baseline: bool = False
    record: str | Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _as_tuples(self, "ignore")
        if set(self.ignore) - {"volume"}:
            raise TieoutError("usage", "Only volume can be ignored.")

    def __repr__(self) -> str:  # ``against`` may be a connection string
        return f"VerifyRequest(tables={self.tables})"


@dataclass(frozen=True, kw_only=True)
class AcceptRequest(StoreRequest):
    table: str
    reason: str
    column: str | None = None
    type: str | None = None

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise TieoutError("usage", "--reason is empty. Say why the change is right.")


@dataclass(frozen=True, kw_only=True)
class Command:
    """How one command differs from the others that run the gate."""

    name: str
    """The run record gives this name."""
    gates: bool = True
    """Whether a finding can fail it."""
    learns: bool = True
    """False also means that nothing but the run record is saved, and that named tables count as just built."""
    records: bool = True


INVESTIGATE = Command(name="investigate", gates=False, records=False)
WATCH = Command(name="watch")
CI = Command(name="ci")
CHECK = Command(name="check")
VERIFY = Command(name="verify", learns=False)


def _as_tuples(request: Request, *fields: str) -> None:
    """One name where a list belongs is a list of one, and a name given twice counts once."""
    for field in fields:
        value = getattr(request, field) or ()
        object.__setattr__(request, field, (value,) if isinstance(value, str) else tuple(dict.fromkeys(value)))
