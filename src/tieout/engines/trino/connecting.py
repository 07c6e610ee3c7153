"""From a Trino URL to a connection of the client. The options have the names that its SQLAlchemy URLs give them."""

import json
from typing import Any
from urllib.parse import urlsplit

import requests
from trino.auth import Authentication, BasicAuthentication, JWTAuthentication
from trino.dbapi import Connection as Client

from tieout.model.connection import Connection
from tieout.model.errors import TieoutError

_CREDENTIAL_OPTIONS = ("password", "access_token", "cert", "key")
_OPTIONS = ("user", *_CREDENTIAL_OPTIONS, "http_scheme", "verify", "roles", "session_properties")
_HTTP_PORT = 8080
_HTTPS_PORT = 443
_USUAL_HTTPS_PORTS = (_HTTPS_PORT, 8443)
_DEFAULT_SCHEMA = "default"
_NAME = "tieout"


class _Session(requests.Session):
    """The server names the address of each further page of a result, and behind a proxy it may name a plain one."""

    def __init__(self, *, is_secure: bool) -> None:
        super().__init__()
        self._is_secure = is_secure
        # With no sign-in of its own, a session would send a password that it finds in ~/.netrc.
        self.auth = lambda request: request

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        must_be_secure = self._is_secure or "Authorization" in request.headers
        if must_be_secure and urlsplit(request.url or "").scheme != "https":
            problem = "The Trino server told tieout to go on over plain HTTP, which would expose the sign-in."
            advice = "If it is behind a proxy, set http-server.process-forwarded=true on it."
            raise TieoutError("connection", f"{problem} {advice}")
        # By itself, requests lets REQUESTS_CA_BUNDLE overrule what the URL says.
        if self.verify is not True:
            options["verify"] = self.verify
        return super().send(request, **options)


def catalog_and_schema(place: Connection) -> tuple[str, str]:
    """Both are in lower case, as all of Trino's names are."""
    match place.path:
        case (catalog,):
            return catalog.lower(), _DEFAULT_SCHEMA
        case (catalog, schema):
            return catalog.lower(), schema.lower()
    raise TieoutError("usage", "After its host, a Trino URL names a catalog and a schema, as in /hive/sales.")


def open_client(place: Connection) -> Client:
    """Nothing is sent until the first statement."""
    if not set(place.options) <= set(_OPTIONS):
        raise TieoutError("usage", f"The Trino URL has a parameter that is none of these: {', '.join(_OPTIONS)}.")
    catalog, schema = catalog_and_schema(place)
    is_secure = _is_secure(place)
    session = _Session(is_secure=is_secure)
    session.verify = _verification(place.options.get("verify", "true"))
    if certificate := place.options.get("cert"):
        session.cert = (certificate, place.options.get("key", certificate))
    host = f"[{place.host}]" if ":" in place.host else place.host
    return Client(
        host=host,
        port=urlsplit(place.url).port or (_HTTPS_PORT if is_secure else _HTTP_PORT),
        http_scheme="https" if is_secure else "http",
        http_session=session,
        user=place.user,
        auth=_sign_in(place),
        roles=_mapping(place, "roles"),
        catalog=catalog,
        schema=schema,
        session_properties=_mapping(place, "session_properties"),
        source=_NAME,
        client_tags=[_NAME],
        timezone="UTC",
        # The language decides how the function format writes a number.
        http_headers={"X-Trino-Language": "en-US"},
        # Values go with their statement, and not in a header, whose size is bounded.
        legacy_prepared_statements=False,
        # Results come from the server itself, and never by way of a bucket.
        encoding=None,  # type: ignore[arg-type]
    )


def _is_secure(place: Connection) -> bool:
    has_credential = bool(place.password) or any(name in place.options for name in _CREDENTIAL_OPTIONS)
    match place.options.get("http_scheme"):
        case None:
            return has_credential or "verify" in place.options or place.port in _USUAL_HTTPS_PORTS
        case "https":
            return True
        case "http" if not has_credential:
            return False
        case "http":
            advice = "Remove http_scheme=http from the Trino URL."
            raise TieoutError("usage", f"tieout sends no password or token over plain HTTP. {advice}")
    raise TieoutError("usage", "In a Trino URL, http_scheme is http or https.")


def _sign_in(place: Connection) -> Authentication | None:
    token = place.options.get("access_token")
    if token and place.password:
        raise TieoutError("usage", "The Trino URL has both a password and an access_token. Remove one.")
    # A token and a certificate each name their user.
    if not (place.user or token or "cert" in place.options):
        raise TieoutError("usage", "Name a user in the Trino URL, with an @ between it and the host.")
    if token:
        return JWTAuthentication(token)
    return BasicAuthentication(place.user or "", place.password) if place.password else None


def _verification(option: str) -> bool | str:
    """Whether to check the server's certificate, or the file of the authorities to check it by."""
    return {"true": True, "false": False}.get(option.lower(), option.strip('"'))


def _mapping(place: Connection, option: str) -> dict[str, str]:
    try:
        return dict(json.loads(place.options.get(option, "{}")).items())
    except (ValueError, AttributeError):
        raise TieoutError("usage", f'In a Trino URL, {option} is JSON such as {{"name": "value"}}.') from None
