"""Edits a pod as its owner would, given a fix's `setting` or its `lower_to`."""

import copy
import json
import re
from collections.abc import Callable, Mapping

from harness.web import Json
from kubernetes.differential.common import LIMITS, OVERHEAD
from kubernetes.objects import REQUIRED

Units = Mapping[str, int]
"""Requests in the scheduler's own units: millicores, bytes or devices."""

KUBERNETES_NAMES = {"disk": "ephemeral-storage"}


def in_units(amounts: Mapping[str, float]) -> dict[str, int]:
    return {
        KUBERNETES_NAMES.get(name, name): round(amount * 1000 if name == "cpu" else amount)
        for name, amount in amounts.items()
    }


def as_quantity(name: str, amount: int) -> str:
    return f"{amount}{'m' if name == 'cpu' else ''}"


def overhead_of(pod: Json) -> Units:
    return OVERHEAD if "runtimeClassName" in pod["spec"] else {}


def lowered(pod: Json, effective: Units) -> Json:
    """The pod with its whole request for some resources replaced, and all else unchanged."""
    pod = copy.deepcopy(pod)
    spec = pod["spec"]
    for name, amount in effective.items():
        for holder in [spec, *spec["containers"], *spec.get("initContainers", [])]:
            for quantities in holder.get("resources", {}).values():
                quantities.pop(name, None)
        quantity = as_quantity(name, amount - overhead_of(pod).get(name, 0))
        resources = spec["containers"][0]["resources"]
        resources["requests"][name] = quantity
        # An equal limit is the one that any LimitRange admits, if it admits the request.
        if "/" in name or pod["metadata"]["namespace"] in LIMITS:
            resources["limits"][name] = quantity
    return pod


def as_typed(pod: Json, setting: str) -> Json:
    """An edit in an unknown form, or of something that the pod lacks, is a failure."""
    pod = copy.deepcopy(pod)
    for edit in setting.split():
        matches = [(apply, m) for form, apply in EDITS.items() if (m := re.fullmatch(form, edit))]
        assert matches, f"the lab cannot apply {edit}"
        apply, parts = matches[0]
        try:
            apply(pod["spec"], *parts.groups())
        except (LookupError, ValueError) as error:
            raise AssertionError(f"{edit} does not apply to the pod: {error!r}") from error
    anti_affinity = pod["spec"].get("affinity", {}).get("podAntiAffinity", {})
    if anti_affinity:
        anti_affinity[REQUIRED] = [term for term in anti_affinity[REQUIRED] if term]
    return pod


def _resize(spec: Json, kind: str, container: str, section: str, name: str, amount: str) -> None:
    (holder,) = [each for each in spec[kind] if each["name"] == container] if kind else [spec]
    holder["resources"].setdefault(section, {})[name] = amount


def _tolerate(spec: Json, toleration: str) -> None:
    spec.setdefault("tolerations", []).append(json.loads(toleration))


def _select(spec: Json, key: str, value: str) -> None:
    spec.setdefault("nodeSelector", {})[key] = value


def _drop_selector(spec: Json, key: str) -> None:
    del spec["nodeSelector"][key]


def _prioritise(spec: Json, name: str) -> None:
    spec["priorityClassName"] = name


def _soften_spread(spec: Json, index: str) -> None:
    spec["topologySpreadConstraints"][int(index)]["whenUnsatisfiable"] = "ScheduleAnyway"


def _drop_min_domains(spec: Json, index: str) -> None:
    del spec["topologySpreadConstraints"][int(index)]["minDomains"]


def _drop_affinity(spec: Json, kind: str) -> None:
    del spec["affinity"][kind][REQUIRED]


def _drop_anti_affinity(spec: Json, index: str) -> None:
    # Left as a gap, so that a later edit's index still means the term that was printed.
    spec["affinity"]["podAntiAffinity"][REQUIRED][int(index)] = None


def _drop_port(spec: Json, kind: str, port: str) -> None:
    users = [c for c in spec[kind] if any(p["hostPort"] == int(port) for p in c.get("ports", []))]
    if not users:
        raise LookupError(f"none of its {kind} has that port")
    for user in users:
        user["ports"] = [each for each in user["ports"] if each["hostPort"] != int(port)]


EDITS: dict[str, Callable[..., None]] = {
    r"(?:(\w+)\[(.+)\]\.|spec\.)resources\.(requests|limits)\.(.+)=(.+)": _resize,
    r"tolerations\+=(\{.*\})": _tolerate,
    r"nodeSelector\.([^=]+)=(.*)": _select,
    r"nodeSelector\.([^=]+)-": _drop_selector,
    r"priorityClassName=(.+)": _prioritise,
    r"topologySpreadConstraints\[(\d+)\]\.whenUnsatisfiable=ScheduleAnyway": _soften_spread,
    r"topologySpreadConstraints\[(\d+)\]\.minDomains-": _drop_min_domains,
    rf"affinity\.(nodeAffinity|podAffinity)\.{REQUIRED}-": _drop_affinity,
    rf"affinity\.podAntiAffinity\.{REQUIRED}\[(\d+)\]-": _drop_anti_affinity,
    r"(containers|initContainers)\[\*\]\.ports\[hostPort=(\d+)\]-": _drop_port,
}
