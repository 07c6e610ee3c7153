"""The report files that a command was asked to write."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tieout.model.errors import TieoutError
from tieout.render.overwriting import (
    has_content,
    require_free_for_a_page,
    require_free_for_a_report,
    write_page,
    write_report,
)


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
        for path in filter(None, (self.junit, self.markdown)):
            require_free_for_a_report(path)

    def withdraw_earlier(self) -> None:
        """A run that is killed can write nothing, so an earlier run's reports are replaced before it begins."""
        earlier = (path if path and has_content(path) else None for path in (self.junit, self.markdown, self.html))
        unfinished = TieoutError("cancelled", "The run has not finished: it is still going, or it was killed.")
        ReportFiles(self.command, *earlier).write_error(unfinished)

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

            write_report(self.junit, to_junit(result, self.command))

    def _write_markdown(self, result: Mapping[str, Any]) -> None:
        if self.markdown is not None:
            from tieout.render.markdown import to_markdown

            write_report(self.markdown, to_markdown(result))

    def _write_html(self, result: Mapping[str, Any]) -> None:
        if self.html is not None:
            from tieout.render.signoff import to_signoff

            write_page(self.html, to_signoff(result))
