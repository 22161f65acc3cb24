"""A ResourceManager's replies for a generated cluster, multiplied from those of a real one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.install import REPOSITORY
from harness.web import Json
from inputs.prototype import encoded, rewritten
from inputs.server import Query

RECORDING = REPOSITORY / "tests/fixtures/yarn/starved-executor"
REST = "/ws/v1/cluster"
SLOT_MB = 4096
SLOTS_PER_NODE = 16
QUEUES = 20
MINIMUM_ALLOCATION = "yarn.scheduler.minimum-allocation-mb"


class Size(NamedTuple):
    memory_mb: int
    vcores: int

    def times(self, count: int) -> "Size":
        return Size(self.memory_mb * count, self.vcores * count)


SLOT = Size(SLOT_MB, 1)


@dataclass(frozen=True)
class Application:
    """With no container, what it asks for is its master."""

    containers: int = 0
    wanted: int = 0
    wanted_size: Size = SLOT
    names_hosts: bool = False


def _recorded(name: str) -> Json:
    return json.loads((RECORDING / f"{name}.json").read_text())


class YarnApi:
    """Every node holds the same: `containers_per_node` containers of `container_size`."""

    poll_path = f"{REST}/nodes"

    def __init__(
        self,
        nodes: int,
        applications: Sequence[Application],
        containers_per_node: int = SLOTS_PER_NODE,
        container_size: Size = SLOT,
    ) -> None:
        self.nodes = nodes
        self._containers_per_node = containers_per_node
        self._container_size = container_size
        self._running = sum(application.containers > 0 for application in applications)
        self._minimum_allocation = _recorded(f"conf-{MINIMUM_ALLOCATION}")
        (self._real_node,) = _recorded("nodes")["nodes"]["node"]
        (self._real_application,) = _recorded("apps")["apps"]["app"]
        self._applications = [self._application(*numbered) for numbered in enumerate(applications)]
        self._lists: dict[str, bytes] = {}
        replies = {
            f"{REST}/info": _recorded("info"),
            f"{REST}/metrics": self._metrics(),
            f"{REST}/nodes": {"nodes": {"node": [self._node(n) for n in range(nodes)]}},
            f"{REST}/scheduler": self._scheduler(),
            **{f"{REST}/apps/{app['id']}": {"app": app} for app in self._applications},
            "/jmx": self._jmx(),
        }
        self._replies = {path: encoded(reply) for path, reply in replies.items()}

    def flags(self, url: str, directory: Path) -> list[str]:
        return [f"--yarn={url}"]

    def reply(self, path: str, query: Query) -> bytes | None:
        if path == "/conf" and query.get("name") == MINIMUM_ALLOCATION:
            return encoded(self._minimum_allocation)
        if path == f"{REST}/apps":
            return self._list_without(query.get("deSelects", ""))
        return self._replies.get(path)

    def save(self, directory: Path) -> Path:
        """One file for each reply that `explain` reads."""
        for name in ("info", "nodes", "scheduler"):
            (directory / f"{name}.json").write_bytes(self._replies[f"{REST}/{name}"])
        (directory / "apps.json").write_bytes(self._list_without(""))
        (directory / "conf.json").write_bytes(encoded(self._minimum_allocation))
        return directory

    def _list_without(self, fields: str) -> bytes:
        if fields not in self._lists:
            dropped = fields.split(",")
            apps = [{k: app[k] for k in app if k not in dropped} for app in self._applications]
            self._lists[fields] = encoded({"apps": {"app": apps}})
        return self._lists[fields]

    def _resource(self, size: Size) -> Json:
        memory, vcores = self._real_node["totalResource"]["resourceInformations"][
            "resourceInformation"
        ]
        listed = [{**memory, "value": size.memory_mb}, {**vcores, "value": size.vcores}]
        return {
            "memory": size.memory_mb,
            "vCores": size.vcores,
            "resourceInformations": {"resourceInformation": listed},
        }

    def _slots(self, count: int) -> Json:
        return self._resource(SLOT.times(count))

    def _host(self, number: int) -> str:
        return f"node-{number % self.nodes}.example.com"

    def _node(self, number: int) -> Json:
        total = SLOT.times(SLOTS_PER_NODE)
        used = self._container_size.times(self._containers_per_node)
        free = Size(total.memory_mb - used.memory_mb, total.vcores - used.vcores)
        return rewritten(
            self._real_node,
            id=f"{self._host(number)}:8041",
            nodeHostName=self._host(number),
            nodeHTTPAddress=f"{self._host(number)}:8042",
            numContainers=self._containers_per_node,
            usedMemoryMB=used.memory_mb,
            usedVirtualCores=used.vcores,
            availMemoryMB=free.memory_mb,
            availableVirtualCores=free.vcores,
            usedResource=self._resource(used),
            availableResource=self._resource(free),
            totalResource=self._resource(total),
        )

    def _application(self, number: int, plan: Application) -> Json:
        runs = plan.containers > 0
        held = self._container_size.times(plan.containers)
        application = rewritten(
            self._real_application,
            id=f"application_{self._real_application['clusterId']}_{number + 1:04}",
            name=f"job{number}x",
            queue=f"root.team{number % QUEUES}",
            state="RUNNING" if runs else "ACCEPTED",
            amHostHttpAddress=f"{self._host(number)}:8042" if runs else "",
            masterNodeId=f"{self._host(number)}:8041" if runs else "",
            allocatedMB=held.memory_mb,
            allocatedVCores=held.vcores,
            runningContainers=plan.containers,
            used=self._resource(held),
            pending=self._resource(plan.wanted_size.times(plan.wanted)),
            amUsed=self._resource(self._container_size if runs else plan.wanted_size),
            capability=self._resource(plan.wanted_size),
            numContainers=plan.wanted,
        )
        (anywhere,) = application.pop("resourceRequests")
        if not runs:
            application["resourceRequests"] = [{**anywhere, "priority": 0}]
        elif plan.wanted:
            hosts = [self._host(number + step) for step in range(plan.wanted * plan.names_hosts)]
            local = [{**anywhere, "resourceName": host, "numContainers": 1} for host in hosts]
            application["resourceRequests"] = [anywhere, *local]
        return application

    def _metrics(self) -> Json:
        containers = self.nodes * self._containers_per_node
        return rewritten(
            _recorded("metrics"),
            appsRunning=self._running,
            appsPending=len(self._applications) - self._running,
            totalNodes=self.nodes,
            activeNodes=self.nodes,
            totalMB=self.nodes * SLOTS_PER_NODE * SLOT_MB,
            allocatedMB=containers * self._container_size.memory_mb,
            containersAllocated=containers,
        )

    def _scheduler(self) -> Json:
        slots, containers = self.nodes * SLOTS_PER_NODE, self.nodes * self._containers_per_node
        everything = self._slots(slots)
        used = self._container_size.times(containers // QUEUES)
        used_by_masters = self._container_size.times(self._running // QUEUES)
        real = _recorded("scheduler")
        (real_leaf,) = real["scheduler"]["schedulerInfo"]["queues"]["queue"]
        shares = ("minEffectiveCapacity", "effectiveMinResource")
        limits = ("maxEffectiveCapacity", "effectiveMaxResource", "userResourceLimit")
        master_limits = ("amLimit", "userAmLimit", "AMResourceLimit", "userAMResourceLimit")
        masters = ("amUsed", "usedAMResource", "AMResourceUsed")
        leaf = rewritten(
            real_leaf,
            **dict.fromkeys(("capacity", "absoluteCapacity", "absoluteUsedCapacity"), 100 / QUEUES),
            **dict.fromkeys(shares, self._slots(slots // QUEUES)),
            **dict.fromkeys(("resourcesUsed", "used"), self._resource(used)),
            **dict.fromkeys(limits, everything),
            **dict.fromkeys(master_limits, self._slots(slots // 10)),
            **dict.fromkeys(masters, self._resource(used_by_masters)),
            userLimitFactor=float(QUEUES),
            allocatedContainers=containers // QUEUES,
            numContainers=containers // QUEUES,
        )
        names = [f"team{number}" for number in range(QUEUES)]
        leaves = [{**leaf, "queueName": name, "queuePath": f"root.{name}"} for name in names]
        return rewritten(
            real,
            queues={"queue": leaves},
            effectiveMinResource=everything,
            effectiveMaxResource=everything,
        )

    def _jmx(self) -> Json:
        beans = _recorded("jmx")["beans"]
        (leaf,) = [json.dumps(bean) for bean in beans if bean["tag.Queue"] == "root.default"]
        leaves = [json.loads(leaf.replace("default", f"team{n}")) for n in range(QUEUES)]
        return {"beans": [bean for bean in beans if bean["tag.Queue"] == "root"] + leaves}
