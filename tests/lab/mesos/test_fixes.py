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


@pytest.mark.parametrize("cause", CASES)
def test_the_suggested_size_starts_the_job(start_mesos, start_agent, config_flag, cause):
    layout, prepare, task = CASES[cause]
    cluster = start_mesos(layout)
    need = {"framework": JOB, "cpu": task.cpus, "memory": f"{task.mem}MB"}
    agent = start_agent(config_flag({"mesos": {"needs": [need]}}), *cluster.sources())
    prepare(cluster)
    job = cluster.register(JOB, [task], role="dev", refuse_seconds=0.1)

    finding = agent.wait_for_finding(cause)
    assert (finding["job"]["name"], finding["confidence"]) == (JOB, "proven")
    (fix,) = [fix for fix in finding["fixes"] if fix["lower_to"]]
    size = in_task_terms(fix["lower_to"])
    assert fix["setting"] == " ".join(f"{name}={amount:g}" for name, amount in size.items())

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

    assert "GPU_RESOURCES" in str(agent.wait_for_finding("placement")["fixes"])

    cluster.frameworks["cpu-batch"].tear_down()
    again = cluster.register("cpu-batch", scenarios.SMALL_TASKS, capabilities=("GPU_RESOURCES",))
    again.wait_for("task_running", 2)
    agent.wait_until_clear()
