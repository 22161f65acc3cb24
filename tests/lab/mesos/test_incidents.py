"""Founding incidents 1 and 2, from a real master to the shipped rule in a real Prometheus."""

import pytest

from mesos.framework import Task
from mesos.scenarios import SCENARIOS


@pytest.fixture
def watched(start_mesos, start_agent, start_prometheus):
    def play(name):
        cluster = start_mesos(SCENARIOS[name].layout)
        agent = start_agent(*cluster.sources())
        prometheus = start_prometheus(agent)
        SCENARIOS[name].play(cluster)
        return cluster, agent, prometheus

    return play


def test_a_shell_that_declines_every_offer_alerts_until_it_asks_for_less(watched):
    cluster, agent, prometheus = watched("decline-loop")

    labels = {"workload": "Spark shell", "severity": "warning"}
    prometheus.wait_for_alert("SchedwatchOffersDeclined", **labels)

    shell = cluster.frameworks["Spark shell"]
    shell.resize_queued(cpus=1, mem=1024)
    shell.wait_for("task_running")
    prometheus.wait_until_resolved()
    agent.wait_until_clear()


def test_idle_executors_holding_the_memory_alert_until_they_are_smaller(watched):
    cluster, agent, prometheus = watched("memory-gone-no-offers")

    labels = {"workload": "spark-fine-grained", "severity": "critical"}
    prometheus.wait_for_alert("SchedwatchStrandedResources", **labels)

    cluster.frameworks["spark-fine-grained"].tear_down()
    again = cluster.register("spark-fine-grained", [Task(1, 0, executor_mem=4096)] * 4)
    again.wait_for("task_running", 4)
    prometheus.wait_until_resolved()
    agent.wait_until_clear()


@pytest.mark.parametrize("twin", ["idle-marathon", "full-and-working"])
def test_the_healthy_twin_fires_nothing(watched, twin):
    _, agent, prometheus = watched(twin)

    agent.assert_stays_quiet()
    prometheus.assert_nothing_fired()
