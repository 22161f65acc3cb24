"""A framework on the v1 HTTP scheduler API that keeps its own counts."""

import base64
import contextlib
import http.client
import json
import socket
import threading
from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum, auto

from harness.wait import until
from harness.web import Json, fetch

SCHEDULER_API = "/api/v1/scheduler"


class Manner(Enum):
    """What a framework does with an offer that it has no use for."""

    DECLINES = auto()
    HOARDS = auto()
    ACCEPTS_NOTHING = auto()


@dataclass(frozen=True)
class Task:
    cpus: float
    mem: float
    command: str = "run"
    executor_mem: float = 0
    """If set, tasks share one executor per agent, which holds this memory for good."""


@dataclass(frozen=True)
class Profile:
    role: str = "*"
    manner: Manner = Manner.DECLINES
    refuse_seconds: float = 1
    suppresses_when_idle: bool = False
    failover_seconds: float = 0
    capabilities: tuple[str, ...] = ()


class Framework:
    """Launches the queued tasks that fit an offer, and queues failed ones again."""

    def __init__(self, port: int, name: str, profile: Profile, tasks: list[Task]) -> None:
        self.name = name
        self.profile = profile
        self.queue = list(tasks)
        self.counts: Counter[str] = Counter()
        self._url = f"http://127.0.0.1:{port}{SCHEDULER_API}"
        self._live: dict[str, Task] = {}
        self._executors: dict[str, Json] = {}
        self._suppressed = False
        self._lock = threading.RLock()
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._stream = self._subscribe()
        self.id: str = self._next_event()["subscribed"]["framework_id"]["value"]
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, tasks: list[Task], revive: bool = True) -> None:
        with self._lock:
            self.queue += tasks
            if revive:
                self.revive()

    def resize_queued(self, **amounts: Json) -> None:
        with self._lock:
            self.queue = [replace(task, **amounts) for task in self.queue]

    def revive(self) -> None:
        with self._lock:
            self._suppressed = False
            self._call("REVIVE")

    def suppress(self) -> None:
        with self._lock:
            self._suppressed = True
            self._call("SUPPRESS")

    def tear_down(self) -> None:
        with self._lock:
            self._call("TEARDOWN")

    def disconnect(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.sock.shutdown(socket.SHUT_RDWR)

    def wait_for(self, count: str, at_least: int = 1) -> None:
        until(f"{self.name} to reach {at_least} {count}", lambda: self.counts[count] >= at_least)

    def _subscribe(self) -> http.client.HTTPResponse:
        capabilities = ("MULTI_ROLE", "RESERVATION_REFINEMENT", *self.profile.capabilities)
        info = {
            "user": "nobody",
            "name": self.name,
            "roles": [self.profile.role],
            "failover_timeout": self.profile.failover_seconds,
            "capabilities": [{"type": capability} for capability in capabilities],
        }
        call = json.dumps({"type": "SUBSCRIBE", "subscribe": {"framework_info": info}})
        self._connection.request("POST", SCHEDULER_API, call, {"Content-Type": "application/json"})
        stream = self._connection.getresponse()
        assert stream.status == http.client.OK, stream.read()
        return stream

    def _next_event(self) -> Json:
        size = self._stream.readline()
        return json.loads(self._stream.read(int(size))) if size else None

    def _call(self, kind: str, **arguments: Json) -> None:
        call = {"framework_id": {"value": self.id}, "type": kind}
        if arguments:
            call[kind.lower()] = arguments
        stream_id = {"Mesos-Stream-Id": self._stream.headers["Mesos-Stream-Id"]}
        fetch(self._url, "POST", call, stream_id)

    def _serve(self) -> None:
        # The stream breaks when the master stops, or on `disconnect`.
        with (
            contextlib.closing(self._connection),
            contextlib.suppress(OSError, ValueError, http.client.HTTPException),
        ):
            while event := self._next_event():
                with self._lock:
                    self._handle(event)

    def _handle(self, event: Json) -> None:
        if event["type"] == "OFFERS":
            self._answer(event["offers"].get("offers", []))
        elif event["type"] == "RESCIND":
            self.counts["offers_rescinded"] += 1
        elif event["type"] == "UPDATE":
            self._note_status(event["update"]["status"])

    def _note_status(self, status: Json) -> None:
        state = status["state"]
        if state not in ("TASK_RUNNING", "TASK_STARTING"):
            task = self._live.pop(status["task_id"]["value"], None)
            if task and state != "TASK_FINISHED":
                self.queue.append(task)
        if "uuid" in status:
            self._call("ACKNOWLEDGE", **{k: status[k] for k in ("agent_id", "task_id", "uuid")})
        self.counts[state.lower()] += 1

    def _answer(self, offers: list[Json]) -> None:
        self.counts["offers_sent"] += len(offers)
        if self.profile.manner is Manner.HOARDS:
            return
        filters = {"refuse_seconds": self.profile.refuse_seconds}
        unused = []
        for offer in offers:
            tasks = self._pack(offer)
            if tasks or self.profile.manner is Manner.ACCEPTS_NOTHING:
                launch = {"type": "LAUNCH", "launch": {"task_infos": tasks}}
                self._call("ACCEPT", offer_ids=[offer["id"]], operations=[launch], filters=filters)
                self.counts["offers_accepted"] += 1
            else:
                unused.append(offer["id"])
        if self.profile.suppresses_when_idle and not self.queue and not self._suppressed:
            self.suppress()
        if unused:
            # One call for many offers, which a count of log lines would get wrong.
            self._call("DECLINE", offer_ids=unused, filters=filters)
            self.counts["offers_declined"] += len(unused)

    def _pack(self, offer: Json) -> list[Json]:
        room = _Room(offer)
        launched = []
        for task in list(self.queue):
            executor_mem = 0 if offer["hostname"] in self._executors else task.executor_mem
            if room.holds(cpus=task.cpus, mem=task.mem + executor_mem):
                self.queue.remove(task)
                launched.append(self._task_info(task, offer, room))
        return launched

    def _task_info(self, task: Task, offer: Json, room: "_Room") -> Json:
        self.counts["tasks_launched"] += 1
        name, host = f"task-{self.counts['tasks_launched']}", offer["hostname"]
        self._live[name] = task
        info = {
            "name": name,
            "task_id": {"value": name},
            "agent_id": offer["agent_id"],
            "resources": room.take(cpus=task.cpus, mem=task.mem),
        }
        if not task.executor_mem:
            return {**info, "command": {"value": task.command}}
        if host not in self._executors:
            self._executors[host] = {
                "executor_id": {"value": f"exec-{host}"},
                "resources": room.take(mem=task.executor_mem),
                "command": {"value": "sleep 86400"},
            }
        data = base64.b64encode(task.command.encode()).decode()
        return {**info, "executor": self._executors[host], "data": data}


class _Room:
    """What is left of an offer. Each resource is taken from a single reservation."""

    def __init__(self, offer: Json) -> None:
        self._offered = {r["name"]: r for r in offer["resources"] if "scalar" in r}
        self._left = {name: r["scalar"]["value"] for name, r in self._offered.items()}

    def holds(self, **amounts: float) -> bool:
        return all(amount <= self._left.get(name, 0) for name, amount in amounts.items())

    def take(self, **amounts: float) -> list[Json]:
        taken = {name: amount for name, amount in amounts.items() if amount}
        for name, amount in taken.items():
            self._left[name] -= amount
        return [{**self._offered[name], "scalar": {"value": v}} for name, v in taken.items()]
