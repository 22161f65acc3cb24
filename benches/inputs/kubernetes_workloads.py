"""The large Kubernetes cluster again, with every pod owned by a workload and under two rules.

Half of the jobs are Deployments, each with two retired ReplicaSets, and half are Jobs. Each spreads
its pods over the zones, and keeps them off one another's nodes.
"""

from harness.web import Json
from inputs.kubernetes_api import CREATED, NAMESPACES, Source, stored, uid
from inputs.kubernetes_cluster import (
    POD_SIZE,
    PODS_PER_RUNNING_JOB,
    PODS_PER_WAITING_JOB,
    KubernetesCluster,
    spark_pod,
)
from kubernetes.kinds import SERVED
from kubernetes.objects import HOSTNAME, REQUIRED, ZONE

HASHES = ("7c9d8f6b54", "5b6f7d9c48", "68d4b7c9f5")
"""Of each Deployment's revisions. The first is current."""
# Far above those of nodes and pods.
FIRST_SERIALS = {"Deployment": 10**9, "ReplicaSet": 2 * 10**9, "Job": 3 * 10**9}


class KubernetesWorkloads(KubernetesCluster):
    def __init__(self, nodes: int) -> None:
        super().__init__(nodes)
        self._running_jobs = -(-self._running // PODS_PER_RUNNING_JOB)
        self.description += ", with workloads, spread and anti-affinity"

    def _sources(self) -> dict[str, Source]:
        jobs = self._running_jobs + self.waiting_jobs
        deployments = (jobs + 1) // 2
        return super()._sources() | {
            "Namespace": (_namespace, NAMESPACES),
            "Deployment": (lambda number: self._deployment(2 * number), deployments),
            "ReplicaSet": (self._replica_set, deployments * len(HASHES)),
            "Job": (lambda number: self._job(2 * number + 1), jobs // 2),
        }

    def _pod(self, number: int) -> Json:
        if number < self._running:
            job, member = divmod(number, PODS_PER_RUNNING_JOB)
        else:
            waiting, member = divmod(number - self._running, PODS_PER_WAITING_JOB)
            job = self._running_jobs + waiting
        owner = _reference("Job", job) if job % 2 else _reference("ReplicaSet", job)
        pod = self._template(job, 0)
        pod["metadata"] |= {"name": f"{owner['name']}-{member:05}", "ownerReferences": [owner]}
        return (self._bound if number < self._running else self._refused)(pod, number, job)

    def _template(self, job: int, revision: int | None) -> Json:
        waiting = job - self._running_jobs
        size = POD_SIZE if waiting < 0 else {**POD_SIZE, "cpu": f"{4000 + waiting}m"}
        spec, labels = spark_pod(job, 1, size)["spec"], {"app": _name(job)}
        own = {"labelSelector": {"matchLabels": dict(labels)}}
        spread = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        spec["topologySpreadConstraints"] = [own | spread]
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [own | {"topologyKey": HOSTNAME}]}}
        if job % 2:
            labels["batch.kubernetes.io/job-name"] = _name(job)
        elif revision is not None:
            labels["pod-template-hash"] = HASHES[revision]
        return {"metadata": {"labels": labels}, "spec": spec}

    def _counts(self, job: int) -> tuple[int, int]:
        """How many pods it has, and how many of those run."""
        if job < self._running_jobs:
            pods = min(PODS_PER_RUNNING_JOB, self._running - job * PODS_PER_RUNNING_JOB)
            return pods, pods
        earlier = self._running + (job - self._running_jobs) * PODS_PER_WAITING_JOB
        return min(PODS_PER_WAITING_JOB, self._pods - earlier), 0

    def _deployment(self, job: int) -> Json:
        pods, ready = self._counts(job)
        allowance = {"maxSurge": "25%", "maxUnavailable": "25%"}
        spec = {
            "replicas": pods,
            "selector": {"matchLabels": {"app": _name(job)}},
            "strategy": {"type": "RollingUpdate", "rollingUpdate": allowance},
            "template": self._template(job, None),
        }
        status = {"replicas": pods, "updatedReplicas": pods, "availableReplicas": ready}
        return _workload("Deployment", job, 0, spec, status)

    def _replica_set(self, number: int) -> Json:
        deployment, revision = divmod(number, len(HASHES))
        job = 2 * deployment
        pods, ready = (0, 0) if revision else self._counts(job)
        template = self._template(job, revision)
        selector = {"matchLabels": template["metadata"]["labels"]}
        spec = {"replicas": pods, "selector": selector, "template": template}
        status = {"replicas": pods, "availableReplicas": ready}
        replica_set = _workload("ReplicaSet", job, revision, spec, status)
        replica_set["metadata"] |= {
            "labels": template["metadata"]["labels"],
            "annotations": {"deployment.kubernetes.io/revision": str(len(HASHES) - revision)},
            "ownerReferences": [_reference("Deployment", job)],
        }
        return replica_set

    def _job(self, job: int) -> Json:
        pods, ready = self._counts(job)
        spec = {"parallelism": pods, "completions": pods, "template": self._template(job, None)}
        status = {"active": pods, "ready": ready, "startTime": CREATED}
        return _workload("Job", job, 0, spec, status)


def _name(job: int) -> str:
    return f"job{job}x"


def _serial(kind: str, job: int, revision: int) -> int:
    return FIRST_SERIALS[kind] + job * len(HASHES) + revision


def _reference(kind: str, job: int, revision: int = 0) -> Json:
    name = f"{_name(job)}-{HASHES[revision]}" if kind == "ReplicaSet" else _name(job)
    identity = {"kind": kind, "name": name, "uid": uid(_serial(kind, job, revision))}
    return {"apiVersion": SERVED[kind].api_version, **identity, "controller": True}


def _workload(kind: str, job: int, revision: int, spec: Json, status: Json) -> Json:
    name = _reference(kind, job, revision)["name"]
    metadata = {"name": name, "namespace": f"team-{job % NAMESPACES}"}
    item = {"metadata": metadata, "spec": spec, "status": status}
    return stored(item, _serial(kind, job, revision))


def _namespace(number: int) -> Json:
    name = f"team-{number}"
    metadata = {"name": name, "labels": {"kubernetes.io/metadata.name": name}}
    return stored({"metadata": metadata}, 4 * 10**9 + number)
