"""A case's objects as the API server would hold them, so that a replay needs no cluster.

Each recording compares them with what the real one holds.
"""

import copy
import re
from decimal import Decimal

from harness.web import Json
from kubernetes.differential import common
from kubernetes.differential.case import Case, Nomination, Resident
from kubernetes.objects import REQUIRED

Objects = dict[str, list[Json]]
"""By kind."""

QUANTITY = re.compile(r"(\d+(?:\.\d+)?(?:e\d+)?)(m|[kMG]|[KMG]i)?")
SUFFIXES = {"m": "1e-3", "k": "1e3", "M": "1e6", "G": "1e9"}
SUFFIXES |= {"Ki": str(1 << 10), "Mi": str(1 << 20), "Gi": str(1 << 30)}
# In these the server may add nothing that was not predicted.
EXACT = {"resources", "affinity", "topologySpreadConstraints", "overhead", "labels", "limits"}
SCHEDULED = {"type": "PodScheduled", "status": "True"}


def cluster(case: Case) -> Objects:
    """Everything but the job's own pods."""
    pods = [_resident(resident) for resident in case.residents]
    if case.nomination:
        pods += _nomination(case.nomination)
    return common.objects() | {
        "Node": case.nodes,
        "Pod": pods,
        "PersistentVolume": [_volume(volume, case.claims) for volume in case.volumes],
        "PersistentVolumeClaim": [_claim(claim) for claim in case.claims],
    }


def pod(manifest: Json) -> Json:
    """After defaulting and admission."""
    stored = copy.deepcopy(manifest)
    metadata, spec = stored["metadata"], stored["spec"]
    spec["schedulerName"] = "default-scheduler"
    default = (0, common.PREEMPTS)
    priority = common.PRIORITIES.get(spec.get("priorityClassName"), default)
    spec["priority"], spec["preemptionPolicy"] = priority
    if "runtimeClassName" in spec:
        spec["overhead"] = common.POD_OVERHEAD
    limits = common.LIMITS.get(metadata["namespace"], {})
    for container in spec["containers"]:
        own = container["resources"]
        own["requests"] = limits.get("defaultRequest", {}) | own["limits"] | own["requests"]
        own["limits"] = limits.get("default", {}) | own["limits"]
    rules = list(spec.get("topologySpreadConstraints", []))
    for kind in ("podAffinity", "podAntiAffinity"):
        rules += spec.get("affinity", {}).get(kind, {}).get(REQUIRED, [])
    for rule in rules:
        _merge_label_keys(rule, metadata.get("labels", {}))
    return {**stored, "status": {"phase": "Pending"}}


def assert_predicted(predicted: Json, real: Json, path: str, exact: bool = False) -> None:
    """Fails unless `real` holds all of `predicted`. The server leaves out empty values."""
    if isinstance(predicted, dict):
        real = real or {}
        for key in predicted.keys() | (real.keys() if exact else set()):
            inner = exact or key in EXACT
            assert_predicted(predicted.get(key), real.get(key), f"{path}.{key}", inner)
    elif isinstance(predicted, list):
        real = real or []
        # Admission appends tolerations for nodes that are not ready, of which there are none.
        assert len(real) == len(predicted) or path.endswith(".tolerations"), f"{path}: {real}"
        for index, (ours, theirs) in enumerate(zip(predicted, real, strict=False)):
            assert_predicted(ours, theirs, f"{path}[{index}]", exact)
    elif not path.endswith(("Timestamp", ".message")):
        assert _value(predicted) == _value(real), f"{path}: predicted {predicted}, found {real}"
    else:
        assert real, f"{path} is missing"


def amount(quantity: str) -> Decimal:
    parts = QUANTITY.fullmatch(quantity)
    assert parts, f"{quantity} is no quantity"
    return Decimal(parts[1]) * Decimal(SUFFIXES.get(parts[2], 1))


def _value(value: Json) -> Json:
    return amount(value) if isinstance(value, str) and QUANTITY.fullmatch(value) else value or None


def _merge_label_keys(rule: Json, labels: Json) -> None:
    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
        for key in rule.get(field, []):
            if key in labels:
                merged = {"key": key, "operator": operator, "values": [labels[key]]}
                rule["labelSelector"].setdefault("matchExpressions", []).append(merged)


def _resident(resident: Resident) -> Json:
    stored = pod(resident.pod)
    stored["status"] = {**resident.status, "conditions": [SCHEDULED]}
    if resident.terminating:
        # `dump` gives it a time.
        stored["metadata"] |= {"deletionTimestamp": None, "deletionGracePeriodSeconds": 30}
    return stored


def _nomination(nomination: Nomination) -> list[Json]:
    victim, nominee = _resident(nomination.victim), pod(nomination.nominee)
    evicted = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
    victim["status"]["conditions"] = [SCHEDULED, evicted]
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    nominee["status"] |= {"nominatedNodeName": victim["spec"]["nodeName"], "conditions": [refused]}
    return [victim, nominee]


def _volume(volume: Json, claims: list[Json]) -> Json:
    for claim in claims:
        if claim["spec"].get("volumeName") == volume["metadata"]["name"]:
            spec = {**volume["spec"], "claimRef": claim["metadata"]}
            return {**volume, "spec": spec, "status": {"phase": "Bound"}}
    return {**volume, "status": {"phase": "Available"}}


def _claim(claim: Json) -> Json:
    if "volumeName" not in claim["spec"]:
        return {**claim, "status": {"phase": "Pending"}}
    metadata = {**claim["metadata"], "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return {**claim, "metadata": metadata, "status": {"phase": "Bound"}}
