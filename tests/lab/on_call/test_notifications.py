"""A real stall reaches a webhook through a real Alertmanager, once, and resolves."""

import pytest

from harness.prometheus import CLUSTER
from harness.wait import throughout, until
from mesos import scenarios

ALERT = "SchedwatchOffersDeclined"
LABELS = {
    "alertname": ALERT,
    "cluster": CLUSTER,
    "system": "mesos",
    "pool": "default",
    "group": "*",
    "workload": "Spark shell",
    "cause": "offers_declined",
    "severity": "warning",
}


@pytest.fixture
def cluster(start_mesos):
    return start_mesos(scenarios.TWO_SMALL)


def sending_to(alertmanager):
    return [f"--alertmanager={alertmanager.url}", f"--label=cluster={CLUSTER}"]


def cure(cluster):
    cluster.frameworks["Spark shell"].resize_queued(cpus=1, mem=1024)


def still_one_page(webhook):
    def check():
        assert len(webhook.received(ALERT, "firing")) == 1
        assert not webhook.received(ALERT, "resolved")

    return check


@pytest.mark.parametrize(
    "paths", [["prometheus"], ["direct"], ["prometheus", "direct"]], ids="+".join
)
def test_two_replicas_page_once_and_resolve(
    cluster, start_agent, start_prometheus, alertmanager, webhook, paths
):
    flags = sending_to(alertmanager) if "direct" in paths else []
    replicas = [start_agent(*cluster.sources(), *flags) for _ in range(2)]
    if "prometheus" in paths:
        prometheus = start_prometheus(*replicas, alertmanager=alertmanager.address)
    scenarios.decline_loop(cluster)

    page = webhook.wait_for(ALERT, "firing")
    assert page["labels"] == LABELS
    assert "Spark shell" in page["annotations"]["summary"] + page["annotations"]["description"]
    for replica in replicas:
        replica.wait_for_finding("offers_declined")
    if "prometheus" in paths:
        sent = "prometheus_notifications_sent_total"
        until("Prometheus to send its alert", lambda: prometheus.own_metric(sent) > 0)
    throughout(3, still_one_page(webhook))

    cure(cluster)
    assert webhook.wait_for(ALERT, "resolved")["labels"] == LABELS


def test_neither_a_restart_nor_a_blind_source_resolves_a_stall(
    cluster, start_agent, start_prometheus, alertmanager, webhook
):
    agent = start_agent(*cluster.sources(), *sending_to(alertmanager))
    start_prometheus(agent, alertmanager=alertmanager.address).wait_for_scrapes(1)
    scenarios.decline_loop(cluster)
    webhook.wait_for(ALERT, "firing")
    throughout(2, still_one_page(webhook))

    assert agent.process.terminate(seconds=2) == 0
    throughout(2, still_one_page(webhook))
    agent.process.start()
    agent.wait_for_finding("offers_declined")
    throughout(2, still_one_page(webhook))

    cluster.stop()
    agent.wait_until_blind("api")
    throughout(5, still_one_page(webhook))
