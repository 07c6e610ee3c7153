"""One run's bounds: its deadline, its memory, and the means to stop every query that it started."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar, cast

from tieout.engines.spare_connections import SpareConnections
from tieout.model.errors import TieoutError
from tieout.model.request import Request
from tieout.model.units import parse_duration, parse_size
from tieout.scratch import remove_abandoned_folders, scratch_folder

T = TypeVar("T")

DEFAULT_MEMORY = 10**9
LEAST_MEMORY = 400 * 10**6
_PYTHON_MEMORY = 200 * 10**6
_ENGINE_PERCENT = 60
"""An embedded engine's share of the memory that Python leaves. It uses more than it counts."""
_GRACE_SECONDS = 2.0
"""How long a stopped run waits for its queries to end."""
_SETTLE_SECONDS = 0.02
_RECANCEL_SECONDS = 0.25
_WAKE_SECONDS = 0.1

progress_listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress_listener", default=None)


@dataclass(frozen=True)
class Statement:
    """A query that a dry run held back."""

    scope: str
    sql: str
    estimated_bytes: int | None = None


class Run:
    """A context that closes what the run opened, however the run ends."""

    def __init__(self, request: Request, parent: "Run | None" = None, spares: SpareConnections | None = None) -> None:
        self._parent = parent
        self._spares = spares
        self.dry_run = request.dry_run
        self.statements: list[Statement] = []
        self.max_bytes = None if request.max_bytes is None else parse_size(request.max_bytes, "--max-bytes")
        self._spent = 0
        self._spending = threading.Lock()
        limit = request.memory_limit
        self.memory_limit = DEFAULT_MEMORY if limit is None else parse_size(limit, "--memory-limit")
        if self.memory_limit < LEAST_MEMORY:
            raise TieoutError("usage", "--memory-limit must be 400MB or more.")
        self._timeout = None if request.timeout is None else float(parse_duration(request.timeout, "--timeout"))
        if self._timeout == 0:
            raise TieoutError("usage", "--timeout must be above zero.")
        self._started = time.monotonic()
        self._listener: Callable[[str], None] | None = parent._listener if parent else progress_listener.get()
        self._cancels: list[Callable[[], None]] = []
        self._closing = ExitStack()
        self._stopped: TieoutError | None = None

    def __enter__(self) -> "Run":
        if self._parent is None:
            remove_abandoned_folders()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def adopt(self, close: Callable[[], None], cancel: Callable[[], None] | None = None) -> None:
        """Close something when the run ends, and cancel its work if the run is stopped."""
        self._closing.callback(close)
        if cancel:
            run: Run | None = self
            while run:
                run._cancels.append(cancel)
                run = run._parent

    @property
    def spares(self) -> SpareConnections | None:
        """A run that was stopped shares no connection, since a cancellation may still be on its way to the server."""
        return None if self._stopped else self._spares

    def scratch(self) -> Path:
        """A new folder that only its owner can read, removed when the run ends."""
        return self._closing.enter_context(scratch_folder())

    def engine_memory(self) -> int:
        """The memory limit to give an embedded engine."""
        return (self.memory_limit - _PYTHON_MEMORY) * _ENGINE_PERCENT // 100

    def spend(self, size: int) -> int:
        """Count the bytes that a statement will bill against ``--max-bytes``, and return how many are left."""
        if self._parent and self._parent.max_bytes is not None:
            return self._parent.spend(size)
        with self._spending:
            total = self._spent + size
            most = self.max_bytes or 0
            if total > most:
                cost = f"The next query would take the run to {total:,} bytes, over --max-bytes ({most:,})."
                raise TieoutError("limit", f"{cost} Raise it, or filter on a partition; --dry-run shows the cost.")
            self._spent = total
        return most - total

    def progress(self, message: str) -> None:
        if self._listener:
            self._listener(message)

    def seconds_left(self) -> float | None:
        if self._timeout is None:
            return None
        return min(max(0.0, self._timeout - (time.monotonic() - self._started)), threading.TIMEOUT_MAX)

    def check(self) -> None:
        """Raise if the run was stopped. Call it before anything that lasts, such as a write."""
        if self._parent:
            self._parent.check()
        if self._stopped:
            raise self._stopped
        if self.seconds_left() == 0:
            raise self._timed_out()

    def wait(self, seconds: float) -> None:
        """Sleep, but no longer than until the run is stopped."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, _WAKE_SECONDS))

    def do(self, work: Callable[[], T]) -> T:
        """Run ``work`` within the deadline."""
        return self.together([work])[0]

    def together(self, works: Sequence[Callable[[], T]]) -> list[T]:
        """Run each in a thread. The first error, the deadline or Ctrl-C cancels the rest, on their servers too.

        The caller only waits, so it stays responsive when a driver blocks or a server stops answering.
        """
        finished: SimpleQueue[BaseException | None] = SimpleQueue()
        results: list[T | None] = [None] * len(works)

        def attempt(at: int) -> None:
            try:
                results[at] = works[at]()
            except BaseException as error:
                finished.put(error)
            else:
                finished.put(None)

        threads = [_start(attempt, at) for at in range(len(works))]
        try:
            for _ in threads:
                if error := finished.get(timeout=self.seconds_left()):
                    raise error
        except Empty:
            self._stop(self._timed_out(), threads)
            raise self._timed_out() from None
        except BaseException as error:
            self._stop(error if isinstance(error, TieoutError) else TieoutError("cancelled", "Stopped."), threads)
            raise
        return cast(list[T], results)

    def _timed_out(self) -> TieoutError:
        message = f"The run passed --timeout ({self._timeout:g}s) and was cancelled. Raise it, or read less."
        return TieoutError("timeout", message)

    def _stop(self, reason: TieoutError, workers: Sequence[threading.Thread]) -> None:
        self._stopped = self._stopped or reason
        give_up = time.monotonic() + _GRACE_SECONDS
        for worker in workers:
            worker.join(_SETTLE_SECONDS)
        # A cancel that arrives just before its query starts is lost, so repeat it.
        while (busy := [worker for worker in workers if worker.is_alive()]) and time.monotonic() < give_up:
            cancelling = [_start(_quietly, cancel) for cancel in self._cancels]
            for thread in cancelling + busy:
                grace_left = max(0.0, give_up - time.monotonic())
                thread.join(min(_RECANCEL_SECONDS, grace_left))


def _start(target: Callable[[T], None], argument: T) -> threading.Thread:
    thread = threading.Thread(target=target, args=(argument,), daemon=True)
    thread.start()
    return thread


def _quietly(cancel: Callable[[], None]) -> None:
    # A cancel that fails must not hide the reason for stopping.
    with suppress(Exception):
        cancel()
