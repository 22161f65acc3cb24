//! What a log counts for, by when and how it was written.

use serde_json::json;

use crate::harness::{Agent, File, Seen, mesos_lines, recording};

const DECLINED: &str = r#"mesos_offers_declined_total{framework="Spark shell"}"#;

/// Each log, the cause that it shows, and a series with the value that the whole log gives it.
const LOGS: [(&str, &str, &str, (&str, f64)); 3] = [
    ("mesos", "agent/mesos/master.log", "offers_declined", (DECLINED, 10.0)),
    (
        "yarn",
        "yarn/leaked-requests/rm.log",
        "over_allocation",
        ("yarn_containers_released_unused_total", 5.0),
    ),
    (
        "kubernetes",
        "agent/kubernetes/scheduler.log",
        "insufficient_resources",
        ("kubernetes_pending_pods", 2.0),
    ),
];

fn tailing(system: &str, log: &File, flags: &[&str]) -> Agent {
    let agent = Agent::with_flags(&json!({system: {"log": log.path}}), flags);
    agent.wait_until(|seen| seen.is_up("log"));
    agent
}

fn shows(seen: &Seen, cause: &str) -> bool {
    seen.findings().iter().any(|finding| finding["cause"] == cause)
}

fn has_read(seen: &Seen, log: &File) -> bool {
    seen.sum("log_lines_total") == log.read().lines().count() as f64
}

#[test]
fn backlog_counts_for_nothing_and_raises_nothing() {
    for (system, name, _, (series, _)) in LOGS {
        let log = File::with(recording(name));
        let seen = tailing(system, &log, &[]).after_a_refresh();
        assert_eq!((seen.sum("log_lines_total"), seen.sum(series)), (0.0, 0.0), "{system}");
        assert_eq!((seen.findings(), seen.verdict()), (&[][..], "cannot_tell"), "{system}");
    }
}

#[test]
fn backlog_teaches_what_later_lines_mean() {
    let log = File::with(recording("agent/mesos/master.log"));
    let agent = tailing("mesos", &log, &[]);
    let id = "d9f5ff17-08e2-4312-ab4f-6976c677d150-0000";
    log.append(&mesos_lines(&[&format!(
        "Processing DECLINE call for offers: [ O1, O2 ] for framework {id}"
    )]));
    agent.wait_until(|seen| seen.value(DECLINED) == Some(2.0) && shows(seen, "offers_declined"));
}

#[test]
fn lines_count_as_they_are_written() {
    for (system, name, cause, (series, total)) in LOGS {
        let log = File::with("");
        let agent = tailing(system, &log, &[]);
        log.append(&recording(name));
        agent.wait_until(|seen| has_read(seen, &log) && seen.sum(series) == total && shows(seen, cause));
    }
}

/// Not the scheduler's log: it gives a gauge, and its old refusals say nothing of the present.
#[test]
fn from_start_counts_the_whole_file() {
    for (system, name, cause, (series, total)) in &LOGS[..2] {
        let log = File::with(recording(name));
        let agent = tailing(system, &log, &["--from-start"]);
        agent.wait_until(|seen| has_read(seen, &log) && seen.sum(series) == *total && shows(seen, cause));
    }
}

#[test]
fn a_missing_log_is_down_until_it_appears_and_then_counts_whole() {
    let log = File::absent();
    let agent = Agent::start(&json!({"mesos": {"log": log.path}}));
    let seen = agent.wait_until(|seen| seen.is_down("log", log.path.to_str().unwrap()));
    assert_eq!((seen.verdict(), agent.get("/-/ready").0), ("cannot_tell", 200));
    log.replace(recording("agent/mesos/master.log"));
    agent.wait_until(|seen| seen.is_up("log") && has_read(seen, &log) && seen.value(DECLINED) == Some(10.0));
}

#[test]
fn a_line_cut_short_or_too_long_is_an_error_and_spoils_no_other() {
    let log = File::with("");
    let agent = tailing("mesos", &log, &[]);
    let offer = "Sending offers [ O1 ] to framework F-1 (etl)";
    let too_long = format!("{offer}{}", " ".repeat(300_000));
    log.append(&mesos_lines(&[offer, "Sending offers [ O2, O3, d9f5", &too_long, offer]));
    let seen = agent.wait_until(|seen| has_read(seen, &log));
    assert_eq!((seen.of_source("errors_total", "log"), seen.overflow("line_bytes")), (2.0, Some(1.0)));
    agent.wait_until(|seen| seen.sum("mesos_offers_sent_total") == 2.0 && seen.is_up("log"));
}

#[test]
fn a_standby_s_log_is_up_and_inactive_and_its_findings_go() {
    let changes = [
        ["The newly elected leader is master@192.0.2.2:5050", "Elected as the leading master!"],
        ["Transitioned to standby state", "Transitioned to active state"],
        [r#""Attempting to acquire leader lease...""#, r#""Successfully acquired lease""#],
    ];
    for ((system, name, cause, _), [deposed, elected]) in LOGS.into_iter().zip(changes) {
        let line = |message| match system {
            "mesos" => mesos_lines(&[message]),
            "yarn" => format!("2020-08-23 22:00:00,000 INFO ResourceManager: {message}\n"),
            _ => format!("I1225 16:31:00.000000     945 leaderelection.go:257] {message}\n"),
        };
        let log = File::with("");
        let agent = tailing(system, &log, &[]);
        log.append(&recording(name));
        agent.wait_until(|seen| shows(seen, cause) && seen.of_source("active", "log") == 1.0);

        log.append(&line(deposed));
        let seen =
            agent.wait_until(|seen| seen.of_source("active", "log") == 0.0 && seen.findings().is_empty());
        assert!(seen.is_up("log"), "{system}");
        log.append(&line(elected));
        agent.wait_until(|seen| seen.of_source("active", "log") == 1.0);
    }
}
