"""Objects on s3://, gs:// and az://: downloads, and uploads that never overwrite an unseen version."""

import io
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tieout.model.errors import ErrorType, TieoutError

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta
    from obstore.store import GCSStore, ObjectStore

_URL = re.compile(r"(?P<scheme>s3|gs|az)://(?P<bucket>[\w.-]+)/(?P<key>[^/].*)", re.IGNORECASE | re.ASCII)
_WILDCARD = re.compile(r"[*?\[]")
_AZURE_CREDENTIAL = re.compile(r"AZURE_\w*(_KEY|_SECRET|_TOKEN|_TOKEN_FILE|_EMULATOR|_SIGNATURE|_TYPE|_CLI)")
_OPTION_OR_ODD_FOLDER = re.compile(r"\?.*=|/\.{0,2}(/|$)")
"""A query string, which may hold a credential, or a part of the path that is empty, ``.`` or ``..``."""
_environment_lock = threading.Lock()

_NO_SUCH_BUCKET = "NoSuchBucket|ContainerNotFound"
# obstore has no exception class for most failures, so its message is searched for these patterns. It is never shown.
_FAILURES: list[tuple[str, ErrorType, str]] = [
    (_NO_SUCH_BUCKET, "not_found", "its bucket does not exist. Check the name, or create it"),
    ("^PermissionDenied|403 Forbidden", "permission", "access was denied. Check the credentials and their rights"),
    (
        "^Unauthenticated|401 Unauthorized|RefreshError|OAuthError|CredentialsError|token request",
        "authentication",
        "the sign-in failed. Check the cloud credentials in the environment",
    ),
    ("without LOCATION", "config", "its bucket is in another region. Set AWS_REGION"),
    ("Account must be specified", "config", "no account is named. Set AZURE_STORAGE_ACCOUNT_NAME"),
    (
        "BadScheme",
        "config",
        "the endpoint is not https. To allow that, set AWS_ALLOW_HTTP (or AZURE_, GOOGLE_) to true",
    ),
    ("^Precondition", "data", "it was replaced while it was read. Run again"),
    ("^FileNotFound", "not_found", "it does not exist. Check the URL"),
    ("", "connection", "the request failed. Check the network, the endpoint and the cloud credentials"),
]


@dataclass(frozen=True)
class Version:
    """One state of an object. S3 and Azure know it by its tag, GCS by its version."""

    e_tag: str | None
    version: str | None


def is_bucket_url(name: str) -> bool:
    return name.lower().startswith(("s3://", "gs://", "az://"))


class RemoteObject(io.RawIOBase):
    """An object as a file that can be read in parts. Each read is a request, which fails if the object has changed."""

    def __init__(self, store: "ObjectStore", root: str, found: "ObjectMeta") -> None:
        self._store, self._key, self._tag, self._position = store, found["path"], found["e_tag"], 0
        self.url, self.size, self.modified = f"{root}/{found['path']}", found["size"], found["last_modified"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}[whence]
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        end = self.size if size is None or size < 0 else min(self.size, self._position + size)
        start, self._position = self._position, max(self._position, end)
        return b"".join(self.chunks(start, end))

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        options: Any = {"if_match": self._tag} if self._tag else {}
        if (start, end) != (0, self.size):
            options["range"] = (start, end)
        if start < end:
            with _in_our_words("read", self.url):
                yield from map(bytes, self._store.get(self._key, options=options).stream())

    def save(self, path: Path, parts: Sequence[tuple[int, int]] | None = None) -> None:
        """Copy it to a file of the same size. With ``parts``, the bytes outside those ranges are left as zeros."""
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.truncate(self.size)
                for start, end in [(0, self.size)] if parts is None else parts:
                    file.seek(start)
                    file.writelines(self.chunks(start, end))
        except OSError as error:
            raise TieoutError("file", f"Cannot save a download in {path.parent}: {error.strerror}.") from None


def open_object(url: str) -> RemoteObject:
    """It raises the client's own error."""
    scheme, bucket, key = split_url(url)
    store = _open(scheme, bucket)
    return RemoteObject(store, f"{scheme}://{bucket}", store.head(key))


def list_matching(url: str) -> list[RemoteObject]:
    """The objects that a URL or glob names, in name order. No match is an error."""
    scheme, bucket, pattern = split_url(url)
    with _in_our_words("read", url):
        store = _open(scheme, bucket)
        if wildcard := _WILDCARD.search(pattern):
            fixed_folder, _, _ = pattern[: wildcard.start()].rpartition("/")
            listed = [found for page in store.list(fixed_folder or None) for found in page]
            chosen = sorted((found for found in listed if matches(found["path"], pattern)), key=itemgetter("path"))
        else:
            # Unlike a HEAD request, this one says why it failed. Its body is never read.
            chosen = [store.get(pattern).meta]
    if not chosen:
        raise TieoutError("not_found", f"No object matches {url}. Check the pattern.")
    return [RemoteObject(store, f"{scheme}://{bucket}", found) for found in chosen]


class RemoteFile:
    """One object that several writers may replace."""

    def __init__(self, url: str) -> None:
        self.url = url
        scheme, bucket, self._key = split_url(url)
        with _in_our_words("open", url):
            self._store = _open(scheme, bucket)

    def download(self, path: Path) -> Version | None:
        """Copy the object to a path. None means that the bucket answered, and has no such object."""
        with _in_our_words("read", self.url):
            try:
                result = self._store.get(self._key)
            except FileNotFoundError as error:
                if says_no_such_bucket(error):
                    raise
                return None
            version = Version(result.meta["e_tag"], result.meta["version"])
            _save(result, path)
            return version

    def upload(self, path: Path, replacing: Version | None) -> bool:
        """Replace that version, or create the object. False means that another writer came first."""
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        mode: Any = {name: value for name, value in vars(replacing).items() if value} if replacing else "create"
        with _in_our_words("write", self.url):
            try:
                self._store.put(self._key, path.read_bytes(), mode=mode, use_multipart=False)
            except (AlreadyExistsError, PreconditionError):
                return False
        return True


def split_url(url: str) -> tuple[str, str, str]:
    """The scheme, bucket and key."""
    parts = _URL.fullmatch(url)
    if not parts or _OPTION_OR_ODD_FOLDER.search(f"/{parts['key']}") or not url.isprintable():
        message = "Write a bucket URL as s3://bucket/path/file (or gs://, az://), with credentials in the environment."
        raise TieoutError("usage", message)
    return parts["scheme"].lower(), parts["bucket"], parts["key"]


def matches(key: str, pattern: str) -> bool:
    """Whether a glob matches as it would on disk: only ``**`` crosses a slash."""
    return _match_parts(key.split("/"), pattern.split("/"))


def _match_parts(parts: Sequence[str], globs: Sequence[str]) -> bool:
    if not parts or not globs:
        return not parts and not globs
    if globs[0] == "**":
        return len(globs) == 1 or _match_parts(parts, globs[1:]) or _match_parts(parts[1:], globs)
    return fnmatchcase(parts[0], globs[0]) and _match_parts(parts[1:], globs[1:])


def _save(result: "GetResult", path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(result.stream())
    except OSError as error:
        # An error with no number comes from the download, and not from the disk.
        if error.errno is None:
            raise
        raise TieoutError("file", f"Cannot save a download in {path.parent}: {error.strerror}.") from None


def _client(cloud: str) -> dict[str, Any]:
    # obstore ignores ALLOW_HTTP once it is given options. Its default timeout covers a whole download.
    allow_http = os.environ.get(f"{cloud}_ALLOW_HTTP", "").lower() in ("1", "true", "yes", "on")
    return {
        "client_options": {"allow_http": allow_http, "timeout": "1d", "read_timeout": "30s"},
        "retry_config": {"max_retries": 4, "retry_timeout": timedelta(seconds=60)},
    }


def _open(scheme: str, bucket: str) -> "ObjectStore":
    from obstore.store import AzureStore, S3Store

    if scheme == "s3":
        return S3Store(bucket, **_client("AWS"))
    if scheme == "gs":
        return _open_google(bucket)
    # All that azure/login leaves behind is a session of the az program.
    profile = Path(os.environ.get("AZURE_CONFIG_DIR", "~/.azure"), "azureProfile.json").expanduser()
    has_a_credential = any(map(_AZURE_CREDENTIAL.fullmatch, os.environ))
    if shutil.which("az") and profile.exists() and not has_a_credential:
        return AzureStore(bucket, use_azure_cli=True, **_client("AZURE"))
    return AzureStore(bucket, **_client("AZURE"))


def _open_google(bucket: str) -> "GCSStore":
    from obstore.store import GCSStore

    with _environment_lock:
        key_file = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
        if not key_file:
            return GCSStore(bucket, **_client("GOOGLE"))

        import google.auth
        from obstore.auth.google import GoogleCredentialProvider

        credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        # obstore rejects the kind of file that an OIDC sign-in leaves, and reads it even when given a provider.
        del os.environ["GOOGLE_APPLICATION_CREDENTIALS"]
        try:
            return GCSStore(bucket, credential_provider=GoogleCredentialProvider(credentials), **_client("GOOGLE"))
        finally:
            os.environ["GOOGLE_APPLICATION_CREDENTIALS"] = key_file


@contextmanager
def _in_our_words(verb: str, url: str) -> Iterator[None]:
    try:
        yield
    except TieoutError:
        raise
    except Exception as error:
        raise failure(verb, url, error) from None


def says_no_such_bucket(error: Exception) -> bool:
    return bool(re.search(_NO_SUCH_BUCKET, str(error)))


def failure(verb: str, url: str, error: Exception) -> TieoutError:
    name = type(error).__name__
    kind, cause = next((kind, cause) for sign, kind, cause in _FAILURES if re.search(sign, f"{name} {error}"))
    return TieoutError(kind, f"Cannot {verb} {url}: {cause}.", name)
