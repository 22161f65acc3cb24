"""A page outlasts restarts of the API server, and the agent soon sees again after each."""

import time

from harness.agent import BUDGET_SECONDS, Agent
from harness.wait import eventually, throughout, until
from kubernetes import scenarios
from kubernetes.api import NODES, PODS
from kubernetes.control_plane import READER

ALERT = "SchedwatchRequestTooLarge"
# Counted from when the agent has noticed. The longer ones give a backoff time to grow.
OUTAGE_SECONDS = (0, 2, 5, 16, 32)
LONGEST_RECOVERY_SECONDS = 10


def resume_until_it_lists(kube):
    kube.resume_api_server()
    reader = kube.api_as(READER)
    until("the API server to answer lists", lambda: reader.get(NODES) and reader.get(PODS))


def test_five_restarts_resolve_nothing_and_each_recovery_is_quick(
    own_control_plane, alertmanager, webhook, tmp_path, cleanup
):
    kube = own_control_plane
    scenarios.driver_too_large(kube.api)
    # No `--interval`: recovery must not depend on a short one.
    flags = [f"--stall-after={BUDGET_SECONDS}s", f"--alertmanager={alertmanager.url}"]
    agent = Agent(tmp_path, "run", *flags, *kube.sources())
    cleanup.callback(agent.process.kill)
    webhook.wait_for(ALERT, "firing")
    stall = agent.wait_for_finding("request_too_large")

    def assert_state(*, blind):
        report = agent.report()
        (api,) = [source for source in report["sources"] if source["source"] == "api"]
        (finding,) = report["findings"]
        assert (finding["id"], api["up"], finding["stale"]) == (stall["id"], not blind, blind), api

    def the_stall_is_stale():
        assert_state(blind=True)

    def the_stall_is_seen_again():
        assert_state(blind=False)

    recoveries = []
    for outage in OUTAGE_SECONDS:
        kube.stop_api_server()
        eventually(the_stall_is_stale)
        throughout(outage, the_stall_is_stale)
        resume_until_it_lists(kube)
        returned = time.monotonic()
        eventually(the_stall_is_seen_again, 90)
        recoveries.append(time.monotonic() - returned)
    print("seconds to recover:", *(f"{seconds:.1f}" for seconds in recoveries))

    assert alertmanager.resolves_received() == 0
    assert len(alertmanager.active(ALERT)) == len(webhook.received(ALERT, "firing")) == 1
    assert max(recoveries) <= LONGEST_RECOVERY_SECONDS, recoveries

    # The last watch works, and a resolve would have been counted.
    kube.api.delete_pod("spark-pi-driver")
    webhook.wait_for(ALERT, "resolved", 90)
    assert alertmanager.resolves_received() > 0
