//! Kubernetes objects in namespace `etl`. Its pods use only the nodes made here.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::pending_pod;

pub fn node(name: &str, cpu: &str) -> Value {
    json!({
        "kind": "Node",
        "metadata": {"name": name, "labels": {"for": "etl"}},
        "status": {"allocatable": {"cpu": cpu, "memory": "8Gi", "pods": "110"}},
    })
}

/// It has waited since 2020.
pub fn waiting(name: &str, cpu: &str) -> Value {
    let mut pod = pending_pod("etl", name);
    pod["spec"]["nodeSelector"] = json!({"for": "etl"});
    pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!(cpu);
    pod
}

/// It was created before those that wait, and has run since then.
pub fn running(name: &str, cpu: &str, node: &str) -> Value {
    let long_ago = "2019-01-01T00:00:00Z".parse().unwrap();
    let mut pod = created(waiting(name, cpu), long_ago);
    pod["spec"]["nodeName"] = json!(node);
    let condition = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": long_ago});
    pod["status"] = json!({"phase": "Running", "conditions": [condition]});
    pod
}

pub fn created(mut pod: Value, time: Timestamp) -> Value {
    pod["metadata"]["creationTimestamp"] = json!(time);
    pod
}

pub fn owned_by(mut pod: Value, kind: &str, name: &str) -> Value {
    pod["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": name, "controller": true}]);
    pod
}

/// It has been repeated for the last hour.
pub fn event(kind: &str, about: &str, reason: &str, message: &str) -> Value {
    json!({
        "kind": "Event",
        "metadata": {"namespace": "etl", "name": format!("{about}.{kind}")},
        "involvedObject": {"kind": kind, "namespace": "etl", "name": about, "uid": format!("{kind}-{about}")},
        "reason": reason,
        "message": message,
        "firstTimestamp": Timestamp::now() - SignedDuration::from_hours(1),
        "lastTimestamp": Timestamp::now(),
    })
}

pub fn full_quota() -> Value {
    json!({
        "kind": "ResourceQuota",
        "metadata": {"namespace": "etl", "name": "team"},
        "status": {"hard": {"requests.cpu": "4"}, "used": {"requests.cpu": "4"}},
    })
}

/// [`full_quota`] refuses a controller's pod.
pub fn refusal(kind: &str, name: &str) -> Value {
    let message = "Error creating: pods \"x\" is forbidden: exceeded quota: team, \
        requested: requests.cpu=1, used: requests.cpu=4, limited: requests.cpu=4";
    event(kind, name, "FailedCreate", message)
}
