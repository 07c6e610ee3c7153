"""What a package needs to add an engine: a class to implement, and the laws to test it by.

It registers its subclass of ``Reader`` in the entry point group ``tieout.engines``, under the scheme of its URLs.
"""

from tieout.engines.plugin.reader import Reader
from tieout.plugins.laws import check_laws

__all__ = ["Reader", "check_laws"]
