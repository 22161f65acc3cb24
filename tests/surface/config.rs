//! The keys of the config file, and of the web config file.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{fixture_path, run_to_end};
use crate::{assert_none_lost, released};

/// Flags are laid over the file once it has been accepted. A bad one then stops the command before it
/// opens anything that the file names.
fn refusal(config: &Value) -> Option<String> {
    let said = run_to_end(&["check", "--mesos", "not a URL"], config).text;
    (!said.starts_with("schedwatch: --mesos")).then_some(said)
}

fn web_refusal(web_config: &Value) -> Option<String> {
    let directory = TempDir::new().unwrap();
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    for (name, text) in [
        ("cert.pem", certified.cert.pem()),
        ("key.pem", certified.signing_key.serialize_pem()),
        ("web.yaml", web_config.to_string()),
    ] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let config = json!({
        "web_config_file": directory.path().join("web.yaml"),
        "mesos": {"log": fixture_path("agent/mesos/master.log")},
    });
    let outcome = run_to_end(&["check"], config);
    (outcome.code != Some(0)).then_some(outcome.text)
}

#[test]
fn released_keys_are_accepted() {
    assert_none_lost(refusal(&released("config")));
    assert_none_lost(released::<Vec<Value>>("web_configs").iter().filter_map(web_refusal));
}

#[test]
fn a_lost_key_or_value_is_noticed() {
    for (config, lost) in [
        (json!({"yarn": {"http": {"lost_key": 1}}}), "lost_key"),
        (json!({"policy": {"budgets": [{"cause": "lost_cause", "after": "1m"}]}}), "lost_cause"),
    ] {
        assert!(refusal(&config).is_some_and(|said| said.contains(lost)), "{config}");
    }
    assert!(web_refusal(&json!({"lost_key": 1})).is_some_and(|said| said.contains("lost_key")));
}
