//! Rules that depend on other pods or on volumes. The lab compares random ones with kube-scheduler.

use std::sync::Arc;

use schedwatch::model::Cause::{self, *};
use schedwatch::model::{Explanation, State};
use schedwatch::systems::kubernetes::Kind;
use serde_json::{Value, json};

use super::scene::*;
use crate::watch::Watch;

/// Zone a has two nodes, and zone b one. Each has 2 CPUs.
fn found_in_two_zones(rest: Vec<Object>) -> (Cause, State, Arc<Explanation>) {
    let nodes = [("a1", "a"), ("a2", "a"), ("b1", "b")].map(|(name, zone)| {
        node(name, "2").with("metadata/labels", json!({"zone": zone, "kubernetes.io/hostname": name}))
    });
    let (scene, mut watch) = (Objects(nodes.into_iter().chain(rest).collect()), Watch::new(""));
    for _ in 0..20 {
        watch.step(&scene);
    }
    let [found] = &watch.report.findings[..] else { panic!("{:?}", watch.report.findings) };
    (found.cause, found.state, found.explanation.get())
}

fn spread_over_zones(pod: Object, labels: Value) -> Object {
    let selector = json!({"matchLabels": labels});
    let rule = json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector});
    pod.with("metadata/labels", labels).with("spec/topologySpreadConstraints", json!([rule]))
}

fn mounting(pod: Object, claims: &[&str]) -> Object {
    let volumes = claims.iter().map(|claim| json!({"persistentVolumeClaim": {"claimName": claim}}));
    pod.with("spec/volumes", volumes.collect())
}

#[test]
fn spread_names_the_zone_and_who_fills_it() {
    let web = |name| spread_over_zones(pod(name, "1").owned_by("StatefulSet", "web"), json!({"app": "web"}));
    let (cause, state, said) =
        found_in_two_zones(vec![web("web-0").on("a1"), web("web-1"), pod("reindex", "1500m").on("b1")]);
    assert_eq!((cause, state), (ClusterFull, State::Degraded));
    for part in ["1 of 2 replicas", "the next in zone b", "b1, has 500m CPU free", "etl/reindex holds 1500m"]
    {
        assert!(said.summary.contains(part), "{part}: {}", said.summary);
    }
}

#[test]
fn a_gang_is_counted_under_its_spread() {
    let labels = json!({"training.kubeflow.org/job-name": "bert"});
    let member = |index| spread_over_zones(pod(&format!("bert-{index}"), "1"), labels.clone());
    let (cause, state, said) = found_in_two_zones((0..6).map(member).collect());
    assert_eq!((cause, state, said.fits), (Placement, State::Impossible, Some(5)));
    let lifted = "topologySpreadConstraints[0].whenUnsatisfiable=ScheduleAnyway";
    assert!(said.fixes.iter().any(|fix| fix.setting.as_deref() == Some(lifted)), "{:?}", said.fixes);
}

#[test]
fn anti_affinity_yields_to_preemption_only_on_the_victims_own_node() {
    let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "db"}}});
    let apart = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    let db = |node, priority: i32| {
        let labelled = pod(&format!("db-{node}"), "1").with("metadata/labels", json!({"app": "db"}));
        labelled.with("spec/priority", json!(priority)).on(node)
    };
    let job = pod("job", "1").with("spec/affinity", apart).with("spec/priority", json!(10));
    let (cause, _, said) = found_in_two_zones(vec![db("a2", 0), db("b1", 100), job]);
    assert_eq!((cause, said.fits), (Placement, Some(0)));
    let preempts = "It can preempt work of lower priority than its 10 on a2.";
    assert!(said.evidence.iter().any(|evidence| evidence.text == preempts), "{:?}", said.evidence);
}

#[test]
fn volumes_in_two_zones_are_not_cured_by_a_new_node() {
    let (cause, state, said) = found_in_two_zones(vec![
        bound_claim("data", "one"),
        volume_at("one", Some("a")),
        bound_claim("logs", "two"),
        volume_at("two", Some("b")),
        mounting(pod("job", "1"), &["data", "logs"]),
    ]);
    assert_eq!((cause, state), (Volume, State::Impossible));
    assert!(said.fixes.iter().all(|fix| !fix.text.starts_with("Add")), "{:?}", said.fixes);
}

#[test]
fn two_claims_cannot_share_one_free_volume() {
    let class = json!({
        "metadata": {"name": "local"},
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    let claim = |name| {
        let spec = json!({"storageClassName": "local", "resources": {"requests": {"storage": "1Gi"}}});
        Object::new(
            Kind::PersistentVolumeClaim,
            json!({"metadata": {"name": name, "namespace": "etl"}, "spec": spec}),
        )
    };
    let free = volume_at("disk", Some("b"))
        .with("status/phase", json!("Available"))
        .with("spec/storageClassName", json!("local"))
        .with("spec/capacity/storage", json!("5Gi"));
    let with_claims = |claims| {
        let class = Object::new(Kind::StorageClass, class.clone());
        found_in_two_zones(vec![
            class,
            claim("data"),
            claim("logs"),
            free.clone(),
            mounting(pod("job", "1"), claims),
        ])
    };
    assert_eq!(with_claims(&["data"]).2.fits, Some(1));
    let (cause, _, said) = with_claims(&["data", "logs"]);
    assert_eq!((cause, said.fits), (Volume, Some(0)));
    assert!(said.fixes[0].text.starts_with("Create a PersistentVolume"), "{:?}", said.fixes);
}

#[test]
fn only_a_pod_that_wants_a_gpu_is_sent_to_the_gpu_nodes() {
    let tolerates = |requests: Value| {
        let gpu_node = node("gpu", "8").tainted("nvidia.com/gpu");
        let gpu_node =
            gpu_node.with("status/allocatable", json!({"cpu": "8", "pods": "9", "nvidia.com/gpu": "1"}));
        let (.., said) = found_in_two_zones(vec![gpu_node, pod("job", "4").asking(requests)]);
        said.fixes.iter().any(|fix| fix.text.contains("toleration"))
    };
    assert!(tolerates(json!({"cpu": "4", "nvidia.com/gpu": "1"})));
    assert!(!tolerates(json!({"cpu": "4"})));
}
