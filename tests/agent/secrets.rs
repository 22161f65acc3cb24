//! Secrets are planted wherever the agent could meet one, and must come out nowhere.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::harness::{
    Agent, ApiServer, DRIVER, Fault, File, Master, Server, command, mesos_lines, recorded_json, recording,
    run_to_end,
};

/// Every secret begins so, the harness's error bodies too.
const MARK: &str = "planted";

#[track_caller]
fn assert_clean(what: &str, text: &str) {
    assert!(!text.is_empty(), "{what} is empty");
    for secret in [MARK, &BASE64_STANDARD.encode("watcher:planted-password")] {
        assert_eq!(text.lines().find(|line| line.contains(secret)), None, "in {what}");
    }
}

/// Everything that a running agent, `check` and `explain` give out.
#[track_caller]
fn assert_all_clean(agent: &Agent, config: &Value) {
    for path in ["/", "/metrics", "/api/v1/report"] {
        assert_clean(path, &agent.get(path).2);
    }
    assert_clean("the log", &agent.log.read());
    assert_clean("check", &run_to_end(&["check"], config).text);
    for format in ["text", "json", "metrics"] {
        assert_clean(format, &run_to_end(&["explain", "--format", format], config).text);
    }
}

fn executor() -> Value {
    let environment = json!({"variables": [{"name": "KEY", "value": "planted-executor-environment"}]});
    json!({"executor_id": "e", "command": {"value": "run --password planted-command", "environment": environment}})
}

fn plant_in_pod(pod: &mut Value) {
    let applied = r#"{"env": [{"value": "planted-annotation"}]}"#;
    pod["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/last-applied-configuration": applied});
    let container = &mut pod["spec"]["containers"][0];
    container["env"] = json!([
        {"name": "KEY", "value": "planted-environment"},
        {"name": "SPARK_DRIVER_MEMORY", "value": "planted-in-a-known-variable"},
    ]);
    container["command"] = json!(["run", "--password", "planted-command"]);
    container["args"] = json!(["--conf", "spark.key=planted-argument"]);
}

fn configuration_dump() -> Value {
    json!({"properties": [
        {"key": "yarn.scheduler.minimum-allocation-mb", "value": "1024"},
        {"key": "fs.s3a.secret.key", "value": "planted-configuration"},
    ]})
}

#[test]
fn none_comes_out_of_a_working_agent_or_a_blind_one() {
    let (mesos, yarn, api) = (Master::stuck_mesos(), Master::stuck_yarn(), ApiServer::stuck());
    mesos.edit("state-summary", |state| {
        state["frameworks"][0]["executors"] = json!([executor()]);
        state["flags"] = json!({"zk": "zk://mesos:planted-flag@zookeeper.example.com/mesos"});
    });
    yarn.edit("conf", |conf| *conf = configuration_dump());
    let mut driver = api.get(DRIVER);
    plant_in_pod(&mut driver);
    api.put(driver);
    api.set_user(json!({"token": "planted-kubeconfig-token"}));
    let (password, token, log) =
        (File::with("planted-password"), File::with("planted-token"), File::with(""));
    let (alertmanager, bearer) = (Server::accepting_anything(), json!({"bearer_token_file": token.path}));
    let basic = json!({"username": "watcher", "password_file": password.path});
    let config = json!({
        "mesos": {"urls": [mesos.server.url], "http": basic, "log": log.path},
        "yarn": {"urls": [yarn.server.url], "http": bearer},
        "kubernetes": {"kubeconfig": api.kubeconfig.path},
        "alertmanager": {"urls": [alertmanager.url], "http": bearer},
    });
    let agent = Agent::start(&config);
    agent.wait_until(|seen| seen.sum("source_up") == 4.0);
    log.append(&mesos_lines(&[
        r#"Flags at startup: --zk="zk://mesos:planted-flag@zookeeper.example.com/mesos""#,
    ]));
    log.append(&recording("agent/mesos/master.log"));
    let posted = || String::from_iter(alertmanager.requests().into_iter().map(|request| request.body));
    let alerts = ["SchedwatchOffersDeclined", "SchedwatchCoordinatorDeadlock", "SchedwatchRequestTooLarge"];
    agent.wait_until(|seen| {
        seen.sum("log_lines_total") > 1.0 && alerts.iter().all(|name| posted().contains(name))
    });

    let servers = [&mesos.server, &yarn.server, &api.server, &alertmanager];
    let sent = servers.map(|server| server.requests()[0].authorization.clone().unwrap());
    let basic = format!("Basic {}", BASE64_STANDARD.encode("watcher:planted-password"));
    assert_eq!(
        sent,
        [&basic, "Bearer planted-token", "Bearer planted-kubeconfig-token", "Bearer planted-token"]
    );
    assert_all_clean(&agent, &config);

    for (fault, error) in [(Fault::Status(401), "HTTP 401"), (Fault::Html, "is HTML")] {
        servers.iter().for_each(|server| server.fail(fault.clone()));
        agent.wait_until(|seen| seen.report["sources"].to_string().matches(error).count() == 3);
        assert_all_clean(&agent, &config);
    }
    assert_clean("direct alerts", &posted());
}

#[test]
fn a_value_of_the_wrong_type_is_not_quoted() {
    let (mesos, yarn, api) = (Master::stuck_mesos(), Master::stuck_yarn(), ApiServer::stuck());
    mesos.edit("state-summary", |state| state["frameworks"] = json!("planted-value"));
    yarn.edit("apps", |apps| apps["apps"] = json!("planted-value"));
    let mut driver = api.get(DRIVER);
    driver["spec"]["containers"] = json!("planted-value");
    api.put(driver);
    for config in [mesos.config(), yarn.config(), api.config()] {
        let agent = Agent::start(&config);
        agent.wait_until(|seen| {
            seen.is_down("api", "unexpected type") || seen.is_down("api", "cannot decode")
        });
        assert_all_clean(&agent, &config);
    }
}

#[test]
fn a_failing_plugin_s_output_is_not_passed_on() {
    for (script, error) in [
        ("echo planted-output; echo planted-complaint >&2; exit 1", "the credential plugin failed"),
        (r#"echo '{"status": "planted-output"}'"#, "its plugin's output"),
    ] {
        let api = ApiServer::stuck();
        api.set_plugin(script);
        let agent = Agent::start(&api.config());
        agent.wait_until(|seen| seen.is_down("api", error));
        assert_all_clean(&agent, &api.config());
    }
}

#[test]
fn a_mistake_in_a_file_is_reported_without_the_secret_beside_it() {
    let server = Server::accepting_anything();
    let with_password = server.url.replace("://", "://watcher:planted-password@");
    let kubeconfig = File::with("users:\n- name: a\n  user: planted-token\n");
    let web = File::with("basic_auth_users:\n  alice: planted-not-a-hash\n");
    let not_pem = File::with("planted-key");
    let of_yarn = |http| json!({"yarn": {"urls": [server.url], "http": http}}).to_string();
    for config in [
        json!({"mesos": {"urls": [with_password]}}).to_string(),
        json!({"mesos": {"urls": with_password}}).to_string(),
        json!({"mesos": {"urls": [format!("{}/?token=planted-token", server.url)]}}).to_string(),
        json!({"kubernetes": {"kubeconfig": kubeconfig.path}}).to_string(),
        json!({"web_config_file": web.path, "yarn": {"urls": [server.url]}}).to_string(),
        of_yarn(json!({"password": "planted-password"})),
        of_yarn(json!({"cert_file": not_pem.path, "key_file": not_pem.path})),
        "yarn:\n  http:\n    password: \"planted-unclosed\n".into(),
    ] {
        for arguments in [&["check"][..], &["run", "--listen", "127.0.0.1:0"]] {
            let outcome = run_to_end(arguments, &config);
            assert_eq!(outcome.code, Some(2), "{config}");
            assert_clean(&config, &outcome.text);
        }
    }
    let by_flag = command(&["check", "--yarn", &with_password]).output().unwrap();
    assert_clean("a flag's error", &String::from_utf8_lossy(&by_flag.stderr));
}

#[test]
fn none_comes_out_of_saved_files() {
    let mut dump = recorded_json("agent/kubernetes/dump.json");
    let items = dump["items"].as_array_mut().unwrap();
    items.iter_mut().filter(|item| item["kind"] == "Pod").for_each(plant_in_pod);
    items.push(
        json!({"kind": "Secret", "metadata": {"name": "key"}, "stringData": {"key": "planted-secret"}}),
    );
    let mut state = recorded_json("agent/mesos/churn-state.json");
    state["frameworks"][0]["executors"] = json!([executor()]);
    let cut_short = dump.to_string().split_inclusive("planted-command").next().unwrap().to_owned();
    let texts = [dump.to_string(), state.to_string(), configuration_dump().to_string(), cut_short];
    let files = texts.map(File::with);
    for format in ["text", "json", "metrics"] {
        let mut arguments = vec!["explain", "--format", format];
        arguments.extend(files.iter().map(|file| file.path.to_str().unwrap()));
        let outcome = run_to_end(&arguments, "");
        assert!(outcome.text.contains("spark-pi"), "{}", outcome.text);
        assert_clean(format, &outcome.text);
    }
}
