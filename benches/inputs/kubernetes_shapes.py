"""Kubernetes clusters with two waiting jobs for each node, in shapes that are hard to diagnose.

The pods are small and few run, so that the cost is that of the diagnosis and not of the reading.
"""

from abc import abstractmethod

from harness.web import Json
from inputs.kubernetes_api import KubernetesApi
from kubernetes import objects

JOBS_PER_NODE = 2
PODS_PER_RUNNING_JOB = 50


def _executor(job: int, member: int, cpu: str) -> Json:
    driver = objects.spark_driver(f"job{job}x")
    driver["metadata"]["uid"] = f"00000000-0000-4000-9000-{job:012}"
    return objects.spark_executor(driver, member + 1, cpu)


class Deadlocked(KubernetesApi):
    """Two drivers fill each node, and each waits for its first executor."""

    def __init__(self, nodes: int) -> None:
        self.waiting_jobs = nodes * JOBS_PER_NODE
        super().__init__(nodes, 2 * self.waiting_jobs)
        self.causes = {"coordinator_deadlock": self.waiting_jobs}
        self.description = f"Kubernetes, {nodes:,} nodes, {self.waiting_jobs:,} deadlocked drivers"

    def _pod(self, number: int) -> Json:
        job = number % self.waiting_jobs
        if number < self.waiting_jobs:
            return self._bound(objects.spark_driver(f"job{job}x", "15"), number, job)
        return self._refused(objects.spark_executor(self._pod(job), 1, "4"), number, job)


class _NearlyFull(KubernetesApi):
    """One executor on each node leaves it 3850m, and every waiting job asks for more."""

    def __init__(self, nodes: int, trait: str) -> None:
        self.waiting_jobs = nodes * JOBS_PER_NODE
        super().__init__(nodes, nodes + self.waiting_jobs)
        self.causes = {"fragmented": self.waiting_jobs}
        self.description = f"Kubernetes, {nodes:,} nodes, {self.waiting_jobs:,} jobs, {trait}"

    def _pod(self, number: int) -> Json:
        if number < self.nodes:
            job, member = divmod(number, PODS_PER_RUNNING_JOB)
            return self._bound(_executor(job, member, "28"), number, job)
        return self._waiting(number, number - self.nodes)

    @abstractmethod
    def _waiting(self, number: int, place: int) -> Json:
        """The one pod of job `number`. `place` counts the waiting jobs from 0."""


class OwnSizes(_NearlyFull):
    def __init__(self, nodes: int) -> None:
        super().__init__(nodes, "each of its own size")

    def _waiting(self, number: int, place: int) -> Json:
        return self._refused(_executor(number, 0, f"{4000 + place}m"), number, number)


class OwnAffinities(_NearlyFull):
    """Each job avoids its own pair of nodes, so no two have the same eligible nodes."""

    def __init__(self, nodes: int) -> None:
        super().__init__(nodes, "each with its own affinity")

    def _waiting(self, number: int, place: int) -> Json:
        distance, first = divmod(place, self.nodes)
        avoided = [f"node-{first}", f"node-{(first + distance + 1) % self.nodes}"]
        rule = {"key": objects.HOSTNAME, "operator": "NotIn", "values": avoided}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
        pod = _executor(number, 0, "4")
        pod["spec"]["affinity"] = {"nodeAffinity": {objects.REQUIRED: terms}}
        reasons = (
            "2 node(s) didn't match Pod's node affinity/selector, "
            f"{self.nodes - 2} Insufficient cpu"
        )
        return self._refused(pod, number, number, reasons)
