"""An emulator of each cloud's buckets. Each gives an ``environment`` with its own address and dummy credentials."""

import base64
import hmac
import itertools
import os
import socket
from email.utils import formatdate
from typing import ClassVar
from xml.sax.saxutils import escape

import requests

from tests.servers import Server
from tests.services import Endpoint, tool

_numbers = itertools.count()


class _Emulator(Server):
    run_as: ClassVar = {}

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port))


class S3(_Emulator):
    def prepare(self):
        self.program = tool("moto", "moto_server")
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "secret-planted",
        }

    def command(self):
        return [self.program, "-H127.0.0.1", f"-p{self.port}"]

    def create(self, bucket):
        requests.put(f"{self.url}/{bucket}").raise_for_status()
        return f"s3://{bucket}"


class Azure(_Emulator):
    # Azurite's built-in account, with its published key.
    account = "devstoreaccount1"
    key = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="

    def prepare(self):
        self.program = tool("azurite", "azurite-blob", "node_modules/.bin")
        self.url = f"http://127.0.0.1:{self.port}/{self.account}"
        self.environment = {
            "AZURE_STORAGE_ENDPOINT": self.url,
            "AZURE_ALLOW_HTTP": "true",
            "AZURE_STORAGE_ACCOUNT_NAME": self.account,
            "AZURE_STORAGE_ACCOUNT_KEY": self.key,
        }

    def command(self):
        options = ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
        return [self.program, "--blobHost", "127.0.0.1", "--blobPort", str(self.port), *options]

    def create(self, bucket):
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        signed = ["PUT", *[""] * 11, *(f"{name}:{value}" for name, value in headers.items())]
        signed += [f"/{self.account}/{self.account}/{bucket}", "restype:container"]
        signature = base64.b64encode(hmac.digest(base64.b64decode(self.key), "\n".join(signed).encode(), "sha256"))
        headers["Authorization"] = f"SharedKey {self.account}:{signature.decode()}"
        requests.put(f"{self.url}/{bucket}?restype=container", headers=headers).raise_for_status()
        return f"az://{bucket}"


class Google(Endpoint):
    """The XML API's get, list and put with x-goog-if-generation-match, and the exchange of an OIDC token."""

    def __init__(self):
        super().__init__()
        self.buckets, self.read_only = {}, set()
        self.environment = {
            "GOOGLE_BASE_URL": self.url,
            "GOOGLE_ALLOW_HTTP": "true",
            "GOOGLE_BEARER_TOKEN": "access-planted",
            "NO_GCE_CHECK": "true",
        }

    def create(self, bucket):
        self.buckets[bucket] = {}
        return f"gs://{bucket}"

    def answer(self, request):
        if request.path == "/token":
            granted = {"access_token": "access-planted", "expires_in": 3600}
            return (200, granted, {}) if b"oidc-planted" in request.body else (400, {"error": "invalid_grant"}, {})
        bucket, _, key = request.path[1:].partition("/")
        refused = request.method == "PUT" and bucket in self.read_only
        if refused or request.headers["Authorization"] != "Bearer access-planted":
            return _error(403, "AccessDenied")
        if (objects := self.buckets.get(bucket)) is None:
            return _error(404, "NoSuchBucket")
        if not key:
            return 200, _listing(objects, request.query.get("prefix", "")), {}
        generation, content = objects.get(key, (0, None))
        if request.method == "PUT":
            if int(request.headers.get("x-goog-if-generation-match", generation)) != generation:
                return _error(412, "PreconditionFailed")
            generation, content = generation + 1, b""
            objects[key] = generation, request.body
        if content is None:
            return _error(404, "NoSuchKey")
        modified = formatdate(usegmt=True)
        return 200, content, {"x-goog-generation": generation, "ETag": f'"{generation}"', "Last-Modified": modified}


def _error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode(), {}


def _listing(objects, prefix):
    entries = [
        f"<Contents><Key>{escape(key)}</Key><Size>{len(content)}</Size>"
        "<LastModified>2030-01-01T00:00:00Z</LastModified></Contents>"
        for key, (_, content) in objects.items()
        if key.startswith(prefix)
    ]
    return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()


def new_bucket(cloud, monkeypatch):
    """An empty bucket's URL, with the environment cleared of real credentials and pointed at the emulator."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")):
            monkeypatch.delenv(name)
    for name, value in cloud.environment.items():
        monkeypatch.setenv(name, value)
    return cloud.create(f"bucket{next(_numbers)}")
