"""Every scenario gets its cause from a running agent, and clears once it is cured."""

import time

import pytest

from harness.agent import alerting, explain
from harness.wait import eventually
from kubernetes import scenarios
from kubernetes.api import PODS
from kubernetes.kinds import KINDS
from kubernetes.objects import nodes, owned_by, pod
from kubernetes.scenarios import JOB, SCENARIOS


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_stall_gets_its_cause_and_clears(kube, start_agent, name):
    scenario = SCENARIOS[name]
    agent = start_agent(*kube.sources())
    scenario.play(kube.api)

    def every_alert_has_the_cause():
        assert set(agent.causes().values()) == {scenario.cause}, agent.summaries()

    eventually(every_alert_has_the_cause, 20)
    assert {found["cause"] for found in alerting(explain(*kube.sources()))} == {scenario.cause}

    scenario.cure(kube.api)
    kube.api.start_every_pod()
    agent.wait_until_clear()


def test_gated_pods_and_pods_that_do_not_start_are_quiet(kube, start_agent):
    kube.api.add_nodes(*nodes(1))
    kube.api.create(PODS, pod("gated", schedulingGates=[{"name": "example.com/admission"}]))
    assert kube.api.ask(pod("slow-pull")) == "node-1"
    agent = start_agent(*kube.sources())

    agent.assert_stays_quiet()
    agent.wait_for_metrics({"kubernetes_pending_pods": 1}, reason="gated")


def test_a_queue_that_drains_never_alerts(kube, start_agent):
    """The last pod waits for three times its budget, while those ahead of it start."""
    names = [f"batch-{number}" for number in range(12)]
    kube.api.add_nodes(*nodes(1))
    # On a busy machine, creating the pods takes most of the usual budget.
    agent = start_agent(*kube.sources(), budget=4)
    for name in names:
        kube.api.create(PODS, pod(name, {"cpu": "2"}, owned_by("Job", name)))

    causes = set()
    for _ in names:
        name = kube.api.wait_for_any_bound()
        kube.api.report_phase(name)
        time.sleep(1)
        report = agent.report()
        assert not alerting(report), agent.summaries()
        causes.update(finding["cause"] for finding in report["findings"])
        kube.api.report_phase(name, "Succeeded")
    assert "cluster_full" in causes


def test_without_events_or_quotas_it_carries_on_and_says_so(kube, start_agent):
    kube.authorise("pod-reader", [KINDS["Node"], KINDS["Pod"]])
    scenarios.driver_too_large(kube.api)
    agent = start_agent(f"--kubeconfig={kube.credentials.kubeconfig('pod-reader')}")

    def both_are_missed():
        missing = " ".join(agent.report()["missing"]).lower()
        assert "events" in missing
        assert "quota" in missing

    agent.wait_for_causes({"spark-pi": "request_too_large"})
    eventually(both_are_missed)


def test_a_client_certificate_is_enough(kube):
    scenarios.no_gpu(kube.api)

    report = explain(f"--kubeconfig={kube.credentials.certificate_kubeconfig('reader')}")

    assert [(found["job"]["name"], found["cause"]) for found in report["findings"]] == [
        (JOB, "resource_absent")
    ]
