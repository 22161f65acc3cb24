"""A real kube-apiserver with 30,000 pods: the first list, then a list again after a 410."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from figure import Figure
from harness.agent import Agent
from harness.wait import until
from inputs.kubernetes_api import node
from inputs.kubernetes_cluster import PODS_PER_NODE, PODS_PER_RUNNING_JOB, spark_pod
from kubernetes.api import NODES, PODS, Api
from kubernetes.control_plane import ControlPlane
from trial import PATIENCE_SECONDS, Trial
from usage import usage_so_far

FULL_SIZE = 1_000
FIRST_POD = "job0x-0"


def measure(trial: Trial) -> Iterator[Figure]:
    nodes = trial.scaled(FULL_SIZE)
    pods = nodes * PODS_PER_NODE
    kube = trial.enter_context(ControlPlane(trial.directory))
    _fill(kube.api, nodes, pods)
    kilobytes = len(kube.api.raw(f"{PODS}/{FIRST_POD}")) / 1000
    work = f"Real API server, {nodes:,} nodes and {pods:,} pods of {kilobytes:.0f} KB"

    agent = trial.start_agent(f"--kubeconfig={kube.reader_kubeconfig}")
    _wait_until_held(agent, pods)
    listed = usage_so_far(agent.process.pid)
    yield Figure(work, "first list: CPU", listed.cpu_seconds, "s")
    yield Figure(work, "first list: peak memory", listed.peak_mib, "MiB", under=64)

    with agent.process.frozen():
        version = kube.api.get(f"{PODS}?limit=1")["metadata"]["resourceVersion"]
        kube.stop_api_server()
        kube.resume_api_server()
        kube.api.delete_pod(FIRST_POD)
        kube.stop_api_server()
        kube.resume_api_server()
        assert kube.api.has_forgotten(PODS, version), "a watch could resume, with no second list"
    _wait_until_held(agent, pods - 1)
    peak = usage_so_far(agent.process.pid).peak_mib
    yield Figure(work, "peak memory, after listing again", peak, "MiB", under=64)


def _fill(api: Api, nodes: int, pods: int) -> None:
    def add_pod(number: int) -> None:
        pod = spark_pod(*divmod(number, PODS_PER_RUNNING_JOB))
        pod["spec"]["nodeName"] = f"node-{number % nodes}"
        api.raw(PODS, "POST", pod)

    with ThreadPoolExecutor(8) as workers:
        list(workers.map(lambda number: api.raw(NODES, "POST", node(number)), range(nodes)))
        list(workers.map(add_pod, range(pods)))


def _wait_until_held(agent: Agent, cores: int) -> None:
    """Each pod holds one core."""

    def every_pod_is_counted() -> bool:
        size, free = (agent.metric(name, resource="cpu") for name in ("allocatable", "headroom"))
        return size is not None and free is not None and round(size - free) == cores

    until(f"{cores} pods to be counted", every_pod_is_counted, PATIENCE_SECONDS)
