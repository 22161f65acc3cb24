"""Founding incident 4, from the real scheduler to the shipped rule in a real Prometheus."""

from harness.wait import eventually
from kubernetes import scenarios
from kubernetes.objects import spark_driver, spark_executor

DRIVER = "spark-pi-driver"


def test_a_driver_too_large_for_any_node_alerts_until_it_asks_for_less(
    kube, start_agent, start_prometheus
):
    agent = start_agent(*kube.sources())
    prometheus = start_prometheus(agent)
    scenarios.driver_too_large(kube.api)

    def suggests_both_sizes(finding):
        fix = finding["fixes"][0]
        assert fix["setting"] == "spark.kubernetes.driver.request.cores=592m"
        assert "460m" in fix["text"]

    prometheus.wait_for_alert("SchedwatchRequestTooLarge", workload="spark-pi", severity="critical")
    pending = {"namespace": "default", "reason": "insufficient_cpu"}
    agent.wait_for_metrics({"kubernetes_pending_pods": 1}, **pending)
    agent.wait_for_metrics({"headroom_node_max": 0.592}, resource="cpu")
    agent.wait_for_finding("request_too_large", suggests_both_sizes)

    kube.api.delete_pod(DRIVER)
    assert kube.api.ask(spark_driver("spark-pi", "592m")) == "node-3"
    kube.api.report_phase(DRIVER)
    driver = kube.api.get(f"{scenarios.PODS}/{DRIVER}")
    assert kube.api.ask(spark_executor(driver, 1, "460m")) == "node-2"
    kube.api.report_phase("spark-pi-exec-1")
    prometheus.wait_until_resolved()
    agent.wait_until_clear()


def test_a_pod_that_a_scale_up_will_place_fires_nothing(kube, start_agent, start_prometheus):
    scenarios.scale_up_under_way(kube.api)
    agent = start_agent(*kube.sources())
    prometheus = start_prometheus(agent)

    def the_pod_only_waits():
        assert [finding["state"] for finding in agent.report()["findings"]] == ["waiting"]

    eventually(the_pod_only_waits)
    agent.assert_stays_quiet()
    the_pod_only_waits()
    prometheus.assert_nothing_fired()
