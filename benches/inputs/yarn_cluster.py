"""A large, full YARN cluster, multiplied from recorded replies of a real ResourceManager.

One application in five waits for its master. Of those that run, one in four wants more workers
and names fifty hosts that it would prefer.
"""

import json
from pathlib import Path

from harness.install import REPOSITORY
from harness.web import Json
from inputs.prototype import encoded, rewritten
from inputs.server import Query

RECORDING = REPOSITORY / "tests/fixtures/yarn/starved-executor"
REST = "/ws/v1/cluster"
CONTAINER_MB = 4096
CONTAINERS_PER_NODE = 16
CONTAINERS_PER_APPLICATION = 50
QUEUES = 20
MINIMUM_ALLOCATION = "yarn.scheduler.minimum-allocation-mb"


def _recorded(name: str) -> Json:
    return json.loads((RECORDING / f"{name}.json").read_text())


class YarnCluster:
    poll_path = f"{REST}/nodes"

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self._containers = nodes * CONTAINERS_PER_NODE
        self._running = max(1, self._containers // CONTAINERS_PER_APPLICATION)
        self.waiting_jobs = max(1, self._running // 4)
        live = self._running + self.waiting_jobs
        self.description = f"YARN, {nodes:,} nodes and {live:,} applications"
        (self._real_node,) = _recorded("nodes")["nodes"]["node"]
        (self._real_application,) = _recorded("apps")["apps"]["app"]
        self._applications = [self._application(number) for number in range(live)]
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
            return encoded(_recorded(f"conf-{MINIMUM_ALLOCATION}"))
        if path == f"{REST}/apps":
            return self._list_without(query.get("deSelects", ""))
        return self._replies.get(path)

    def _list_without(self, fields: str) -> bytes:
        if fields not in self._lists:
            dropped = fields.split(",")
            apps = [{k: app[k] for k in app if k not in dropped} for app in self._applications]
            self._lists[fields] = encoded({"apps": {"app": apps}})
        return self._lists[fields]

    def _size(self, containers: int) -> Json:
        memory, vcores = self._real_node["totalResource"]["resourceInformations"][
            "resourceInformation"
        ]
        listed = [{**memory, "value": containers * CONTAINER_MB}, {**vcores, "value": containers}]
        return {
            "memory": containers * CONTAINER_MB,
            "vCores": containers,
            "resourceInformations": {"resourceInformation": listed},
        }

    def _host(self, number: int) -> str:
        return f"node-{number % self.nodes}.example.com"

    def _node(self, number: int) -> Json:
        return rewritten(
            self._real_node,
            id=f"{self._host(number)}:8041",
            nodeHostName=self._host(number),
            nodeHTTPAddress=f"{self._host(number)}:8042",
            numContainers=CONTAINERS_PER_NODE,
            usedMemoryMB=CONTAINERS_PER_NODE * CONTAINER_MB,
            usedVirtualCores=CONTAINERS_PER_NODE,
            availableVirtualCores=0,
            usedResource=self._size(CONTAINERS_PER_NODE),
            availableResource=self._size(0),
            totalResource=self._size(CONTAINERS_PER_NODE),
        )

    def _application(self, number: int) -> Json:
        runs = number < self._running
        held = CONTAINERS_PER_APPLICATION if runs else 0
        wanted = 1 if not runs else CONTAINERS_PER_APPLICATION if number % 4 == 0 else 0
        application = rewritten(
            self._real_application,
            id=f"application_{self._real_application['clusterId']}_{number + 1:04}",
            name=f"job{number}x",
            queue=f"root.team{number % QUEUES}",
            state="RUNNING" if runs else "ACCEPTED",
            amHostHttpAddress=f"{self._host(number)}:8042" if runs else "",
            masterNodeId=f"{self._host(number)}:8041" if runs else "",
            allocatedMB=held * CONTAINER_MB,
            allocatedVCores=held,
            runningContainers=held,
            used=self._size(held),
            pending=self._size(wanted),
            amUsed=self._size(1),
            capability=self._size(1),
            numContainers=wanted,
        )
        (anywhere,) = application.pop("resourceRequests")
        if not runs:
            application["resourceRequests"] = [{**anywhere, "priority": 0}]
        elif wanted:
            hosts = [self._host(number + step) for step in range(wanted)]
            local = [{**anywhere, "resourceName": host, "numContainers": 1} for host in hosts]
            application["resourceRequests"] = [anywhere, *local]
        return application

    def _metrics(self) -> Json:
        memory = self._containers * CONTAINER_MB
        return rewritten(
            _recorded("metrics"),
            appsRunning=self._running,
            appsPending=self.waiting_jobs,
            totalNodes=self.nodes,
            activeNodes=self.nodes,
            totalMB=memory,
            allocatedMB=memory,
            containersAllocated=self._containers,
        )

    def _scheduler(self) -> Json:
        share, everything = self._containers // QUEUES, self._size(self._containers)
        real = _recorded("scheduler")
        (real_leaf,) = real["scheduler"]["schedulerInfo"]["queues"]["queue"]
        shares = ("resourcesUsed", "used", "minEffectiveCapacity", "effectiveMinResource")
        limits = ("maxEffectiveCapacity", "effectiveMaxResource", "userResourceLimit")
        master_limits = ("amLimit", "userAmLimit", "AMResourceLimit", "userAMResourceLimit")
        masters = ("amUsed", "usedAMResource", "AMResourceUsed")
        leaf = rewritten(
            real_leaf,
            **dict.fromkeys(("capacity", "absoluteCapacity", "absoluteUsedCapacity"), 100 / QUEUES),
            **dict.fromkeys(shares, self._size(share)),
            **dict.fromkeys(limits, everything),
            **dict.fromkeys(master_limits, self._size(self._containers // 10)),
            **dict.fromkeys(masters, self._size(self._running // QUEUES)),
            userLimitFactor=float(QUEUES),
            allocatedContainers=share,
            numContainers=share,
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
