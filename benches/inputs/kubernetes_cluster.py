"""A large Kubernetes cluster of Spark pods, with no node that has room for those that wait.

One pod in fifteen is pending, twenty to a job, and no two jobs ask for the same size.
"""

from harness.web import Json
from inputs.kubernetes_api import KubernetesApi
from kubernetes import objects

PODS_PER_NODE = 30
RUNNING_PER_NODE = 28
PODS_PER_RUNNING_JOB = 50
PODS_PER_WAITING_JOB = 20
POD_SIZE = {"cpu": "1", "memory": "3456Mi"}


def spark_pod(job: int, member: int, requests: objects.Quantities = POD_SIZE) -> Json:
    """About 4 KB, which the API server's defaults and managed fields make 8."""
    environment = [
        {"name": f"SPARK_JAVA_OPT_{n}", "value": f"-Dspark.example.setting.{n}=value-{job:030}"}
        for n in range(36)
    ]
    labels = {
        "spark-role": "executor" if member else "driver",
        "spark-app-name": f"job{job}x",
        "spark-app-selector": f"spark-{job:032x}",
    }
    containers = [objects.container(requests, "spark-kubernetes-executor", env=environment)]
    return objects.pod(f"job{job}x-{member}", metadata={"labels": labels}, containers=containers)


class KubernetesCluster(KubernetesApi):
    def __init__(self, nodes: int) -> None:
        super().__init__(nodes, nodes * PODS_PER_NODE)
        self._running = nodes * RUNNING_PER_NODE
        pending = self._pods - self._running
        self.waiting_jobs = -(-pending // PODS_PER_WAITING_JOB)
        self.causes = {"fragmented": self.waiting_jobs}
        self.description = (
            f"Kubernetes, {nodes:,} nodes and {self._pods:,} pods, "
            f"{pending:,} pending in {self.waiting_jobs:,} jobs"
        )

    def _pod(self, number: int) -> Json:
        if number < self._running:
            job, member = divmod(number, PODS_PER_RUNNING_JOB)
            return self._bound(spark_pod(job, member), number, job)
        waiting, member = divmod(number - self._running, PODS_PER_WAITING_JOB)
        job = self._running + waiting
        pod = spark_pod(job, member + 1, {**POD_SIZE, "cpu": f"{4000 + waiting}m"})
        return self._refused(pod, number, job)
