"""Generated clusters, at a tenth of each system's stated size and at all of it."""

import time
from collections.abc import Iterator

from figure import Figure, p99
from harness.agent import SAMPLE, Agent
from harness.wait import eventually, until
from harness.web import Json, fetch
from inputs.kubernetes_cluster import KubernetesCluster
from inputs.mesos_cluster import MesosCluster
from inputs.server import GeneratedCluster, Server
from inputs.yarn_cluster import YarnCluster
from trial import PATIENCE_SECONDS, Trial
from usage import usage_so_far

# A short interval puts many scrapes inside a diagnosis. With no budget, every finding is exported.
BUSY = ("--interval=1s", "--stall-after=1s")
POLLS = 10
SCRAPING_SECONDS = 10


def mesos(trial: Trial) -> Iterator[Figure]:
    for agents in (1_000, 10_000):
        cluster = MesosCluster(trial.directory / f"master-{agents}", trial.scaled(agents))
        yield from _polled(trial, cluster)


def yarn(trial: Trial) -> Iterator[Figure]:
    for nodes in (500, 5_000):
        yield from _polled(trial, YarnCluster(trial.scaled(nodes)))


def kubernetes(trial: Trial) -> Iterator[Figure]:
    for nodes in (500, 5_000):
        cluster = KubernetesCluster(trial.scaled(nodes))
        work = cluster.description
        server, agent = _watch(trial, cluster)
        yield Figure(work, "first list: CPU", usage_so_far(agent.process.pid).cpu_seconds, "s")
        yield Figure(work, "first list: requests", server.requests.total())
        yield Figure(work, "first list: received", server.bytes_sent / 1e6, "MB")
        yield from _scraped(work, agent)
        _assert_diagnosed(agent.report(), cluster)
        agent.process.kill()


def _polled(trial: Trial, cluster: MesosCluster | YarnCluster) -> Iterator[Figure]:
    work = cluster.description
    server, agent = _watch(trial, cluster)

    def totals_after(polls: int) -> tuple[float, ...]:
        """Taken as a poll passes the same point, so that two of them span whole polls."""
        target = server.requests[cluster.poll_path] + polls
        deadline = time.monotonic() + PATIENCE_SECONDS
        while server.requests[cluster.poll_path] < target:
            assert time.monotonic() < deadline, "the agent stopped polling"
            time.sleep(0.001)
        cpu = usage_so_far(agent.process.pid).cpu_seconds
        return cpu, server.requests.total(), server.bytes_sent

    before, after = totals_after(1), totals_after(POLLS)
    cpu, requests, sent = ((end - start) / POLLS for start, end in zip(before, after, strict=True))
    yield Figure(work, "one poll and diagnosis: CPU", cpu * 1000, "ms", under=500)
    yield Figure(work, "requests per poll", requests)
    yield Figure(work, "received per poll, uncompressed", sent / 1e6, "MB")
    yield from _scraped(work, agent)
    yield Figure(work, "peak memory", usage_so_far(agent.process.pid).peak_mib, "MiB", under=100)
    _assert_diagnosed(agent.report(), cluster)
    agent.process.kill()


def _watch(trial: Trial, cluster: GeneratedCluster) -> tuple[Server, Agent]:
    server = trial.enter_context(Server(cluster))
    agent = trial.start_agent(*BUSY, *cluster.flags(server.url, trial.directory))
    until("the first diagnosis", lambda: agent.metric("findings"), PATIENCE_SECONDS)

    def every_waiting_job_is_found() -> None:
        found = agent.metric("findings") or 0
        assert found >= cluster.waiting_jobs, f"{found} of {cluster.waiting_jobs}"

    eventually(every_waiting_job_is_found, 60)
    return server, agent


def _assert_diagnosed(report: Json, cluster: GeneratedCluster) -> None:
    assert len(report["nodes"]) == cluster.nodes, len(report["nodes"])
    assert len(report["findings"]) >= cluster.waiting_jobs, len(report["findings"])
    assert all(source["up"] for source in report["sources"]), report["sources"]


def _scraped(work: str, agent: Agent) -> Iterator[Figure]:
    milliseconds = []
    end = time.monotonic() + SCRAPING_SECONDS
    while (start := time.monotonic()) < end:
        fetch(f"{agent.url}/metrics", headers={"Accept": "text/plain"})
        milliseconds.append((time.monotonic() - start) * 1000)
        time.sleep(0.01)
    yield Figure(work, "scrape, p99", p99(milliseconds), "ms", under=10)
    yield Figure(work, "series", len(SAMPLE.findall(agent.exposition())), under=5000)
