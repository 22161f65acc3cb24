"""Situations on a real Kubernetes control plane. Each starts from an empty cluster."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.wait import until
from harness.web import Json
from kubernetes.api import NAMESPACE, NODES, PODS, Api, now
from kubernetes.objects import (
    GPU,
    HOSTNAME,
    REQUIRED,
    ZONE,
    container,
    node,
    nodes,
    owned_by,
    pod,
    replica_set,
    spark_driver,
    spark_executor,
    taint,
)

JOB = "report"
REPLICA_SETS = "/apis/apps/v1/namespaces/default/replicasets"
QUOTAS = f"{NAMESPACE}/resourcequotas"

Step = Callable[[Api], object]


@dataclass(frozen=True)
class Scenario:
    cause: str
    play: Step
    cure: Step
    """Removes the cause, so that the real scheduler places what waited."""


def refuse(api: Api, manifest: Json) -> None:
    api.wait_for_scheduler()
    assert api.ask(manifest) is None, "the scheduler placed a pod that the scenario wants refused"


def add_large_node(api: Api) -> None:
    size = {"cpu": "16", "memory": "64Gi", GPU: "1"}
    api.add_nodes(node("large", size, {"disk": "ssd", ZONE: "b"}))


def one_cpu_nodes(api: Api) -> None:
    """Three 1-CPU nodes with their system pods. The roomiest has 592m free."""
    api.add_nodes(*nodes(3, {"cpu": "940m", "memory": "2702164Ki"}))
    for number, add_ons in enumerate(("313m", "280m", "148m"), 1):
        daemon = pod(f"log-agent-{number}", {"cpu": "200m"}, owned_by("DaemonSet", "log-agent"))
        api.run_pod(daemon, f"node-{number}")
        api.run_pod(pod(f"add-ons-{number}", {"cpu": add_ons}), f"node-{number}")


def driver_too_large(api: Api) -> None:
    one_cpu_nodes(api)
    refuse(api, spark_driver("spark-pi"))


def announce_autoscaler(api: Api, pod_name: str, reason: str, message: str) -> None:
    """Writes the event that cluster-autoscaler would. None runs in the lab."""
    uid = api.get(f"{PODS}/{pod_name}")["metadata"]["uid"]
    event = {
        "metadata": {"generateName": f"{pod_name}."},
        "involvedObject": {"kind": "Pod", "namespace": "default", "name": pod_name, "uid": uid},
        "source": {"component": "cluster-autoscaler"},
        "type": "Normal",
        "reason": reason,
        "message": message,
        "firstTimestamp": now(),
        "lastTimestamp": now(),
    }
    api.create(f"{NAMESPACE}/events", event)


def scale_up_under_way(api: Api) -> None:
    driver_too_large(api)
    message = "pod triggered scale-up: [{large-pool 0->1 (max: 5)}]"
    announce_autoscaler(api, "spark-pi-driver", "TriggeredScaleUp", message)


def no_nodes(api: Api) -> None:
    refuse(api, pod(JOB))


def cordoned(api: Api) -> None:
    api.add_nodes(*nodes(2, unschedulable=True))
    refuse(api, pod(JOB))


def disk_pressure(api: Api) -> None:
    api.add_nodes(*nodes(2, taints=[taint("node.kubernetes.io/disk-pressure")]))
    refuse(api, pod(JOB))


def tainted(api: Api) -> None:
    api.add_nodes(*nodes(2, taints=[taint("dedicated", "etl")]))
    refuse(api, pod(JOB))


def selector(api: Api) -> None:
    api.add_nodes(*nodes(2))
    refuse(api, pod(JOB, nodeSelector={"disk": "ssd"}))


def anti_affinity(api: Api) -> None:
    api.add_nodes(*nodes(1))
    api.run_pod(pod("web", metadata={"labels": {"app": "web"}}), "node-1")
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOSTNAME}
    refuse(api, pod(JOB, affinity={"podAntiAffinity": {REQUIRED: [term]}}))


def host_port(api: Api) -> None:
    api.add_nodes(*nodes(1))
    listeners = [container({"cpu": "100m"}, ports=[{"containerPort": 80, "hostPort": 8080}])]
    api.run_pod(pod("web", containers=listeners), "node-1")
    refuse(api, pod(JOB, containers=listeners))


def no_gpu(api: Api) -> None:
    api.add_nodes(*nodes(2))
    refuse(api, pod(JOB, {GPU: "1"}))


def occupy_two_nodes(api: Api, cpu: str, owner_kind: str) -> None:
    api.add_nodes(*nodes(2))
    for number in (1, 2):
        holder = pod(f"holder-{number}", {"cpu": cpu}, owned_by(owner_kind, "holder"))
        api.run_pod(holder, f"node-{number}")


def daemon_set_residents(api: Api) -> None:
    """The pod fits an empty node, but a DaemonSet never leaves one empty."""
    occupy_two_nodes(api, "1500m", "DaemonSet")
    refuse(api, pod(JOB, {"cpu": "1800m"}))


def full(api: Api) -> None:
    """The same numbers as `daemon_set_residents`, with holders that can leave."""
    occupy_two_nodes(api, "1500m", "StatefulSet")
    refuse(api, pod(JOB, {"cpu": "1800m"}))


def fragmented(api: Api) -> None:
    occupy_two_nodes(api, "1", "StatefulSet")
    refuse(api, pod(JOB, {"cpu": "1500m"}))


def scale_up_refused(api: Api) -> None:
    full(api)
    message = "pod didn't trigger scale-up: 1 max node group size reached"
    announce_autoscaler(api, JOB, "NotTriggerScaleUp", message)


def drivers_fill_cluster(api: Api) -> None:
    api.add_nodes(*nodes(2, {"cpu": "1930m", "memory": "6Gi"}))
    drivers = [api.run_pod(spark_driver(f"etl-{n}"), f"node-{n}") for n in (1, 2)]
    for driver in drivers:
        refuse(api, spark_executor(driver, 1))
    refuse(api, spark_driver("etl-3"))


def missing_claim(api: Api) -> None:
    api.add_nodes(*nodes(2))
    refuse(
        api, pod(JOB, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    )


def bind_claim(api: Api, where: Json) -> None:
    size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
    volume = {
        "capacity": size,
        "accessModes": modes,
        "csi": {"driver": "disk.example.com", "volumeHandle": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [where]}]}},
    }
    api.create("/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": volume})
    claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": "data"}
    claims = f"{NAMESPACE}/persistentvolumeclaims"
    api.create(claims, {"metadata": {"name": "data"}, "spec": claim})
    until("the claim to bind", lambda: api.get(f"{claims}/data")["status"]["phase"] == "Bound")


def provide_claim(api: Api) -> None:
    bind_claim(api, {"key": HOSTNAME, "operator": "Exists"})


def volume_in_another_zone(api: Api) -> None:
    bind_claim(api, {"key": ZONE, "operator": "In", "values": ["b"]})
    missing_claim(api)


def quota_leaves_no_pod(api: Api) -> None:
    api.add_nodes(*nodes(2))
    api.create(QUOTAS, {"metadata": {"name": "team"}, "spec": {"hard": {"requests.cpu": "1"}}})
    until("the quota's status", lambda: "used" in api.get(f"{QUOTAS}/team")["status"])
    api.create(REPLICA_SETS, replica_set(JOB, pod(JOB, {"cpu": "1500m"})))
    refusals = f"{NAMESPACE}/events?fieldSelector=reason=FailedCreate"
    until("the refusal", lambda: api.get(refusals)["items"])


def raise_quota(api: Api) -> None:
    api.patch(f"{QUOTAS}/team", {"spec": {"hard": {"requests.cpu": "2"}}})
    until("the pod to be admitted", lambda: api.get(PODS)["items"])


def unserved_scheduler(api: Api) -> None:
    api.add_nodes(*nodes(2))
    api.create(PODS, pod(JOB, schedulerName="retired-scheduler"))


def resubmit_to_default_scheduler(api: Api) -> None:
    api.delete_pod(JOB)
    api.create(PODS, pod(JOB))


def uncordon(api: Api) -> None:
    api.patch(f"{NODES}/node-1", {"spec": {"unschedulable": False}})


def end_one_holder(api: Api) -> None:
    api.delete_pod("holder-1")


SCENARIOS = {
    scenario.play.__name__.replace("_", "-"): scenario
    for scenario in [
        Scenario("no_scheduler", unserved_scheduler, resubmit_to_default_scheduler),
        Scenario("no_usable_nodes", no_nodes, add_large_node),
        Scenario("no_usable_nodes", cordoned, uncordon),
        Scenario("no_usable_nodes", disk_pressure, add_large_node),
        Scenario("volume", missing_claim, provide_claim),
        Scenario("volume", volume_in_another_zone, add_large_node),
        Scenario("placement", tainted, add_large_node),
        Scenario("placement", selector, add_large_node),
        Scenario("placement", anti_affinity, add_large_node),
        Scenario("placement", host_port, add_large_node),
        Scenario("resource_absent", no_gpu, add_large_node),
        Scenario("request_too_large", driver_too_large, add_large_node),
        Scenario("request_too_large", daemon_set_residents, add_large_node),
        Scenario("quota", quota_leaves_no_pod, raise_quota),
        Scenario("coordinator_deadlock", drivers_fill_cluster, add_large_node),
        Scenario("autoscaler_blocked", scale_up_refused, add_large_node),
        Scenario("fragmented", fragmented, end_one_holder),
        Scenario("cluster_full", full, end_one_holder),
    ]
}
