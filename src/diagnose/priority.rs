//! Whether a job could evict others to make room for itself.

use super::obstacle::Kind;
use super::wording::Subject;
use crate::fit::fits_in;
use crate::model::{Ask, NodeSet, Preemption, Resources, Role};

const NODES_TRIED: usize = 32;

/// In a sentence. None where priorities make no difference.
pub fn preemption(subject: &Subject, ask: &Ask) -> Option<String> {
    let (analysis, capacity) = (subject.analysis, &subject.analysis.capacity);
    let short = subject.obstacle.shortfall.as_ref().filter(|_| subject.obstacle.kind == Kind::NoRoom)?;
    if ask.preemption == Preemption::Unknown || !analysis.has_several_priorities(ask.priority) {
        return None;
    }
    let large_enough = capacity.empty.fitting(&ask.resources, &capacity.eligibility(ask).nodes);
    let can_be_cleared = |node: &usize| {
        let lower = analysis
            .holders
            .on_node(capacity, *node)
            .filter(|(_, held)| held.priority < ask.priority && held.role != Role::Ending);
        let room: Resources =
            lower.map(|(_, held)| &*held.resources).chain([capacity.free(ask).on(*node)]).sum();
        fits_in(&ask.resources, &room) && !fits_in(&ask.resources, capacity.free(ask).on(*node))
    };
    let tried = capacity.free(ask).ranking(&short.resource).largest(&large_enough, NODES_TRIED);
    let nodes: NodeSet = tried.iter().copied().filter(can_be_cleared).collect();
    let (names, priority) = (subject.names(&nodes), ask.priority);
    Some(match (nodes.is_clear(), ask.preemption) {
        (true, _) if tried.len() == NODES_TRIED => return None,
        (true, _) => format!(
            "At priority {priority} it cannot preempt: work of lower priority holds too little on any one node."
        ),
        (false, Preemption::Never) => {
            format!("Work of lower priority holds enough room on {names}, but its preemptionPolicy is Never.")
        }
        (false, _) => format!("It can preempt work of lower priority than its {priority} on {names}."),
    })
}
