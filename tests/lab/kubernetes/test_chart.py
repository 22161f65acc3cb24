"""The Helm chart on the real API server, and the agent with no more rights than it grants."""

import pytest

from harness.install import REPOSITORY, helm
from harness.process import run
from harness.wait import until
from kubernetes import kinds, scenarios

NAME = "schedwatch"
CHART = REPOSITORY / "deploy/helm/schedwatch"
IN_NAMESPACE = f"--namespace={NAME}"
STRICTLY = ("--validate=strict", "--warnings-as-errors")


@pytest.fixture(scope="session")
def installed(shared_control_plane):
    kube = shared_control_plane
    kube.kubectl("create", "namespace", NAME)
    kube.kubectl("label", "namespace", NAME, "pod-security.kubernetes.io/warn=restricted")
    manifests = run(helm(), "template", NAME, CHART, IN_NAMESPACE, "--set=dashboards.enabled=true")
    kube.kubectl("create", *STRICTLY, "--filename=-", stdin=manifests)
    # The API server applies a new role and its binding a moment after it has stored them.
    until("the role to apply", lambda: rights_of(kube, NAME) - rights_of(kube, "unbound"))


def rights_of(kube, account):
    user = f"--as=system:serviceaccount:{NAME}:{account}"
    rows = kube.kubectl("auth", "can-i", "--list", "--no-headers", IN_NAMESPACE, user).splitlines()
    return {" ".join(row.split()) for row in rows}


@pytest.mark.usefixtures("installed")
def test_the_service_account_may_only_list_and_watch(kube):
    granted = rights_of(kube, NAME) - rights_of(kube, "unbound")

    assert granted == {f"{kind.resource} [] [] [list watch]" for kind in kinds.READ.values()}


@pytest.mark.usefixtures("installed")
def test_the_agent_works_with_the_charts_token_and_config(kube, start_agent, tmp_path):
    token = kube.kubectl("create", "token", NAME, IN_NAMESPACE).strip()
    config = tmp_path / "config.yaml"
    config.write_text(
        kube.kubectl("get", "configmap", NAME, IN_NAMESPACE, r"-ojsonpath={.data.config\.yaml}")
    )
    kubeconfig = kube.credentials.kubeconfig("service-account", token)
    agent = start_agent(f"--config={config}", f"--kubeconfig={kubeconfig}")

    scenarios.quota_leaves_no_pod(kube.api)

    def names_the_job_with_nothing_missing(finding):
        assert finding["job"]["name"] == scenarios.JOB
        assert agent.report()["missing"] == []

    agent.wait_for_finding("quota", names_the_job_with_nothing_missing)
