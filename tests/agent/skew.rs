//! A wrong clock neither hides a stall nor makes one up, and is reported.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::objects::{created, node, running, waiting};
use crate::harness::{Agent, ApiServer, File, Master, Seen, applications, run_to_end};

const TWO_HOURS: SignedDuration = SignedDuration::from_hours(2);

#[track_caller]
fn check_notes(config: &Value, text: &str) {
    let outcome = run_to_end(&["check"], config);
    let is_noted = outcome.text.lines().any(|line| line.starts_with("note") && line.contains(text));
    assert!(is_noted && outcome.code == Some(0), "{}", outcome.text);
}

fn pages_and_notes(config: &Value, subject: &str) {
    let note = format!("{subject} has a timestamp 2 hours");
    Agent::start(config).wait_until(|seen| seen.pages_for("cluster_full") && seen.has_note(&note));
    check_notes(config, &note);
}

#[test]
fn a_pod_bound_in_the_future_is_not_progress() {
    let (api, mut ahead) = (ApiServer::healthy(), running("ahead", "2", "n1"));
    ahead["status"]["conditions"][0]["lastTransitionTime"] = json!(Timestamp::now() + TWO_HOURS);
    api.preload([node("n1", "2"), ahead, waiting("job", "1")]);
    pages_and_notes(&api.config(), "etl/ahead");
}

#[test]
fn an_application_launched_in_the_future_is_not_progress() {
    let (master, mut ahead) = (Master::stuck_yarn(), applications::running(1, &[("", 2)]));
    ahead["launchTime"] = json!((Timestamp::now() + TWO_HOURS).as_millisecond());
    master.set_cluster(&[applications::node("", 2, 2)], &[ahead, applications::accepted(2, "")]);
    pages_and_notes(&master.config(), "application_1_0001");
}

#[test]
fn a_grant_logged_in_the_future_is_not_progress() {
    let master = Master::stuck_yarn();
    // A day ahead is the future in any time zone.
    let stamp = (Timestamp::now() + SignedDuration::from_hours(24)).strftime("%F %T").to_string();
    let log = File::with(master.log_lines(0..1).replace("2020-08-23 22:00:00", &stamp));
    let config = json!({"yarn": {"urls": [master.server.url], "log": log.path}});
    Agent::start(&config).wait_until(|seen| seen.is_freshly_stuck() && seen.has_note("log has a timestamp"));
    check_notes(&config, "in the future");
}

/// By the master's own clock, the job has waited for `minutes`. Its budget is an hour.
fn after_waiting(minutes: i64, skew: SignedDuration) -> [Seen; 2] {
    let (api, master) = (ApiServer::healthy(), Master::stuck_yarn());
    let began = Timestamp::now() - SignedDuration::from_mins(minutes);
    api.preload([node("n1", "2"), running("ahead", "2", "n1"), created(waiting("job", "1"), began + skew)]);
    let mut app = applications::accepted(2, "");
    app["startedTime"] = json!((began + skew).as_millisecond());
    master.set_cluster(&[applications::node("", 2, 2)], &[applications::running(1, &[("", 2)]), app]);
    [(&api.server, api.config()), (&master.server, master.config())].map(|(server, config)| {
        server.set_clock_ahead(skew);
        let seen = Agent::with_budget(&config, "1h")
            .wait_until(|seen| seen.is_up("api") && !seen.findings().is_empty());
        let since: Timestamp = seen.findings()[0]["since"].as_str().unwrap().parse().unwrap();
        assert!(since.duration_since(began).abs() < SignedDuration::from_secs(10), "{since} is not {began}");
        seen
    })
}

#[test]
fn a_master_whose_clock_is_ahead_hides_no_stall() {
    assert_eq!(after_waiting(70, TWO_HOURS).each_ref().map(Seen::verdict), ["stuck"; 2]);
}

#[test]
fn a_master_whose_clock_is_behind_makes_up_no_stall() {
    assert_eq!(after_waiting(1, -TWO_HOURS).each_ref().map(Seen::verdict), ["clear"; 2]);
}

#[test]
fn a_master_s_skew_is_in_the_notes_and_in_check() {
    let (api, yarn, mesos) = (ApiServer::healthy(), Master::healthy_yarn(), Master::healthy_mesos());
    for (server, config, skew, note) in [
        (&api.server, api.config(), TWO_HOURS, "the API server's clock is 2 hours ahead"),
        (&yarn.server, yarn.config(), -TWO_HOURS, "the ResourceManager's clock is 2 hours behind"),
        (&mesos.server, mesos.config(), TWO_HOURS, "the Mesos master's clock is 2 hours ahead"),
    ] {
        server.set_clock_ahead(skew);
        Agent::start(&config).wait_until(|seen| seen.has_note(note) && seen.verdict() == "clear");
        check_notes(&config, note);
    }
}
