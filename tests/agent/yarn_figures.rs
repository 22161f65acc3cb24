//! A figure that is missing or garbled is unknown, and not zero.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::applications::{accepted, node, running};
use crate::harness::{Agent, Master, Seen};

fn unreadable() -> [Value; 2] {
    [json!(null), json!("n/a")]
}

#[test]
fn an_unreadable_count_of_containers_owed_resolves_nothing() {
    for figure in unreadable() {
        let master = Master::stuck_yarn();
        let agent = Agent::start(&master.config());
        let before = agent.wait_until(Seen::is_freshly_stuck);
        let still_pages =
            |seen: &Seen| assert_eq!((seen.verdict(), seen.alerts()), ("stuck", before.alerts()));
        master.edit("apps", |apps| apps["apps"]["app"][0]["resourceRequests"][0]["numContainers"] = figure);
        agent.wait_until(|seen| {
            still_pages(seen);
            seen.findings()[0]["stale"] == true
        });
        agent.throughout(Duration::from_secs(1), still_pages);
    }
}

#[test]
fn an_application_with_an_unreadable_figure_is_never_clear() {
    for (field, figure) in ["runningContainers", "allocatedMB"].into_iter().zip(unreadable()) {
        let (master, mut app) = (Master::stuck_yarn(), running(1, &[("", 2)]));
        app[field] = figure;
        master.set_cluster(&[node("", 4, 2)], &[app]);
        let seen = Agent::start(&master.config()).wait_until(|seen| seen.is_up("api") && seen.has_capacity());
        assert_eq!(seen.verdict(), "cannot_tell", "{field}");
        assert!(seen.report["missing"].to_string().contains("application_1_0001"), "{}", seen.report);
    }
}

#[test]
fn a_node_whose_room_is_unreadable_proves_nothing() {
    for figure in unreadable() {
        let (master, mut node) = (Master::stuck_yarn(), node("", 4, 0));
        node["availMemoryMB"] = figure;
        master.set_cluster(&[node], &[accepted(1, "")]);
        let seen = Agent::start(&master.config()).wait_until(|seen| seen.verdict() == "stuck");
        let finding = &seen.findings()[0];
        assert_eq!((&finding["state"], &finding["confidence"]), (&json!("stalled"), &json!("likely")));
    }
}
