"""The agent is never green while the API server is out of reach, and recovers unaided."""

from harness.agent import SHORT_BUDGETS, Agent
from harness.wait import eventually, throughout
from kubernetes import scenarios
from kubernetes.api import NODES


def test_a_restarted_api_server_and_its_410_lose_nothing(own_control_plane, start_agent):
    kube = own_control_plane
    scenarios.driver_too_large(kube.api)
    agent = start_agent(*kube.sources())
    stall = agent.wait_for_finding("request_too_large")
    version = kube.api.get(NODES)["metadata"]["resourceVersion"]

    def the_stall_is_kept_as_stale():
        (finding,) = agent.report()["findings"]
        assert (finding["id"], finding["state"], finding["stale"]) == (
            stall["id"],
            "impossible",
            True,
        )
        assert agent.metric("headroom") is None

    kube.stop_api_server()
    assert [found["id"] for found in agent.wait_until_blind("api")["findings"]] == [stall["id"]]
    eventually(the_stall_is_kept_as_stale)
    throughout(2, the_stall_is_kept_as_stale)

    # A restart forgets the history of changes, so this deletion can be learnt only by listing.
    with agent.process.frozen():
        kube.resume_api_server()
        kube.api.raw(f"{NODES}/node-3", "DELETE")
        kube.stop_api_server()
        kube.resume_api_server()
        assert kube.api.has_forgotten(NODES, version)

    def the_cluster_is_seen_as_it_is_now():
        report = agent.report()
        assert [node["name"] for node in report["nodes"]] == ["node-1", "node-2"]
        (finding,) = report["findings"]
        assert (finding["since"], finding["stale"]) == (stall["since"], False)
        assert [fix["lower_to"] for fix in finding["fixes"] if fix["lower_to"]] == [{"cpu": 0.46}]

    eventually(the_cluster_is_seen_as_it_is_now, 60)


def test_a_user_who_may_list_nothing_cannot_tell(kube, tmp_path, cleanup):
    kubeconfig = kube.credentials.kubeconfig("nobody")
    agent = Agent(tmp_path, "run", *SHORT_BUDGETS, f"--kubeconfig={kubeconfig}")
    cleanup.callback(agent.process.kill)

    def the_refusal_is_reported():
        report = agent.report()
        (source,) = report["sources"]
        assert (report["verdict"], source["up"]) == ("cannot_tell", False)
        assert "forbidden" in str(source["error"]).lower()

    eventually(the_refusal_is_reported)
