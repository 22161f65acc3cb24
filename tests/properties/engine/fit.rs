//! What fits, and the fixes for what does not.

use std::sync::Arc;

use proptest::prelude::*;
use schedwatch::fit::CapacityIndex;
use schedwatch::model::{Cause, Fix, Role, State};

use super::cluster::{Ask, Cluster, Job, Shown};
use super::naive::{Usage, could_ever_start, fits_in};
use super::snapshot::{self, arguments, axis};
use super::{for_all, generate};

const ANYWHERE: &[Shown] = &[Shown::Node, Shown::Pool, Shown::Nothing];

/// The index works in runs of 64 nodes, so some clusters have several.
fn clusters() -> impl Strategy<Value = Cluster> {
    prop_oneof![
        40 => generate::clusters(1..6, 1..12, ANYWHERE),
        1 => generate::clusters(60..200, 40..120, ANYWHERE),
    ]
}

#[test]
fn the_index_answers_as_a_loop_over_the_nodes_does() {
    for_all(600, clusters(), &["all fit", "some fit", "none fit", "capped", "many nodes"], |cluster| {
        let (now, empty) = (Usage::now(&cluster), Usage::empty(&cluster));
        let (index, mut met) = (CapacityIndex::new(Arc::new(snapshot::of(&cluster))), Vec::new());
        for (at, job, ask) in cluster.waiting() {
            let asked = &index.snapshot.jobs[at].asks()[0];
            let (fit, whole) = (index.fit(asked), ask.least + cluster.placed(job, ask));
            assert_eq!(
                (fit.fits, fit.copies),
                (now.nodes_hold(ask), now.on_nodes(ask, ask.least)),
                "job {at}"
            );
            assert_eq!(fit.fits_when_empty, empty.on_nodes(ask, whole) == whole, "job {at}");
            assert_eq!(index.refusing_caps(asked).to_vec(), now.refusing(job, ask), "job {at}");
            assert_eq!(index.copies(asked), now.copies(job, ask), "job {at}");

            let nodes = &index.eligibility(asked).nodes;
            assert_eq!(
                index.free(asked).copies(asked, nodes, u32::MAX),
                now.on_nodes(ask, u32::MAX),
                "job {at}"
            );
            let eligible = || (0..cluster.nodes.len()).filter(|node| ask.may_use(&cluster.nodes[*node]));
            let fitting = Vec::from_iter(index.free(asked).fitting(&asked.resources, nodes).ones());
            assert_eq!(
                fitting,
                Vec::from_iter(eligible().filter(|node| fits_in(ask.size, now.free[*node]))),
                "job {at}"
            );
            for each in &fit.axes {
                let mut roomiest = Vec::from_iter(eligible());
                roomiest.sort_by_key(|node| -now.free[*node][axis(&each.resource)]);
                roomiest.truncate(70);
                assert_eq!(
                    index.free(asked).ranking(&each.resource).largest(nodes, 70),
                    roomiest,
                    "job {at}"
                );
                let room = |usage: &Usage| {
                    Vec::from_iter(eligible().map(|node| usage.free[node][axis(&each.resource)].max(0)))
                };
                assert_eq!(each.most_free, room(&now).into_iter().max().unwrap_or(0), "job {at}");
                assert_eq!(each.most_when_empty, room(&empty).into_iter().max().unwrap_or(0), "job {at}");
                assert_eq!(each.total_free, room(&now).into_iter().sum::<i64>(), "job {at}");
            }
            met.push(match now.copies(job, ask) {
                _ if !now.refusing(job, ask).is_empty() => "capped",
                0 => "none fit",
                copies if copies < ask.count => "some fit",
                _ => "all fit",
            });
        }
        met.extend((cluster.nodes.len() > 128).then_some("many nodes"));
        met
    });
}

#[test]
fn a_cause_is_given_exactly_when_something_is_in_the_way() {
    for_all(600, clusters(), &["starts", "impossible", "quota", "no room"], |cluster| {
        let (now, findings, mut met) = (Usage::now(&cluster), snapshot::findings(&cluster), Vec::new());
        for (at, job, ask) in cluster.waiting() {
            let (finding, is_possible) = (&findings[&at], could_ever_start(&cluster, job, ask));
            if now.starts(job, ask) {
                assert_eq!(finding.cause, Cause::Unknown, "job {at}");
                met.push("starts");
                continue;
            }
            assert_ne!(finding.cause, Cause::Unknown, "job {at}");
            // A job that fills a cap by itself is impossible too.
            if finding.state == State::Impossible && finding.cause != Cause::Quota {
                assert!(!is_possible, "job {at}");
                met.push("impossible");
            }
            if finding.cause == Cause::Quota {
                let fixes = &finding.explanation.get().fixes;
                let raised = fixes.iter().find_map(|fix| arguments(fix, "raise")).unwrap();
                assert!(
                    now.refusing(job, ask).contains(&raised[0]),
                    "job {at} is not bound by cap {}",
                    raised[0]
                );
                met.push("quota");
            } else if matches!(finding.cause, Cause::ClusterFull | Cause::Fragmented) {
                assert!(is_possible && now.refusing(job, ask).is_empty(), "job {at}");
                met.push("no room");
            }
        }
        met
    });
}

/// The most of one resource at which it would start now, found by trying every amount.
fn largest_that_starts(now: &Usage, job: &Job, ask: &Ask, axis: usize) -> Option<i64> {
    (1..ask.size[axis]).rev().filter(|amount| axis != 1 || amount % ask.step == 0).find(|amount| {
        let mut smaller = ask.clone();
        smaller.size[axis] = *amount;
        now.starts(job, &smaller)
    })
}

#[test]
fn lower_to_is_the_largest_request_that_starts() {
    for_all(600, clusters(), &["one resource", "a gang", "several resources"], |cluster| {
        let (now, findings, mut met) = (Usage::now(&cluster), snapshot::findings(&cluster), Vec::new());
        for (at, job, ask) in cluster.waiting().filter(|(_, job, ask)| !now.starts(job, ask)) {
            let (cause, explanation) = (findings[&at].cause, findings[&at].explanation.get());
            let amounts = |fix: &Fix| {
                Some(Vec::from_iter(
                    fix.lower_to.as_ref()?.0.iter().map(|(resource, to)| (axis(resource), *to)),
                ))
            };
            let offered: Vec<_> = explanation.fixes.iter().filter_map(amounts).collect();
            for cut in &offered {
                let mut smaller = ask.clone();
                cut.iter().for_each(|(axis, to)| smaller.size[*axis] = *to);
                assert!(now.starts(job, &smaller), "job {at} does not start at {cut:?}");
                met.push(match cut.len() {
                    1 if ask.least > 1 => "a gang",
                    1 => "one resource",
                    _ => "several resources",
                });
            }
            let is_about_size = matches!(
                cause,
                Cause::ClusterFull | Cause::Fragmented | Cause::RequestTooLarge | Cause::Quota
            ) || cause.is_deadlock() && ask.role != Role::Coordinator;
            if is_about_size {
                let mut alone: Vec<_> =
                    offered.iter().filter(|cut| cut.len() == 1).map(|cut| cut[0]).collect();
                alone.sort_unstable();
                let expected =
                    (0..3).filter_map(|axis| Some((axis, largest_that_starts(&now, job, ask, axis)?)));
                assert_eq!(alone, Vec::from_iter(expected), "job {at}");
            }
        }
        met
    });
}

#[test]
fn stopping_the_named_holders_makes_room_and_spares_higher_priorities() {
    for_all(600, generate::clusters(1..6, 1..12, &[Shown::Node]), &["stopped"], |mut cluster| {
        cluster.jobs.iter_mut().flat_map(|job| &mut job.holdings).for_each(|held| held.shown = Shown::Node);
        let (findings, mut met) = (snapshot::findings(&cluster), Vec::new());
        for (at, job, ask) in cluster.waiting().filter(|(at, ..)| findings[at].cause.is_lack_of_room()) {
            for stopped in
                findings[&at].explanation.get().fixes.iter().filter_map(|fix| arguments(fix, "stop"))
            {
                let may_stop = |other: &usize| *other != at && cluster.jobs[*other].priority <= job.priority;
                assert!(stopped.iter().all(may_stop), "job {at} stops {stopped:?}");
                let after = Usage::keeping(&cluster, |other, _| !stopped.contains(&other));
                assert!(after.starts(job, ask), "job {at} still waits without {stopped:?}");
                met.push("stopped");
            }
        }
        met
    });
}
