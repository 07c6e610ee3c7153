"""What the gate's commands are asked, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from tieout.model.errors import TieoutError
from tieout.model.findings import FailOn
from tieout.model.flags import flag_name, flags_of
from tieout.model.reading import ReadFlags
from tieout.model.request import Request
from tieout.model.units import parse_duration

Learn = Literal["noncritical", "passed"]
"""Which readings are learned: those with no CRITICAL finding, or only those with none that fails the run."""

_MOST_SHOWN = 10_000


@dataclass(frozen=True, kw_only=True)
class StoreRequest(Request):
    store: str | Path | None = None
    config: str | Path | None = None
    """Default: ``tieout.yml`` in the working folder, if there is one."""


@dataclass(frozen=True, kw_only=True)
class AlertFlags:
    webhook: str | Sequence[str] = field(default=(), repr=False)
    email: str | Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class FileFlags(ReadFlags):
    data: object = field(default=None, repr=False, compare=False)
    """A file to check in place of a database's tables: a path, a glob, or a pandas, polars or Arrow frame."""
    as_table: str | None = None
    """The name under which the file is known, to the store and to the config."""

    def _check_file_flags(self) -> None:
        if (self.data is None) != (self.as_table is None):
            raise TieoutError("usage", "--file and --as go together. In Python they are data and as_table.")
        if any(isinstance(text, str) and not text.strip() for text in (self.data, self.as_table)):
            raise TieoutError("usage", "--file or --as is empty. If it comes from a variable, check that it exists.")
        given = [one.name for one, _ in flags_of(ReadFlags) if getattr(self, one.name) != one.default]
        if given and self.data is None:
            raise TieoutError("usage", f"{flag_name(given[0])} says how a file is read, so it needs --file.")


@dataclass(frozen=True, kw_only=True)
class ProfileRequest(AlertFlags, FileFlags, StoreRequest):
    tables: Sequence[str] = ()
    schemas: Sequence[str] = ()
    rescan: str | None = None
    """A duration such as ``7d``. Each run then reads only as much of a table's past as covers it in that time."""
    learn: Learn = "noncritical"
    contracts: Sequence[str | Path] = ()
    """Documents of the Open Data Contract Standard, which are tested as rules."""

    def __post_init__(self) -> None:
        _as_tuples(self, "tables", "schemas", "contracts")
        if not all(str(path).strip() for path in self.contracts):
            raise TieoutError("usage", "--contract is empty. If it comes from a variable, check that it exists.")
        self._check_file_flags()
        if self.data is not None and (self.tables or self.schemas):
            raise TieoutError("usage", "--file takes no --table or --schema. Name the file with --as.")
        if self.rescan is not None and not parse_duration(self.rescan, "--rescan"):
            raise TieoutError("usage", "--rescan must be longer than 0. To read everything at each run, leave it out.")
        if self.learn not in get_args(Learn):
            raise TieoutError("usage", "learn must be noncritical or passed.")


@dataclass(frozen=True, kw_only=True)
class CheckRequest(ProfileRequest):
    fail_on: FailOn = "critical"
    show: int = 0
    """Give each finding its segment's label, and up to this many of its rows. Neither is stored or sent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fail_on not in ("critical", "warning"):
            raise TieoutError("usage", "fail_on must be critical or warning.")
        if not isinstance(self.show, int) or self.show < 0:
            raise TieoutError("usage", "--show takes a number of rows, 0 or more.")
        if self.show > _MOST_SHOWN:
            raise TieoutError(
                "limit", f"--show is limited to {_MOST_SHOWN:,} rows. Run a finding's sql to get them all."
            )


@dataclass(frozen=True, kw_only=True)
class VerifyRequest(CheckRequest):
    against: str | None = None
    ignore: Sequence[Literal["volume"]] = ()
    require_baseline: bool = False
    record: str | Path | None = None
    learn: Learn = field(default="noncritical", init=False)
    """It is no argument here, since ``verify`` never learns."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _as_tuples(self, "ignore")
        if set(self.ignore) - {"volume"}:
            raise TieoutError("usage", "Only volume can be ignored.")
        if self.data is not None and self.against is not None:
            raise TieoutError("usage", "--file takes no --against. To judge it by a table, connect to that database.")

    def __repr__(self) -> str:  # ``against`` may be a connection string
        return f"VerifyRequest(tables={self.tables})"


@dataclass(frozen=True, kw_only=True)
class AcceptRequest(FileFlags, StoreRequest):
    table: str
    reason: str
    column: str | None = None
    type: str | None = None

    def __post_init__(self) -> None:
        if self.data is not None and self.as_table is None:
            object.__setattr__(self, "as_table", self.table)
        self._check_file_flags()
        if self.as_table not in (None, self.table):
            raise TieoutError("usage", "--table and --as give two names. Pass one.")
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


def _as_tuples(request: Request, *names: str) -> None:
    """One name where a list belongs is a list of one, and a name given twice counts once."""
    for name in names:
        value = getattr(request, name) or ()
        object.__setattr__(request, name, (value,) if isinstance(value, str | Path) else tuple(dict.fromkeys(value)))
