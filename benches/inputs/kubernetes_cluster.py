"""A large Kubernetes cluster of Spark pods, with no node that has room for those that wait.

One pod in fifteen is pending, twenty to a job, and no two jobs ask for the same size.
"""

from collections.abc import Iterator
from pathlib import Path

from harness.web import Json
from inputs.prototype import encoded
from inputs.server import Query
from kubernetes import objects

PODS_PER_NODE = 30
RUNNING_PER_NODE = 28
PODS_PER_RUNNING_JOB = 50
PODS_PER_WAITING_JOB = 20
NAMESPACES = 50
CREATED = "2026-01-01T00:00:00Z"
POD_SIZE = {"cpu": "1", "memory": "3456Mi"}


def node(number: int) -> Json:
    size = {"cpu": "31850m", "memory": "120Gi"}
    return objects.node(f"node-{number}", size, {objects.ZONE: "abc"[number % 3]})


def spark_pod(job: int, member: int, requests: objects.Quantities = POD_SIZE) -> Json:
    """About 4 KB, which the API server's defaults and managed fields make 8."""
    environment = [
        {"name": f"SPARK_JAVA_OPT_{n}", "value": f"-Dspark.example.setting.{n}=value-{job:030}"}
        for n in range(36)
    ]
    labels = {
        "spark-role": "executor" if member else "driver",
        "spark-app-name": f"job{job}x",
        "spark-app-selector": f"spark-{job:032x}",
    }
    containers = [objects.container(requests, "spark-kubernetes-executor", env=environment)]
    return objects.pod(f"job{job}x-{member}", metadata={"labels": labels}, containers=containers)


class KubernetesCluster:
    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self._pods = nodes * PODS_PER_NODE
        self._running = nodes * RUNNING_PER_NODE
        pending = self._pods - self._running
        self.waiting_jobs = -(-pending // PODS_PER_WAITING_JOB)
        self.description = (
            f"Kubernetes, {nodes:,} nodes and {self._pods:,} pods, "
            f"{pending:,} pending in {self.waiting_jobs:,} jobs"
        )

    def flags(self, url: str, directory: Path) -> list[str]:
        config = {
            "current-context": "bench",
            "clusters": [{"name": "bench", "cluster": {"server": url}}],
            "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
            "users": [{"name": "bench", "user": {}}],
        }
        path = directory / "kubeconfig"
        path.write_bytes(encoded(config))
        return [f"--kubeconfig={path}"]

    def reply(self, path: str, query: Query) -> bytes | None:
        if path == "/version":
            return encoded({"major": "1", "minor": "34", "gitVersion": "v1.34.3"})
        kinds = {"/api/v1/nodes": (self._node, self.nodes), "/api/v1/pods": (self._pod, self._pods)}
        make, count = kinds.get(path, (self._node, 0))
        start = int(query.get("continue", 0))
        end = min(count, start + int(query.get("limit", count)))
        metadata = {"resourceVersion": "1", **({"continue": str(end)} if end < count else {})}
        return encoded({"metadata": metadata, "items": [make(n) for n in range(start, end)]})

    def write_dump(self, path: Path) -> None:
        """As `kubectl get nodes,pods -A -o json`, less the indentation."""
        with path.open("wb") as dump:
            dump.write(b'{"apiVersion":"v1","items":[')
            for position, item in enumerate(self._items()):
                dump.write(b",\n" * bool(position) + encoded(item))
            dump.write(b'],"kind":"List"}\n')

    def _items(self) -> Iterator[Json]:
        for kind, make, count in (("Node", self._node, self.nodes), ("Pod", self._pod, self._pods)):
            yield from ({"apiVersion": "v1", "kind": kind, **make(n)} for n in range(count))

    def _node(self, number: int) -> Json:
        return _stored(node(number), number)

    def _pod(self, number: int) -> Json:
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": CREATED}
        if number < self._running:
            job, member = divmod(number, PODS_PER_RUNNING_JOB)
            pod = spark_pod(job, member)
            pod["spec"]["nodeName"] = f"node-{number % self.nodes}"
            pod["status"] = {"phase": "Running", "startTime": CREATED, "conditions": [scheduled]}
        else:
            waiting, member = divmod(number - self._running, PODS_PER_WAITING_JOB)
            job = self._running + waiting
            pod = spark_pod(job, member + 1, {**POD_SIZE, "cpu": f"{4000 + waiting}m"})
            message = f"0/{self.nodes} nodes are available: {self.nodes} Insufficient cpu."
            refused = {"status": "False", "reason": "Unschedulable", "message": message}
            pod["status"] = {"phase": "Pending", "conditions": [scheduled | refused]}
        pod["spec"]["schedulerName"] = "default-scheduler"
        pod["metadata"]["namespace"] = f"team-{job % NAMESPACES}"
        return _stored(pod, self.nodes + number)


def _stored(item: Json, serial: int) -> Json:
    uid = f"00000000-0000-4000-8000-{serial:012}"
    item["metadata"] |= {"uid": uid, "resourceVersion": "1", "creationTimestamp": CREATED}
    return item
