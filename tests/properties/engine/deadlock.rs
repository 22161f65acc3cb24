//! The deadlock search against the definition in `docs/causes.md`, and its fixes applied.

use std::collections::{BTreeMap, BTreeSet};

use schedwatch::model::{Cause, Confidence, Role};

use super::cluster::{Ask, Cluster, Job, Node, Shown};
use super::naive::{Usage, could_ever_start};
use super::snapshot::{self, arguments};
use super::{for_all, generate};

/// The jobs that never finish, and what is left beside them. At `Likely`, services stay too.
fn fixed_point(cluster: &Cluster, confidence: Confidence) -> (BTreeSet<usize>, Usage<'_>) {
    let cannot_work = |job: &Job| !job.holdings.is_empty() && (job.is_gang || job.workers() == 0);
    let mut stuck: BTreeSet<_> =
        cluster.waiting().filter(|(_, job, _)| cannot_work(job)).map(|(at, ..)| at).collect();
    loop {
        let usage = beside(cluster, &stuck, confidence);
        match cluster.waiting().find(|(at, job, ask)| stuck.contains(at) && usage.starts(job, ask)) {
            Some((at, ..)) => stuck.remove(&at),
            None => return (stuck, usage),
        };
    }
}

fn beside<'a>(cluster: &'a Cluster, stuck: &BTreeSet<usize>, confidence: Confidence) -> Usage<'a> {
    Usage::keeping(cluster, |at, held| {
        stuck.contains(&at) || confidence == Confidence::Likely && held.role == Role::Service
    })
}

/// Whether it waits for ever, as one of the stuck jobs or behind them.
fn never_starts(cluster: &Cluster, at: usize, confidence: Confidence) -> bool {
    let job = &cluster.jobs[at];
    !fixed_point(cluster, confidence).1.starts(job, job.ask.as_ref().unwrap())
}

/// How sure it is that the job's cause is a deadlock. None if it has another cause, or none.
fn expected(cluster: &Cluster, at: usize, job: &Job, ask: &Ask) -> Option<Confidence> {
    for confidence in [Confidence::Proven, Confidence::Likely] {
        let (stuck, usage) = fixed_point(cluster, confidence);
        let is_involved = stuck.contains(&at) || ask.role == Role::Coordinator || ask.least > 1;
        if !is_involved || usage.starts(job, ask) {
            continue;
        }
        let is_alone = |is_there: &dyn Fn(&Job) -> bool| {
            stuck.iter().filter(|at| is_there(&cluster.jobs[**at])).eq([&at])
        };
        let is_deadlock = if usage.nodes_hold(ask) {
            // A cap that one job fills by itself is too small for it.
            let cap = usage.refusing(job, ask)[0];
            !is_alone(&|other| cluster.caps_over(other).contains(&cap))
        } else {
            // One gang beside services is only short of room.
            let shares_nodes =
                |other: &Job| other.holdings.iter().any(|held| ask.may_use(&cluster.nodes[held.node]));
            beside(cluster, &BTreeSet::new(), confidence).nodes_hold(ask)
                && !(job.is_gang && confidence == Confidence::Likely && is_alone(&shares_nodes))
        };
        return (is_deadlock && could_ever_start(cluster, job, ask)).then_some(confidence);
    }
    None
}

fn reported(cluster: &Cluster) -> BTreeMap<usize, (Cause, Confidence)> {
    let findings = snapshot::findings(cluster).into_iter().filter(|(_, finding)| finding.cause.is_deadlock());
    findings.map(|(at, finding)| (at, (finding.cause, finding.confidence))).collect()
}

#[test]
fn the_deadlocked_jobs_are_those_that_a_naive_fixed_point_leaves() {
    let situations = ["coordinator", "gang", "likely", "behind", "none"];
    for_all(1000, generate::clusters(1..5, 1..10, &[Shown::Node]), &situations, |cluster| {
        let (mut deadlocked, mut met) = (BTreeMap::new(), Vec::new());
        for (at, job, ask) in cluster.waiting() {
            let cause = if job.is_gang { Cause::GangDeadlock } else { Cause::CoordinatorDeadlock };
            let confidence = expected(&cluster, at, job, ask);
            deadlocked.extend(confidence.map(|confidence| (at, (cause, confidence))));
            met.push(match confidence {
                None => "none",
                Some(Confidence::Likely) => "likely",
                _ if job.holdings.is_empty() => "behind",
                _ if job.is_gang => "gang",
                _ => "coordinator",
            });
        }
        assert_eq!(reported(&cluster), deadlocked);
        met
    });
}

#[test]
fn a_deadlock_is_real_wherever_the_unplaced_holdings_are() {
    let places = &[Shown::Node, Shown::Pool, Shown::Nothing];
    for_all(1000, generate::clusters(1..4, 1..8, places), &["unplaced"], |cluster| {
        let mut met = Vec::new();
        for (at, (_, confidence)) in reported(&cluster) {
            assert!(never_starts(&cluster, at, confidence), "job {at} will start");
            met.extend(
                cluster.jobs[at].holdings.iter().find(|held| held.shown != Shown::Node).map(|_| "unplaced"),
            );
        }
        met
    });
}

#[test]
fn each_printed_fix_ends_the_deadlock() {
    for_all(1000, generate::clusters(1..5, 1..10, &[Shown::Node]), &["stop", "raise", "add"], |cluster| {
        let (findings, mut met) = (snapshot::findings(&cluster), Vec::new());
        for (at, job, ask) in cluster.waiting().filter(|(at, ..)| findings[at].cause.is_deadlock()) {
            let confidence = findings[&at].confidence;
            for fix in &findings[&at].explanation.get().fixes {
                let mut after = cluster.clone();
                if let Some(stopped) = arguments(fix, "stop") {
                    let may_stop =
                        |other: &usize| *other != at && cluster.jobs[*other].priority <= job.priority;
                    assert!(stopped.iter().all(may_stop), "job {at}: {fix:?}");
                    stopped.into_iter().for_each(|other| after.jobs[other] = Job::default());
                    assert!(!never_starts(&after, at, confidence), "job {at}: {fix:?}");
                    met.push("stop");
                } else if let Some(&[cap, axis, to]) = arguments(fix, "raise").as_deref() {
                    // It speaks of one limit, so the job's other limits are lifted.
                    after.caps.iter_mut().for_each(|cap| cap.limit = [None; 3]);
                    after.caps[cap].limit[axis] = Some(to as i64);
                    assert!(cluster.caps[cap].limit[axis] < Some(to as i64), "job {at}: {fix:?}");
                    assert_eq!(Usage::now(&after).refusing(job, ask), [0; 0], "job {at}: {fix:?}");
                    met.push("raise");
                } else if let Some(count) = nodes_to_add(&fix.text) {
                    let zone = (0..).find(|zone| !ask.barred_zones.contains(zone)).unwrap();
                    after.nodes.extend(vec![Node { size: ask.size, is_healthy: true, zone }; count]);
                    assert!(Usage::now(&after).nodes_hold(ask), "job {at}: {fix:?}");
                    after.nodes.pop();
                    assert!(!Usage::now(&after).nodes_hold(ask), "job {at} needs fewer: {fix:?}");
                    met.push("add");
                }
            }
        }
        met
    });
}

fn nodes_to_add(fix: &str) -> Option<usize> {
    match fix.strip_prefix("Add eligible nodes with room for ") {
        Some(rest) => rest.split(' ').next()?.parse().ok(),
        None => fix.starts_with("Add an eligible node").then_some(1),
    }
}
