"""What every result of a check can do in Python: fail a test, print itself, draw itself, and write its reports.

Whatever renders a file is imported when it is used, since those libraries are slow to load.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tieout.model.errors import TieoutError
from tieout.render.lines import Line, as_text
from tieout.render.outcome import Json
from tieout.render.overwriting import write_page, write_report


class Reportable(ABC):
    @property
    @abstractmethod
    def passed(self) -> bool: ...

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def _command(self) -> str: ...

    @property
    @abstractmethod
    def _is_dry_run(self) -> bool: ...

    @abstractmethod
    def _lines(self, report: Json) -> Iterable[Line]:
        """What the command line prints above the verdict."""

    def _for_files(self) -> Json:
        return self.to_dict()

    def _page(self, report: Json) -> str:
        from tieout.render.notebook import to_page

        return to_page(self.passed, self.verdict, self._lines(report))

    def assert_passed(self) -> None:
        """Raise an ``AssertionError`` that holds the report, unless the check passed."""
        # This keeps pytest from showing this function in place of the test that called it.
        __tracebackhide__ = True
        if not self.passed:
            # A summary of failed tests has room for one line, so the verdict comes first as well.
            raise AssertionError(f"{as_text([Line(self.verdict)])}\n\n{self}")

    def write_html(self, path: str | Path) -> None:
        write_page(path, self._page(self._checked()))

    def write_markdown(self, path: str | Path) -> None:
        from tieout.render.markdown import to_markdown

        write_report(path, to_markdown(self._checked()))

    def write_junit(self, path: str | Path) -> None:
        from tieout.render.junit import to_junit

        write_report(path, to_junit(self._checked(), self._command))

    def _checked(self) -> Json:
        if self._is_dry_run:
            raise TieoutError("usage", "A dry run checks nothing, so it has no report to write.")
        return self._for_files()

    def _body(self) -> Iterable[Line]:
        return () if self._is_dry_run else self._lines(self.to_dict())

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return as_text([*self._body(), Line(self.verdict)])

    def _repr_html_(self) -> str:
        from tieout.render.notebook import to_fragment

        return to_fragment(self.passed, self.verdict, self._body())
