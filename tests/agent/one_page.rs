//! One stall makes one page, both in the metrics and at Alertmanager.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::objects::{created, full_quota, node, owned_by, refusal, running, waiting};
use crate::harness::{Agent, Alertmanager, ApiServer, Seen};

/// The budget, and how long a change must last to be believed.
const HOLD: Duration = Duration::from_secs(3);

/// A Job's pod has paged for a full pool.
struct Stall {
    api: ApiServer,
    alertmanager: Alertmanager,
    agent: Agent,
    first: Seen,
}

fn pod_of_job(name: &str) -> Value {
    owned_by(waiting(name, "1"), "Job", "nightly")
}

impl Stall {
    fn start() -> Self {
        let (api, alertmanager) = (ApiServer::healthy(), Alertmanager::start());
        api.preload([node("n1", "2"), node("n2", "2"), pod_of_job("nightly-a")]);
        api.preload([running("on-n1", "2", "n1"), running("on-n2", "2", "n2")]);
        let agent = Agent::with_budget(&alertmanager.added_to(api.config()), &format!("{}s", HOLD.as_secs()));
        // Until it is settled, it would send no resolution anyway.
        let first = agent.wait_until(|seen| {
            seen.pages_for("cluster_full") && seen.sum("settled") == 1.0 && !alertmanager.changes().is_empty()
        });
        Self { api, alertmanager, agent, first }
    }

    /// With 1500m, the pool is fragmented.
    fn hold_on_each_node(&self, cpu: &str) {
        self.api.put(running("on-n1", cpu, "n1"));
        self.api.put(running("on-n2", cpu, "n2"));
    }

    fn has_the_first_alert(&self, seen: &Seen) {
        assert_eq!((seen.verdict(), seen.alerts()), ("stuck", self.first.alerts()));
    }

    fn is_steady_until(&self, holds: impl Fn(&Seen) -> bool) {
        self.agent.wait_until(|seen| {
            self.has_the_first_alert(seen);
            holds(seen)
        });
    }

    fn has_paged_once(&self) {
        self.agent.throughout(HOLD + Duration::from_millis(500), |seen| self.has_the_first_alert(seen));
        assert_eq!(self.alertmanager.changes(), ["+cluster_full"]);
    }
}

fn is_free(seen: &Seen, node: &str, cpu: f64) -> bool {
    let nodes = seen.report["nodes"].as_array().unwrap();
    nodes.iter().any(|each| each["name"] == node && each["free"]["cpu"].as_f64().unwrap_or(0.0) == cpu)
}

#[test]
fn a_replaced_pod_leaves_no_gap() {
    let stall = Stall::start();
    stall.api.delete("nightly-a");
    stall.is_steady_until(|seen| seen.sum("kubernetes_pending_pods") == 0.0);
    stall.agent.throughout(Duration::from_secs(1), |seen| stall.has_the_first_alert(seen));
    stall.api.put(created(pod_of_job("nightly-b"), Timestamp::now()));
    stall.is_steady_until(|seen| seen.findings()[0]["waiting"] == json!(["etl/nightly-b"]));
    stall.has_paged_once();
}

#[test]
fn a_cause_that_flaps_changes_no_alert() {
    let (stall, began) = (Stall::start(), Instant::now());
    while began.elapsed() < HOLD {
        stall.hold_on_each_node("1500m");
        stall.is_steady_until(|seen| is_free(seen, "n2", 0.5));
        stall.hold_on_each_node("2");
        stall.is_steady_until(|seen| is_free(seen, "n2", 0.0));
    }
    // A gated pod calls for no alert at all.
    let mut gated = pod_of_job("nightly-b");
    gated["spec"]["schedulingGates"] = json!([{"name": "hold"}]);
    stall.api.put(gated);
    stall.api.delete("nightly-a");
    stall.agent.throughout(Duration::from_millis(500), |seen| stall.has_the_first_alert(seen));
    stall.api.put(pod_of_job("nightly-c"));
    stall.has_paged_once();
}

#[test]
fn a_nomination_that_comes_to_nothing_leaves_no_gap() {
    let (stall, mut nominated) = (Stall::start(), pod_of_job("nightly-a"));
    nominated["status"]["nominatedNodeName"] = json!("n1");
    stall.api.put(nominated);
    stall.agent.throughout(Duration::from_millis(500), |seen| stall.has_the_first_alert(seen));
    stall.api.put(pod_of_job("nightly-a"));
    stall.has_paged_once();
}

#[test]
fn a_new_cause_fires_before_the_old_one_ends() {
    let stall = Stall::start();
    stall.hold_on_each_node("1500m");
    let mut counts = vec![1];
    stall.agent.wait_until(|seen| {
        counts.push(seen.alerts().len());
        seen.pages_for("fragmented")
            && seen.alerts().len() == 1
            && stall.alertmanager.changes().concat().contains('-')
    });
    counts.dedup();
    assert_eq!(counts, [1, 2, 1]);
    assert_eq!(stall.alertmanager.changes(), ["+cluster_full", "+fragmented", "-cluster_full"]);
}

fn has_one_finding_for_each_kind(objects: impl IntoIterator<Item = Value>) {
    let api = ApiServer::healthy();
    api.preload(objects);
    let seen = Agent::start(&api.config()).wait_until(|seen| seen.verdict() == "stuck" && seen.is_up("api"));
    let mut kinds: Vec<_> = seen.findings().iter().map(|finding| finding["job"]["kind"].as_str()).collect();
    kinds.sort();
    assert_eq!(kinds, [Some("Job"), Some("StatefulSet")]);
    assert_ne!(seen.findings()[0]["id"], seen.findings()[1]["id"]);
}

#[test]
fn a_job_and_a_stateful_set_of_one_name_are_two_findings() {
    let pod = |name, kind| owned_by(waiting(name, "4"), kind, "etl");
    has_one_finding_for_each_kind([node("n1", "2"), pod("etl-x7k2p", "Job"), pod("etl-0", "StatefulSet")]);
}

#[test]
fn namesakes_that_a_quota_refuses_are_two_findings() {
    has_one_finding_for_each_kind([full_quota(), refusal("Job", "etl"), refusal("StatefulSet", "etl")]);
}
