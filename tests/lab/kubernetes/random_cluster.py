"""Seeded random clusters and pods, drawn so that about half of the pods fit."""

import random
from collections.abc import Sequence

from harness.wait import until
from harness.web import Json
from kubernetes import objects
from kubernetes.api import PODS, Api
from kubernetes.objects import GPU, HOSTNAME, REQUIRED, ZONE

OVERHEAD = {"cpu": 250, "memory": 120 << 20}
"""In millicores and bytes."""
SANDBOX = "sandbox"
PRIORITIES = {"victim": -10, "low": -5, "equal": 0, "high": 10}
NEVER_PREEMPTS = "never-preempts"
SEAT = "example.com/seat"
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")
LABELS = {ZONE: ("a", "b"), "disk": ("ssd", "hdd"), "generation": ("3", "10")}


def create_classes(api: Api) -> None:
    """The runtime class and priority classes that the random pods name."""
    fixed = {"cpu": f"{OVERHEAD['cpu']}m", "memory": str(OVERHEAD["memory"])}
    sandbox = {"metadata": {"name": SANDBOX}, "handler": "kata", "overhead": {"podFixed": fixed}}
    api.create("/apis/node.k8s.io/v1/runtimeclasses", sandbox)
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    for name, value in PRIORITIES.items():
        api.create(classes, {"metadata": {"name": name}, "value": value})
    polite = {"metadata": {"name": NEVER_PREEMPTS}, "value": 0, "preemptionPolicy": "Never"}
    api.create(classes, polite)
    user = objects.pod("user", runtimeClassName=SANDBOX, priorityClassName=NEVER_PREEMPTS)
    until("admission to know the classes", lambda: api.create(f"{PODS}?dryRun=All", user))


class RandomCluster:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.features: set[str] = set()
        """What this case exercises."""

    def build(self, api: Api) -> None:
        names = [f"node-{number}" for number in range(self._random.randint(1, 3))]
        api.add_nodes(*map(self._node, names))
        if self._uses("nominated pod", 0.25):
            self._nominate(api, names[0])
        for name in names:
            for number in range(self._random.randint(0, 3)):
                self._add_resident(api, f"{name}-resident-{number}", name)

    def probe(self, name: str) -> Json:
        scale = self._random.choice((2, 4, 6))
        spec = {**self._sized_spec(scale), "priorityClassName": NEVER_PREEMPTS}
        if self._uses("selector", 0.15):
            key = self._random.choice(list(LABELS))
            spec["nodeSelector"] = {key: self._random.choice(LABELS[key])}
        if self._uses("affinity", 0.3):
            terms = [self._affinity_term() for _ in range(self._random.randint(1, 2))]
            spec["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
        if self._uses("toleration", 0.4):
            spec["tolerations"] = [self._toleration()]
        return objects.pod(name, **spec)

    def _uses(self, feature: str, probability: float) -> bool:
        used = self._random.random() < probability
        if used:
            self.features.add(feature)
        return used

    def _node(self, name: str) -> Json:
        draw = self._random
        size = {
            "cpu": f"{draw.randint(15, 50) * 100 - draw.choice((0, 70))}m",
            "memory": f"{draw.randint(2_000_000, 6_000_000)}Ki",
            "pods": str(draw.randint(2, 3)) if self._uses("pod slots", 0.2) else "110",
            SEAT: "1",
        }
        if draw.random() < 0.6:
            size[GPU] = str(draw.randint(1, 3))
        labels = {key: draw.choice(values) for key, values in LABELS.items() if draw.random() < 0.8}
        spec: Json = {"unschedulable": self._uses("cordon", 0.1)}
        if self._uses("taint", 0.25):
            team = draw.choice(("etl", "ml"))
            spec["taints"] = [objects.taint("dedicated", team, draw.choice(EFFECTS))]
        return objects.node(name, size, labels, **spec)

    def _requests(self, scale: int) -> dict[str, str]:
        draw = self._random
        millicores, mebibytes = draw.randint(1, 8 * scale) * 50, draw.randint(1, 8 * scale) * 64
        cpu = (f"{millicores}m", f"{millicores + 1}m", str(millicores / 1000))
        memory = (f"{mebibytes}Mi", f"{mebibytes}M", f"{mebibytes}e6", f"{mebibytes / 1000}Gi")
        requests = {"cpu": draw.choice(cpu), "memory": draw.choice(memory)}
        if self._uses("extended resource", 0.08):
            requests[GPU] = str(draw.randint(1, 2))
        if self._uses("ephemeral storage", 0.08):
            requests["ephemeral-storage"] = f"{draw.randint(4, 22)}Gi"
        return requests

    def _sized_spec(self, scale: int) -> Json:
        draw = self._random
        containers = [
            objects.container(self._requests(scale), f"main-{number}")
            for number in range(draw.randint(1, 2))
        ]
        starters = []
        if self._uses("init container", 0.35):
            starters.append(objects.container(self._requests(scale * 2), "init"))
        if self._uses("sidecar", 0.35):
            starters.append(objects.container(self._requests(1), "proxy", restartPolicy="Always"))
        draw.shuffle(starters)
        if self._uses("host port", 0.3):
            draw.choice(containers + starters)["ports"] = [self._host_port()]
        spec: Json = {"containers": containers, "initContainers": starters}
        if self._uses("overhead", 0.2):
            spec["runtimeClassName"] = SANDBOX
        if self._uses("pod-level request", 0.12):
            # The API server refuses one below the containers' own total, which this is above.
            spec["resources"] = {"requests": {"cpu": f"{800 * scale + draw.randint(410, 600)}m"}}
        return spec

    def _host_port(self) -> Json:
        return {
            "containerPort": 80,
            "hostPort": self._random.choice((8080, 8080, 9090)),
            "protocol": self._random.choice(("TCP", "TCP", "UDP")),
            "hostIP": self._random.choice(("", "", "0.0.0.0", "192.0.2.1", "192.0.2.2")),
        }

    def _affinity_term(self) -> Json:
        if self._random.random() < 0.2:
            operator = self._random.choice(("In", "NotIn"))
            return {"matchFields": [_requirement("metadata.name", operator, ["node-0"])]}
        choices = [
            _requirement(ZONE, "In", ["a", "c"]),
            _requirement(ZONE, "NotIn", ["a"]),
            _requirement("disk", "Exists"),
            _requirement("disk", "DoesNotExist"),
            _requirement("generation", "Gt", ["4"]),
            _requirement("generation", "Lt", ["10"]),
        ]
        return {"matchExpressions": self._random.sample(choices, self._random.randint(1, 2))}

    def _toleration(self) -> Json:
        return self._random.choice(
            [
                {"operator": "Exists"},
                {"key": "dedicated", "operator": "Exists"},
                {"key": "dedicated", "value": "etl"},
                {"key": "dedicated", "value": "ml", "effect": "NoSchedule"},
                {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
            ]
        )

    def _add_resident(self, api: Api, name: str, node: str) -> None:
        owner = objects.owned_by("DaemonSet", "agent") if self._uses("DaemonSet", 0.2) else None
        pod = objects.pod(name, metadata=owner, **self._sized_spec(scale=1))
        if self._uses("finished pod", 0.1):
            api.run_pod(pod, node, self._random.choice(("Succeeded", "Failed")))
            return
        api.run_pod(pod, node, self._random.choice(("Running", "Running", "Pending")))
        if self._uses("resize", 0.15):
            held = {"cpu": f"{self._random.randint(1, 9)}00m", "memory": "300Mi"}
            status = {"name": "main-0", "allocatedResources": held, "resources": {"requests": held}}
            api.patch(f"{PODS}/{name}/status", {"status": {"containerStatuses": [status]}})
        if self._uses("terminating pod", 0.15):
            api.raw(f"{PODS}/{name}", "DELETE")

    def _nominate(self, api: Api, node: str) -> None:
        """One pod preempts another. With no kubelet the victim stays, and so does the claim."""
        api.run_pod(objects.pod("victim", {SEAT: "1"}, priorityClassName="victim"), node)
        api.wait_for_scheduler()
        nominee = objects.pod(
            "nominee",
            {"cpu": f"{self._random.randint(3, 13)}00m", "memory": "1Gi", SEAT: "1"},
            priorityClassName=self._random.choice(("low", "equal", "high")),
            nodeSelector={HOSTNAME: node},
            tolerations=[{"operator": "Exists"}],
        )
        api.create(PODS, nominee)
        until("a nomination", lambda: api.get(f"{PODS}/nominee")["status"].get("nominatedNodeName"))
        until("the eviction", lambda: "deletionTimestamp" in api.get(f"{PODS}/victim")["metadata"])


def _requirement(key: str, operator: str, values: Sequence[str] = ()) -> Json:
    return {"key": key, "operator": operator, "values": list(values)}
