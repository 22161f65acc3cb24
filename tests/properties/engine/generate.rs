//! Random clusters. Amounts are small, so that exact fits and near misses are both common.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::{bool, option};
use schedwatch::model::{Admission, Role};

use super::cluster::{Ask, Cap, Cluster, Holding, Job, Node, Shown, Size};
use super::naive::{fits_in, plus};

fn size(amounts: Range<i64>) -> impl Strategy<Value = Size> {
    (amounts.clone(), amounts, select(&[0, 0, 0, 0, 0, 0, 0, 1][..])).prop_map(Size::from)
}

fn node() -> impl Strategy<Value = Node> {
    ((5..13i64, 5..13i64, 0..3i64), bool::weighted(0.9), 0..4usize)
        .prop_map(|(size, is_healthy, zone)| Node { size: size.into(), is_healthy, zone })
}

fn cap() -> impl Strategy<Value = Cap> {
    let admissions =
        &[Admission::Within, Admission::Within, Admission::WithinOrFirst, Admission::UntilExceeded];
    let limit = [option::weighted(0.6, 4..24i64), option::weighted(0.6, 4..24), option::weighted(0.1, 0..3)];
    (option::of(0..4usize), limit, select(&admissions[..])).prop_map(|(parent, limit, admission)| Cap {
        parent,
        limit,
        admission,
    })
}

fn ask() -> impl Strategy<Value = Ask> {
    (size(0..9), 1..3i64, 1..6u32, bool::weighted(0.15), vec(0..4usize, 0..2)).prop_map(
        |(mut size, step, count, one_per_node, barred_zones)| {
            size[1] = (size[1] / step).max(1) * step;
            Ask { role: Role::Worker, size, step, count, least: 1, one_per_node, barred_zones }
        },
    )
}

/// `places` are what the snapshot may say of a coordinator or a gang's member. Other workers get any.
fn job(places: &'static [Shown]) -> impl Strategy<Value = Job> {
    let parts =
        (size(1..6), 0..1000usize, select(places), select(&[Shown::Node, Shown::Pool, Shown::Nothing][..]));
    (0..12, parts, ask(), 1..4u32, option::weighted(0.7, 0..4usize), 0..2).prop_map(
        |(kind, (size, node, shown, anywhere), ask, members, cap, priority)| {
            let held = |role, shown| Holding { node, shown, size, role };
            let job = |holdings, ask| Job { cap, priority, is_gang: false, holdings, ask };
            match kind {
                0 => Job { cap: None, ..job(vec![held(Role::Resident, Shown::Node)], None) },
                1 => Job { cap: None, ..job(vec![held(Role::Service, Shown::Node)], None) },
                2 => job(vec![held(Role::Coordinator, shown), held(Role::Worker, anywhere)], Some(ask)),
                3 => job(Vec::new(), Some(Ask { role: Role::Coordinator, count: 1, ..ask })),
                4 => job(vec![held(Role::Worker, anywhere)], None),
                5..8 => {
                    let ask = Ask { size, step: 1, count: ask.count.max(members), least: members, ..ask };
                    Job { is_gang: true, ..job(vec![held(Role::Worker, shown); 1 + node % 2], Some(ask)) }
                }
                _ => job(vec![held(Role::Coordinator, shown)], Some(ask)),
            }
        },
    )
}

pub fn clusters(
    nodes: Range<usize>,
    jobs: Range<usize>,
    places: &'static [Shown],
) -> impl Strategy<Value = Cluster> {
    (vec(node(), nodes), vec(cap(), 0..4), vec(job(places), jobs))
        .prop_map(|(nodes, caps, jobs)| settled(Cluster { nodes, caps, jobs }))
}

/// Brings indexes into range, and moves each holding to the next node with room. One that has none is
/// dropped, unless it is a resident: those overcommit their node.
fn settled(mut cluster: Cluster) -> Cluster {
    for (at, cap) in cluster.caps.iter_mut().enumerate() {
        cap.parent = cap.parent.and_then(|parent| parent.checked_rem(at));
    }
    let mut free: Vec<_> = cluster.nodes.iter().map(|node| node.size).collect();
    for job in &mut cluster.jobs {
        job.cap = job.cap.and_then(|cap| cap.checked_rem(cluster.caps.len()));
        job.holdings.retain_mut(|held| {
            let mut nodes = (0..free.len()).map(|offset| (held.node + offset) % free.len());
            let found = nodes.find(|node| held.role == Role::Resident || fits_in(held.size, free[*node]));
            let Some(node) = found else { return false };
            (held.node, free[node]) = (node, plus(free[node], held.size, -1));
            true
        });
    }
    cluster
}
