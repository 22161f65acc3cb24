"""A master's API on 127.0.0.1, which counts what it is asked for."""

import contextlib
import threading
from collections import Counter
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Protocol
from urllib.parse import parse_qsl, urlsplit

from harness.process import free_port

Query = Mapping[str, str]


class GeneratedCluster(Protocol):
    description: str
    nodes: int
    waiting_jobs: int

    def flags(self, url: str, directory: Path) -> list[str]:
        """What points the agent at this cluster."""

    def reply(self, path: str, query: Query) -> bytes | None:
        """None is a 404."""


class Server(ThreadingHTTPServer):
    def __init__(self, cluster: GeneratedCluster) -> None:
        super().__init__(("127.0.0.1", free_port()), _Handler)
        self.cluster = cluster
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: Counter[str] = Counter()
        self.bytes_sent = 0
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.requests[url.path] += 1
        if "watch" in query:
            self._answer(HTTPStatus.OK, {"Transfer-Encoding": "chunked"})
            self.server.closing.wait()
            return
        body = self.server.cluster.reply(url.path, query) or b""
        status = HTTPStatus.OK if body else HTTPStatus.NOT_FOUND
        self.server.bytes_sent += len(body)
        self._answer(status, {"Content-Length": str(len(body))})
        self.wfile.write(body)

    def handle(self) -> None:
        # The agent is killed in mid-request when a part ends.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _answer(self, status: HTTPStatus, headers: Mapping[str, str]) -> None:
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
