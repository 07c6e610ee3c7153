"""What every request that reads a database may carry."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Request:
    connection: str | None = field(default=None, repr=False)
    timeout: str | float | None = None
    dry_run: bool = False
    memory_limit: str | int | None = None
    max_bytes: str | int | None = None


def takes(request: Callable[P, R]) -> Callable[[Callable[[R], T]], Callable[P, T]]:
    """Give a function of one request the request's own typed arguments, so that they are declared once."""

    def decorate(function: Callable[[R], T]) -> Callable[P, T]:
        @functools.wraps(function)
        def verb(*args: P.args, **kwargs: P.kwargs) -> T:
            return function(request(*args, **kwargs))

        signature = inspect.signature(request).replace(return_annotation=function.__annotations__["return"])
        verb.__dict__["__signature__"] = signature
        return verb

    return decorate
