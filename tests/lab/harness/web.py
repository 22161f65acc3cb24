"""HTTP to the lab's own servers: no proxy, and no redirect is followed."""

import http.client
import json
import ssl
import urllib.parse
from collections.abc import Mapping
from contextlib import closing
from typing import Any

Json = Any


class HttpError(OSError):
    """A server answered with something other than success."""

    def __init__(self, request: str, status: int, body: bytes) -> None:
        super().__init__(f"{request}: {status} {body[:600].decode(errors='replace')}")
        self.status = status
        self.body = body


def connect(url: str, tls: ssl.SSLContext | None = None) -> http.client.HTTPConnection:
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "https":
        return http.client.HTTPSConnection(parts.netloc, timeout=30, context=tls)
    return http.client.HTTPConnection(parts.netloc, timeout=30)


def exchange(
    connection: http.client.HTTPConnection,
    url: str,
    method: str = "GET",
    body: Json = None,
    headers: Mapping[str, str] | None = None,
) -> bytes:
    """Returns the reply's bytes as served, and leaves the connection open. A body is JSON."""
    parts = urllib.parse.urlsplit(url)
    sent = {"Accept": "application/json"}
    if body is not None:
        sent["Content-Type"] = "application/json"
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    payload = None if body is None else json.dumps(body).encode()
    try:
        connection.request(method, target, payload, {**sent, **(headers or {})})
        reply = connection.getresponse()
        content = reply.read()
    except http.client.HTTPException as error:
        raise OSError(f"{method} {url}: {error!r}") from error
    if reply.status >= http.client.MULTIPLE_CHOICES:
        raise HttpError(f"{method} {url}", reply.status, content)
    return content


def fetch(
    url: str,
    method: str = "GET",
    body: Json = None,
    headers: Mapping[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> bytes:
    """One exchange, on a connection of its own."""
    with closing(connect(url, tls)) as connection:
        return exchange(connection, url, method, body, headers)


def get_json(url: str) -> Json:
    return json.loads(fetch(url))
