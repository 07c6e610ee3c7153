"""What was measured for a rule, before it is judged."""

from dataclasses import dataclass
from decimal import Decimal

from tieout.gate.state.rows import AllRows, ScannedRows, ShownRows


@dataclass(frozen=True, kw_only=True)
class RuleCount:
    rows: int
    """How many rows the rule met."""
    failing: int | None = None
    """It is None for a rule that counts no rows."""
    value: Decimal | None = None
    """A metric's value, or the newest row's age in hours. It is None where that is NULL."""
    column: str | None = None
    """The columns that the rule is about, as the table spells them."""
    flaw: str | None = None
    """A sentence on why the table's columns fail the rule, whatever its rows hold."""


@dataclass(frozen=True)
class NewRows:
    """The rows that ``only: batch`` stands for."""

    counted: ScannedRows = AllRows()  # noqa: RUF009
    shown: ShownRows = AllRows()  # noqa: RUF009
    late: int = 0
    """How many rows have arrived that may not be among them, since they have an earlier time or none."""
