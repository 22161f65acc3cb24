//! Lists, watches and credentials.

use std::time::Duration;

use serde_json::json;

use crate::harness::{Agent, ApiServer, DRIVER, Fault, File, Seen, pending_pod};

fn watching(api: &ApiServer) -> Agent {
    let agent = Agent::start(&api.config());
    agent.wait_until(Seen::is_freshly_stuck);
    agent
}

#[test]
fn changes_arrive_by_watch() {
    let api = ApiServer::stuck();
    let (agent, driver) = (watching(&api), api.get(DRIVER));
    api.delete(DRIVER);
    agent.wait_until(|seen| seen.verdict() == "clear" && seen.alerts().is_empty());
    api.put(driver);
    let seen = agent.wait_until(Seen::is_freshly_stuck);
    assert_eq!((api.pod_lists().len(), seen.of_source("errors_total", "api")), (1, 0.0));
}

#[test]
fn a_dropped_watch_resumes_where_it_stopped() {
    let api = ApiServer::stuck();
    let agent = watching(&api);
    api.delete_unwatched(DRIVER, false);
    let seen = agent.wait_until(|seen| seen.verdict() == "clear");
    assert!(seen.of_source("errors_total", "api") > 0.0);
    assert_eq!(api.pod_lists().len(), 1);
    assert!(agent.log.read().contains("source is down"));
}

#[test]
fn a_watch_that_is_gone_is_replaced_by_a_list() {
    let api = ApiServer::stuck();
    let agent = watching(&api);
    api.delete_unwatched(DRIVER, true);
    let seen = agent.wait_until(|seen| seen.verdict() == "clear");
    assert!(seen.of_source("errors_total", "api") > 0.0);
    assert_eq!(api.pod_lists().len(), 2);
}

#[test]
#[ignore = "slow"]
fn a_watch_that_never_ends_is_not_trusted_again_without_a_list() {
    let api = ApiServer::stuck();
    let agent = watching(&api);
    api.server.fail_at("/pods", Fault::Trickle);
    // Until it is overdue it looks like a quiet cluster, and that takes most of the harness's patience.
    std::thread::sleep(Duration::from_secs(30));
    let seen =
        agent.wait_until(|seen| api.pod_lists().len() == 2 && seen.is_down("api", "no complete reply"));
    assert_eq!((&seen.findings()[0]["stale"], seen.has_capacity()), (&json!(true), false));
}

#[test]
fn a_list_is_read_in_pages() {
    let api = ApiServer::healthy();
    api.preload((0..1200).map(|at| pending_pod("many", &format!("pod-{at}"))));
    let seen = Agent::start(&api.config()).wait_until(|seen| seen.is_up("api"));
    assert_eq!((seen.sum("kubernetes_pending_pods"), api.pod_lists().len()), (1200.0, 3));
}

#[test]
fn a_status_is_not_an_empty_list() {
    let api = ApiServer::stuck();
    api.server.fail_at("/pods", Fault::Foreign);
    Agent::start(&api.config()).wait_until(|seen| {
        assert_eq!(seen.verdict(), "cannot_tell");
        seen.is_down("api", "missing field `items`")
    });
}

#[test]
fn one_undecodable_object_hides_no_other_and_is_never_clear() {
    let api = ApiServer::stuck();
    let mut odd = pending_pod("default", "odd");
    odd["spec"]["containers"] = json!(7);
    api.put(odd.clone());
    let agent = Agent::start(&api.config());
    let seen = agent.wait_until(|seen| seen.verdict() == "stuck" && seen.is_down("api", "Pod default/odd"));
    assert_eq!(seen.of_source("errors_total", "api"), 1.0);

    api.delete(DRIVER);
    assert_eq!(agent.wait_until(|seen| seen.findings().is_empty()).verdict(), "cannot_tell");
    api.delete("odd");
    agent.wait_until(|seen| seen.verdict() == "clear");
    // By watch this time.
    api.put(odd);
    assert_eq!(agent.wait_until(|seen| seen.is_down("api", "Pod default/odd")).verdict(), "cannot_tell");
}

#[test]
fn events_and_quotas_may_be_forbidden() {
    let api = ApiServer::stuck();
    api.server.fail_at("/events", Fault::Status(403));
    api.server.fail_at("/resourcequotas", Fault::Status(403));
    let missing = watching(&api).after_a_refresh().report["missing"].to_string().to_lowercase();
    assert!(missing.contains("events") && missing.contains("quotas"), "{missing}");
    assert_eq!(api.server.requests_to("/events").len(), 1, "a refusal is not retried at each poll");
}

#[test]
fn a_credential_plugin_is_run_again_after_a_refusal() {
    let credential = |token| json!({"kind": "ExecCredential", "status": {"token": token}});
    let (api, issued) = (ApiServer::stuck(), File::with(credential("first")));
    api.set_plugin(&format!("cat '{}'", issued.path.display()));
    let last_token = || api.server.requests_to("/pods").pop().unwrap().authorization.unwrap();
    let agent = watching(&api);
    assert_eq!(last_token(), "Bearer first");

    issued.replace("not a credential");
    api.server.fail(Fault::Status(401));
    let blind = agent.wait_until(|seen| seen.is_down("api", "its plugin's output"));
    assert_eq!(blind.findings()[0]["stale"], true);

    issued.replace(credential("second"));
    api.server.recover();
    agent.wait_until(Seen::is_freshly_stuck);
    assert_eq!(last_token(), "Bearer second");
}
