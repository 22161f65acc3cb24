"""Founding incidents 3 and 5, from a real cluster to the shipped rule in a real Prometheus."""

import pytest

from yarn.scenarios import SCENARIOS


@pytest.fixture
def watched(start_yarn, start_agent, start_prometheus):
    def play(name):
        cluster = start_yarn(SCENARIOS[name].layout)
        agent = start_agent(*cluster.sources())
        prometheus = start_prometheus(agent)
        return cluster, SCENARIOS[name].play(cluster), agent, prometheus

    return play


def test_executors_starved_beside_their_master_alert_until_the_node_grows(watched):
    cluster, application, agent, prometheus = watched("starved-executor")

    def suggests_a_larger_node(finding):
        settings = [fix["setting"] for fix in finding["fixes"]]
        assert "yarn.nodemanager.resource.memory-mb=3072" in settings

    labels = {"workload": "spark-pi", "group": "root.default", "severity": "critical"}
    prometheus.wait_for_alert("SchedwatchCoordinatorDeadlock", **labels)
    agent.wait_for_finding("coordinator_deadlock", suggests_a_larger_node)

    cluster.resize_nodes(memory_mb=3072)
    application.wait_for(running=1)
    prometheus.wait_until_resolved()
    agent.wait_until_clear()


def test_leaked_requests_alert_until_the_application_ends(watched):
    cluster, application, agent, prometheus = watched("leaked-requests")

    prometheus.wait_for_alert("SchedwatchOverAllocation", workload="sessionize", severity="warning")

    cluster.kill(application.id)
    prometheus.wait_until_resolved()
    agent.wait_until_clear()


@pytest.mark.parametrize("twin", ["healthy", "release-race"])
def test_the_healthy_twin_fires_nothing(watched, twin):
    _, _, agent, prometheus = watched(twin)

    agent.assert_stays_quiet()
    prometheus.assert_nothing_fired()
