//! Causes that belong to a workload as a whole, each with its healthy twin.

use schedwatch::model::Cause::*;
use schedwatch::model::{State, Workers};
use schedwatch::systems::kubernetes::Kind;
use serde_json::{Value, json};

use super::scene::*;
use crate::watch::{Watch, check, settings_of};

fn workload(kind: Kind, name: &str, spec: Value) -> Object {
    Object::new(kind, json!({"metadata": {"name": name, "namespace": "etl"}, "spec": spec})).created(0)
}

fn replica(revision: &str, index: u32, cpu: &str) -> Object {
    pod(&format!("web-{revision}-{index}"), cpu)
        .owned_by("ReplicaSet", &format!("web-{revision}"))
        .with("metadata/labels", json!({"app": "web", "pod-template-hash": revision}))
}

fn member(job: &str, index: u32) -> Object {
    pod(&format!("{job}-worker-{index}"), "1")
        .owned_by("PyTorchJob", job)
        .with("metadata/labels", json!({"training.kubeflow.org/job-name": job}))
}

/// A gang of three, of which the first members are on these nodes.
fn gang(job: &'static str, nodes: &'static [&str]) -> impl Iterator<Item = Object> {
    (0..3).map(move |index| match nodes.get(index as usize) {
        Some(node) => member(job, index).on(node),
        None => member(job, index),
    })
}

#[test]
fn gang_deadlock() {
    let found = check(
        GangDeadlock,
        |_| two_nodes(gang("bert", &["n1", "n1"]).chain(gang("llama", &["n2", "n2"]))),
        |_| two_nodes(gang("bert", &["n1", "n1", "n2"])),
        |minute| draining(minute, "2", gang("bert", &[])),
    );
    assert_eq!(found.workers, Some(Workers { running: 2, wanted: 3, minimum: 3 }));
    let fixes = &found.explanation.get().fixes;
    assert!(fixes.iter().any(|fix| fix.command.as_ref().is_some_and(|it| it.contains("llama"))), "{fixes:?}");
}

#[test]
fn a_replica_that_cannot_be_placed_degrades_its_deployment() {
    let scene = |_| {
        let replicas = [replica("7d4b9c8f6d", 0, "2").on("n1"), replica("7d4b9c8f6d", 1, "2")];
        two_nodes(replicas.into_iter().chain([pod("other", "2").on("n2")]))
    };
    let mut watch = Watch::new("");
    assert!(watch.first_alert(scene).is_some());
    let found = watch.alerting()[0];
    assert_eq!((found.cause, found.state, &*found.workload), (ClusterFull, State::Degraded, "web"));
    assert!(found.explanation.get().summary.starts_with("1 of 2 replicas run."));

    let by_former_name = "policy: {ignore: [{name: web-7d4b9c8f6d, reason: known}]}";
    assert_eq!(Watch::new(by_former_name).first_alert(scene), None);
}

#[test]
fn rollout_blocked() {
    let deployment = |most: u32| {
        let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": most}});
        workload(Kind::Deployment, "web", json!({"replicas": 2, "strategy": strategy}))
    };
    let old = |index, node| replica("5c9f7b6d4c", index, "2").created(-60).bound(node, -60);
    let new = |index| replica("7d4b9c8f6d", index, "2");
    let rolled_out = |_| two_nodes([deployment(1), new(0).on("n1"), new(1).on("n2")]);
    let stuck = |_| two_nodes([deployment(0), old(0, "n1"), old(1, "n2"), new(0)]);
    let found = check(RolloutBlocked, stuck, rolled_out, |minute| match minute {
        0..5 => stuck(minute),
        _ => rolled_out(minute),
    });
    assert_eq!(settings_of(&found)[0], "spec.strategy.rollingUpdate.maxUnavailable=1");
}

#[test]
fn admission_refused() {
    let refusal = r#"Error creating: pods "load-" is forbidden: no PriorityClass with name gold was found"#;
    let job = || workload(Kind::Job, "load", json!({"parallelism": 1}));
    let started = |_| two_nodes([job(), pod("load-x7k2p", "1").owned_by("Job", "load").on("n1")]);
    let refused = |minute| two_nodes([job(), event("Job", "load", refusal, minute)]);
    let found = check(AdmissionRefused, refused, started, |minute| match minute {
        0 => refused(minute),
        _ => started(minute),
    });
    assert!(found.explanation.get().fixes[0].text.contains("gold"));
}

#[test]
fn a_suspended_job_is_shown_and_never_alerts() {
    let mut watch = Watch::new("");
    let scene = |_| two_nodes([workload(Kind::Job, "load", json!({"parallelism": 2, "suspend": true}))]);
    assert_eq!(watch.first_alert(scene), None);
    assert_eq!((watch.report.findings[0].cause, watch.report.findings[0].state), (Suspended, State::Waiting));
}

#[test]
fn jobs_that_were_submitted_together_may_be_served_in_any_order() {
    let turns = |created: fn(i64) -> i64| {
        move |minute: i64| {
            let turn = minute / 5;
            let holder = |node| pod(&format!("batch-{node}-{turn}"), "2").created(created(turn));
            two_nodes([
                holder("n1").bound("n1", turn * 5),
                holder("n2").bound("n2", turn * 5),
                pod("job", "2"),
            ])
        }
    };
    assert_eq!(Watch::new("").first_alert(turns(|turn| turn.min(1))), None);
    assert!(Watch::new("").first_alert(turns(|turn| turn * 5 - 1)).is_some(), "newcomers overtake it");
}

#[test]
fn the_config_can_add_an_operator() {
    let config = "kubernetes: {workloads: [{kind: Run, name_label: run, scaling: gang}]}";
    let of_run = |index: u32| pod(&format!("p{index}"), "2").with("metadata/labels", json!({"run": "tune"}));
    let mut watch = Watch::new(config);
    watch.step(&two_nodes([of_run(0).on("n1"), of_run(1).on("n2"), of_run(2)]));
    let [found] = &watch.report.findings[..] else { panic!("{:?}", watch.report.findings) };
    assert_eq!((&*found.job.as_ref().unwrap().name, found.cause), ("tune", RequestTooLarge));
}

#[test]
fn a_team_is_also_read_from_the_namespace() {
    let namespace = json!({"metadata": {"name": "etl", "labels": {"team": "data"}}});
    let mut watch = Watch::new("policy: {teams: {label: team}}");
    watch.step(&two_nodes([Object::new(Kind::Namespace, namespace), pod("job", "3")]));
    assert_eq!(watch.report.findings[0].team.as_deref(), Some("data"));
}
