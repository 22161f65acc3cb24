"""The cost of watching three small clusters in which nothing happens."""

import time
from collections.abc import Iterator

from figure import Figure
from inputs.kubernetes_cluster import KubernetesCluster
from inputs.mesos_cluster import MesosCluster
from inputs.server import GeneratedCluster, Server
from inputs.yarn_cluster import YarnCluster
from trial import Trial
from usage import usage_so_far

NODES = 10
SECONDS = 120


def measure(trial: Trial) -> Iterator[Figure]:
    clusters: dict[str, GeneratedCluster] = {
        "mesos": MesosCluster(trial.directory / "master", NODES),
        "yarn": YarnCluster(NODES),
        "kubernetes": KubernetesCluster(NODES),
    }
    flags = []
    for system, cluster in clusters.items():
        server = trial.enter_context(Server(cluster))
        log = trial.directory / f"{system}.log"
        log.touch()
        flags += [*cluster.flags(server.url, trial.directory), f"--{system}-log={log}"]
    agent = trial.start_agent(*flags)
    agent.wait_for_sources()

    before, seconds = usage_so_far(agent.process.pid), trial.scaled(SECONDS)
    time.sleep(seconds)
    after = usage_so_far(agent.process.pid)

    assert len(agent.report()["nodes"]) == NODES * len(clusters)
    work = f"Idle for {seconds} s: three systems of {NODES} nodes, API and log"
    share = 100 * (after.cpu_seconds - before.cpu_seconds) / seconds
    yield Figure(work, "CPU", share, "% of a core", under=0.2)
    yield Figure(work, "peak memory", after.peak_mib, "MiB", under=28)
