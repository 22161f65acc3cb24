"""The nodes that someone might add, when a fix says to add an eligible one."""

import itertools
import re
from collections.abc import Iterator

from harness.web import Json
from kubernetes import objects
from kubernetes.differential.case import Case
from kubernetes.differential.random_rules import NODE_LABELS, RACK, ZONES
from kubernetes.differential.settings import as_quantity, in_units
from kubernetes.objects import REQUIRED, ZONE

NEW = "new"
"""A zone or rack that has no node yet."""
ADVICE = re.compile(
    r"Add (?:an eligible node|eligible nodes)(?P<place>.*?) "
    r"with (?:at least|room for (?P<count>\d+) more)"
)


def choices(case: Case, finding: Json, advice: re.Match[str]) -> Iterator[list[Json]]:
    """Each has just the room that is asked for, in the domain that the advice names, if any."""
    size = {name: as_quantity(name, amount) for name, amount in in_units(finding["asked"]).items()}
    named = set(re.split(r"[\s,=]+", advice["place"]))
    zones, racks = (*ZONES, NEW), (*NODE_LABELS[RACK], NEW)
    domains = itertools.product(
        [zone for zone in zones if zone in named - {"a", NEW} or _names_a(advice, zone)] or zones,
        [rack for rack in racks if rack in named - {NEW}] or racks,
    )
    spec = case.members[0]["spec"]
    eligible = [labels for zone, rack in domains if (labels := _labels(spec, zone, rack))]
    count = int(advice["count"] or 1)
    for labels in eligible:
        yield [objects.node(f"added-{number}", size, labels) for number in range(count)]
    if count > 1:
        # A spread rule or anti-affinity may need them in different domains.
        for labels in eligible:
            if NEW in labels.values():
                yield [objects.node(f"added-{n}", size, _numbered(labels, n)) for n in range(count)]
        mixtures = itertools.combinations_with_replacement(_one_of_each(spec, eligible), count)
        for mixture in mixtures:
            yield [objects.node(f"added-{n}", size, labels) for n, labels in enumerate(mixture)]


def _numbered(labels: dict[str, str], number: int) -> dict[str, str]:
    return {key: f"{NEW}-{number}" if value == NEW else value for key, value in labels.items()}


def _names_a(advice: re.Match[str], zone: str) -> bool:
    """Tells the zone `a` from the article."""
    return zone == "a" and bool(re.search(r"(zones?[ =]|, |or )a\b", advice["place"]))


def _one_of_each(spec: Json, eligible: list[Json]) -> list[Json]:
    """One choice of labels for each domain that the job's rules tell apart."""
    rules = list(spec.get("topologySpreadConstraints", []))
    rules += spec["affinity"].get("podAntiAffinity", {}).get(REQUIRED, [])
    keys = [rule["topologyKey"] for rule in rules]
    return list({tuple(each.get(key) for key in keys): each for each in eligible}.values())


def _labels(spec: Json, zone: str, rack: str) -> dict[str, str] | None:
    for disk, generation in itertools.product(("ssd", "hdd", None), NODE_LABELS["generation"]):
        labels = {ZONE: zone, RACK: rack, "generation": generation}
        labels |= {"disk": disk} if disk else {}
        if _selects(spec, labels):
            return labels
    return None


def _selects(spec: Json, labels: dict[str, str]) -> bool:
    affinity = spec["affinity"].get("nodeAffinity")
    terms = affinity[REQUIRED]["nodeSelectorTerms"] if affinity else [{}]
    return spec.get("nodeSelector", {}).items() <= labels.items() and any(
        all(_holds(rule, labels.get(rule["key"])) for rule in term.get("matchExpressions", []))
        and all(_holds(rule, "added") for rule in term.get("matchFields", []))
        for term in terms
    )


def _holds(rule: Json, value: str | None) -> bool:
    match rule["operator"]:
        case "In" | "NotIn" as operator:
            return bool((value in rule["values"]) == (operator == "In"))
        case "Exists" | "DoesNotExist" as operator:
            return bool((value is not None) == (operator == "Exists"))
        case operator:
            difference = int(value or 0) - int(rule["values"][0])
            return difference > 0 if operator == "Gt" else difference < 0
