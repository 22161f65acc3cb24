"""Scenarios with no number to apply. Those that have one are in test_fixes.py."""

from harness.agent import explain
from harness.wait import throughout
from yarn.cluster import ADMINISTRATOR
from yarn.scenarios import SCENARIOS


def test_unhealthy_nodes_are_reported_with_their_health_report(start_yarn, start_agent):
    scenario = SCENARIOS["unhealthy-nodes"]
    cluster = start_yarn(scenario.layout)
    agent = start_agent(*cluster.sources())
    scenario.play(cluster)

    def quotes_the_report(finding):
        assert "local-dirs" in str(finding["evidence"])

    agent.wait_for_finding("no_usable_nodes", quotes_the_report)


def test_an_empty_partition_alerts_until_a_node_joins_it(start_yarn, start_agent):
    scenario = SCENARIOS["empty-partition"]
    cluster = start_yarn(scenario.layout)
    agent = start_agent(*cluster.sources())
    application = scenario.play(cluster)

    def names_the_partition(finding):
        assert finding["pool"] == "gpu"

    agent.wait_for_finding("placement", names_the_partition)

    cluster.label_node(cluster.node_ids[1], "gpu")
    application.wait_for(running=2)
    agent.wait_until_clear()


def test_vcores_are_not_blamed_under_the_default_calculator(start_yarn, start_agent):
    scenario = SCENARIOS["vcores-ignored"]
    cluster = start_yarn(scenario.layout)
    scenario.play(cluster)

    start_agent(*cluster.sources()).assert_stays_quiet()


def test_an_application_hidden_by_acls_is_never_clear(start_yarn, start_agent, config_flag):
    scenario = SCENARIOS["acl-hidden"]
    cluster = start_yarn(scenario.layout)
    scenario.play(cluster)
    anonymous = start_agent(*cluster.sources("api"))
    as_administrator = config_flag({"yarn": {"user": ADMINISTRATOR}})

    def it_is_not_clear():
        report = anonymous.report()
        assert report["verdict"] != "clear"
        assert report["missing"]

    throughout(3, it_is_not_clear)
    # The master counts its asks before the ResourceManager has them, and `explain` looks once.
    start_agent(as_administrator, *cluster.sources("api")).wait_for_finding("coordinator_deadlock")
    (finding,) = explain(as_administrator, *cluster.sources("api"))["findings"]
    assert finding["cause"] == "coordinator_deadlock"
