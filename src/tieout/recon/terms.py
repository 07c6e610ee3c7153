"""What a request asked for, as a result states it: its SQL, its parameters, and how files and times were read."""

from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING

from tieout.model.credentials import names_a_secret, without_credentials
from tieout.model.flags import flag_name
from tieout.model.reading import ReadFlags, listed
from tieout.recon.arguments import TRANSFORM_FLAGS, assigned, transforms_of
from tieout.recon.opening.needs import filters_of
from tieout.recon.opening.session import Session
from tieout.recon.request import ReconcileRequest
from tieout.recon.result import Parameter
from tieout.recon.roles import ROLES
from tieout.render.caveats import on_one_line

if TYPE_CHECKING:
    from tieout.sql.shown import ShownSql

_READING_FIELDS = (*(field.name for field in fields(ReadFlags)), "source_timezone", "target_timezone")
_REQUIREMENT_FIELDS = ("expect_rows", "min_rows", "expect_keys", "manifest")


class Terms:
    """Nothing that it gives holds a credential."""

    def __init__(self, request: ReconcileRequest, session: Session) -> None:
        self._request, self._session = request, session

    def query(self, role: int) -> str | None:
        text = self._session.queries.get(ROLES[role])
        return None if text is None else self._shown(text, role).text

    def where(self, role: int) -> str | None:
        texts = [self._shown(text, role).text for text in filters_of(self._request, ROLES[role]).values()]
        return " AND ".join(f"({text})" if len(texts) > 1 else text for text in texts) or None

    def transforms(self) -> Iterator[str]:
        for role, flag in enumerate(TRANSFORM_FLAGS):
            for name, expression in transforms_of(self._request, role).items():
                yield f"{flag} {name}={on_one_line(self._shown(str(expression), role).text)}"

    def parameters(self) -> Iterator[Parameter]:
        secret = {name for role in range(len(ROLES)) for sql in self._all_sql(role) for name in sql.secret_parameters}
        for name, value in assigned(self._request.param, "--param").items():
            holds_a_credential = without_credentials(str(value)) != str(value)
            if not self._request.show_params or name in secret or names_a_secret(name) or holds_a_credential:
                yield Parameter(name, None, withheld=True)
            else:
                yield Parameter(name, None if value is None else str(value), withheld=False)

    def reading(self) -> Iterator[str]:
        """The flags that say how files and naive times are read, as they would be typed."""
        for name in _READING_FIELDS:
            value = getattr(self._request, name)
            if value is True:
                yield flag_name(name)
            elif isinstance(value, int):
                yield from [f"{flag_name(name)} {value}"] if value else []
            else:
                yield from (f"{flag_name(name)} {_typed(text)}" for text in listed(value))

    def requirements(self) -> Iterator[str]:
        """The flags that hold the target against something other than the source."""
        for name in _REQUIREMENT_FIELDS:
            value = getattr(self._request, name)
            if name == "expect_keys" and self._session.ledger:
                value = self._session.ledger.label
            if value is not None:
                yield f"{flag_name(name)} {without_credentials(str(value))}"

    def _all_sql(self, role: int) -> list["ShownSql"]:
        query = self._session.queries.get(ROLES[role])
        texts = [*filters_of(self._request, ROLES[role]).values(), *transforms_of(self._request, role).values(), query]
        return [self._shown(str(text), role) for text in texts if text is not None]

    def _shown(self, text: str, role: int) -> "ShownSql":
        # That module loads the SQL parser, which most runs do not need.
        from tieout.sql.shown import shown_sql

        return shown_sql(text, self._session.datasets[role].engine.grammar)


def _typed(text: str) -> str:
    """Empty text and blanks would not be seen without quotes."""
    return text if text.split() == [text] and ";" not in text else f"'{text}'"
