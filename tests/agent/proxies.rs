//! What proxies do to a master's answers.

use serde_json::json;

use crate::harness::{Agent, ApiServer, DRIVER, Master, Reply, Seen, recorded_json};

#[test]
fn watches_that_end_at_once_are_replaced_by_lists() {
    let api = ApiServer::stuck();
    api.server.intercept(|request| request.query.contains_key("watch").then(|| Reply::Json(String::new())));
    let (agent, driver) = (Agent::start(&api.config()), api.get(DRIVER));
    agent.wait_until(Seen::is_freshly_stuck);
    api.delete(DRIVER);
    agent.wait_until(|seen| seen.verdict() == "clear");
    api.put(driver);
    agent.wait_until(|seen| seen.is_freshly_stuck() && seen.has_note("end at once"));
}

#[test]
fn a_node_keeps_its_name_though_knox_changes_its_id_in_every_answer() {
    let (master, mut nodes) = (Master::stuck_yarn(), recorded_json("yarn/starved-executor/nodes.json"));
    let mut salt = 0;
    master.server.intercept(move |request| {
        salt += 1;
        let node = &mut nodes["nodes"]["node"][0];
        (node["id"], node["nodeHostName"], node["nodeHTTPAddress"]) =
            (json!(format!("AAAACAAAABAAAA{salt}")), json!(""), json!(""));
        request.path.ends_with("/nodes").then(|| Reply::Json(nodes.to_string()))
    });
    let url = format!("{}/gateway/default/resourcemanager", master.server.url);
    let agent = Agent::start(&json!({"yarn": {"urls": [url]}, "metrics": {"node_headroom": true}}));
    let (before, polls) = (agent.wait_until(Seen::is_freshly_stuck), master.polls());
    let after = agent.wait_until(|_| master.polls() > polls + 4);
    assert!(!before.series("node_headroom").is_empty());
    assert_eq!(after.series("node_headroom"), before.series("node_headroom"));
    assert_eq!((&after.report["nodes"], after.alerts()), (&before.report["nodes"], before.alerts()));
}

/// A standby answers `info` for itself and redirects the rest, and only a redirect moves the proxy on.
fn is_reached_behind_a_standby(proxy_stays: bool) {
    let (master, mut standby) = (Master::stuck_yarn(), recorded_json("yarn/starved-executor/info.json"));
    let active = standby.to_string();
    standby["clusterInfo"]["haState"] = json!("STANDBY");
    let mut has_moved = false;
    master.server.intercept(move |request| {
        if request.path.ends_with("/info") {
            return (!has_moved).then(|| Reply::Json(standby.to_string()));
        }
        has_moved = proxy_stays;
        request.path.ends_with("/info/").then(|| Reply::Json(active.clone()))
    });
    let seen = Agent::start(&master.config()).wait_until(Seen::is_freshly_stuck);
    assert_eq!(seen.of_source("errors_total", "api"), 0.0);
}

#[test]
fn a_proxy_is_made_to_fail_over_from_a_standby() {
    is_reached_behind_a_standby(true);
}

#[test]
fn a_proxy_that_tries_the_standby_first_each_time_is_seen_through() {
    is_reached_behind_a_standby(false);
}
