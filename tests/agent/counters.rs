//! Exported counters move only by what happened: through failovers, restarts and changes of source.

use serde_json::json;

use crate::harness::{Agent, Fault, File, Master, Seen};

/// Waits for the counter, which must not pass `expected` on the way or just after.
#[track_caller]
fn reaches(agent: &Agent, master: &Master, expected: u32) {
    let expected = Some(f64::from(expected));
    agent.wait_until(|seen| {
        assert!(seen.value(master.counter()) <= expected, "{:?}", seen.series(master.counter()));
        seen.value(master.counter()) == expected
    });
    assert_eq!(agent.after_a_refresh().value(master.counter()), expected);
}

/// All that a new Mesos master has counted is new. A new ResourceManager also counts what it recovered.
fn new_at_takeover(master: &Master, count: u32) -> u32 {
    if master.system == "mesos" { count } else { 0 }
}

fn follows_the_leader(master: fn() -> Master) {
    let masters = [master(), master(), master()];
    let [dead, first, second] = &masters;
    dead.server.fail(Fault::Disconnect);
    first.set_count(1000);
    second.set_leading(false);
    second.set_count(4);
    let urls = [&dead.server.url, &second.server.url, &first.server.url];
    let agent = Agent::start(&json!({first.system: {"urls": urls}}));
    let before = agent.wait_until(Seen::is_freshly_stuck);
    reaches(&agent, first, 1000);
    assert_eq!(second.server.requests().len(), second.polls(), "a standby is asked only whether it leads");

    first.set_leading(false);
    let election = agent.wait_until(|seen| seen.is_down("api", "none of the configured masters leads"));
    assert_eq!((election.alerts(), &election.findings()[0]["stale"]), (before.alerts(), &json!(true)));

    second.set_leading(true);
    agent.wait_until(|seen| {
        assert_eq!(seen.alerts(), before.alerts());
        seen.is_freshly_stuck()
    });
    let carried = 1000 + new_at_takeover(second, 4);
    reaches(&agent, second, carried);
    second.set_count(7);
    reaches(&agent, second, carried + 3);
}

/// By the time it answers again, its count may be on either side of the old one.
fn outlives_a_restart(master: fn() -> Master) {
    for count in [3, 50] {
        let master = master();
        master.set_count(20);
        let agent = Agent::start(&master.config());
        let before = agent.wait_until(Seen::is_freshly_stuck);
        master.server.fail(Fault::Disconnect);
        agent.wait_until(|seen| seen.is_down("api", ""));
        master.mark_restarted();
        master.set_count(count);
        master.server.recover();

        assert_eq!(agent.wait_until(Seen::is_freshly_stuck).alerts(), before.alerts());
        let carried = 20 + new_at_takeover(&master, count);
        reaches(&agent, &master, carried);
        master.set_count(count + 2);
        reaches(&agent, &master, carried + 2);
    }
}

fn with_log(master: &Master, log: &File) -> Agent {
    let mut config = master.config();
    config[master.system]["log"] = json!(log.path);
    Agent::start(&config)
}

fn switches_to_the_log_and_back(master: Master) {
    master.set_count(1000);
    let log = File::with("");
    let agent = with_log(&master, &log);
    agent.wait_until(|seen| seen.is_up("api") && seen.is_up("log"));

    log.append(&master.log_lines(0..5));
    agent.wait_until(|seen| seen.sum("log_lines_total") == 5.0);
    master.set_count(1005);
    reaches(&agent, &master, 1005);

    master.server.fail(Fault::Status(503));
    agent.wait_until(|seen| seen.is_down("api", "503"));
    log.append(&master.log_lines(5..12));
    reaches(&agent, &master, 1012);

    master.set_count(1012);
    master.server.recover();
    agent.wait_until(|seen| seen.is_up("api"));
    reaches(&agent, &master, 1012);
    master.set_count(1013);
    reaches(&agent, &master, 1013);
}

fn takes_a_late_api_as_a_baseline(master: Master, backlog: &str) {
    master.set_count(1_000_000);
    master.server.fail(Fault::Status(503));
    let log = File::with(crate::harness::recording(backlog));
    let agent = with_log(&master, &log);
    agent.wait_until(|seen| seen.is_down("api", "503") && seen.is_up("log"));
    log.append(&master.log_lines(0..5));
    reaches(&agent, &master, 5);

    master.server.recover();
    agent.wait_until(|seen| seen.is_up("api"));
    reaches(&agent, &master, 5);
    master.set_count(1_000_002);
    reaches(&agent, &master, 7);
}

#[test]
fn mesos_follows_the_leader() {
    follows_the_leader(Master::stuck_mesos);
}

#[test]
fn yarn_follows_the_leader() {
    follows_the_leader(Master::stuck_yarn);
}

#[test]
fn mesos_outlives_a_restart() {
    outlives_a_restart(Master::stuck_mesos);
}

#[test]
fn yarn_outlives_a_restart() {
    outlives_a_restart(Master::stuck_yarn);
}

#[test]
fn mesos_switches_to_the_log_and_back() {
    switches_to_the_log_and_back(Master::stuck_mesos());
}

#[test]
fn yarn_switches_to_the_log_and_back() {
    switches_to_the_log_and_back(Master::stuck_yarn());
}

#[test]
fn mesos_takes_a_late_api_as_a_baseline() {
    takes_a_late_api_as_a_baseline(Master::stuck_mesos(), "agent/mesos/master.log");
}

#[test]
fn yarn_takes_a_late_api_as_a_baseline() {
    takes_a_late_api_as_a_baseline(Master::stuck_yarn(), "yarn/starved-executor/rm.log");
}
