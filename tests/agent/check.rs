//! `schedwatch check`.

use serde_json::{Value, json};

use crate::harness::{ApiServer, Fault, File, Master, Server, fixture_path, pending_pod, run_to_end};

/// Each of `lines` lists the parts of one line of the output.
#[track_caller]
fn says(config: &Value, code: i32, lines: &[&[&str]]) {
    let outcome = run_to_end(&["check"], config);
    for parts in lines {
        let found = outcome.text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        assert!(found, "no {parts:?} in:\n{}", outcome.text);
    }
    assert_eq!(outcome.code, Some(code), "{}", outcome.text);
}

#[test]
fn it_reports_each_leader_version_and_log() {
    let (standby, mesos, yarn) = (Master::stuck_mesos(), Master::stuck_mesos(), Master::stuck_yarn());
    let (api, alertmanager) = (ApiServer::stuck(), Server::accepting_anything());
    standby.set_leading(false);
    let config = json!({
        "mesos": {"urls": [standby.server.url, mesos.server.url], "log": fixture_path("agent/mesos/master.log")},
        "yarn": {"urls": [yarn.server.url], "log": fixture_path("yarn/healthy/rm.log")},
        "kubernetes": {"kubeconfig": api.kubeconfig.path, "log": fixture_path("agent/kubernetes/scheduler.log")},
        "alertmanager": {"urls": [alertmanager.url]},
    });
    let lines: [&[&str]; 7] = [
        &["ok  ", "mesos api", &mesos.server.url, "1.11.0", "2 nodes"],
        &["ok  ", "yarn api", &yarn.server.url, "3.4.1", "1 node "],
        &["ok  ", "kubernetes api", &api.server.url, "v1.34.3", "3 nodes"],
        &["ok  ", "mesos log", "recognised"],
        &["ok  ", "yarn log", "recognised"],
        &["ok  ", "kubernetes log", "recognised"],
        &["ok  ", "alertmanager", "answers"],
    ];
    says(&config, 0, &lines);
}

#[test]
fn each_failure_of_a_master_has_its_advice() {
    for master in [Master::stuck_mesos(), Master::stuck_yarn()] {
        let credentials =
            format!("Give credentials that may view everything, under `{}.http`", master.system);
        for (fault, advice) in [
            (Fault::Status(401), credentials.as_str()),
            (Fault::Status(403), &credentials),
            (Fault::Status(404), "own base URL"),
            (Fault::Html, "own base URL"),
            (Fault::Status(503), "health and load"),
            (Fault::Disconnect, "Check the address, the port and the scheme"),
            (Fault::Hang, "raise that limit"),
            (Fault::Endless, "raise that limit"),
        ] {
            let mut config = master.config();
            let timeout = if matches!(fault, Fault::Hang) { "100ms" } else { "30s" };
            config[master.system]["http"] = json!({"timeout": timeout, "max_reply_bytes": 1 << 20});
            master.server.fail(fault);
            says(&config, 1, &[&["FAIL", master.system, advice]]);
        }
        master.server.recover();
        master.set_leading(false);
        says(&master.config(), 1, &[&["FAIL", "is a standby", "list every master"]]);
    }
}

#[test]
fn the_advice_is_the_same_when_several_masters_fail_alike() {
    let master = Master::stuck_yarn();
    master.server.fail(Fault::Status(401));
    let config = json!({"yarn": {"urls": [master.server.url, master.server.url]}});
    says(&config, 1, &[&["FAIL", "Give credentials"]]);
}

#[test]
fn hidden_jobs_fail() {
    let master = Master::yarn("acl-hidden");
    says(&master.config(), 1, &[&["FAIL", "yarn api", "missing"]]);
}

#[test]
fn each_failure_of_kubernetes_has_its_advice() {
    let api = ApiServer::stuck();
    api.server.fail_at("/resourcequotas", Fault::Status(403));
    says(&api.config(), 0, &[&["note", "missing", "quotas"]]);
    api.server.fail_at("/pods", Fault::Status(403));
    says(&api.config(), 1, &[&["FAIL", "Grant list and watch"]]);
    api.server.fail(Fault::Status(401));
    says(&api.config(), 1, &[&["FAIL", "kubectl get nodes"]]);
    api.set_plugin("exit 3");
    says(&api.config(), 1, &[&["FAIL", "the credential plugin failed", "kubectl get nodes"]]);
}

#[test]
fn an_undecodable_object_fails() {
    let (api, mut odd) = (ApiServer::stuck(), pending_pod("default", "odd"));
    odd["spec"]["containers"] = json!(7);
    api.put(odd);
    says(&api.config(), 1, &[&["FAIL", "default/odd"]]);
}

#[test]
fn a_log_must_be_there_and_be_the_right_one() {
    let (absent, empty) = (File::absent(), File::with(""));
    let of_mesos = |path: &std::path::Path| json!({"mesos": {"log": path}});
    says(&of_mesos(&absent.path), 1, &[&["FAIL", "mesos log", "Check the path"]]);
    says(&of_mesos(&fixture_path("yarn/healthy/rm.log")), 1, &[&["FAIL", "mesos-master.INFO"]]);
    says(&of_mesos(&empty.path), 0, &[&["note", "is empty"], &["note", "can never be `clear`"]]);
}

#[test]
fn an_alertmanager_that_refuses_fails() {
    let (master, alertmanager) = (Master::stuck_yarn(), Server::accepting_anything());
    alertmanager.fail(Fault::Status(401));
    let config = json!({"yarn": master.config()["yarn"], "alertmanager": {"urls": [alertmanager.url]}});
    says(&config, 1, &[&["ok  ", "yarn api"], &["FAIL", "HTTP 401", "`alertmanager.http`"]]);
}

#[test]
fn a_bad_config_is_an_error() {
    says(&json!({"interval": "soon"}), 2, &[&["`interval`"]]);
}
