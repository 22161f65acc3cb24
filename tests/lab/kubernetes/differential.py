"""Puts the same question to schedwatch and to the real scheduler: does this pod fit?"""

import copy
import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.agent import explain
from harness.web import HttpError, Json
from kubernetes.api import PODS, Api
from kubernetes.random_cluster import OVERHEAD, RandomCluster

PROBE = "probe"
FITS = "Fits now on"
REFUSALS = {
    "no_usable_nodes",
    "placement",
    "resource_absent",
    "request_too_large",
    "fragmented",
    "cluster_full",
}
SETTING = re.compile(r"(?:(\w+)\[(.+)\]\.|spec\.)resources\.(requests|limits)\.(.+)=(.+)")
KUBERNETES_NAMES = {"disk": "ephemeral-storage"}

Units = Mapping[str, int]
"""Requests in the scheduler's own units: millicores, bytes or devices."""


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    features: Counter[str] = field(default_factory=Counter)
    disagreements: list[str] = field(default_factory=list)


def compare(api: Api, seed: int, directory: Path, tally: Tally) -> None:
    api.wipe()
    cluster = RandomCluster(seed)
    cluster.build(api)
    probe = cluster.probe(PROBE)
    saved = directory / f"seed-{seed}.json"
    finding = _opinion(api, probe, saved)
    problems = _check_fit(api, probe, finding, tally) or _check_fixes(api, probe, finding, tally)
    tally.features.update(cluster.features)
    tally.disagreements += [f"{saved}: {problem}" for problem in problems]


def lowered(pod: Json, effective: Units, overhead: Units) -> Json:
    """The pod with its whole request for some resources replaced, and all else unchanged."""
    pod = copy.deepcopy(pod)
    spec = pod["spec"]
    for name, amount in effective.items():
        for holder in [spec, *spec["containers"], *spec.get("initContainers", [])]:
            for quantities in holder.get("resources", {}).values():
                quantities.pop(name, None)
        quantity = f"{amount - overhead.get(name, 0)}{'m' if name == 'cpu' else ''}"
        resources = spec["containers"][0]["resources"]
        resources["requests"][name] = quantity
        if "/" in name:
            resources["limits"][name] = quantity
    return pod


def as_typed(pod: Json, setting: str) -> Json:
    """The pod after its owner has made each of the edits that a fix spells out."""
    pod = copy.deepcopy(pod)
    for edit in setting.split():
        parts = SETTING.fullmatch(edit)
        assert parts, f"the lab cannot apply {edit}"
        kind, container, section, name, quantity = parts.groups()
        spec = pod["spec"]
        (holder,) = [each for each in spec[kind] if each["name"] == container] if kind else [spec]
        holder["resources"].setdefault(section, {})[name] = quantity
    return pod


def in_units(lower_to: Mapping[str, float]) -> Units:
    return {
        KUBERNETES_NAMES.get(name, name): round(amount * 1000 if name == "cpu" else amount)
        for name, amount in lower_to.items()
    }


def binds(api: Api, pod: Json) -> bool:
    """Asks the real scheduler, and leaves the cluster as it was."""
    api.wait_for_scheduler()
    node = api.ask(pod)
    api.delete_pod(pod["metadata"]["name"])
    return node is not None


def _refusal(api: Api, pod: Json) -> str | None:
    try:
        return None if binds(api, pod) else "it does not bind"
    except HttpError as error:
        return f"it is invalid: {error}"


def _opinion(api: Api, probe: Json, saved: Path) -> Json:
    """A dry run gives the pod as it would be stored, so the scheduler has had no say in it."""
    snapshot = api.snapshot()
    snapshot["items"].append(api.create(f"{PODS}?dryRun=All", probe))
    saved.write_text(json.dumps(snapshot))
    findings = explain(saved)["findings"]
    about_probe = [finding for finding in findings if f"default/{PROBE}" in finding["waiting"]]
    assert len(about_probe) == 1, f"{saved}: {findings}"
    return about_probe[0]


def _check_fit(api: Api, probe: Json, finding: Json, tally: Tally) -> list[str]:
    bound = binds(api, probe)
    tally.outcomes["fits" if bound else "does not fit"] += 1
    said_to_fit = any(evidence["text"].startswith(FITS) for evidence in finding["evidence"])
    said_not_to_fit = finding["cause"] in REFUSALS
    if (said_to_fit, said_not_to_fit) == (bound, not bound):
        return []
    return [f"the scheduler {'binds' if bound else 'refuses'} it; we say {finding['summary']}"]


def _check_fixes(api: Api, probe: Json, finding: Json, tally: Tally) -> list[str]:
    overhead = OVERHEAD if "runtimeClassName" in probe["spec"] else {}
    fixes = [fix for fix in finding["fixes"] if fix["lower_to"]]
    least = {name: overhead.get(name, 0) + 1 for name in ("cpu", "memory")}
    if finding["cause"] in REFUSALS and not fixes and binds(api, lowered(probe, least, overhead)):
        return ["a smaller pod binds, and no fix says so"]
    problems = []
    for fix in fixes:
        tally.outcomes["lower_to"] += 1
        largest = in_units(fix["lower_to"])
        one_more = {name: amount + 1 for name, amount in largest.items()}
        if any(amount < overhead.get(name, 0) for name, amount in largest.items()):
            problems.append(f"{largest} is less than the pod's overhead alone")
        elif not binds(api, lowered(probe, largest, overhead)):
            problems.append(f"{largest} does not bind")
        elif binds(api, lowered(probe, one_more, overhead)):
            problems.append(f"{largest} is not the largest request that binds")
        elif refusal := _refusal(api, as_typed(probe, fix["setting"])):
            problems.append(f"with {fix['setting']}, {refusal}")
    return problems
