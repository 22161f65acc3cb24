//! Random sequences of stalls, faults, recoveries, replaced pods and skew, held against a model:
//!
//! - while a stall is past its budget the verdict is never `clear`, and it pages if the agent can see;
//! - once a stall has paged, some alert for its job fires until it ends;
//! - a healthy job never pages, however long it queues;
//! - a stall that has ended resolves in a stated time.

mod model;
mod systems;
mod world;

use std::cell::Cell;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::watch::Watch;
use model::{CONFIG, Model, Said};
use systems::{Kubernetes, System, Yarn};
use world::{Change, Fault, Obstacle, World, sequences};

/// Every sequence ends so, to show that nothing is left firing.
const ENDING: [(Change, u32); 2] = [(Change::RecoverAll, 1), (Change::Start, 10)];

fn play<S: System>(skew: SignedDuration, changes: &[(Change, u32)]) -> Result<Model, String> {
    let (mut world, mut system, mut model) = (World::new(skew), S::default(), Model::default());
    let mut watch = Watch::<S::Scene>::new(CONFIG);
    for (change, ticks) in changes.iter().chain(&ENDING).filter(|step| S::allows(step.0)) {
        world.apply(*change);
        for _ in 0..*ticks {
            (watch.blind, watch.log_is_down) = (world.has(Fault::Api), world.has(Fault::Log));
            if !watch.blind {
                system.poll(&world, &mut watch);
            }
            let alerts = watch.judge(world.now).alerts();
            let paging =
                alerts.values().map(|finding| finding.job.as_ref().unwrap().name.to_string()).collect();
            let said = Said { is_clear: watch.is_clear(), paging };
            model.check(&world, said).map_err(|why| {
                let findings = watch.report.findings.iter().map(|each| (each.cause, each.state, each.stale));
                format!("{why}\n{world:?}\n{:?}", Vec::from_iter(findings))
            })?;
            world.tick();
        }
    }
    Ok(model)
}

/// Plays the same sequences each time; `PROPTEST_CASES` asks for more. Returns at how many ticks a stall
/// was past its budget, and how many alerts ended.
fn play_many<S: System>(obstacles: &'static [Obstacle], cases: u32) -> (u32, u32) {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |more| more.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1688),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    };
    let skews = prop::sample::select(&[0, 1, -1, 7, -7, 120, -120][..]);
    let totals = Cell::new((0, 0));
    let outcome = TestRunner::new(config).run(&(skews, sequences(obstacles)), |(minutes, changes)| {
        let model = play::<S>(SignedDuration::from_mins(minutes), &changes).map_err(TestCaseError::fail)?;
        totals.update(|(overdue, resolved)| (overdue + model.overdue, resolved + model.resolved));
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    totals.get()
}

#[test]
fn a_kubernetes_stall_pages_without_a_gap_and_then_resolves() {
    let (overdue, resolved) = play_many::<Kubernetes>(Kubernetes::OBSTACLES, 120);
    assert!(overdue > 500 && resolved > 50, "too few stalls: {overdue} ticks, {resolved} alerts");
}

#[test]
fn a_yarn_stall_pages_without_a_gap_and_then_resolves() {
    let (overdue, resolved) = play_many::<Yarn>(Yarn::OBSTACLES, 120);
    assert!(overdue > 500 && resolved > 50, "too few stalls: {overdue} ticks, {resolved} alerts");
}

#[test]
fn a_draining_queue_never_pages() {
    assert_eq!(play_many::<Kubernetes>(&[], 25), (0, 0));
    assert_eq!(play_many::<Yarn>(&[], 25), (0, 0));
}
