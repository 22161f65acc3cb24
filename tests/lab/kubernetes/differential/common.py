"""What every case shares. It is made once, since admission learns of a change late."""

from harness.web import Json

OVERHEAD = {"cpu": 250, "memory": 120 << 20}
"""In millicores and bytes."""
POD_OVERHEAD = {"cpu": f"{OVERHEAD['cpu']}m", "memory": str(OVERHEAD["memory"])}
SANDBOX = "sandbox"

PREEMPTS = "PreemptLowerPriority"
PRIORITIES = {
    "victim": (-10, PREEMPTS),
    "low": (-5, PREEMPTS),
    "equal": (0, PREEMPTS),
    "equal-never": (0, "Never"),
    "high": (10, PREEMPTS),
    "high-never": (10, "Never"),
    "urgent": (100, PREEMPTS),
}

LOCAL, IMMEDIATE = "local", "immediate"
STORAGE_CLASSES = {
    LOCAL: ("kubernetes.io/no-provisioner", "WaitForFirstConsumer"),
    IMMEDIATE: ("disk.example.com", "Immediate"),
}

TEAMS = {"shop": {"tier": "front"}, "ledger": {"tier": "back"}, "lake": {"tier": "back"}}
"""The namespaces with no LimitRange, and their labels."""

_LEAST = {"cpu": "400m", "memory": "256Mi"}
_MOST = {"cpu": "3", "memory": "3Gi"}
_USUAL = {"cpu": "500m", "memory": "512Mi"}
_TWICE = {"cpu": "2", "memory": "2"}
LIMITS: dict[str, Json] = {
    "with-min": {"min": _LEAST, "defaultRequest": _LEAST},
    "with-max": {"max": _MOST, "default": _MOST, "defaultRequest": _MOST},
    "with-ratio": {"maxLimitRequestRatio": _TWICE},
    "with-defaults": {"default": {"cpu": "2", "memory": "2Gi"}, "defaultRequest": _USUAL},
    "with-pod-limits": {"type": "Pod", "min": _LEAST, "max": _MOST},
    "with-all": {
        "min": _LEAST,
        "max": _MOST,
        "default": {"cpu": "1", "memory": "1Gi"},
        "defaultRequest": _USUAL,
        "maxLimitRequestRatio": _TWICE,
    },
}
"""The namespaces with a LimitRange, and its one entry, with the defaults that it implies."""


def namespaces() -> list[Json]:
    labels = TEAMS | {name: {"tier": "front"} for name in LIMITS}
    return [
        {"metadata": {"name": name, "labels": {"kubernetes.io/metadata.name": name, **own}}}
        for name, own in labels.items()
    ]


def limit_ranges() -> list[Json]:
    return [
        {
            "metadata": {"name": "sizes", "namespace": namespace},
            "spec": {"limits": [{"type": "Container", **entry}]},
        }
        for namespace, entry in LIMITS.items()
    ]


def objects() -> dict[str, list[Json]]:
    """By kind, in an order in which they can be created."""
    sandbox = {"handler": "kata", "overhead": {"podFixed": POD_OVERHEAD}}
    return {
        "Namespace": namespaces(),
        "LimitRange": limit_ranges(),
        "RuntimeClass": [{"metadata": {"name": SANDBOX}, **sandbox}],
        "StorageClass": [
            {"metadata": {"name": name}, "provisioner": provisioner, "volumeBindingMode": mode}
            for name, (provisioner, mode) in STORAGE_CLASSES.items()
        ],
        "PriorityClass": [
            {"metadata": {"name": name}, "value": value, "preemptionPolicy": policy}
            for name, (value, policy) in PRIORITIES.items()
        ],
    }
