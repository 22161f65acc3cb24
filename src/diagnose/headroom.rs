//! Size and free room of each pool, counting usable nodes only.

use std::collections::BTreeMap;

use crate::model::{Name, Node, Resource, Resources, Sight, Snapshot};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headroom {
    pub allocatable: i64,
    pub free: i64,
    pub most_on_one_node: i64,
}

/// Empty unless the snapshot shows what nodes hold. A pool whose nodes are all unusable has zero.
pub fn by_pool(snapshot: &Snapshot) -> BTreeMap<(Name, Resource), Headroom> {
    let mut pools: BTreeMap<_, Headroom> = BTreeMap::new();
    for node in snapshot.nodes.iter().filter(|_| snapshot.sight == Sight::Full) {
        for (pool, resource, size, free) in of_node(node) {
            let headroom = pools.entry((pool.clone(), resource)).or_default();
            if node.problem.is_none() {
                headroom.allocatable = headroom.allocatable.saturating_add(size);
                headroom.free = headroom.free.saturating_add(free);
                headroom.most_on_one_node = headroom.most_on_one_node.max(free);
            }
        }
    }
    pools
}

/// Pool, resource, size and free amount. An overcommitted node has none free, not less.
pub fn of_node(node: &Node) -> impl Iterator<Item = (&Name, Resource, i64, i64)> {
    let whole = node.shares.is_empty().then_some((&node.pool, &node.allocatable, &node.held));
    let shares = node.shares.iter().map(|share| (&share.pool, &share.allocatable, &share.held));
    whole.into_iter().chain(shares).flat_map(|(pool, sizes, held): (_, &Resources, &Resources)| {
        sizes.iter().map(move |(resource, size)| {
            let free = size.saturating_sub(held.get(&resource)).max(0);
            (pool, resource, size, free)
        })
    })
}
