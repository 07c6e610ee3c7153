"""Stops wrong data before it ships.

The names in ``__all__`` are the whole public API. They load on first use, which keeps start-up short.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tieout.model.errors import TieoutError as TieoutError
    from tieout.model.findings import Finding as Finding

__version__ = "0.1.0"

_HOMES = {
    "Finding": "model.findings",
    "TieoutError": "model.errors",
}
__all__ = [*_HOMES]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tieout' has no attribute {name!r}")
        return getattr(import_module(f"tieout.{_HOMES[name]}"), name)
