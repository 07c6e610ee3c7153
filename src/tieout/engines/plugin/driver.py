"""A plugin's reader, as a streamed engine."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from itertools import islice

from tieout.engines.plugin.reader import Reader
from tieout.engines.plugin.types import passage_of
from tieout.engines.streamed.driver import NO_SCHEMA, StreamedEngine
from tieout.engines.streamed.passages import Fields
from tieout.engines.streamed.spool import Fetch
from tieout.engines.streamed_urls import PLUGIN_GROUP
from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import Key, Table
from tieout.sql.text import Params, render


class Plugin(StreamedEngine):
    _is_connected = False

    @property
    def grammar(self) -> str:
        """Standard SQL, which sqlglot calls by no name."""
        return ""

    def _connect(self) -> None:
        self._reader = _reader_type(self.connection.scope.partition(":")[0])(self.connection.url)
        self._is_connected = True

    def _refresh(self) -> None:
        """A reader has one transaction, so a new one takes a new reader."""
        self._is_connected = False
        with suppress(Exception):
            self._reader.close()
        self._connect()

    def _cancel(self) -> None:
        """A reader cannot be interrupted. It is no longer asked for rows once the run has stopped."""

    def _close(self) -> None:
        self._reader.close()

    def _classify(self, error: Exception) -> TieoutError:
        return self.failure("other" if self._is_connected else "no_session", type(error).__name__)

    def schemas(self, database: str | None = None) -> list[str]:
        return [NO_SCHEMA]

    def _list_tables(self, schema: str) -> dict[str, bool]:
        return dict.fromkeys(self._reader.tables(), False)

    def _keys(self, table: Table) -> list[Key]:
        columns = tuple(self._reader.primary_key(table.name))
        return [Key(columns, primary=True, enforced=False)] if columns else []

    def _query_fields(self, select: str, params: Params) -> Fields:
        return [(name, passage_of(given)) for name, given in self._reader.columns(*_bound(select, params))]

    @contextmanager
    def reading(self, select: str, params: Params) -> Iterator[Fetch]:
        rows = iter(self._reader.rows(*_bound(select, params)))
        yield lambda count: list(islice(rows, count))


def _bound(select: str, params: Params) -> tuple[str, list[object]]:
    text, names = render(select, lambda _: "?")
    return text, [params[name] for name in names]


def _reader_type(scheme: str) -> type[Reader]:
    first, *others = entry_points(group=PLUGIN_GROUP, name=scheme)
    if any(other.value != first.value for other in others):
        raise TieoutError("config", f"Several installed plugins read {scheme}://. Uninstall all but one.")
    try:
        found = first.load()
    except ImportError as error:
        problem = f"The plugin for {scheme} needs {shown(error.name or first.module)}, which is not installed"
        raise TieoutError("missing_driver", f"{problem}. Install it beside tieout.") from None
    if not (isinstance(found, type) and issubclass(found, Reader)):
        raise TieoutError("config", f"The plugin for {scheme} must name a subclass of tieout.plugins.Reader.")
    return found
