"""The one exception that tieout raises."""

from typing import Literal

from tieout.model.credentials import without_credentials

ErrorType = Literal[
    "usage",
    "config",
    "not_found",
    "missing_driver",
    "connection",
    "authentication",
    "permission",
    "query",
    "data",
    "file",
    "unsupported",
    "store",
    "limit",
    "timeout",
    "cancelled",
    "internal",
]
FATAL_ERRORS = ("connection", "authentication", "cancelled", "store")
"""These end a run of the gate. Any other error is one table's, and the rest are still checked."""


class TieoutError(Exception):
    """A check could not run. The message names the cause and the next step, and is safe to print.

    It never holds a driver's text, which can quote a row value or a credential. ``code`` is the engine's own
    error code, if the error came from one.
    """

    def __init__(self, type: ErrorType, message: str, code: str | None = None) -> None:
        # A message may quote a name, and a connection URL that was typed in the wrong place is such a name.
        message = without_credentials(message)
        super().__init__(type, message, code)
        self.type = type
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, str]:
        return {"type": self.type, "message": self.message}
