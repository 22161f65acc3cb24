"""Exported counts equal those that the application masters keep themselves."""

from dataclasses import replace

import pytest

from harness.wait import throughout
from yarn import scenarios
from yarn.application import Job
from yarn.config import Layout, Node

QUEUE = "root.default"
SCHEDULERS = {
    "capacity": Layout(scenarios.LARGE_NODE),
    "fair": Layout(scenarios.LARGE_NODE, fair_allocations=scenarios.fair_queue(-1)),
}


def counters(application):
    """The master's own container is not in its counts."""
    counts = application.counts()
    return {
        "yarn_containers_allocated_total": counts["granted"] + 1,
        "yarn_containers_released_unused_total": counts["released_unused"],
    }


def gauges(application):
    counts = application.counts()
    return {
        "yarn_containers_running": counts["running"] + 1,
        "yarn_containers_pending": counts["outstanding"],
        "yarn_containers_requested": counts["running"] + 1 + counts["outstanding"],
    }


def counters_and_gauges(application):
    return counters(application) | gauges(application)


def is_proven(finding):
    assert finding["confidence"] == "proven"


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_grants_and_the_surplus_are_counted_exactly(start_yarn, start_agent, scheduler):
    cluster = start_yarn(SCHEDULERS[scheduler])
    log_alone, with_api = start_agent(*cluster.sources("log")), start_agent(*cluster.sources())

    application = scenarios.leaked_requests(cluster)

    log_alone.wait_for_metrics(lambda: counters(application), queue=QUEUE)
    with_api.wait_for_metrics(lambda: counters_and_gauges(application), queue=QUEUE)
    for agent in (log_alone, with_api):
        agent.wait_for_finding("over_allocation", is_proven)


def test_a_failover_keeps_the_stall_and_the_counts(start_yarn, start_agent):
    cluster = start_yarn(replace(Layout((Node(2048),)), high_availability=True))
    agents = [start_agent(*cluster.sources("api"), f"--yarn-log={log}") for log in cluster.logs]
    application = cluster.submit(Job("spark-pi", master_mb=2048))
    application.wait_for(outstanding=2)
    before = [agent.wait_for_finding("coordinator_deadlock") for agent in agents]
    assert before[0]["id"] == before[1]["id"]
    agents[1].wait_for_metrics({"source_up": 1, "source_active": 0}, source="log")
    for agent in agents:
        agent.wait_for_metrics(lambda: counters_and_gauges(application), queue=QUEUE)

    cluster.fail_over()

    def nothing_is_clear_or_counted_again():
        for agent in agents:
            assert agent.report()["verdict"] != "clear"
            assert agent.metric("yarn_containers_allocated_total") == 1

    throughout(6, nothing_is_clear_or_counted_again)
    agents[0].wait_for_metrics({"source_up": 1, "source_active": 0}, source="log")
    agents[1].wait_for_metrics({"source_up": 1, "source_active": 1}, source="log")
    for agent, earlier in zip(agents, before, strict=True):
        finding = agent.wait_for_finding("coordinator_deadlock")
        assert (finding["id"], finding["since"]) == (earlier["id"], earlier["since"])

    cluster.resize_nodes(memory_mb=4096)
    application.wait_for(running=2)
    for agent in agents:
        agent.wait_until_clear()
        agent.wait_for_metrics(lambda: counters_and_gauges(application), queue=QUEUE)
