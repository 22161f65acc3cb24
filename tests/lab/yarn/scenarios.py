"""Situations on a real YARN cluster. Each is played until it has settled."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.wait import until
from yarn.application import Application, Job
from yarn.cluster import ADMINISTRATOR, Cluster
from yarn.config import DOMINANT_CALCULATOR, Layout, Node

Play = Callable[[Cluster], Application]


@dataclass(frozen=True)
class Scenario:
    layout: Layout
    play: Play
    """Returns the application that the story is about."""
    cause: str | None

    @property
    def story(self) -> str:
        return " ".join((self.play.__doc__ or "").split())


def starved_executor(cluster: Cluster) -> Application:
    """A 1408 MB master, rounded to 2048, fills the only node. Its two 896 MB executors would fit
    an empty node but not beside it. A 3072 MB node cures it."""
    application = cluster.submit(Job("spark-pi", master_mb=1408, worker_mb=896))
    application.wait_for(outstanding=2)
    return application


def replace_two_workers(cluster: Cluster, job: Job, surplus: tuple[int, int]) -> Application:
    application = cluster.submit(job)
    application.wait_for(running=2)
    for launched, released in zip((3, 4), surplus, strict=True):
        wait_until_settled(cluster, application)
        application.fail_one_worker()
        application.wait_for(launched=launched, released_unused=released)
    wait_until_settled(cluster, application)
    return application


def wait_until_settled(cluster: Cluster, application: Application) -> None:
    """Waits until the log shows every launch and release that the master has made."""
    counts = application.counts()
    container = application.id.replace("application_", "")

    def logged(transition: str) -> int:
        lines = cluster.log.read_text().splitlines()
        return sum(container in line and line.endswith(transition) for line in lines)

    until("the launches", lambda: logged("ACQUIRED to RUNNING") == counts["launched"] + 1)
    until("the releases", lambda: logged("ACQUIRED to RELEASED") == counts["released_unused"])


def leaked_requests(cluster: Cluster) -> Application:
    """The master never removes a granted request. One of two workers dies: it adds 1 request, is
    granted 3 and hands 2 back. Another dies: it is granted 4 and hands 3 back."""
    return replace_two_workers(cluster, Job("sessionize", leaks_requests=True), surplus=(2, 5))


def release_race(cluster: Cluster) -> Application:
    """Two workers die in turn. Each time, a spare request is withdrawn just after it was granted,
    so one container is handed back."""
    return replace_two_workers(cluster, Job("word-count", withdraws_late=True), surplus=(1, 2))


def healthy(cluster: Cluster) -> Application:
    """Two workers run, and a third ask stays pending on the full node. Two workers die in turn and
    are replaced, with requests removed properly, so nothing is handed back."""
    return replace_two_workers(cluster, Job("daily-report", workers=3), surplus=(0, 0))


def am_limit(cluster: Cluster) -> Application:
    """One running master uses up the queue's share for masters. A second application is not
    activated, although most of the cluster is free."""
    cluster.submit(Job("thrift-server", workers=1)).wait_for(running=1)
    application = cluster.submit(Job("nightly-etl", user="bob"))
    application.wait_for_diagnostics("exceed")
    return application


def queue_cap(cluster: Cluster) -> Application:
    """The queue may use 2048 MB of 8192. The master takes 1024, so a 2048 MB worker never fits."""
    application = cluster.submit(Job("adhoc-query", queue="adhoc", workers=1, worker_mb=2048))
    application.wait_for(outstanding=1)
    return application


def user_limit(cluster: Cluster) -> Application:
    """The queue is guaranteed 2048 MB and may grow to 8192, but one user stops at the guarantee.
    A 3072 MB master takes the user past it, so no worker is granted on a half-empty cluster."""
    application = cluster.submit(Job("backfill", queue="adhoc", workers=1, master_mb=3072))
    application.wait_for(outstanding=1)
    return application


def cluster_full(cluster: Cluster) -> Application:
    """A working application leaves 1024 MB beside a second one's master. That one's 2048 MB worker
    has to wait for it."""
    cluster.submit(Job("thrift-server", workers=1, worker_mb=5120)).wait_for(running=1)
    application = cluster.submit(Job("nightly-etl", user="bob", workers=1, worker_mb=2048))
    application.wait_for(outstanding=1)
    return application


def unhealthy_nodes(cluster: Cluster) -> Application:
    """Both nodes report full disks, so the master is never placed."""
    application = cluster.submit(Job("nightly-etl"))
    application.wait_for_diagnostics("cluster resource is empty")
    return application


def empty_partition(cluster: Cluster) -> Application:
    """The workers ask for the label gpu, which exists and which no node carries."""
    application = cluster.submit(Job("train-model", worker_label="gpu"))
    application.wait_for(outstanding=2)
    return application


def acl_hidden(cluster: Cluster) -> Application:
    """The executors are starved beside their master, but ACLs hide that from an anonymous
    caller."""
    return starved_executor(cluster)


def dominant_vcores(cluster: Cluster) -> Application:
    """Under the dominant-resource calculator a 4-vcore worker does not fit beside its master on
    the 4-vcore node, although memory is plentiful."""
    application = cluster.submit(Job("simulation", workers=1, worker_vcores=4))
    application.wait_for(outstanding=1)
    return application


def vcores_ignored(cluster: Cluster) -> Application:
    """The default calculator compares memory only, so two 4-vcore workers run on a 4-vcore node."""
    application = cluster.submit(Job("simulation", worker_vcores=4))
    application.wait_for(running=2)
    return application


def fair_queue(am_share: float) -> str:
    return f'<queue name="default"><maxAMShare>{am_share}</maxAMShare></queue>'


def two_queues(**adhoc: object) -> dict[str, object]:
    return {
        "root.queues": "default,adhoc",
        "root.default.capacity": 75,
        "root.adhoc.capacity": 25,
        "maximum-am-resource-percent": 1,
        **{f"root.adhoc.{name.replace('_', '-')}": value for name, value in adhoc.items()},
    }


SMALL_NODE = (Node(2048),)
LARGE_NODE = (Node(8192, vcores=8),)
LABELLED_QUEUES = {
    f"{queue}.accessible-node-labels.{label}.capacity": 100
    for queue in ("root", "root.default")
    for label in ("gpu", "ssd")
}
CAPPED_QUEUE = (
    '<queue name="adhoc"><maxResources>2048 mb, 8 vcores</maxResources>'
    "<maxAMShare>-1</maxAMShare></queue>"
)
ACLS_ON = {"yarn.acl.enable": "true", "yarn.admin.acl": ADMINISTRATOR}
QUEUE_ACLS = {"root.acl_administer_queue": ADMINISTRATOR, "root.acl_submit_applications": "alice"}

SCENARIOS = {
    "starved-executor": Scenario(Layout(SMALL_NODE), starved_executor, "coordinator_deadlock"),
    "leaked-requests": Scenario(Layout(LARGE_NODE), leaked_requests, "over_allocation"),
    "release-race": Scenario(Layout(LARGE_NODE), release_race, None),
    "healthy": Scenario(Layout((Node(3072),)), healthy, None),
    "am-limit": Scenario(Layout(LARGE_NODE), am_limit, "am_limit"),
    "queue-cap": Scenario(
        Layout(LARGE_NODE, capacity=two_queues(maximum_capacity=25)), queue_cap, "quota"
    ),
    "user-limit": Scenario(Layout(LARGE_NODE, capacity=two_queues()), user_limit, "quota"),
    "cluster-full": Scenario(
        Layout(LARGE_NODE, capacity={"maximum-am-resource-percent": 1}),
        cluster_full,
        "cluster_full",
    ),
    "fair-queue-cap": Scenario(
        Layout(LARGE_NODE, fair_allocations=CAPPED_QUEUE), queue_cap, "quota"
    ),
    "unhealthy-nodes": Scenario(
        Layout((Node(4096, disks_full=True),) * 2), unhealthy_nodes, "no_usable_nodes"
    ),
    "empty-partition": Scenario(
        Layout(
            (Node(4096), Node(4096, label="ssd")), capacity=LABELLED_QUEUES, labels=("gpu", "ssd")
        ),
        empty_partition,
        "placement",
    ),
    "acl-hidden": Scenario(Layout(SMALL_NODE, ACLS_ON, QUEUE_ACLS), acl_hidden, None),
    "fair-am-share": Scenario(
        Layout(LARGE_NODE, fair_allocations=fair_queue(0.2)), am_limit, "am_limit"
    ),
    "fair-starved-executor": Scenario(
        Layout(SMALL_NODE, fair_allocations=fair_queue(-1)),
        starved_executor,
        "coordinator_deadlock",
    ),
    "dominant-vcores": Scenario(
        Layout((Node(8192),), capacity={"resource-calculator": DOMINANT_CALCULATOR}),
        dominant_vcores,
        "coordinator_deadlock",
    ),
    "vcores-ignored": Scenario(Layout((Node(8192),)), vcores_ignored, None),
    "starved-executor-3.5": Scenario(
        Layout(SMALL_NODE, version="3.5.0"), starved_executor, "coordinator_deadlock"
    ),
}
