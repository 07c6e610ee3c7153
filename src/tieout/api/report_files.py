"""The report files that a command was asked to write."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tieout.model.errors import TieoutError
from tieout.model.output import write_text
from tieout.render.page_file import require_free_for_a_page, write_page


@dataclass(frozen=True)
class ReportFiles:
    """What renders a file is imported only when it is used, since those libraries are slow to load."""

    command: str
    junit: str | None = None
    markdown: str | None = None
    html: str | None = None

    def check_paths(self) -> None:
        """Refuse before a long run what would be refused after it."""
        if self.html is not None:
            require_free_for_a_page(self.html)

    def write(self, result: Mapping[str, Any]) -> None:
        for write in (self._write_junit, self._write_markdown, self._write_html):
            write(result)

    def write_error(self, error: TieoutError) -> None:
        """Replace an earlier run's reports, which may be green. One that cannot be written does not stop the rest."""
        for write in (self._write_junit, self._write_markdown, self._write_html):
            with suppress(TieoutError):
                write({"passed": False, "error": error.to_dict()})

    def _write_junit(self, result: Mapping[str, Any]) -> None:
        if self.junit is not None:
            from tieout.render.junit import to_junit

            write_text(self.junit, to_junit(result, self.command))

    def _write_markdown(self, result: Mapping[str, Any]) -> None:
        if self.markdown is not None:
            from tieout.render.markdown import to_markdown

            write_text(self.markdown, to_markdown(result))

    def _write_html(self, result: Mapping[str, Any]) -> None:
        if self.html is not None:
            from tieout.render.signoff import to_signoff

            write_page(self.html, to_signoff(result))
