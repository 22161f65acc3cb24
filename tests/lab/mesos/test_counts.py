"""Exported counts equal those that the frameworks keep themselves."""

from dataclasses import replace

import pytest

from harness.wait import eventually, throughout, until
from mesos import scenarios
from mesos.cluster import Layout
from mesos.framework import Manner, Task

COUNTS = ("offers_sent", "offers_declined", "offers_accepted", "tasks_launched")


def stop_offers(cluster):
    for framework in cluster.frameworks.values():
        framework.suppress()
    until("the last answers", lambda: cluster.metrics()["master/outstanding_offers"] == 0)


def counts_of(*frameworks, names=COUNTS):
    """Read anew at each look: a framework may count an offer after the master has closed it."""
    return lambda: {
        f"mesos_{name}_total": sum(each.counts[name] for each in frameworks) for name in names
    }


@pytest.mark.parametrize("version", ["1.11.0", "1.4.3"])
def test_offers_and_tasks_are_counted_exactly(start_mesos, start_agent, version):
    cluster = start_mesos(Layout((scenarios.BIG,) * 3, version=version))
    agents = [start_agent(*cluster.sources("log")), start_agent(*cluster.sources("log", "api"))]
    if version != "1.4.3":
        agents.append(start_agent(*cluster.sources("api")))

    scenarios.healthy(cluster)
    cluster.register("Spark shell", [Task(64, 512)]).wait_for("offers_declined", 4)
    legacy = cluster.register("legacy batch (v2)", manner=Manner.ACCEPTS_NOTHING)
    legacy.wait_for("offers_accepted", 4)
    stop_offers(cluster)

    for agent in agents:
        for name, framework in cluster.frameworks.items():
            agent.wait_for_metrics(counts_of(framework), framework=name)


def test_rescinded_offers_are_counted_from_the_api(start_mesos, start_agent):
    cluster = start_mesos(replace(scenarios.TWO_BIG, flags={"offer_timeout": "500ms"}))
    agent = start_agent(*cluster.sources())

    hoarder = cluster.register("notebook-pool", manner=Manner.HOARDS)
    hoarder.wait_for("offers_rescinded", 4)
    stop_offers(cluster)

    expected = counts_of(hoarder, names=("offers_sent", "offers_rescinded"))
    agent.wait_for_metrics(expected, framework=hoarder.name)


def test_no_line_is_lost_while_glog_rotates_under_load(start_mesos, start_agent):
    busy = Layout(
        (scenarios.SMALL,) * 25,
        flags={"allocation_interval": "10ms"},
        environment={"GLOG_max_log_size": "1", "GLOG_v": "1"},
    )
    cluster = start_mesos(busy)
    agent = start_agent(*cluster.sources("log"))

    def files():
        return len(list(cluster.log.parent.glob("*.log.INFO.*")))

    # No faster: glog names a file after the second, and drops lines if it needs two within one.
    decliner = cluster.register("decliner", refuse_seconds=0.25)
    until("a rotation", lambda: files() >= 2)
    with agent.process.frozen():
        before = files()
        until("a whole file to pass unseen", lambda: files() >= before + 2)
    stop_offers(cluster)

    agent.wait_for_metrics(counts_of(decliner), framework=decliner.name)


def test_a_restarted_master_shows_as_down_and_the_counts_carry_on(start_mesos, start_agent):
    cluster = start_mesos(scenarios.TWO_SMALL)
    agent = start_agent(*cluster.sources())
    marathons = []

    def decline_and_compare():
        scenarios.idle_marathon(cluster)
        stop_offers(cluster)
        marathons.append(cluster.frameworks["marathon"])
        agent.wait_for_metrics(counts_of(*marathons), framework="marathon")

    def it_cannot_tell():
        assert agent.report()["verdict"] == "cannot_tell"
        assert agent.metric("headroom") is None

    decline_and_compare()
    cluster.stop()
    assert agent.wait_until_blind("api")["verdict"] == "cannot_tell"
    eventually(it_cannot_tell)
    throughout(1, it_cannot_tell)
    cluster.start()
    agent.wait_for_sources()
    decline_and_compare()
    agent.wait_until_clear()
