//! Where an ask would fit if the work of lower priority on that node were evicted.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::capacity::CapacityIndex;
use super::memo::Memo;
use super::room::RoomIndex;
use crate::model::{Ask, NodeSet, WithheldId};

/// Each priority in use costs an index of every node, so past this many nothing is said.
const MOST_PRIORITIES: usize = 64;

#[derive(Default)]
pub struct PreemptionIndex {
    /// Those of all holdings, the lowest first.
    priorities: OnceLock<Vec<i32>>,
    /// By how many of those are outranked.
    room: Memo<(usize, Option<WithheldId>), Arc<RoomIndex>>,
}

impl PreemptionIndex {
    /// Nodes that do not take it now, and would after evictions. None if that was not worked out, as for a gang.
    pub fn nodes(&self, capacity: &CapacityIndex, ask: &Ask) -> Option<NodeSet> {
        let holdings = || capacity.snapshot.jobs.iter().flat_map(|job| &job.holdings);
        let priorities = self.priorities.get_or_init(|| {
            holdings().map(|held| held.priority).collect::<BTreeSet<_>>().into_iter().collect()
        });
        let outranked = priorities.partition_point(|priority| *priority < ask.priority);
        if ask.least > 1 || outranked > MOST_PRIORITIES {
            return None;
        } else if outranked == 0 {
            return Some(NodeSet::new());
        }
        let (eligibility, free) = (capacity.eligibility(ask), capacity.free(ask));
        let room = self.room.get((outranked, eligibility.withheld), || {
            let mut room = free.all().to_vec();
            for held in holdings().filter(|held| held.priority < ask.priority) {
                held.place.node().into_iter().for_each(|node| room[node] += &held.resources);
            }
            Arc::new(RoomIndex::new(room))
        });
        let mut nodes =
            room.fitting(&ask.resources, eligibility.after_preemption.as_ref().unwrap_or(&eligibility.nodes));
        nodes.difference_with(&free.fitting(&ask.resources, &eligibility.nodes));
        Some(nodes)
    }
}
