//! Starting, reloading and stopping.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Agent, ApiServer, Fault, File, Master, Seen, Server, run_to_end};

const RELOADED: &str = "config_last_reload_successful";

fn stops_cleanly(mut agent: Agent, signal: &str) {
    agent.signal(signal);
    let signalled = Instant::now();
    assert_eq!(agent.wait_for_exit().code(), Some(0));
    assert!(signalled.elapsed() < Duration::from_secs(2), "{:?}", signalled.elapsed());
}

fn with_policy(mut config: Value, policy: Value) -> Value {
    config["policy"] = policy;
    config
}

fn is_for_team(seen: &Seen, team: &str) -> bool {
    matches!(seen.alerts()[..], [(series, _)] if series.contains(&format!(r#"team="{team}""#)))
}

#[test]
fn a_signal_stops_it_within_two_seconds() {
    for signal in ["TERM", "INT"] {
        let api = ApiServer::stuck();
        let agent = Agent::start(&api.config());
        agent.wait_until(Seen::is_freshly_stuck);
        stops_cleanly(agent, signal);
    }
}

#[test]
fn it_stops_as_fast_while_everything_hangs() {
    let (server, api) = (Server::accepting_anything(), ApiServer::stuck());
    server.fail(Fault::Hang);
    api.server.fail(Fault::Hang);
    let hanging = json!({"urls": [server.url], "http": {"timeout": "1h"}});
    let agent = Agent::start(&json!({
        "mesos": hanging, "yarn": hanging, "alertmanager": hanging, "kubernetes": api.config()["kubernetes"],
    }));
    agent.wait_until(|_| server.requests().len() == 3 && !api.server.requests().is_empty());
    stops_cleanly(agent, "TERM");
}

#[test]
fn a_changed_file_is_reloaded_and_a_bad_one_is_not() {
    let master = Master::stuck_yarn();
    let for_team = |team| with_policy(master.config(), json!({"teams": {"groups": {"root.*": team}}}));
    let agent = Agent::start(&for_team("data"));
    let before = agent.wait_until(|seen| is_for_team(seen, "data") && seen.value(RELOADED) == Some(1.0));

    agent.config.replace(with_policy(master.config(), json!({"taems": {}})));
    agent.wait_until(|seen| seen.value(RELOADED) == Some(0.0));
    agent.wait_for_log("taems");
    assert!(is_for_team(&agent.after_a_refresh(), "data"));

    agent.config.replace(for_team("platform"));
    let after = agent.wait_until(|seen| is_for_team(seen, "platform") && seen.value(RELOADED) == Some(1.0));
    assert_eq!(after.findings()[0]["since"], before.findings()[0]["since"]);
}

#[test]
fn sighup_reloads_a_file_that_looks_unchanged() {
    let master = Master::stuck_yarn();
    let for_team = |team| with_policy(master.config(), json!({"teams": {"default": team}}));
    let agent = Agent::start(&for_team("one"));
    agent.wait_until(|seen| is_for_team(seen, "one"));

    // With the same size and time, only the signal can cause a reload.
    let twin = File::with(for_team("two"));
    let modified = agent.config.path.metadata().unwrap().modified().unwrap();
    std::fs::File::options().write(true).open(&twin.path).unwrap().set_modified(modified).unwrap();
    std::fs::rename(&twin.path, &agent.config.path).unwrap();
    agent.signal("HUP");
    agent.wait_until(|seen| is_for_team(seen, "two"));
}

#[test]
fn sighup_is_safe_as_soon_as_it_listens_and_a_new_source_takes_a_restart() {
    let (master, other) = (Master::stuck_yarn(), Master::stuck_yarn());
    let agent = Agent::start(&master.config());
    agent.config.replace(other.config());
    agent.signal("HUP");
    agent.wait_for_log("take a restart");
    agent.wait_until(Seen::is_freshly_stuck);
    assert_eq!(other.polls(), 0);
}

#[test]
fn an_ignored_job_shows_and_does_not_alert_until_its_rule_expires() {
    let api = ApiServer::stuck();
    let ignoring = |until| {
        let rule = json!({"group": "def*", "reason": "nodes are on order", "until": until});
        with_policy(api.config(), json!({"ignore": [rule]}))
    };
    let agent = Agent::start(&ignoring("2999-01-01"));
    let seen =
        agent.wait_until(|seen| seen.findings().iter().any(|finding| finding["state"] == "impossible"));
    assert_eq!(seen.findings()[0]["ignored"], "nodes are on order");
    assert_eq!((seen.verdict(), seen.alerts().len(), seen.sum("findings{")), ("clear", 0, 1.0));

    agent.config.replace(ignoring("2000-01-01"));
    agent.wait_until(Seen::is_freshly_stuck);
}

#[test]
fn a_bad_setting_stops_start_up_and_is_named() {
    let server = Server::accepting_anything();
    let (url, absent) = (&server.url, File::absent());
    let taken = url.trim_start_matches("http://");
    for (setting, value, named) in [
        ("interval", json!("soon"), "`interval`"),
        ("interval", json!("1ms"), "`interval`"),
        ("intervall", json!("1s"), "intervall"),
        ("listen", json!(taken), "`listen`"),
        ("labels", json!({"cause": "x"}), "`labels`"),
        ("web_config_file", json!(absent.path), "`web_config_file`"),
        ("mesos", json!({"urls": [taken]}), "`mesos.urls[0]`"),
        ("mesos", json!({"urls": [url], "http": {"ca_file": absent.path}}), "ca_file"),
        (
            "mesos",
            json!({"urls": [url], "needs": [{"framework": "a", "cpu": "lots"}]}),
            "`mesos.needs[0].cpu`",
        ),
        ("yarn", json!({"urls": [url], "http": {"username": "a"}}), "`yarn.http`"),
        ("kubernetes", json!({"kubeconfig": absent.path}), "`kubernetes`"),
        ("alertmanager", json!({"urls": [url], "http": {"timeout": "0s"}}), "`alertmanager.http`"),
        ("policy", json!({"budgets": [{"cause": "gremlins", "after": "1m"}]}), "`policy.budgets[0].cause`"),
        ("policy", json!({"ignore": [{"reason": "all"}]}), "`policy.ignore[0]`"),
    ] {
        let mut config = json!({"listen": "127.0.0.1:0", "yarn": {"urls": [url]}});
        config[setting] = value;
        let outcome = run_to_end(&["run"], &config);
        assert!(outcome.code == Some(2) && outcome.text.contains(named), "{config}: {}", outcome.text);
    }
    assert_eq!(server.requests().len(), 0);
}
