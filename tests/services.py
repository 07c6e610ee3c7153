"""Stand-ins on loopback for the services that tieout talks to over HTTP."""

import json
import os
import shutil
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.servers import require

ROOT = Path(__file__).parents[1]


def tool(name, program, folder="bin"):
    """A program that .ci/tools/<name>.sh installs."""
    path = os.pathsep.join([str(ROOT / ".venvs" / name / folder), os.environ["PATH"]])
    return require(shutil.which(program, path=path), f"{program}: run .ci/tools/{name}.sh")


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint:
    """Records each request. It answers with what is in ``script``, as (status, body, headers), then with ``answer``."""

    def __init__(self):
        self.requests, self.script = [], []
        self.closed, lock = threading.Event(), threading.Lock()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Received(self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body)
                with lock:
                    endpoint.requests.append(request)
                    answer = endpoint.script.pop(0) if endpoint.script else endpoint.answer(request)
                if answer == "silence":
                    endpoint.closed.wait()
                    return
                status, content, headers = answer
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_PUT = do_POST = do_PATCH = respond

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.request_queue_size = 64
        self.server.server_bind()
        self.server.server_activate()
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        return 200, {}, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()


class GitHub(Endpoint):
    """The comments of pull request 7 of acme/shop: oldest first, in pages, each of at most 65,536 characters."""

    token = "token-planted"

    def __init__(self):
        super().__init__()
        self.comments = []

    def add(self, body, author="User"):
        id = len(self.comments) + 1
        user = {"type": author, "login": author.lower()}
        self.comments.append({"id": id, "body": body, "user": user, "html_url": f"{self.url}/pull/7#comment-{id}"})
        return self.comments[-1]

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}, {}
        if request.body and len(request.json["body"]) > 65_536:
            return 422, {}, {}
        match request.method, request.path.removeprefix("/repos/acme/shop/issues/").split("/"):
            case "GET", ["7", "comments"]:
                size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
                return 200, self.comments[(page - 1) * size : page * size], {}
            case "POST", ["7", "comments"]:
                return 201, self.add(request.json["body"], "Bot"), {}
            case "PATCH", ["comments", id]:
                self.comments[int(id) - 1]["body"] = request.json["body"]
                return 200, self.comments[int(id) - 1], {}
        return 403, {}, {}
