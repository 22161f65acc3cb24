mod scene;

use schedwatch::logline::LineAge;
use schedwatch::model::Cause::*;
use schedwatch::model::Confidence::{Likely, Proven};
use schedwatch::model::{Severity, Verdict};
use serde_json::{Value, json};

use crate::watch::{Watch, at, check, check_with, settings_of};
use scene::*;

fn idle() -> Value {
    agent((0, 0), 0)
}

fn launched(_: i64) -> Master {
    master(agent((1, 512), 1), [working("etl", 1, (1, 512))])
}

fn marathon(minute: i64) -> Master {
    master(idle(), [declining("marathon", minute)])
}

/// Another framework's tasks fill the agent, and are replaced `turns` times a minute.
fn full(minute: i64, turns: i64) -> Master {
    master(
        agent((8, 8192), 1),
        [Framework { role: "*", ..working("batch", 1 + minute * turns, (8, 8192)) }, framework("etl")],
    )
}

#[test]
fn offers_declined_says_that_an_idle_framework_looks_the_same() {
    let found =
        check(OffersDeclined, |minute| master(idle(), [declining("etl", minute)]), launched, marathon);
    assert_eq!((found.confidence, found.severity), (Likely, Some(Severity::Warning)));
    assert!(found.explanation.get().evidence.iter().any(|evidence| evidence.text.contains("looks the same")));
}

#[test]
fn frameworks_with_no_sign_of_work_stay_quiet() {
    let quiet = |config: &str, framework: fn(i64) -> Framework| {
        Watch::new(config).first_alert(|minute| master(idle(), [framework(minute)])).is_none()
    };
    assert!(quiet("", |minute| Framework { launched: 5, ..declining("finished", minute) }));
    assert!(quiet("", |_| Framework { suppressed: true, ..declining("polite", 0) }));
    assert!(quiet("", |_| Framework { declined: 1, ..framework("once") }));
    assert!(quiet("mesos: {services: ['in-house-*']}", |minute| declining("in-house-scheduler", minute)));
    assert!(!quiet("", |minute| Framework {
        launched: 5,
        revives: minute.min(1),
        ..declining("revived", minute)
    }));
}

#[test]
fn declared_needs_prove_it_with_the_arithmetic() {
    let needing = |memory: &str| format!("mesos: {{needs: [{{framework: etl, cpus: 1, memory: {memory}}}]}}");
    let declines = |minute| master(idle(), [declining("etl", minute)]);
    assert_eq!(check_with(&needing("1GB"), OffersDeclined, declines, launched, marathon).confidence, Proven);
    let found = check_with(&needing("12GB"), RequestTooLarge, declines, launched, marathon);
    assert_eq!((found.confidence, settings_of(&found)), (Proven, vec!["mem=8192".to_owned()]));

    let gpus = "mesos: {needs: [{framework: etl, gpus: 1}]}";
    check_with(gpus, ResourceAbsent, declines, launched, marathon);
    let halves = |minute| Master { agents: vec![agent((1, 4096), 1); 2], ..declines(minute) };
    check_with(&needing("6GB"), Fragmented, halves, launched, marathon);
}

#[test]
fn a_declared_task_count_catches_a_framework_that_forgot_to_revive() {
    let suppressed = |running| {
        move |_| master(idle(), [Framework { suppressed: true, launched: 1, running, ..framework("etl") }])
    };
    let config = "mesos: {needs: [{framework: etl, cpus: 1, tasks: 1}]}";
    check_with(config, OffersStarved, suppressed(0), suppressed(1), suppressed(1));
}

#[test]
fn stranded_resources() {
    let holder = |launched| Framework { running: 0, ..working("spark", launched, (0, 8176)) };
    let busy =
        |minute| master(agent((8, 8176), 1), [working("spark", 1 + minute, (8, 8176)), framework("etl")]);
    let with_victim = check(
        StrandedResources,
        |minute| master(agent((0, 8176), 0), [holder(2), declining("etl", minute)]),
        launched,
        busy,
    );
    assert_eq!(
        (&*with_victim.workload, with_victim.confidence, &*with_victim.explanation.get().holders[0].name),
        ("etl", Proven, "spark")
    );

    let between_tasks = |minute| master(agent((0, 8176), 0), [holder(1 + minute)]);
    assert_eq!(
        check(StrandedResources, |_| master(agent((0, 8176), 0), [holder(2)]), launched, between_tasks)
            .workload
            .as_ref(),
        "spark"
    );
}

#[test]
fn offers_hoarded() {
    let scene = |rescinded| {
        let offered = with(idle(), "offered_resources", json!({"cpus": 8, "mem": 8192}));
        let victim = if rescinded > 0 { working("etl", 1, (0, 0)) } else { framework("etl") };
        master(offered, [Framework { offered: (8, 8192), rescinded, ..framework("notebooks") }, victim])
    };
    let found = check(OffersHoarded, |_| scene(0), launched, |minute| scene(1 + minute));
    assert_eq!(&*found.explanation.get().holders[0].name, "notebooks");
}

#[test]
fn offers_starved_exempts_the_decliners() {
    let scene = |minute: i64, launches: i64| {
        let pipeline = Framework { revives: minute.min(1), ..working("etl", launches, (1, 512)) };
        master(agent((1, 512), 1), [pipeline, declining("idle", minute)])
    };
    let served = |minute| Master {
        frameworks: scene(minute, 1 + minute).frameworks[..1].to_vec(),
        ..marathon(minute)
    };
    let found = check(OffersStarved, |minute| scene(minute, 1), |_| served(1), served);
    assert!(found.explanation.get().summary.contains("the offers go to idle"));
}

#[test]
fn reservations_and_quota() {
    let reserved = |role: &'static str| {
        move |minute| {
            master(
                with(idle(), "reserved_resources", json!({role: {"cpus": 8, "mem": 8192}})),
                [Framework { launched: i64::from(role == "dev"), ..declining("etl", minute) }],
            )
        }
    };
    assert!(
        check(Quota, reserved("prod"), launched, reserved("dev"))
            .explanation
            .get()
            .summary
            .contains("reserved for prod")
    );

    let under = |role, quota: Value| {
        move |_| Master { quotas: vec![(role, quota.clone())], ..master(idle(), [framework("etl")]) }
    };
    let guarantee = json!({"guarantee": {"cpus": 8, "mem": 8192}});
    assert!(
        check(Quota, under("prod", guarantee), launched, marathon)
            .explanation
            .get()
            .summary
            .contains("unused quota guarantee of prod")
    );
    let limit = json!({"limit": {"cpus": 2}, "consumed": {"cpus": 2}});
    let half_scheduled = |minute| Master { quotas: vec![("dev", limit.clone())], ..launched(minute) };
    let found = check_with(
        "mesos: {needs: [{framework: etl, cpus: 1}]}",
        Quota,
        under("dev", limit.clone()),
        launched,
        half_scheduled,
    );
    assert_eq!(settings_of(&found), ["limits.cpus=3"]);
}

#[test]
fn gpu_agents_are_hidden() {
    let gpus = || with(idle(), "resources", json!({"cpus": 8, "mem": 8192, "gpus": 1}));
    let found = check(
        Placement,
        |_| master(gpus(), [framework("etl")]),
        launched,
        |_| master(gpus(), [framework("marathon")]),
    );
    assert!(found.explanation.get().summary.contains("GPU_RESOURCES"));
}

#[test]
fn no_usable_nodes() {
    let lost = || with(idle(), "active", json!(false));
    check(
        NoUsableNodes,
        |_| master(lost(), [framework("etl")]),
        launched,
        |minute| Master { agents: vec![lost(), agent((8, 8192), 1)], ..full(minute, 1) },
    );
}

#[test]
fn cluster_full() {
    assert_eq!(
        &*check(ClusterFull, |minute| full(minute, 0), launched, |minute| full(minute, 1))
            .explanation
            .get()
            .holders[0]
            .name,
        "batch"
    );
}

#[test]
fn failing_tasks_are_not_short_of_resources() {
    let mut watch = Watch::new("");
    assert_eq!(
        watch.first_alert(|minute| master(
            idle(),
            [Framework { launched: 2 + minute, failed: 2 + minute, ..framework("etl") }]
        )),
        None
    );
    assert_eq!(watch.report.findings[0].cause, NotResources);
}

#[test]
fn hidden_frameworks_are_never_clear_and_resolve_nothing() {
    let mut watch = Watch::new("");
    assert_eq!(watch.step(&Master { hides: true, ..marathon(0) }).verdict, Verdict::CannotTell);

    let mut watch = Watch::new("");
    assert!(watch.first_alert(|minute| master(idle(), [declining("etl", minute)])).is_some());
    assert!(watch.step(&Master { hides: true, ..master(idle(), [declining("etl", 20)]) }).findings[0].stale);
}

#[test]
fn the_backlog_teaches_state_and_raises_nothing() {
    let line = |message: &str| format!("I0101 10:00:00.000000 1 master.cpp:1] {message}\n");
    let decline = line("Processing DECLINE call for offers: [ O1, O2 ] for framework F1 (etl)");
    let mut watch = Watch::new("");
    watch.blind = true;
    watch.log(LineAge::Backlog, &(line("Added framework F1") + &decline));
    assert!(watch.step(&Master::default()).findings.is_empty());
    watch.log(LineAge::Live(at(1)), &decline);
    assert_eq!(watch.step(&Master::default()).findings[0].cause, OffersDeclined);
    watch.log(LineAge::Live(at(2)), &line("The newly elected leader is master@192.0.2.9:5050 with id M2"));
    assert!(watch.step(&Master::default()).findings.is_empty());
}
