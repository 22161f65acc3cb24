//! A made-up cluster as the engine sees it. Its fixes are written so that a test can read and apply them.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use schedwatch::diagnose::policy::Policy;
use schedwatch::diagnose::{diagnose, judge_once};
use schedwatch::model::{
    self, Amounts, Cause, Demand, Eligibility, Exclusion, Finding, Fix, Input, JobList, JobRef, NodeDetail,
    NodeState, Place, Resource, Resources, Scaling, SettingWriter, Snapshot, node_set,
};

use super::cluster::{Ask, Cluster, Job, Shown, Size};
use super::naive::Usage;

pub fn resource(axis: usize) -> Resource {
    Resource::named(["cpu", "memory", "example.com/gpu"][axis])
}

pub fn axis(of: &Resource) -> usize {
    (0..3).find(|axis| resource(*axis) == *of).unwrap()
}

fn resources(size: Size) -> Resources {
    (0..3).map(|axis| (resource(axis), size[axis])).collect()
}

struct Settings;

impl SettingWriter for Settings {
    fn noun(&self) -> &'static str {
        "worker"
    }

    fn lower(&self, _: &Resource, _: i64) -> Option<String> {
        Some("lower".into())
    }

    /// `stop JOB...`
    fn stop_jobs(&self, jobs: &[JobRef]) -> Option<String> {
        Some(jobs.iter().fold("stop".to_owned(), |command, job| format!("{command} {}", job.id)))
    }
}

/// By the index of the job.
pub fn findings(cluster: &Cluster) -> BTreeMap<usize, Finding> {
    let waiting = diagnose(&Arc::new(of(cluster)), &Policy::default(), Timestamp::UNIX_EPOCH);
    let findings =
        waiting.into_iter().map(|waiting| Arc::unwrap_or_clone(judge_once(waiting, Timestamp::UNIX_EPOCH)));
    findings.map(|finding| (finding.job.as_ref().unwrap().id.parse().unwrap(), finding)).collect()
}

/// A job's id is its index.
pub fn of(cluster: &Cluster) -> Snapshot {
    let usage = Usage::now(cluster);
    let mut snapshot = Snapshot::new(schedwatch::systems::ALL[0], NodeDetail::Full);
    snapshot.job_list = JobList::Whole;
    for (at, node) in cluster.nodes.iter().enumerate() {
        snapshot.nodes.push(model::Node {
            name: format!("node-{at}").into(),
            pool: node.zone.to_string().into(),
            problem: (!node.is_healthy).then(|| NodeState::Unhealthy.because("not ready")),
            allocatable: resources(node.size),
            held: resources(node.size).less(&resources(usage.free[at])),
            shares: Vec::new(),
        });
    }
    for (at, cap) in cluster.caps.iter().enumerate() {
        snapshot.caps.push(model::Cap {
            id: None,
            cause: Cause::Quota,
            name: format!("cap {at}"),
            parent: cap.parent,
            limit: Amounts((0..3).filter_map(|axis| Some((resource(axis), cap.limit[axis]?))).collect()),
            used: resources(usage.used[at]),
            kept: Resources::default(),
            admission: cap.admission,
            input: Input::API,
            raise: Box::new(move |resource, to| {
                Fix::setting("", format!("raise {at} {} {to}", axis(resource)))
            }),
        });
    }
    for (at, job) in cluster.jobs.iter().enumerate() {
        let holdings = job.holdings.iter().map(|held| model::Holding {
            place: match held.shown {
                Shown::Node => Place::Node(held.node),
                Shown::Pool => Place::pool(snapshot.nodes[held.node].pool.clone()),
                Shown::Nothing => Place::Unknown,
            },
            resources: Arc::new(resources(held.size)),
            role: held.role,
            priority: job.priority,
            asked: None.into(),
            granted: None.into(),
        });
        let job = model::Job {
            id: at.to_string().into(),
            name: at.to_string().into(),
            holdings: holdings.collect(),
            workers: job.workers(),
            caps: model::CapList::from_iter(job.cap),
            demand: job.ask.as_ref().map(|ask| Box::new(demand(cluster, job, ask, &mut snapshot))),
            ..model::Job::default()
        };
        snapshot.jobs.push(job);
    }
    snapshot
}

fn demand(cluster: &Cluster, job: &Job, ask: &Ask, snapshot: &mut Snapshot) -> Demand {
    let nodes = &cluster.nodes;
    let those = |pick: &dyn Fn(usize) -> bool| node_set(nodes.len(), (0..nodes.len()).filter(|at| pick(*at)));
    let exclusions = ask.barred_zones.iter().map(|zone| Exclusion {
        rule: format!("in zone {zone}"),
        nodes: those(&|at| nodes[at].zone == *zone).into(),
        ..Exclusion::default()
    });
    let eligibility = Eligibility::new(&those(&|at| !nodes[at].is_healthy), exclusions.collect());
    let asks = vec![model::Ask {
        role: ask.role,
        step: resources([0, ask.step, 0]),
        count: ask.count,
        least: ask.least,
        placed: cluster.placed(job, ask),
        one_per_node: ask.one_per_node,
        priority: job.priority,
        caps: model::CapList::from_iter(job.cap),
        ..model::Ask::new(resources(ask.size), snapshot.eligibilities.share(eligibility), Arc::new(Settings))
    }];
    let scaling =
        if job.is_gang { Scaling::Gang { minimum: job.workers() + ask.least } } else { Scaling::Elastic };
    Demand { scaling, asks, wanted: ask.count, ..Demand::default() }
}

/// The numbers after `verb` in the setting or command of `fix`.
pub fn arguments(fix: &Fix, verb: &str) -> Option<Vec<usize>> {
    let rest = fix.setting.as_ref().or(fix.command.as_ref())?.strip_prefix(verb)?;
    Some(rest.split_whitespace().map(|number| number.parse().unwrap()).collect())
}
