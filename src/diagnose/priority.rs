//! Whether a job could evict others to make room for itself.

use super::obstacle::Kind;
use super::wording::Subject;
use crate::model::{Ask, NodeDetail, Preemption};

/// In a sentence. None where priorities make no difference.
pub fn preemption(subject: &Subject, ask: &Ask) -> Option<String> {
    let (analysis, kind, priority) = (subject.analysis, subject.obstacle.kind, ask.priority);
    if ask.preemption == Preemption::Unknown
        || analysis.snapshot().node_detail != NodeDetail::Full
        || !matches!(kind, Kind::NoRoom | Kind::TooLarge | Kind::NoneEligible | Kind::NoneUsable)
    {
        return None;
    }
    let nodes = analysis.preemption.nodes(&analysis.capacity, ask)?;
    let names = subject.names(&nodes);
    match (nodes.is_clear(), ask.preemption) {
        (true, _) => (kind == Kind::NoRoom && analysis.has_several_priorities(priority)).then(|| {
            format!(
                "At priority {priority} it cannot preempt: work of lower priority holds too little on any \
                 one node."
            )
        }),
        (false, Preemption::Never) => Some(format!(
            "Evicting work of lower priority would let it onto {names}, but its preemptionPolicy is Never."
        )),
        (false, _) => Some(format!("It can preempt work of lower priority than its {priority} on {names}.")),
    }
}
