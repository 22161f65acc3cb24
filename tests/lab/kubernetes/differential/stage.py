"""Builds a case on a real control plane, and asks its scheduler."""

import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from harness.wait import until
from harness.web import HttpError, Json
from kubernetes import objects
from kubernetes.api import AT_ONCE, NODES, now
from kubernetes.control_plane import ControlPlane
from kubernetes.differential import common, stored
from kubernetes.differential.case import DAEMON, Case, Nomination, Resident
from kubernetes.kinds import KINDS

CONTROLLERS = ("persistentvolume-binder",)
BARRIERS = "kube-public"
NOT_ADMITTED = (HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)


@dataclass(frozen=True)
class Outcome:
    placed: int
    """How many of the job's pods were bound, without evicting any other."""
    preempts: bool = False
    """Whether the scheduler evicted pods for the next one."""
    refusal: str = ""
    """Why the API server would not create them."""


def path_of(kind: str, item: Json) -> str:
    metadata = item["metadata"]
    return f"{KINDS[kind].path(metadata.get('namespace'))}/{metadata['name']}"


class Stage:
    def __init__(self, kube: ControlPlane) -> None:
        self.kube = kube
        self.api = kube.api_as("admin", keep_alive=True)
        self._barriers = itertools.count()
        self._built: Case | None = None
        self._asked: list[Json] = []
        self._namespaces: set[str] = set()
        self._has_volumes = False
        self._create_common_objects()

    def show(self, case: Case) -> None:
        """Leaves the cluster as the case describes it, without the job's pods."""
        self._withdraw()
        if self._built is not case:
            self._wipe()
            self._build(case)
            self._built = case

    def changed(self) -> None:
        """Makes the next `show` build the case again."""
        self._built = None

    def create(self, kind: str, item: Json, query: str = "") -> Json:
        namespace = item["metadata"].get("namespace")
        if kind in ("Pod", "PersistentVolumeClaim"):
            self._namespaces.add(namespace)
        self._has_volumes |= kind.startswith("PersistentVolume")
        return self.api.create(KINDS[kind].path(namespace) + query, item)

    def list(self, kinds: Iterable[str]) -> stored.Objects:
        return {kind: self.api.get(KINDS[kind].path())["items"] for kind in kinds}

    def remove_pod(self, pod: Json) -> None:
        self.api.raw(path_of("Pod", pod) + AT_ONCE, "DELETE")

    def remove_all_but_daemons(self) -> None:
        self._withdraw()
        self.changed()
        for namespace in self._namespaces:
            self.api.raw(
                f"{KINDS['Pod'].path(namespace)}{AT_ONCE}&labelSelector=!{DAEMON}", "DELETE"
            )

    def ask(self, members: Iterable[Json]) -> Outcome:
        """Submits the pods in turn, until one is not bound."""
        self._wait_for_scheduler()
        placed = 0
        for member in members:
            try:
                pod = self._decide(member)
            except HttpError as error:
                if error.status not in NOT_ADMITTED:
                    raise
                return Outcome(placed, refusal=json.loads(error.body)["message"])
            if not pod["spec"].get("nodeName"):
                return Outcome(placed, preempts="nominatedNodeName" in pod["status"])
            placed += 1
        return Outcome(placed)

    def why_not_started(self, members: Iterable[Json], may_preempt: bool) -> str | None:
        """Like `ask`, but can let the victims of preemption end. None if every pod is bound."""
        for member in members:
            while (outcome := self.ask([member])).preempts:
                if not may_preempt:
                    return "it must still preempt"
                self._end_preemption(member)
            if outcome.refusal:
                return outcome.refusal
            pod = self.api.get(path_of("Pod", member))
            if not pod["spec"].get("nodeName"):
                return f"{pod['metadata']['name']}: {pod['status']['conditions'][0]['message']}"
        return None

    def add_volumes(self, volumes: Iterable[Json], claims: Iterable[Json]) -> None:
        for volume in volumes:
            self.create("PersistentVolume", volume)
            self._wait_for_phase("PersistentVolume", volume, "Available")
        for claim in claims:
            self.create("PersistentVolumeClaim", claim)
            if "volumeName" in claim["spec"]:
                self._wait_for_phase("PersistentVolumeClaim", claim, "Bound")

    def _create_common_objects(self) -> None:
        for kind, items in common.objects().items():
            for item in items:
                self.create(kind, item)
        # Admission learns of each kind in order, so it is enough to try the last of each.
        names = {"runtimeClassName": common.SANDBOX, "priorityClassName": [*common.PRIORITIES][-1]}
        size = {"cpu": "1", "memory": "1Gi"}
        user = objects.pod("user", size, {"namespace": [*common.LIMITS][-1]}, **names)
        until("admission to know the classes", lambda: self.create("Pod", user, "?dryRun=All"))

    def _withdraw(self) -> None:
        while self._asked:
            self.remove_pod(self._asked.pop())

    def _wipe(self) -> None:
        collections = [NODES, *(KINDS["Pod"].path(each) for each in self._namespaces)]
        if self._has_volumes:
            collections += [KINDS["PersistentVolumeClaim"].path(each) for each in self._namespaces]
            collections.append(KINDS["PersistentVolume"].path())
        for collection in collections:
            self.api.raw(collection + AT_ONCE, "DELETE")
        self._namespaces.clear()
        self._has_volumes = False

    def _build(self, case: Case) -> None:
        self.api.add_nodes(*case.nodes)
        if case.nomination:
            self._nominate(case.nomination)
        self.add_volumes(case.volumes, case.claims)
        for resident in case.residents:
            self._run(resident)
            if resident.terminating:
                self.api.raw(path_of("Pod", resident.pod), "DELETE")

    def _run(self, resident: Resident) -> None:
        self.create("Pod", resident.pod)
        conditions = [{**stored.SCHEDULED, "lastTransitionTime": now()}]
        status = {**resident.status, "startTime": now(), "conditions": conditions}
        self.api.patch(path_of("Pod", resident.pod) + "/status", {"status": status})

    def _nominate(self, nomination: Nomination) -> None:
        self._run(nomination.victim)
        self._wait_for_scheduler()
        nominee = self._first_decision(self.create("Pod", nomination.nominee))
        assert "nominatedNodeName" in nominee["status"], nominee["status"]

    def _decide(self, member: Json) -> Json:
        created = self.create("Pod", member)
        self._asked.append(created)
        pod = self._first_decision(created)
        takes_volumes = self._built and any(
            claim["spec"].get("storageClassName") == common.LOCAL for claim in self._built.claims
        )
        if "nominatedNodeName" in pod["status"] or (takes_volumes and "nodeName" in pod["spec"]):
            self.changed()
        return pod

    def _first_decision(self, created: Json) -> Json:
        """Watches, since a pod that preempts may be bound before it could be read again."""
        for pod in self.api.changes(KINDS["Pod"].path(created["metadata"]["namespace"]), created):
            for condition in pod["status"].get("conditions", []):
                assert condition.get("reason") != "SchedulerError", condition
                return pod
        raise AssertionError(f"no decision on {created['metadata']['name']}")

    def _end_preemption(self, member: Json) -> None:
        """Removes the victims, and the pod too, which the scheduler may not retry for minutes."""
        pod = self.api.get(path_of("Pod", member))
        node = pod["spec"].get("nodeName") or pod["status"]["nominatedNodeName"]
        self.remove_pod(self._asked.pop())
        on_node = f"{KINDS['Pod'].path()}?fieldSelector=spec.nodeName={node}"
        # A victim that was already terminating is not marked as one.
        victims = [
            other
            for other in self.api.get(on_node)["items"]
            if "deletionTimestamp" in other["metadata"]
            and other["spec"]["priority"] < pod["spec"]["priority"]
        ]
        assert victims, f"no victim on {node}"
        for victim in victims:
            self.remove_pod(victim)

    def _wait_for_phase(self, kind: str, item: Json, phase: str) -> None:
        path = path_of(kind, item)
        until(f"{path} to be {phase}", lambda: self.api.get(path)["status"]["phase"] == phase)

    def _wait_for_scheduler(self) -> None:
        """Returns once the scheduler knows every node, pod, claim and volume written so far.

        It learns of each kind in order, so binding a pod that needs a new one of each proves it.
        The node has no labels and no memory, so it is in no domain and of no use to another pod.
        """
        name = f"barrier-{next(self._barriers)}"
        node = objects.node(name, {"memory": "0"})
        node["metadata"]["labels"] = {}
        made = [("Node", self.create("Node", node))]
        by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        spec: Json = {
            "affinity": {"nodeAffinity": {objects.REQUIRED: {"nodeSelectorTerms": [by_name]}}},
            "priorityClassName": "equal-never",
        }
        if self._has_volumes:
            volume, claim = objects.volume(name), objects.claim(name, BARRIERS, volumeName=name)
            self.add_volumes([volume], [claim])
            made += [("PersistentVolumeClaim", claim), ("PersistentVolume", volume)]
            spec["volumes"] = [objects.mount(name)]
        pod = self.create(
            "Pod", objects.pod(name, {"memory": "0"}, {"namespace": BARRIERS}, **spec)
        )
        changes = self.api.changes(KINDS["Pod"].path(BARRIERS), pod)
        assert any(each["spec"].get("nodeName") for each in changes), f"{name} was not bound"
        for kind, item in [("Pod", pod), *made]:
            self.api.raw(path_of(kind, item) + AT_ONCE, "DELETE")
        self._namespaces.discard(BARRIERS)


@contextmanager
def staged() -> Iterator[Stage]:
    """On a control plane of its own, where no controller replaces a pod."""
    with (
        tempfile.TemporaryDirectory(prefix="schedwatch-stage-") as directory,
        ControlPlane(Path(directory), CONTROLLERS) as kube,
    ):
        yield Stage(kube)
