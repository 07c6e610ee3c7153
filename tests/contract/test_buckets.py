import json
import os

import pytest

from tests.clouds import S3, Azure, Google, new_bucket
from tests.services import Endpoint
from tieout import TieoutError
from tieout.buckets import RemoteFile, list_matching
from tieout.sources.files import downloaded


@pytest.fixture(params=[S3, Google, Azure])
def bucket(request, server_of, monkeypatch):
    return new_bucket(server_of(request.param), monkeypatch)


@pytest.fixture
def put(tmp_path):
    def upload(url, text, replacing=None):
        (tmp_path / "upload").write_text(text)
        return RemoteFile(url).upload(tmp_path / "upload", replacing)

    return upload


def test_an_upload_replaces_only_the_version_that_was_read(bucket, put, tmp_path):
    url, copy = f"{bucket}/team a/profiles.db", tmp_path / "copy"
    assert RemoteFile(url).download(copy) is None
    assert put(url, "first")
    assert not put(url, "a second creation")
    version = RemoteFile(url).download(copy)
    assert put(url, "second", version)
    assert not put(url, "from a stale copy", version)
    assert RemoteFile(url).download(copy) != version
    assert copy.read_text() == "second"


def test_a_glob_fetches_its_matches_under_their_own_names(bucket, put, tmp_path):
    for key in ("in/day=2/part.csv", "in/day=1/part.csv", "in/top.csv", "in/top.json", "inner/part.csv"):
        put(f"{bucket}/{key}", key)

    def fetched(pattern):
        found = [downloaded(one, tmp_path / str(at)) for at, one in enumerate(list_matching(f"{bucket}/{pattern}"))]
        assert all(one.name.endswith(f"/{one.path.name}") and one.size == one.path.stat().st_size for one in found)
        return [one.path.read_text() for one in found]

    assert fetched("in/top.csv") == fetched("in/*.csv") == ["in/top.csv"]
    assert fetched("in/**/*.csv") == ["in/day=1/part.csv", "in/day=2/part.csv", "in/top.csv"]
    assert fetched("in*/p?rt.csv") == ["inner/part.csv"]
    for absent in ("in/*.parquet", "in/other.csv"):
        with pytest.raises(TieoutError) as error:
            fetched(absent)
        assert error.value.type == "not_found"


def test_a_missing_bucket_is_not_a_missing_object(bucket, tmp_path):
    with pytest.raises(TieoutError, match="bucket does not exist"):
        RemoteFile(f"{bucket}-typo/profiles.db").download(tmp_path / "copy")


@pytest.mark.parametrize(("cloud", "variable"), [(Google, "GOOGLE_BEARER_TOKEN"), (Azure, "AZURE_STORAGE_ACCOUNT_KEY")])
@pytest.mark.parametrize("key", ["a.csv", "*.csv"])
def test_wrong_credentials_are_named_and_not_shown(cloud, variable, key, server_of, monkeypatch, tmp_path):
    bucket = new_bucket(server_of(cloud), monkeypatch)
    monkeypatch.setenv(variable, "d3Jvbmc=")
    with pytest.raises(TieoutError, match="access was denied") as error:
        list_matching(f"{bucket}/{key}")
    assert "d3Jvbmc" not in error.value.message


@pytest.mark.parametrize(
    "url", ["s3://bucket", "s3://b/a/", "s3://id:planted@b/a", "az://b/a?sig=planted", "gs://b/../a"]
)
def test_a_malformed_url_is_refused_without_its_secret(url, server_of, monkeypatch):
    new_bucket(server_of(Google), monkeypatch)
    with pytest.raises(TieoutError, match="Write a bucket URL") as error:
        RemoteFile(url)
    assert "planted" not in error.value.message


def test_the_file_that_googles_oidc_sign_in_leaves_is_used(server_of, monkeypatch, put, tmp_path):
    google = server_of(Google)
    bucket = new_bucket(google, monkeypatch)
    credentials = {
        "type": "external_account",
        "audience": "pool",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": f"{google.url}/token",
        "credential_source": {"file": str(tmp_path / "oidc")},
    }
    (tmp_path / "credentials.json").write_text(json.dumps(credentials))
    (tmp_path / "oidc").write_text("oidc-planted")
    monkeypatch.delenv("GOOGLE_BEARER_TOKEN")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "credentials.json"))
    assert put(f"{bucket}/a", "text")

    (tmp_path / "oidc").write_text("expired")
    with pytest.raises(TieoutError, match="sign-in failed"):
        put(f"{bucket}/b", "text")


def test_the_session_that_azures_sign_in_leaves_is_used(server_of, monkeypatch, tmp_path):
    bucket = new_bucket(server_of(Azure), monkeypatch)
    token = {"accessToken": "from-az", "tokenType": "Bearer", "expiresOn": "2099-01-01 00:00:00.000000"}
    (tmp_path / "az").write_text(f"#!/bin/sh\necho '{json.dumps(token)}'")
    (tmp_path / "az").chmod(0o700)
    (tmp_path / "azureProfile.json").touch()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("AZURE_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    # Azurite takes a token over TLS only.
    with Endpoint() as storage:
        storage.script = [(404, b"", {})]
        monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", storage.url)
        monkeypatch.setenv("AZURE_MSI_ENDPOINT", storage.url)
        assert RemoteFile(f"{bucket}/a").download(tmp_path / "copy") is None
    assert storage.requests[0].headers["Authorization"] == "Bearer from-az"
