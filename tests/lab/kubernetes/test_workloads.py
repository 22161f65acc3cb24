"""Workloads under their real controllers: each cause pages once, and its healthy twin never."""

import time

import pytest

from harness.agent import alerting, explain
from harness.prometheus import CLUSTER
from harness.wait import eventually, throughout, until
from kubernetes import workloads
from kubernetes.api import PODS
from kubernetes.commands import run_command
from kubernetes.control_plane import ControlPlane
from kubernetes.kinds import KINDS
from kubernetes.kubelets import RUNS_FOR, Kubelets
from kubernetes.objects import GPU, nodes, pod
from kubernetes.workloads import is_rolled_out, running, submit

# So that only one of the workers starts the second control plane.
pytestmark = pytest.mark.xdist_group("workloads")
# Longer than the usual, since several controllers act in turn between two steps of a rollout.
BUDGET = 4


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    directory, definitions = tmp_path_factory.mktemp("workloads"), [workloads.PYTORCH_DEFINITION]
    with ControlPlane(directory, workloads.CONTROLLERS, definitions) as started:
        yield started


@pytest.fixture
def kube(control_plane, cleanup):
    workloads.wipe(control_plane.api)
    cleanup.callback(Kubelets(control_plane.api_as("admin", keep_alive=True)).close)
    return control_plane


class OnCall:
    """An agent whose alerts reach one webhook both directly and through the shipped rules."""

    def __init__(self, agent, prometheus, webhook):
        self.agent = agent
        self.prometheus = prometheus
        self._webhook = webhook

    def received(self, status):
        alerts = [alert for message in self._webhook.notifications for alert in message["alerts"]]
        labels = [alert["labels"] for alert in alerts if alert["status"] == status]
        return sorted((each["alertname"], each["workload"]) for each in labels if "cause" in each)

    def wait_for_pages(self, alert, *names):
        expected = [(alert, name) for name in names]

        def each_has_paged_once():
            assert self.received("firing") == expected, self.agent.summaries()
            assert not self.received("resolved")
            rules = [each["labels"]["alertname"] for each in self.prometheus.stall_alerts()]
            assert rules == [alert] * len(names)

        eventually(each_has_paged_once)
        sent = "prometheus_notifications_sent_total"
        until("Prometheus to send its alert", lambda: self.prometheus.own_metric(sent) > 0)
        throughout(2, each_has_paged_once)

    def wait_until_resolved(self):
        paged = self.received("firing")

        def each_page_has_resolved():
            assert self.received("resolved") == paged, self.agent.summaries()

        eventually(each_page_has_resolved, 45)
        self.agent.wait_until_clear()
        assert self.received("firing") == paged

    def assert_never_paged(self):
        throughout(BUDGET + 2, self.nothing_alerts)
        self.agent.wait_until_clear()
        self.prometheus.assert_nothing_fired()
        assert not self.received("firing")

    def nothing_alerts(self):
        assert not alerting(self.agent.report()), self.agent.summaries()


@pytest.fixture
def on_call(kube, start_agent, start_prometheus, alertmanager, webhook):
    direct = [f"--alertmanager={alertmanager.url}", f"--label=cluster={CLUSTER}"]
    agent = start_agent(*kube.sources(), *direct, budget=BUDGET)
    return OnCall(agent, start_prometheus(agent, alertmanager=alertmanager.address), webhook)


def first_command(finding):
    commands = [fix["command"] for fix in finding["fixes"] if fix["command"]]
    assert commands, finding["fixes"]
    return commands[0]


def shown(agent):
    return [(f["job"]["name"], f["cause"], f["state"]) for f in agent.report()["findings"]]


def test_two_gangs_that_hold_each_others_gpus_page_until_one_is_stopped(kube, on_call):
    kube.api.add_nodes(*nodes(3, {GPU: "4"}))
    gangs = [workloads.pytorch_job(kube.api, name, 8) for name in ("bert", "llama")]
    for pair in zip(*gangs, strict=True):
        for member in pair:
            kube.api.ask(member)

    def has_six_of_eight(finding):
        assert finding["job"]["kind"] == "PyTorchJob"
        assert finding["workers"] == {"running": 6, "wanted": 8, "minimum": 8}

    on_call.wait_for_pages("SchedwatchGangDeadlock", "bert", "llama")
    run_command(
        kube, first_command(on_call.agent.wait_for_finding("gang_deadlock", has_six_of_eight))
    )

    def counts():
        return sorted(running(kube.api, f"app={name}") for name in ("bert", "llama"))

    until("one gang to be whole", lambda: counts() == [0, 8])
    on_call.wait_until_resolved()


def test_a_gang_that_waits_for_a_whole_one_to_end_is_quiet(kube, on_call):
    kube.api.add_nodes(*nodes(3, {GPU: "4"}))
    first, second = (workloads.pytorch_job(kube.api, name, 8) for name in ("bert", "llama"))
    for member in first + second:
        kube.api.ask(member)

    def the_second_only_waits():
        assert shown(on_call.agent) == [("llama", "cluster_full", "waiting")]

    eventually(the_second_only_waits)
    for member in first:
        kube.api.report_phase(member["metadata"]["name"], "Succeeded")
    until("the second gang to be whole", lambda: running(kube.api, "app=llama") == 8)
    on_call.assert_never_paged()


def create_priority_class(api):
    api.create(KINDS["PriorityClass"].path(), {"metadata": {"name": "gold", "labels": {"lab": ""}}})
    user = pod("user", priorityClassName="gold")
    until("admission to know the class", lambda: api.create(f"{PODS}?dryRun=All", user))


def test_a_deployment_whose_pods_are_refused_pages_until_its_class_exists(kube, on_call):
    kube.api.add_nodes(*nodes(1))
    submit(kube.api, "Deployment", pod("web", priorityClassName="gold"), replicas=2)

    def says_to_create_the_class(finding):
        assert finding["job"]["kind"] == "Deployment"
        assert "gold" in finding["summary"]
        assert finding["fixes"][0]["text"].startswith("Create")

    on_call.wait_for_pages("SchedwatchAdmissionRefused", "web")
    on_call.agent.wait_for_finding("admission_refused", says_to_create_the_class)

    create_priority_class(kube.api)
    until("both replicas to run", lambda: is_rolled_out(kube.api, "web"))
    on_call.wait_until_resolved()


def test_a_deployment_whose_class_arrives_a_moment_late_is_quiet(kube, on_call):
    """Its refusal stays among the events."""
    kube.api.add_nodes(*nodes(1))
    submit(kube.api, "Deployment", pod("web", priorityClassName="gold"), replicas=2)
    refusals = f"{workloads.path('Event')}?fieldSelector=reason=FailedCreate"
    until("the refusal", lambda: kube.api.get(refusals)["items"])

    create_priority_class(kube.api)
    until("both replicas to run", lambda: is_rolled_out(kube.api, "web"))
    on_call.assert_never_paged()


def test_every_kind_of_workload_shows_its_refusal(kube, start_agent):
    kube.api.add_nodes(*nodes(1))
    agent = start_agent(*kube.sources())
    kinds = {kind.lower(): kind for kind in ("Deployment", "StatefulSet", "DaemonSet", "Job")}
    for name, kind in kinds.items():
        submit(kube.api, kind, pod(name, priorityClassName="gold"))

    agent.wait_for_causes(dict.fromkeys(kinds, "admission_refused"))
    found = alerting(explain(*kube.sources()))
    assert {each["job"]["name"]: each["job"]["kind"] for each in found} == kinds


def roll_out_on_full_nodes(api, **spec):
    api.add_nodes(*nodes(3))
    submit(api, "Deployment", pod("web", {"cpu": "1500m"}), replicas=3, **spec)
    until("the first revision", lambda: is_rolled_out(api, "web"))
    workloads.change_image(api, "web")


def test_a_rollout_with_no_room_to_surge_pages_until_an_old_pod_may_go(kube, on_call):
    roll_out_on_full_nodes(kube.api)

    def leads_with_the_strategy(finding):
        assert finding["fixes"][0]["setting"] == "spec.strategy.rollingUpdate.maxUnavailable=1"

    on_call.wait_for_pages("SchedwatchRolloutBlocked", "web")
    finding = on_call.agent.wait_for_finding("rollout_blocked", leads_with_the_strategy)

    run_command(kube, finding["fixes"][0]["command"])
    until("the second revision", lambda: is_rolled_out(kube.api, "web"))
    on_call.wait_until_resolved()


def test_a_rollout_that_proceeds_is_quiet(kube, on_call):
    """It takes longer than the budget, and a new pod is waiting for most of that time."""
    strategy = {"rollingUpdate": {"maxUnavailable": 1}}
    roll_out_on_full_nodes(kube.api, strategy=strategy, minReadySeconds=BUDGET // 2)

    until("the second revision", lambda: is_rolled_out(kube.api, "web"))
    on_call.assert_never_paged()


def test_a_suspended_job_is_shown_and_never_pages(kube, on_call):
    kube.api.add_nodes(*nodes(1))
    submit(kube.api, "Job", pod("report"), suspend=True)

    def it_is_shown_as_suspended():
        assert shown(on_call.agent) == [("report", "suspended", "waiting")]

    eventually(it_is_shown_as_suspended)
    on_call.assert_never_paged()
    it_is_shown_as_suspended()


def test_a_queue_of_jobs_that_drains_is_quiet(kube, on_call):
    """The last one waits for more than twice its budget."""
    count = 12
    kube.api.add_nodes(*nodes(1))
    for number in range(count):
        brief = {"annotations": {RUNS_FOR: "0.8"}}
        submit(kube.api, "Job", pod(f"batch{number}x", {"cpu": "2"}, brief))
    causes = set()

    def all_have_succeeded():
        causes.update(finding["cause"] for finding in on_call.agent.report()["findings"])
        jobs = kube.api.get(workloads.path("Job"))["items"]
        return sum(job["status"].get("succeeded", 0) for job in jobs) == count

    until("every Job to succeed", all_have_succeeded)
    assert "cluster_full" in causes
    on_call.assert_never_paged()


def test_a_cron_job_that_can_never_fit_pages_once_though_each_run_is_replaced(kube, on_call):
    kube.api.add_nodes(*nodes(1))
    cron_job = workloads.FastCronJob(kube.api, pod("nightly", {"cpu": "8"}))

    for _ in range(4 * BUDGET):
        began = time.monotonic()
        cron_job.run_again()
        time.sleep(0.75)
        assert time.monotonic() - began < BUDGET, "one run alone outlasted the budget"

    assert on_call.received("firing") == [("SchedwatchRequestTooLarge", "nightly")]
    assert not on_call.received("resolved")
    assert on_call.agent.wait_for_finding("request_too_large")["job"]["kind"] == "CronJob"

    kube.api.add_nodes(nodes(2, {"cpu": "16"})[1])
    on_call.wait_until_resolved()


def test_a_deployment_that_is_short_of_replicas_starts_once_the_holder_is_scaled(kube, start_agent):
    kube.api.add_nodes(*nodes(3))
    submit(kube.api, "Deployment", pod("reindex", {"cpu": "1900m"}), replicas=2)
    until("the holder to run", lambda: is_rolled_out(kube.api, "reindex"))
    agent = start_agent(*kube.sources())
    submit(kube.api, "Deployment", pod("web", {"cpu": "1"}), replicas=6)

    def has_two_of_six(finding):
        assert (finding["job"]["name"], finding["state"]) == ("web", "degraded")
        assert "2 of 6" in finding["summary"]

    run_command(kube, first_command(agent.wait_for_finding("cluster_full", has_two_of_six)))
    until("every replica to run", lambda: is_rolled_out(kube.api, "web"))
    agent.wait_until_clear()
