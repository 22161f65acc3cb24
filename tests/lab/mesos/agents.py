"""Simulated agents. They speak the real master-agent protocol and run nothing.

A task's command picks its fate: `sleep N` finishes after N seconds, `fail N` fails after N
seconds, `stage` never starts, and anything else runs on. Field numbers are those of Mesos'
mesos.proto and messages.proto.
"""

import contextlib
import http.client
import re
import socketserver
import threading
import time
import uuid
from collections.abc import Sequence
from enum import IntEnum

from harness.process import free_port
from mesos.protobuf import encode, field

MULTI_ROLE, HIERARCHICAL_ROLE, RESERVATION_REFINEMENT = 1, 2, 3
SCALAR, RANGES = 0, 1
STATIC_RESERVATION = 1
SOURCE_EXECUTOR = 2

TaskKey = tuple[bytes, bytes]
"""The ids of a framework and of one of its tasks."""


class TaskState(IntEnum):
    RUNNING = 1
    FINISHED = 2
    FAILED = 3
    KILLED = 4


def encode_resource(text: str) -> bytes:
    """From the notation of the agent's flag: `cpus:8`, `mem(prod):4096`, `ports:[1-9]`."""
    parsed = re.fullmatch(r"(\w+)(?:\((.*)\))?:(.*)", text)
    assert parsed, f"not a resource: {text}"
    name, role, value = parsed.groups()
    if spans := re.findall(r"(\d+)-(\d+)", value):
        ranges = [(1, encode((1, int(begin)), (2, int(end)))) for begin, end in spans]
        resource = encode((1, name), (2, RANGES), (4, encode(*ranges)))
    else:
        resource = encode((1, name), (2, SCALAR), (3, encode((1, float(value)))))
    if role:
        resource += encode((13, encode((4, STATIC_RESERVATION), (3, role))))
    return resource


class Agent:
    def __init__(self, fleet: "Fleet", number: int, resources: str) -> None:
        self.id = b""
        self.silent = False
        """Set it, and the master loses the agent after its ping timeouts."""
        self._fleet = fleet
        self._hostname = f"agent-{number}"
        self._pid = f"slave({number})@127.0.0.1:{fleet.port}"
        self._resources = resources
        self._executors: dict[TaskKey, bytes] = {}

    def register(self, version: str) -> None:
        resources = [(3, encode_resource(text)) for text in self._resources.split(";")]
        info = encode((1, self._hostname), (8, self._fleet.port), (7, 1), *resources)
        capabilities = [
            (4, encode((1, capability)))
            for capability in (MULTI_ROLE, HIERARCHICAL_ROLE, RESERVATION_REFINEMENT)
        ]
        self._send("RegisterSlaveMessage", encode((1, info), (2, version), *capabilities))

    def leave(self) -> None:
        self.silent = True
        self._send("UnregisterSlaveMessage", encode((1, self.id)))

    def receive(self, message: str, body: bytes, sender: str) -> None:
        if message == "SlaveRegisteredMessage":
            self.id = field(body, 1)
        elif message == "PingSlaveMessage" and not self.silent:
            self._send("PongSlaveMessage", b"", sender)
        elif message == "KillTaskMessage":
            self._report((field(body, 1), field(body, 2)), TaskState.KILLED)
        elif message == "RunTaskMessage":
            self._run(framework_id=field(body, 2, 3), task=field(body, 4))

    def _run(self, framework_id: bytes, task: bytes) -> None:
        key = framework_id, field(task, 2)
        self._executors[key] = field(task, 5, 1) or key[1]
        command, data = field(task, 7, 3), field(task, 6)
        verb, _, seconds = (command or data).decode().partition(" ")
        if verb != "stage":
            self._report(key, TaskState.RUNNING)
        if ending := {"sleep": TaskState.FINISHED, "fail": TaskState.FAILED}.get(verb):
            timer = threading.Timer(float(seconds), self._report, (key, ending))
            timer.daemon = True
            timer.start()

    def _report(self, key: TaskKey, state: TaskState) -> None:
        running = state == TaskState.RUNNING
        executor = self._executors.get(key) if running else self._executors.pop(key, None)
        if executor is None or self.silent:
            return
        (framework, task), now, uid = key, time.time(), uuid.uuid4().bytes
        status = encode(
            (1, task), (2, state), (9, SOURCE_EXECUTOR), (5, self.id), (6, now), (11, uid)
        ) + encode((7, executor))
        update = encode(
            (1, framework), (2, executor), (3, self.id), (4, status), (5, now), (6, uid), (7, state)
        )
        self._send("StatusUpdateMessage", encode((1, update), (2, self._pid)))

    def _send(self, message: str, body: bytes, to: str = "master") -> None:
        self._fleet.post(f"/{to}/mesos.internal.{message}", body, self._pid)


class Fleet(socketserver.ThreadingTCPServer):
    """Agents that share one port and one connection to the master."""

    daemon_threads = True

    def __init__(self, master_port: int, resources: Sequence[str]) -> None:
        self.port = free_port()
        super().__init__(("127.0.0.1", self.port), _Inbox)
        self.agents = [Agent(self, number, spec) for number, spec in enumerate(resources, 1)]
        self._link = http.client.HTTPConnection("127.0.0.1", master_port, timeout=10)
        self._link_lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def post(self, path: str, body: bytes, sender: str) -> None:
        """As in libprocess, a message to a master that is gone is dropped."""
        with self._link_lock:
            for _attempt in range(2):
                try:
                    self._link.request("POST", path, body, {"Libprocess-From": sender})
                    self._link.getresponse().read()
                except (OSError, http.client.HTTPException):
                    self._link.close()
                else:
                    return

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self._link.close()


class _Inbox(socketserver.StreamRequestHandler):
    """Reads libprocess messages: HTTP requests that expect no reply."""

    server: Fleet

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while request_line := self.rfile.readline().decode():
                headers = http.client.parse_headers(self.rfile)
                body = self._read_chunks() if headers["Transfer-Encoding"] == "chunked" else b""
                if target := re.search(r"/slave\((\d+)\)/mesos\.internal\.(\w+)", request_line):
                    sender = headers["Libprocess-From"].partition("@")[0]
                    self.server.agents[int(target[1]) - 1].receive(target[2], body, sender)

    def _read_chunks(self) -> bytes:
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body
