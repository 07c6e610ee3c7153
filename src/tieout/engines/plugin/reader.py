"""What a plugin implements. ``tieout.plugins`` exports it, so all of it is promised for good."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


class Reader(ABC):
    """A connection to a database that answers a plain SELECT.

    A SELECT has its names in double quotes, and a ``?`` for each of its values. Methods are called one at a time, but
    not always from the same thread. The text of an error that one raises is never shown.
    """

    @abstractmethod
    def __init__(self, url: str) -> None:
        """Connect, and begin one transaction that only reads."""

    @abstractmethod
    def tables(self) -> Iterable[str]:
        """The names of the tables and views."""

    @abstractmethod
    def columns(self, select: str, values: Sequence[Any]) -> Iterable[tuple[str, "pa.DataType | str"]]:
        """The name and the Arrow type of each column. For a type that does not arrive whole, give its own name."""

    @abstractmethod
    def rows(self, select: str, values: Sequence[Any]) -> Iterable[Sequence[Any]]:
        """The rows as Python's own values, without holding them all in memory."""

    def primary_key(self, table: str) -> Sequence[str]:
        """The columns of the table's primary key, if it declares one."""
        return ()

    @abstractmethod
    def close(self) -> None:
        """End the transaction and the connection."""
