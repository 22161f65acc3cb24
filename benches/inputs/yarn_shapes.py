"""YARN clusters with two waiting applications for each node, in shapes that are hard to diagnose.

There is no shape for node affinity: an ask names one partition, and its hosts are only preferred.
"""

from inputs.prototype import rewritten
from inputs.yarn_api import SLOT, SLOT_MB, Application, Size, YarnApi
from inputs.yarn_cluster import filling

JOBS_PER_NODE = 2


class Deadlocked(YarnApi):
    """Two masters leave each node 2 of its 16 slots, and each asks for an executor of 4."""

    def __init__(self, nodes: int) -> None:
        self.waiting_jobs = nodes * JOBS_PER_NODE
        starved = Application(containers=1, wanted=1, wanted_size=SLOT.times(4))
        super().__init__(nodes, [starved] * self.waiting_jobs, JOBS_PER_NODE, SLOT.times(7))
        self.causes = {"coordinator_deadlock": self.waiting_jobs}
        self.description = f"YARN, {nodes:,} nodes, {self.waiting_jobs:,} deadlocked drivers"


class OwnSizes(YarnApi):
    """The cluster is full, and no two waiting masters are of the same size."""

    def __init__(self, nodes: int) -> None:
        self.waiting_jobs = nodes * JOBS_PER_NODE
        sizes = [Size(SLOT_MB + place, 1) for place in range(self.waiting_jobs)]
        waiting = [Application(wanted=1, wanted_size=size) for size in sizes]
        super().__init__(nodes, filling(nodes) + waiting)
        # Asks are rounded up to a multiple of this, which would otherwise make many of them equal.
        self._minimum_allocation = rewritten(self._minimum_allocation, value="1")
        self.causes = {"cluster_full": self.waiting_jobs}
        self.description = (
            f"YARN, {nodes:,} nodes, {self.waiting_jobs:,} jobs, each of its own size"
        )
