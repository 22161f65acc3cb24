"""Workloads for the real controllers to run."""

from datetime import UTC, datetime, timedelta

from harness.wait import until
from harness.web import Json
from kubernetes import objects
from kubernetes.api import PODS, Api
from kubernetes.kinds import KINDS

CONTROLLERS = (
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "cronjob",
    "garbagecollector",
)
PYTORCH_JOBS = "/apis/kubeflow.org/v1/namespaces/default/pytorchjobs"
# No operator runs. The kind exists so that deleting a job deletes its pods.
PYTORCH_DEFINITION = {
    "metadata": {"name": "pytorchjobs.kubeflow.org"},
    "spec": {
        "group": "kubeflow.org",
        "scope": "Namespaced",
        "names": {"kind": "PyTorchJob", "plural": "pytorchjobs"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
}


def path(kind: str, name: str = "") -> str:
    return f"{KINDS[kind].path('default')}/{name}".rstrip("/")


def wipe(api: Api) -> None:
    """Owners go first, so that nothing replaces what follows."""
    kinds = ("CronJob", "Job", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
    for collection in (*map(path, kinds), PYTORCH_JOBS):
        api.raw(f"{collection}?propagationPolicy=Background", "DELETE")
    api.raw(f"{KINDS['PriorityClass'].path()}?labelSelector=lab", "DELETE")
    until("the pods to go", lambda: _wiped(api))


def submit(api: Api, kind: str, pod: Json, **spec: Json) -> None:
    """The workload has the pod's name."""
    name = pod["metadata"]["name"]
    metadata = {"labels": {"app": name}, "annotations": pod["metadata"].get("annotations")}
    spec["template"] = {"metadata": metadata, "spec": pod["spec"]}
    if kind == "Job":
        spec["template"]["spec"] = {**pod["spec"], "restartPolicy": "Never"}
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    api.create(path(kind), {"metadata": {"name": name}, "spec": spec})


def change_image(api: Api, deployment: str) -> None:
    containers = [{"name": "main", "image": "example.invalid/app:2"}]
    template = {"spec": {"containers": containers}}
    api.patch(path("Deployment", deployment), {"spec": {"template": template}})


def is_rolled_out(api: Api, deployment: str) -> bool:
    stored = api.get(path("Deployment", deployment))
    status = stored["status"]
    counts = {status.get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    is_current = status.get("observedGeneration") == stored["metadata"]["generation"]
    return is_current and counts == {stored["spec"]["replicas"]}


def running(api: Api, selector: str) -> int:
    query = f"labelSelector={selector}&fieldSelector=status.phase=Running"
    return len(api.get(f"{PODS}?{query}")["items"])


def pytorch_job(api: Api, name: str, members: int) -> list[Json]:
    """Creates the job, and returns the pods that its operator would create. Each needs a GPU."""
    job = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": name}}
    uid = api.create(PYTORCH_JOBS, job)["metadata"]["uid"]
    template = objects.pod(name, {objects.GPU: "1"}, {"labels": {"app": name}})
    pods = objects.pytorch_pods(template, members)
    for pod in pods:
        pod["metadata"]["ownerReferences"][0]["uid"] = uid
    return pods


class FastCronJob:
    """A CronJob whose runs replace one another, as often as the test asks.

    The controller starts at most one run for each minute, but it does catch up on a minute that
    it missed. So the CronJob is given a last run in the past, and then each later minute in turn.
    """

    def __init__(self, api: Api, pod: Json) -> None:
        self._api = api
        self._path = path("CronJob", pod["metadata"]["name"])
        self._minute = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(hours=3)
        template = {"spec": {**pod["spec"], "restartPolicy": "Never"}}
        spec = {
            "schedule": self._schedule(),
            "timeZone": "Etc/UTC",
            "concurrencyPolicy": "Replace",
            "jobTemplate": {"spec": {"template": template}},
        }
        api.create(path("CronJob"), {"metadata": {"name": pod["metadata"]["name"]}, "spec": spec})
        api.patch(f"{self._path}/status", {"status": {"lastScheduleTime": self._stamp()}})

    def run_again(self) -> None:
        """Returns once the new run has replaced the last."""
        self._minute += timedelta(minutes=1)
        self._api.patch(self._path, {"spec": {"schedule": self._schedule()}})
        # A new schedule alone is not looked at before its next time.
        self._api.patch(self._path, {"metadata": {"annotations": {"run": self._stamp()}}})

        def only_the_new_run_has_a_pod() -> bool:
            pods = self._api.get(PODS)["items"]
            runs = [pod["metadata"]["labels"]["job-name"].rpartition("-")[2] for pod in pods]
            return runs == [str(int(self._minute.timestamp()) // 60)]

        until("the next run", only_the_new_run_has_a_pod)

    def _schedule(self) -> str:
        return f"{self._minute.minute} {self._minute.hour} * * *"

    def _stamp(self) -> str:
        return self._minute.strftime("%Y-%m-%dT%H:%M:%SZ")


def _wiped(api: Api) -> bool:
    """A Job's pod stays until the controller has removed its finalizer."""
    api.wipe()
    return not api.get(PODS)["items"]
