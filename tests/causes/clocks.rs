//! An alert's identity and timing, whatever its cause.

use schedwatch::model::{Cause, Verdict};

use crate::kubernetes::scene::*;
use crate::watch::{Watch, at};

fn full(_: i64) -> Objects {
    held("2", [pod("job", "1")])
}

#[test]
fn each_kind_of_stall_has_its_budget() {
    let deadlock =
        |_| Objects(vec![node("n1", "1"), spark("a", "driver", "1").on("n1"), spark("a", "executor", "1")]);
    assert_eq!(Watch::new("").first_alert(full), Some(15));
    assert_eq!(Watch::new("").first_alert(deadlock), Some(5));
    assert_eq!(Watch::new("stall_after: 1m").first_alert(full), Some(1));
}

#[test]
fn a_restarted_agent_alerts_at_once_under_the_same_identity() {
    let (mut first, mut second) = (Watch::new(""), Watch::new(""));
    first.first_alert(full);
    second.minute = 30;
    assert_eq!(second.first_alert(full), Some(30));
    assert!(first.report.alerts().keys().eq(second.report.alerts().keys()));
    assert_eq!(first.report.findings[0].id, second.report.findings[0].id);
    assert_eq!(second.report.settled.values().next(), Some(&false));
}

#[test]
fn replacing_its_pods_does_not_restart_a_job_s_clock() {
    let replaced = |minute: i64| {
        held("2", [pod(&format!("web-{minute}"), "1").created(minute).owned_by("ReplicaSet", "web")])
    };
    let mut watch = Watch::new("");
    assert_eq!(watch.first_alert(replaced), Some(15));
    assert_eq!(watch.report.findings[0].since, Some(at(0)));
}

#[test]
fn runs_of_one_workload_share_an_alert_and_the_oldest_speaks() {
    let runs =
        held("2", [pod("report-29471234", "1").created(-40), pod("report-29471294", "1").created(-30)]);
    let mut watch = Watch::new("");
    watch.minute = 20;
    let alerts = watch.step(&runs).alerts();
    assert_eq!(
        alerts.iter().map(|(key, finding)| (&*key.workload, finding.since)).collect::<Vec<_>>(),
        [("report", Some(at(-40)))]
    );
}

#[test]
fn a_new_cause_must_hold_before_it_replaces_the_old() {
    let mut watch = Watch::new("");
    watch.first_alert(full);
    let fragmented = || held("1500m", [pod("job", "1")]);
    assert_eq!(watch.step(&fragmented()).findings[0].cause, Cause::ClusterFull);
    assert_eq!(watch.step(&full(0)).findings[0].cause, Cause::ClusterFull);
    watch.step(&fragmented());
    assert_eq!(watch.step(&fragmented()).findings[0].cause, Cause::Fragmented);
}

#[test]
fn a_blind_agent_resolves_nothing_and_is_never_clear() {
    let mut watch = Watch::new("");
    watch.first_alert(full);
    watch.blind = true;
    let report = watch.step(&two_nodes([]));
    assert!(report.findings[0].stale && report.findings[0].severity.is_some() && report.nodes.is_empty());
    watch.blind = false;
    watch.step(&two_nodes([]));
    assert_eq!(watch.step(&two_nodes([])).verdict, Verdict::Clear);
    watch.blind = true;
    assert_eq!(watch.step(&two_nodes([])).verdict, Verdict::CannotTell);
}
