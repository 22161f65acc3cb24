"""One cluster and the job that asks to run on it, as plain data."""

import hashlib
import json
from dataclasses import asdict, dataclass, field

from harness.web import Json
from kubernetes.differential import common

JOB = "probe"
DAEMON = "daemon"
"""A label of the pods that a DaemonSet owns."""


@dataclass
class Resident:
    pod: Json
    """It has a `nodeName`."""
    status: Json
    terminating: bool = False


@dataclass
class Nomination:
    """One pod preempts another. With no kubelet the victim stays, and so does the claim."""

    victim: Resident
    nominee: Json


@dataclass
class Case:
    seed: int
    namespace: str
    nodes: list[Json] = field(default_factory=list)
    residents: list[Resident] = field(default_factory=list)
    nomination: Nomination | None = None
    volumes: list[Json] = field(default_factory=list)
    claims: list[Json] = field(default_factory=list)
    members: list[Json] = field(default_factory=list)
    """The job's pods, as their owner would submit them. More than one is a gang."""
    features: list[str] = field(default_factory=list)

    def digest(self) -> str:
        """Changes with anything that the scheduler's answer could depend on."""
        content = json.dumps([{**asdict(self), "features": []}, common.objects()], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:10]
