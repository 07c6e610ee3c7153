"""A Trino server on loopback, with the memory connector. It takes a password or a token on a second port, by HTTPS."""

import base64
import hashlib
import hmac
import json
import secrets
import socket
from contextlib import closing

import trustme

from tests.servers import PASSWORD, free_port
from tests.warehouses.servers import Warehouse

PLUGINS = ("memory", "password-authenticators")
PASSWORD_ROUNDS = 1000
# Each of these users is kept from a part of any table named t.
ACCESS_RULES = {
    "tables": [
        {"user": "no_grant", "table": "t", "privileges": []},
        {"user": "few_rows", "table": "t", "privileges": ["SELECT"], "filter": "id < 2"},
        {"user": "few_columns", "table": "t", "privileges": ["SELECT"], "columns": [{"name": "v", "allow": False}]},
        {"user": "masked", "table": "t", "privileges": ["SELECT"], "columns": [{"name": "v", "mask": "'x'"}]},
        {"privileges": ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]},
    ]
}


class Trino(Warehouse):
    tool = "trino"
    heap = "1500m"
    # Small tables gain nothing from Java's second compiler, from more threads, or from a plan that weighs costs.
    java_options = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn500m", "-XX:ReservedCodeCacheSize=256m")
    settings = (
        "task.concurrency=1",
        "query.max-hash-partition-count=1",
        "query.min-hash-partition-count=1",
        "enable-stats-calculator=false",
        "enable-dynamic-filtering=false",
        "optimizer.optimize-hash-generation=false",
    )
    stored = "256MB"

    def prepare(self):
        super().prepare()
        self.program = self.home / "opt/trino-server"
        self.secure_port = free_port()
        (self.folder / "plugin").mkdir()
        for name in PLUGINS:
            (self.folder / "plugin" / name).symlink_to(self.program / "plugin" / name)
        self.write("etc/catalog/memory.properties", "connector.name=memory", f"memory.max-data-per-node={self.stored}")
        self.write("etc/access-control.properties", "access-control.name=file", "security.config-file=etc/rules.json")
        self.write("etc/rules.json", json.dumps(ACCESS_RULES))
        # Java looks names up in this file alone, and so never asks a name server.
        self.write("etc/hosts", f"127.0.0.1 localhost {socket.gethostname()}")
        self.write(
            "etc/config.properties",
            "node.environment=test",
            "node.bind-ip=127.0.0.1",
            "node.internal-address=127.0.0.1",
            f"http-server.http.port={self.port}",
            f"discovery.uri=http://127.0.0.1:{self.port}",
            "http-server.log.enabled=false",
            "web-ui.enabled=false",
            "tracing.enabled=false",
            "query.max-history=20",
            "query.min-expire-age=10s",
            # Five times a second the server looks at every task that it remembers.
            "task.info.max-age=10s",
            *self.prepare_sign_in(),
            *self.settings,
        )

    def prepare_sign_in(self):
        """Write a certificate, a password and a key for tokens, and return the settings that name them."""
        authority, self.authority_file = trustme.CA(), self.folder / "authority.pem"
        authority.cert_pem.write_to_path(self.authority_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.folder / "etc/server.pem")
        salt, self.token_key = secrets.token_bytes(16), secrets.token_bytes(32)
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, PASSWORD_ROUNDS, 64)
        self.write("etc/passwords", f"tester:{PASSWORD_ROUNDS}:{salt.hex()}:{hashed.hex()}")
        self.write(
            "etc/password-authenticator.properties",
            "password-authenticator.name=file",
            "file.password-file=etc/passwords",
        )
        self.write("etc/token.key", base64.b64encode(self.token_key).decode())
        return [
            "http-server.https.enabled=true",
            f"http-server.https.port={self.secure_port}",
            "http-server.https.keystore.path=etc/server.pem",
            "http-server.authentication.type=PASSWORD,JWT",
            "http-server.authentication.jwt.key-file=etc/token.key",
            "http-server.authentication.allow-insecure-over-http=true",
            f"internal-communication.shared-secret={secrets.token_hex()}",
        ]

    def write(self, name, *lines):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("\n".join(lines))

    def command(self):
        return [
            self.home / "bin/java",
            f"-Xmx{self.heap}",
            *self.java_options,
            "-Djdk.attach.allowAttachSelf=true",
            "-Djdk.net.hosts.file=etc/hosts",
            f"-Djava.io.tmpdir={self.folder}",
            # The server's own zone is one that tieout must not take for UTC.
            "-Duser.timezone=Asia/Kolkata",
            "-Dconfig=etc/config.properties",
            *("-cp", f"{self.program}/lib/*", "io.trino.server.TrinoServer"),
        ]

    def connect(self, schema="default"):
        """The port opens well before the server can run a query, so one is tried."""
        connection = self.client(schema)
        with closing(connection.cursor()) as cursor:
            cursor.execute("SELECT COUNT(*) FROM information_schema.schemata").fetchall()
        return connection

    def client(self, schema):
        from trino.dbapi import connect

        return connect("127.0.0.1", self.port, "tester", catalog="memory", schema=schema, timezone="UTC")

    def token(self, user):
        """A JSON web token that the server accepts for this user."""
        signed = b".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "HS256"}, {"sub": user}))
        return (signed + b"." + _encoded(hmac.digest(self.token_key, signed, "sha256"))).decode()

    def url(self, schema):
        return f"trino://tester@127.0.0.1:{self.port}/memory/{schema}"


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")
