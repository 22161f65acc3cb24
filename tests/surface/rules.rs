//! The names in the shipped rules and dashboards, which routes, silences and links refer to.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{assert_none_lost, released};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `kind` is `alert` or `record`.
fn rule_names(kind: &str) -> Vec<Value> {
    let file: Value =
        serde_saphyr::from_str(&fs::read_to_string(in_repository("alerts/rules.yaml")).unwrap()).unwrap();
    let rules =
        file["groups"].as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap());
    rules.filter_map(|rule| rule.get(kind).cloned()).collect()
}

fn dashboard_uids() -> Vec<Value> {
    let files = fs::read_dir(in_repository("dashboards")).unwrap().map(|entry| entry.unwrap().path());
    let dashboards = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    dashboards
        .map(|path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["uid"].take())
        .collect()
}

fn lost(names: Vec<Value>, shipped: &[Value]) -> Vec<String> {
    names.iter().filter(|name| !shipped.contains(name)).map(Value::to_string).collect()
}

#[test]
fn released_rules_and_dashboards_keep_their_names() {
    assert_none_lost(lost(released("alerts"), &rule_names("alert")));
    assert_none_lost(lost(released("recording_rules"), &rule_names("record")));
    assert_none_lost(lost(released("dashboard_uids"), &dashboard_uids()));
}

#[test]
fn a_lost_name_is_noticed() {
    let names = vec!["SchedwatchQuota".into(), "SchedwatchLost".into()];
    assert_eq!(lost(names, &rule_names("alert")), [r#""SchedwatchLost""#]);
}
