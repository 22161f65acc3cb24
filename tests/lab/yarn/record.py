"""Records tests/fixtures/yarn from a real cluster.

    cd tests/lab && python3 -m yarn.record [SCENARIO]...

Replies are kept as served, duplicate keys included. Only the machine's paths and name change.
"""

import argparse
import json
import re
import shutil
import socket
import tempfile
from dataclasses import asdict
from pathlib import Path

from harness.install import CACHE, REPOSITORY
from harness.wait import until
from harness.web import HttpError, fetch
from yarn.application import Application
from yarn.cluster import Cluster
from yarn.scenarios import SCENARIOS, Scenario

FIXTURES = REPOSITORY / "tests/fixtures/yarn"
CONF_KEYS = ("yarn.scheduler.minimum-allocation-mb", "yarn.scheduler.capacity.resource-calculator")
ENDPOINTS = {
    "info": "/ws/v1/cluster/info",
    "metrics": "/ws/v1/cluster/metrics",
    "nodes": "/ws/v1/cluster/nodes",
    "apps": "/ws/v1/cluster/apps?states=ACCEPTED,RUNNING",
    "scheduler": "/ws/v1/cluster/scheduler",
    "jmx": "/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,*",
    **{f"conf-{key}": f"/conf?name={key}" for key in CONF_KEYS},
}
WITH_XML_AND_CLI = "starved-executor"


def capture(cluster: Cluster) -> dict[str, str]:
    files = {}
    for name, path in ENDPOINTS.items():
        try:
            files[f"{name}.json"] = fetch(cluster.url + path).decode()
        except HttpError as error:
            # A key that is not set is a 404, and so is a file that is not recorded.
            if not (name.startswith("conf-") and error.status == 404):
                raise
    return files


def capture_other_forms(cluster: Cluster, subject: Application) -> dict[str, str]:
    xml = {"Accept": "application/xml"}
    files = {
        f"{name}.xml": fetch(cluster.url + ENDPOINTS[name], headers=xml).decode()
        for name in ("apps", "nodes", "scheduler")
    }
    status = cluster.cli("ApplicationCLI", "application", "-status", subject.id)
    return {**files, "application-status.txt": status}


def truth(cluster: Cluster, scenario: Scenario, subject: Application) -> str:
    facts = {
        "story": scenario.story,
        "hadoop": cluster.layout.version,
        "cause": scenario.cause,
        "subject": subject.id,
        "nodes": [asdict(node) for node in cluster.layout.nodes],
        "applications": [
            {"id": application.id, **asdict(application.job), "counts": application.counts()}
            for application in cluster.applications
        ],
    }
    return json.dumps(facts, indent=2) + "\n"


def neutralise(text: str, directory: Path) -> str:
    text = re.sub(r"^STARTUP_MSG: +classpath = .*\n", "", text, flags=re.MULTILINE)
    text = text.replace(str(directory), "/var/lib/yarn").replace(str(CACHE), "/opt")
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "rm-1", text)


def record(name: str) -> None:
    scenario = SCENARIOS[name]
    with (
        tempfile.TemporaryDirectory(prefix="yarn-") as directory,
        Cluster(Path(directory), scenario.layout) as cluster,
    ):
        subject = scenario.play(cluster)
        # The JMX servlet serves a copy of the metrics that is up to ten seconds old.
        until("JMX to catch up", lambda: jmx_is_current(cluster))
        files = capture(cluster)
        files["truth.json"] = truth(cluster, scenario, subject)
        if name == WITH_XML_AND_CLI:
            files.update(capture_other_forms(cluster, subject))
        files["rm.log"] = cluster.log.read_text()
    target = FIXTURES / name
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for file, text in files.items():
        (target / file).write_text(neutralise(text, cluster.directory))


def jmx_is_current(cluster: Cluster) -> bool:
    beans = json.loads(fetch(cluster.url + ENDPOINTS["jmx"]))["beans"]
    root = next(bean for bean in beans if bean["name"].endswith("QueueMetrics,q0=root"))
    metrics = cluster.rest("metrics")["clusterMetrics"]
    return all(
        root[gauge] == metrics[field]
        for gauge, field in [
            ("AppsSubmitted", "appsSubmitted"),
            ("AllocatedContainers", "containersAllocated"),
            ("PendingContainers", "containersPending"),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    for name in parser.parse_args().scenarios or SCENARIOS:
        record(name)
        print("recorded", name, flush=True)


if __name__ == "__main__":
    main()
