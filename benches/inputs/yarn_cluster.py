"""A large, full YARN cluster.

One application in five waits for its master. Of those that run, one in four wants more workers
and names fifty hosts that it would prefer.
"""

from inputs.yarn_api import SLOTS_PER_NODE, Application, YarnApi

CONTAINERS_PER_APPLICATION = 50


def filling(nodes: int) -> list[Application]:
    """Running applications that hold every slot between them."""
    count = max(1, nodes * SLOTS_PER_NODE // CONTAINERS_PER_APPLICATION)
    return [Application(CONTAINERS_PER_APPLICATION)] * count


class YarnCluster(YarnApi):
    def __init__(self, nodes: int) -> None:
        growing = Application(
            CONTAINERS_PER_APPLICATION, wanted=CONTAINERS_PER_APPLICATION, names_hosts=True
        )
        running = [growing if at % 4 == 0 else full for at, full in enumerate(filling(nodes))]
        self.waiting_jobs = max(1, len(running) // 4)
        applications = running + [Application(wanted=1)] * self.waiting_jobs
        super().__init__(nodes, applications)
        self.causes = {"cluster_full": self.waiting_jobs + running.count(growing)}
        self.description = f"YARN, {nodes:,} nodes and {len(applications):,} applications"
