"""Every scenario gets its cause from a running agent, or stays quiet."""

import json
from dataclasses import replace

import pytest

from harness.agent import alerting, explain
from harness.wait import eventually, throughout
from mesos import scenarios
from mesos.scenarios import SCENARIOS

STUCK = [name for name, scenario in SCENARIOS.items() if scenario.causes]
HEALTHY = [name for name in SCENARIOS if name not in STUCK]


@pytest.mark.parametrize("name", STUCK)
def test_a_stall_gets_its_cause(start_mesos, start_agent, name):
    scenario = SCENARIOS[name]
    cluster = start_mesos(scenario.layout)
    agent = start_agent(*cluster.sources())
    scenario.play(cluster)

    def the_cause_holds():
        assert agent.causes() == scenario.causes

    agent.wait_for_causes(scenario.causes)
    throughout(1.5, the_cause_holds)


@pytest.mark.parametrize("name", HEALTHY)
def test_a_look_alike_stays_quiet(start_mesos, start_agent, name):
    cluster = start_mesos(SCENARIOS[name].layout)
    agent = start_agent(*cluster.sources())
    SCENARIOS[name].play(cluster)

    agent.assert_stays_quiet()


@pytest.mark.parametrize("name", ["decline-loop", "memory-gone", "hoarder"])
def test_mesos_1_4_gives_the_same_cause(start_mesos, start_agent, name):
    scenario = SCENARIOS[name]
    cluster = start_mesos(replace(scenario.layout, version="1.4.3"))
    agent = start_agent(*cluster.sources())
    scenario.play(cluster)

    agent.wait_for_causes(scenario.causes)


def test_explain_needs_only_the_masters_address(start_mesos):
    cluster = start_mesos(scenarios.TWO_SMALL)
    scenarios.decline_loop(cluster)

    (finding,) = alerting(explain(*cluster.sources("api")))

    assert (finding["cause"], finding["confidence"]) == ("offers_declined", "likely")


def test_frameworks_hidden_by_acls_are_never_clear(start_mesos, start_agent):
    nobody_may = [{"principals": {"type": "ANY"}, "users": {"type": "NONE"}}]
    acls = {"acls": json.dumps({"view_frameworks": nobody_may})}
    cluster = start_mesos(replace(scenarios.TWO_SMALL, flags=acls))
    scenarios.idle_marathon(cluster)
    agent = start_agent(*cluster.sources("api"))

    def it_cannot_tell():
        report = agent.report()
        assert report["verdict"] == "cannot_tell"
        assert report["missing"]

    eventually(it_cannot_tell)
    throughout(3, it_cannot_tell)
