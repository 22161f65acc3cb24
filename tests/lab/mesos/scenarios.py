"""Situations on a real Mesos master. Each is played until it has settled."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.wait import until
from mesos.cluster import Cluster, Layout
from mesos.framework import Manner, Task

SMALL = "cpus:2;mem:2048;disk:20000;ports:[31000-32000]"
BIG = "cpus:8;mem:8192;disk:50000;ports:[31000-32000]"
RESERVED = "cpus(prod):8;mem(prod):8192;disk:50000;ports:[31000-32000]"
SMALL_TASKS = [Task(cpus=1, mem=512)] * 2
OVERSIZED = [Task(cpus=4, mem=6144)]


@dataclass(frozen=True)
class Scenario:
    layout: Layout
    play: Callable[[Cluster], None]
    causes: Mapping[str, str]
    """The cause for each framework that should alert, when no needs are declared."""


def decline_loop(cluster: Cluster) -> None:
    """It wants 4 CPUs and 6 GB on one agent. None is that large, so it declines every offer."""
    cluster.register("Spark shell", OVERSIZED).wait_for("offers_declined", 4)


def idle_marathon(cluster: Cluster) -> None:
    """A service scheduler with nothing to deploy declines every offer."""
    cluster.register("marathon").wait_for("offers_declined", 4)


def empty_accept(cluster: Cluster) -> None:
    """As `decline_loop`, but it refuses with ACCEPT calls that launch nothing."""
    framework = cluster.register("legacy batch (v2)", OVERSIZED, manner=Manner.ACCEPTS_NOTHING)
    framework.wait_for("offers_accepted", 4)


def healthy(cluster: Cluster) -> None:
    """Services run and their scheduler declines. One batch ends and idles; one suppresses."""
    marathon = cluster.register("marathon", [Task(1, 1024)] * 4, refuse_seconds=120)
    etl = cluster.register("nightly-etl", [Task(2, 1024, "sleep 0.5")] * 6)
    reports = cluster.register(
        "reports", [Task(1, 512, "sleep 0.5")] * 2, suppresses_when_idle=True
    )
    marathon.wait_for("task_running", 4)
    etl.wait_for("task_finished", 6)
    reports.wait_for("task_finished", 2)


def full_and_working(cluster: Cluster) -> None:
    """Executors hold all but 16 MB, as in `memory_gone`, but their tasks keep every CPU busy."""
    tasks = [Task(8, 0, "sleep 1", executor_mem=8176)] * 200
    cluster.register("spark-fine-grained", tasks).wait_for("task_finished", 2)


def leave_idle_executors(cluster: Cluster) -> None:
    tasks = [Task(8, 0, "sleep 0.5", executor_mem=8176)] * 2
    cluster.register("spark-fine-grained", tasks).wait_for("task_finished", 2)


def memory_gone(cluster: Cluster) -> None:
    """Idle executors hold all but 16 MB. A newcomer needs 512 MB and is offered only CPUs."""
    leave_idle_executors(cluster)
    cluster.register("adhoc-query", SMALL_TASKS).wait_for("offers_declined", 2)


def memory_gone_no_offers(cluster: Cluster) -> None:
    """MESOS-1688: the executors' own tasks need only CPUs, but without 32 MB nothing is offered."""
    leave_idle_executors(cluster)
    cluster.frameworks["spark-fine-grained"].submit([Task(1, 0, executor_mem=8176)] * 4)


def hoarder(cluster: Cluster) -> None:
    """Another framework holds every offer and never answers."""
    cluster.register("notebook-pool", manner=Manner.HOARDS).wait_for("offers_sent", 2)
    cluster.register("web-deploy", SMALL_TASKS)


def hoarder_timeout(cluster: Cluster) -> None:
    """With --offer_timeout the hoarded offers are rescinded, and the work starts."""
    hoarder(cluster)
    cluster.frameworks["web-deploy"].wait_for("task_running", 2)


def starved_by_decliners(cluster: Cluster) -> None:
    """Idle frameworks with a smaller share take turns declining the only offer."""
    pipeline = cluster.register("pipeline", [Task(1, 1024)])
    pipeline.wait_for("task_running")
    for number in range(4):
        cluster.register(f"idle-{number}", refuse_seconds=0.25).wait_for("offers_declined")
    pipeline.submit([Task(1, 1024)] * 2)


def gpu_agents(cluster: Cluster) -> None:
    """Every agent has a GPU and the framework lacks GPU_RESOURCES, so it is offered nothing."""
    cluster.register("cpu-batch", SMALL_TASKS)


def suppressed(cluster: Cluster) -> None:
    """Both suppress when idle. One revives for new work and runs it. The other forgets to, which
    the master cannot tell from having no work."""
    for name in ("forgetful", "polite"):
        cluster.register(name, suppresses_when_idle=True).wait_for("offers_declined")
    cluster.frameworks["forgetful"].submit(SMALL_TASKS, revive=False)
    cluster.frameworks["polite"].submit(SMALL_TASKS)
    cluster.frameworks["polite"].wait_for("task_running", 2)


def long_filter(cluster: Cluster) -> None:
    """It refused both agents for an hour, and does not revive when work arrives."""
    framework = cluster.register("long-filter", refuse_seconds=3600)
    framework.wait_for("offers_declined", 2)
    framework.submit(SMALL_TASKS, revive=False)


def role_mismatch(cluster: Cluster) -> None:
    """Every CPU and MB is reserved for prod, which uses little."""
    prod = cluster.register("prod-api", [Task(1, 1024)], role="prod", suppresses_when_idle=True)
    prod.wait_for("task_running")
    cluster.register("dev jobs/é 100%", SMALL_TASKS, role="team/dev")


def quota_headroom(cluster: Cluster) -> None:
    """The whole cluster is set aside for the unused quota of a role with no framework."""
    cluster.set_quota("prod", "guarantees", cpus=16, mem=16384)
    cluster.register("batch", SMALL_TASKS, role="dev")


def quota_limit(cluster: Cluster) -> None:
    """A first framework takes its role to the quota limit, so a second waits on an idle cluster."""
    cluster.set_quota("dev", "limits", cpus=2, mem=2048)
    cluster.register("streaming", [Task(1, 1024)] * 2, role="dev").wait_for("task_running", 2)
    cluster.register("batch", SMALL_TASKS, role="dev")


def no_agents(cluster: Cluster) -> None:
    """One agent stops answering and the other leaves."""
    cluster.agents[0].silent = True
    cluster.agents[1].leave()
    until("both agents to be lost", lambda: cluster.metrics()["master/slaves_active"] == 0)
    cluster.register("batch", SMALL_TASKS)


def churn(cluster: Cluster) -> None:
    """Tasks that never start or keep failing, and frameworks that go: none lacks resources."""
    cluster.register("slow-pull", [Task(0.5, 256, "stage")]).wait_for("tasks_launched")
    cluster.register("crashy", [Task(0.5, 256, "fail 0.5")]).wait_for("task_failed", 2)
    gone = cluster.register("gone-away", [Task(0.5, 256)], failover_seconds=3600)
    gone.wait_for("task_running")
    gone.disconnect()
    cluster.register("finished").tear_down()


def real_agents(cluster: Cluster) -> None:
    """On Mesos' own agents, executors and their tasks hold all but 16 MB."""
    tasks = [Task(5, 0, executor_mem=8176)] * 2
    cluster.register("spark-fine-grained", tasks).wait_for("tasks_launched", 2)
    cluster.register("adhoc-query", SMALL_TASKS).wait_for("offers_declined", 2)


TWO_SMALL = Layout((SMALL, SMALL))
TWO_BIG = Layout((BIG, BIG))
OLD_ALLOCATION_RULE = {"min_allocatable_resources": "cpus:0.01;mem:32"}
QUICK_PINGS = {"agent_ping_timeout": "1secs", "max_agent_ping_timeouts": "2"}

SCENARIOS = {
    scenario.play.__name__.replace("_", "-"): scenario
    for scenario in [
        Scenario(TWO_SMALL, decline_loop, {"Spark shell": "offers_declined"}),
        Scenario(TWO_SMALL, idle_marathon, {}),
        Scenario(TWO_SMALL, empty_accept, {"legacy batch (v2)": "offers_declined"}),
        Scenario(Layout((BIG,) * 3), healthy, {}),
        Scenario(TWO_BIG, full_and_working, {}),
        Scenario(TWO_BIG, memory_gone, {"adhoc-query": "stranded_resources"}),
        Scenario(
            Layout((BIG, BIG), OLD_ALLOCATION_RULE),
            memory_gone_no_offers,
            {"spark-fine-grained": "stranded_resources"},
        ),
        Scenario(TWO_BIG, hoarder, {"web-deploy": "offers_hoarded"}),
        Scenario(Layout((BIG, BIG), {"offer_timeout": "1secs"}), hoarder_timeout, {}),
        Scenario(Layout((BIG,)), starved_by_decliners, {"pipeline": "offers_starved"}),
        Scenario(Layout((BIG + ";gpus:1",) * 2), gpu_agents, {"cpu-batch": "placement"}),
        Scenario(TWO_BIG, suppressed, {}),
        Scenario(TWO_BIG, long_filter, {"long-filter": "offers_declined"}),
        Scenario(Layout((RESERVED,) * 2), role_mismatch, {"dev jobs/é 100%": "quota"}),
        Scenario(TWO_BIG, quota_headroom, {"batch": "quota"}),
        Scenario(TWO_BIG, quota_limit, {"batch": "quota"}),
        Scenario(Layout((SMALL, SMALL), QUICK_PINGS), no_agents, {"batch": "no_usable_nodes"}),
        Scenario(TWO_SMALL, churn, {}),
        Scenario(
            Layout((BIG, BIG), real_agents=True), real_agents, {"adhoc-query": "cluster_full"}
        ),
    ]
}
