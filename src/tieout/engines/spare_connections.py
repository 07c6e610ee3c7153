"""Connections that one pair of a suite has done with, kept open for the next. Signing in can cost more than a pair."""

import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any, Protocol


class Closable(Protocol):
    def close(self) -> None: ...


class SpareConnections:
    """Each is kept under its URL, and is in no transaction. Any thread may give or take one."""

    def __init__(self) -> None:
        self._by_url = defaultdict[str, list[Closable]](list)
        self._lock = threading.Lock()

    def take(self, url: str) -> Any | None:
        with self._lock:
            spares = self._by_url[url]
            return spares.pop() if spares else None

    def give(self, url: str, connection: Closable) -> None:
        with self._lock:
            self._by_url[url].append(connection)

    def close(self) -> None:
        for url in list(self._by_url):
            while connection := self.take(url):
                # A server that has gone away by now has not spoiled any result.
                with suppress(Exception):
                    connection.close()
