//! The report's fields at every depth, with their types and their closed sets of values.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::harness::{Agent, ApiServer, File, command, fixture_path};
use crate::{assert_none_lost, released};

/// Between them they give every cause, and fill every field. Paths start at tests/fixtures.
const INPUTS: [&str; 17] = [
    "../surface/inputs/offers-hoarded.json",
    "../surface/inputs/offers-starved.json",
    "../surface/inputs/pods.json",
    "agent/kubernetes/describe-nodes.txt",
    "agent/kubernetes/dump.json",
    "agent/mesos/master.log",
    "explain/get-events.txt",
    "explain/marathon.log",
    "explain/spark-starved.log",
    "mesos/memory-gone",
    "yarn/am-limit",
    "yarn/empty-partition",
    "yarn/healthy",
    "yarn/leaked-requests",
    "yarn/queue-cap",
    "yarn/starved-executor",
    "yarn/unhealthy-nodes",
];

fn explained(input: &str, policy: Value) -> Value {
    let config = File::with(json!({"policy": policy}));
    let mut explain = command(&["explain", "--format", "json", "--config"]);
    serde_json::from_slice(&explain.arg(&config.path).arg(fixture_path(input)).output().unwrap().stdout)
        .unwrap()
}

/// With a stall, and a source that is down.
fn served() -> Value {
    let (api, log) = (ApiServer::stuck(), File::absent());
    let agent =
        Agent::start(&json!({"kubernetes": {"kubeconfig": api.kubeconfig.path}, "yarn": {"log": log.path}}));
    agent.wait_until(|seen| seen.verdict() == "stuck").report
}

fn reports() -> Vec<Value> {
    let policies = [
        json!({"teams": {"default": "platform"}, "budgets": [{"system": "kubernetes", "severity": "info"}]}),
        json!({"ignore": [{"system": "kubernetes", "reason": "a trial"}]}),
    ];
    let with_policies = policies.map(|policy| explained("agent/kubernetes/dump.json", policy));
    INPUTS.iter().map(|input| explained(input, json!({}))).chain(with_policies).chain([served()]).collect()
}

/// What stands at a path such as `findings[].job.id`, with None where the last field or a list is absent.
/// Nothing stands below a null.
fn at<'a>(reports: &'a [Value], path: &str) -> Vec<Option<&'a Value>> {
    path.split('.').fold(reports.iter().map(Some).collect(), |parents, step| {
        let children = |parent: &'a Value| match step.strip_suffix("[]") {
            Some(list) => {
                parent[list].as_array().map_or(vec![None], |items| items.iter().map(Some).collect())
            }
            None => vec![parent.get(step)],
        };
        let below = |parent: Option<&'a Value>| match parent {
            Some(Value::Null) => Vec::new(),
            Some(parent) => children(parent),
            None => vec![None],
        };
        parents.into_iter().flat_map(below).collect()
    })
}

fn type_of(value: Option<&Value>) -> &'static str {
    match value {
        None => "absent",
        Some(Value::Null) => "null",
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        Some(Value::String(_)) => "string",
        Some(Value::Array(_)) => "list",
        Some(Value::Object(_)) => "object",
    }
}

/// `types` reads as `string or null`. The first must occur, so that a field which is now always empty counts as lost.
fn changed_field(reports: &[Value], path: &str, types: &str) -> Option<String> {
    let (found, allowed) =
        (Vec::from_iter(at(reports, path).into_iter().map(type_of)), Vec::from_iter(types.split(" or ")));
    match found.iter().find(|found| !allowed.contains(found)) {
        Some(other) => Some(format!("{path}: {other}, not {types}")),
        None => (!found.contains(&allowed[0])).then(|| format!("{path}: never a {}", allowed[0])),
    }
}

fn lost_value(reports: &[Value], path: &str, value: &Value) -> Option<String> {
    (!at(reports, path).contains(&Some(value))).then(|| format!("{path}: never {value}"))
}

#[test]
fn released_fields_and_values_are_all_still_given() {
    let reports = &reports();
    let (fields, values): (BTreeMap<String, String>, BTreeMap<String, Vec<Value>>) =
        (released("report_fields"), released("report_values"));
    let fields = fields.iter().filter_map(|(path, types)| changed_field(reports, path, types));
    let values =
        values.iter().flat_map(|(path, all)| all.iter().filter_map(|value| lost_value(reports, path, value)));
    assert_none_lost(fields.chain(values));
}

#[test]
fn a_lost_or_retyped_field_or_a_lost_value_is_noticed() {
    let differs =
        |items| changed_field(&[json!({"list": items})], "list[].job.id", "string or null").is_some();
    assert!(!differs(json!([{"job": {"id": "a", "added": 1}}, {"job": {"id": null}}, {"job": null}])));
    for changed in [
        json!([{"job": {"id": "a"}}, {"job": {}}]),
        json!([{"job": {"id": "a"}}, {}]),
        json!([{"job": {"id": 1}}]),
        json!([{"job": {"id": null}}]),
        json!([]),
        json!(null),
    ] {
        assert!(differs(changed.clone()), "{changed}");
    }
    assert!(lost_value(&[json!({"verdict": "ok"})], "verdict", &json!("clear")).is_some());
}
