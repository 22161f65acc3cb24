"""With needs declared, each numeric fix starts the job on a real master, and is the largest."""

import pytest

from mesos import scenarios
from mesos.framework import Task
from mesos.scenarios import TWO_BIG, TWO_SMALL

MIB = 1 << 20
JOB = "batch"
SMALLEST_STEP = {"cpus": 0.001, "mem": 1}


def leave_empty(cluster):
    pass


def hold(task):
    def on_each_agent(cluster):
        holder = cluster.register("holder", [task] * 2, suppresses_when_idle=True)
        holder.wait_for("task_running", 2)

    return on_each_agent


def use_most_of_the_quota(cluster):
    cluster.set_quota("dev", "limits", cpus=4, mem=4096)
    holder = cluster.register("holder", [Task(1, 3072)], role="dev", suppresses_when_idle=True)
    holder.wait_for("task_running")


CASES = {
    "request_too_large": (TWO_SMALL, leave_empty, Task(4, 6144)),
    "cluster_full": (TWO_BIG, hold(Task(7.5, 1024)), Task(2, 1024)),
    "fragmented": (TWO_BIG, hold(Task(1, 5000)), Task(1, 4096)),
    "quota": (TWO_BIG, use_most_of_the_quota, Task(1, 2048)),
}


def in_task_terms(lower_to):
    terms = {"cpu": ("cpus", 1), "memory": ("mem", MIB)}
    return {terms[name][0]: amount / terms[name][1] for name, amount in lower_to.items()}


def suggested_size(finding):
    """From the one fix that lowers the ask, whose setting must spell out the same size."""
    fixes = [fix for fix in finding["fixes"] if fix["lower_to"]]
    assert len(fixes) == 1, finding["fixes"]
    size = in_task_terms(fixes[0]["lower_to"])
    assert fixes[0]["setting"] == " ".join(f"{name}={amount:g}" for name, amount in size.items())
    return size


@pytest.mark.parametrize("cause", CASES)
def test_the_suggested_size_starts_the_job(start_mesos, start_agent, config_flag, cause):
    layout, prepare, task = CASES[cause]
    cluster = start_mesos(layout)
    need = {"framework": JOB, "cpu": task.cpus, "memory": f"{task.mem}MB"}
    agent = start_agent(config_flag({"mesos": {"needs": [need]}}), *cluster.sources())
    prepare(cluster)
    job = cluster.register(JOB, [task], role="dev", refuse_seconds=0.1)

    def is_proven_with_a_size(finding):
        assert (finding["job"]["name"], finding["confidence"]) == (JOB, "proven")
        suggested_size(finding)

    size = suggested_size(agent.wait_for_finding(cause, is_proven_with_a_size))

    for name, amount in size.items():
        job.resize_queued(**{**size, name: amount + SMALLEST_STEP[name]})
        job.wait_for("offers_declined", job.counts["offers_declined"] + 6)
        assert job.counts["tasks_launched"] == 0
    job.resize_queued(**size)
    job.wait_for("task_running")
    agent.wait_until_clear()


def test_an_unused_gpu_agent_is_offered_once_the_capability_is_set(start_mesos, start_agent):
    scenario = scenarios.SCENARIOS["gpu-agents"]
    cluster = start_mesos(scenario.layout)
    agent = start_agent(*cluster.sources())
    scenario.play(cluster)

    def suggests_the_capability(finding):
        assert "GPU_RESOURCES" in str(finding["fixes"])

    agent.wait_for_finding("placement", suggests_the_capability)

    cluster.frameworks["cpu-batch"].tear_down()
    again = cluster.register("cpu-batch", scenarios.SMALL_TASKS, capabilities=("GPU_RESOURCES",))
    again.wait_for("task_running", 2)
    agent.wait_until_clear()
