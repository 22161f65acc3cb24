"""A large Mesos cluster, multiplied from a real master's replies about one agent.

Each agent runs five tasks. One framework in twenty has launched nothing and declines every offer.
"""

from pathlib import Path

from harness.web import Json, get_json
from inputs.prototype import encoded, rewritten
from inputs.server import Query
from mesos.cluster import Cluster, Layout
from mesos.framework import Task
from mesos.scenarios import BIG, OVERSIZED

TASKS_PER_AGENT = 5
AGENTS_PER_FRAMEWORK = 20
FRAMEWORKS_PER_DECLINER = 20
TASK = Task(1, 1024)
ENDPOINTS = ("state-summary", "roles", "frameworks")


class MesosCluster:
    poll_path = "/metrics/snapshot"

    def __init__(self, directory: Path, agents: int) -> None:
        self.nodes = agents
        frameworks = max(2, agents // AGENTS_PER_FRAMEWORK)
        self.waiting_jobs = max(1, frameworks // FRAMEWORKS_PER_DECLINER)
        self.description = f"Mesos, {agents:,} agents and {frameworks:,} frameworks"
        self._real = _ask_real_master(directory)
        self._master = self._real["state-summary"]["slaves"][0]["id"].rpartition("-")[0]
        self._ids = [f"{self._master}-{number:04}" for number in range(frameworks)]
        self._busy = self._ids[self.waiting_jobs :]
        summary = self._summary()
        self._listed = {framework["id"]: framework for framework in summary["frameworks"]}
        self._replies = {
            "/master/state-summary": encoded(summary),
            "/master/roles": encoded(rewritten(self._real["roles"], frameworks=self._ids)),
            self.poll_path: encoded(self._metrics()),
            "/version": encoded(self._real["version"]),
        }

    def flags(self, url: str, directory: Path) -> list[str]:
        return [f"--mesos={url}"]

    def reply(self, path: str, query: Query) -> bytes | None:
        if path != "/master/frameworks":
            return self._replies.get(path)
        listed = self._listed[query["framework_id"]]
        details = self._prototype("frameworks", listed["id"])
        return encoded({"frameworks": [{**details, **listed}]})

    def _prototype(self, endpoint: str, framework_id: str) -> Json:
        name = "busy" if framework_id in self._busy else "declining"
        return next(each for each in self._real[endpoint]["frameworks"] if each["name"] == name)

    def _summary(self) -> Json:
        (real_agent,) = self._real["state-summary"]["slaves"]
        tasks_on: dict[str, list[str]] = {framework: [] for framework in self._ids}
        agents = []
        for number in range(self.nodes):
            agent_id, first = f"{self._master}-S{number}", number * TASKS_PER_AGENT
            users = [self._busy[(first + n) % len(self._busy)] for n in range(TASKS_PER_AGENT)]
            for framework in users:
                tasks_on[framework].append(agent_id)
            own = {"id": agent_id, "hostname": f"agent-{number}", "framework_ids": users}
            agents.append({**real_agent, **own})
        frameworks = [self._framework(*placed) for placed in tasks_on.items()]
        return {**self._real["state-summary"], "slaves": agents, "frameworks": frameworks}

    def _framework(self, framework_id: str, agents: list[str]) -> Json:
        real = self._prototype("state-summary", framework_id)
        used = {"cpus": TASK.cpus * len(agents), "mem": TASK.mem * len(agents)}
        return {
            **real,
            "id": framework_id,
            "name": self._name(framework_id),
            "slave_ids": agents,
            "TASK_RUNNING": len(agents),
            "used_resources": {**real["used_resources"], **used},
        }

    def _name(self, framework_id: str) -> str:
        return f"job{framework_id.rpartition('-')[2]}x"

    def _metrics(self) -> Json:
        real = self._real["metrics"]
        metrics = {k: v for k, v in real.items() if not k.startswith("master/frameworks/")}
        for framework_id in self._ids:
            prototype = self._prototype("state-summary", framework_id)
            old = f"master/frameworks/{prototype['name']}/{prototype['id']}/"
            new = f"master/frameworks/{self._name(framework_id)}/{framework_id}/"
            metrics |= {k.replace(old, new): v for k, v in real.items() if k.startswith(old)}
        sizes = {"slaves": self.nodes, "frameworks": len(self._ids)}
        for kind, size in sizes.items():
            metrics |= {f"master/{kind}_active": size, f"master/{kind}_connected": size}
        return metrics


def _ask_real_master(directory: Path) -> Json:
    with Cluster(directory, Layout((BIG,))) as cluster:
        busy = cluster.register("busy", [TASK] * TASKS_PER_AGENT, suppresses_when_idle=True)
        busy.wait_for("task_running", TASKS_PER_AGENT)
        cluster.register("declining", OVERSIZED).wait_for("offers_declined", 3)
        replies = {name: get_json(f"{cluster.url}/master/{name}") for name in ENDPOINTS}
        version = get_json(f"{cluster.url}/version")
        return {**replies, "metrics": cluster.metrics(), "version": version}
