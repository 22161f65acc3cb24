"""An agent that may read only what the role of 0.1.0 allows."""

import pytest

from harness.agent import schedwatch
from harness.wait import eventually
from kubernetes import kinds, scenarios
from kubernetes.objects import nodes

USER = "released-reader"
# Most clusters have no device claims, so those kinds are not worth a note.
UNREAD = [
    kind.plural
    for name, kind in kinds.SERVED.items()
    if name not in kinds.RELEASED and kind.group != "resource.k8s.io"
]


@pytest.fixture(scope="session")
def released(shared_control_plane):
    shared_control_plane.authorise(USER, kinds.RELEASED.values())
    return f"--kubeconfig={shared_control_plane.credentials.kubeconfig(USER)}"


def unnamed_in(text):
    return [plural for plural in UNREAD if plural not in text.lower()]


def test_a_healthy_cluster_is_clear_and_notes_name_what_is_unread(kube, released, start_agent):
    kube.api.add_nodes(*nodes(1))
    agent = start_agent(released)

    def the_notes_name_each_kind():
        assert not unnamed_in(" ".join(agent.report()["notes"]))

    agent.assert_stays_quiet()
    eventually(the_notes_name_each_kind)


def test_check_passes_and_names_what_is_unread(kube, released):
    kube.api.add_nodes(*nodes(1))

    done = schedwatch("check", released)

    assert done.returncode == 0, done.stdout + done.stderr
    assert not unnamed_in(done.stdout), done.stdout


@pytest.mark.parametrize(
    "name",
    ["driver-too-large", "anti-affinity", "volume-in-another-zone", "quota-leaves-no-pod"],
)
def test_a_stall_gets_its_cause_and_clears(kube, released, start_agent, name):
    scenario = scenarios.SCENARIOS[name]
    agent = start_agent(released)
    scenario.play(kube.api)

    agent.wait_for_finding(scenario.cause)
    scenario.cure(kube.api)
    kube.api.start_every_pod()
    agent.wait_until_clear()
