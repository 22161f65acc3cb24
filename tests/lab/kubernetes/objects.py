"""Manifests for the lab's nodes and pods."""

import copy
import hashlib
import uuid
from collections.abc import Mapping

from harness.web import Json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
GPU = "nvidia.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

Quantities = Mapping[str, str]


def node(
    name: str,
    allocatable: Quantities | None = None,
    labels: Mapping[str, str] | None = None,
    **spec: Json,
) -> Json:
    """It has no address, so the API server has no kubelet to dial."""
    size = {"cpu": "2", "memory": "4Gi", "pods": "110", "ephemeral-storage": "20Gi"}
    size.update(allocatable or {})
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
    return {
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec,
        "status": {"allocatable": size, "capacity": size, "conditions": [ready]},
    }


def nodes(count: int, allocatable: Quantities | None = None, **spec: Json) -> list[Json]:
    return [node(f"node-{number}", allocatable, **spec) for number in range(1, count + 1)]


def taint(key: str, value: str = "", effect: str = "NoSchedule") -> Json:
    return {"key": key, "value": value, "effect": effect}


def container(requests: Quantities, name: str = "main", **fields: Json) -> Json:
    # An extended resource cannot be overcommitted, so it needs an equal limit.
    limits = {resource: amount for resource, amount in requests.items() if "/" in resource}
    resources = {"requests": dict(requests), "limits": limits}
    return {"name": name, "image": "example.invalid/app:1", "resources": resources, **fields}


def pod(name: str, requests: Quantities | None = None, metadata: Json = None, **spec: Json) -> Json:
    containers = [container({"cpu": "100m", "memory": "128Mi", **(requests or {})})]
    return {
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"containers": containers, **spec},
    }


def owned_by(kind: str, name: str, api_version: str = "apps/v1") -> Json:
    uid = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
    return {"ownerReferences": [owner]}


def volume(name: str, **spec: Json) -> Json:
    usual = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "volumeMode": "Filesystem",
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
    }
    return {"metadata": {"name": name}, "spec": usual | spec}


def claim(name: str, namespace: str = "default", **spec: Json) -> Json:
    usual = {
        "resources": {"requests": {"storage": "1Gi"}},
        "accessModes": ["ReadWriteOnce"],
        "volumeMode": "Filesystem",
    }
    return {"metadata": {"name": name, "namespace": namespace}, "spec": usual | spec}


def mount(claim_name: str) -> Json:
    """An entry of a pod's `volumes`."""
    return {"name": claim_name, "persistentVolumeClaim": {"claimName": claim_name}}


def pytorch_pods(template: Json, count: int) -> list[Json]:
    """A master and its workers, as Kubeflow's operator makes them. The job has the pod's name."""
    job = template["metadata"]["name"]
    members = []
    for role, index in [("master", 0), *(("worker", index) for index in range(count - 1))]:
        labels = {
            "job-name": job,
            "operator-name": "pytorchjob-controller",
            "replica-type": role,
            "replica-index": str(index),
            **({"job-role": role} if role == "master" else {}),
        }
        member = copy.deepcopy(template)
        metadata = member["metadata"]
        metadata |= {"name": f"{job}-{role}-{index}"} | owned_by(
            "PyTorchJob", job, "kubeflow.org/v1"
        )
        metadata.setdefault("labels", {}).update(
            {f"training.kubeflow.org/{key}": value for key, value in labels.items()}
        )
        member["spec"]["containers"][0]["env"] = [{"name": "PET_NNODES", "value": str(count)}]
        members.append(member)
    return members


def replica_set(name: str, template: Json) -> Json:
    labels = {"app": name}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": template["spec"]},
    }
    return {"metadata": {"name": name}, "spec": spec}


def spark_driver(application: str, cpu: str = "1") -> Json:
    return _spark_pod(f"{application}-driver", application, "driver", cpu)


def spark_executor(driver: Json, number: int, cpu: str = "1") -> Json:
    """`driver` is the stored pod, which has a uid."""
    owner = driver["metadata"]
    application = owner["labels"]["spark-app-name"]
    executor = _spark_pod(f"{application}-exec-{number}", application, "executor", cpu)
    executor["metadata"]["labels"]["spark-exec-id"] = str(number)
    reference = {"apiVersion": "v1", "kind": "Pod", "name": owner["name"], "uid": owner["uid"]}
    executor["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    return executor


def _spark_pod(name: str, application: str, role: str, cpu: str) -> Json:
    labels = {
        "spark-role": role,
        "spark-app-name": application,
        "spark-app-selector": "spark-" + hashlib.sha256(application.encode()).hexdigest()[:32],
        "spark-version": "3.5.1",
    }
    main = container({"cpu": cpu, "memory": "1408Mi"}, f"spark-kubernetes-{role}")
    return pod(name, metadata={"labels": labels}, containers=[main], restartPolicy="Never")
