//! NodeManagers as nodes, and which of them an ask may use.

use super::answers::{self, Answers};
use crate::model::Confidence::Proven;
use crate::model::{Blocker, Cause, Eligibility, Exclusion, Name, Node, NodeState, default_pool, words};
use crate::source::snapshot::{nodes_where, unusable_nodes};

pub fn pool(partition: &Name) -> Name {
    if partition.is_empty() { default_pool() } else { partition.clone() }
}

pub fn partition(node: &answers::Node) -> Name {
    node.node_labels.first().map(|label| label.0.clone()).unwrap_or_default()
}

/// None for a node that takes work.
pub fn state(reported: &str) -> Option<NodeState> {
    Some(match reported {
        "RUNNING" => return None,
        "NEW" | "REBOOTED" => NodeState::Starting,
        "LOST" => NodeState::Lost,
        "DECOMMISSIONING" => NodeState::Draining,
        "SHUTDOWN" => NodeState::Stopped,
        "DECOMMISSIONED" => NodeState::Decommissioned,
        _ => NodeState::Unhealthy,
    })
}

/// In the order of the answer.
pub fn all(answers: &Answers) -> Vec<Node> {
    answers.nodes.iter().flatten().enumerate().map(|(at, listed)| node(at, listed)).collect()
}

/// `at` is its index in the answer. A node whose id Knox has hidden is named after that.
fn node(at: usize, listed: &answers::Node) -> Node {
    let problem = state(&listed.state).map(|state| match listed.health_report.trim() {
        "" => state.because(listed.state.0.clone()),
        report => state.because(format!("{}, {}", &*listed.state, words::clipped(report, 300))),
    });
    Node {
        name: if listed.is_anonymous() { format!("unnamed-{}", at + 1).into() } else { listed.id.0.clone() },
        pool: pool(&partition(listed)),
        problem,
        allocatable: listed.size().positive(),
        held: listed.used(),
        shares: Vec::new(),
    }
}

/// For an ask that may use the nodes of these partitions.
pub fn eligibility(nodes: &[Node], partitions: &[Name]) -> Eligibility {
    let pools: Vec<_> = partitions.iter().map(pool).collect();
    let others = nodes_where(nodes, |node| !pools.contains(&node.pool));
    let rule = match partitions {
        [label] if !label.is_empty() => format!("without the label {label}"),
        _ => "in a labelled partition".into(),
    };
    Eligibility::new(
        &unusable_nodes(nodes),
        vec![Exclusion { rule, nodes: others.into(), ..Exclusion::default() }],
    )
}

pub fn no_nodes() -> Blocker {
    Blocker::new(Cause::NoUsableNodes, Proven, "The ResourceManager has no usable NodeManager.")
        .advise("Run `yarn node -list -all`. Start the nodes, or repair what the unhealthy ones report: most often it is a full disk.")
}

pub fn label_not_allowed(queue: &str, label: &str) -> Blocker {
    Blocker::new(
        Cause::Placement,
        Proven,
        format!("It asks for the label {label}, which queue {queue} may not use."),
    )
    .impossible()
    .advise("Submit it to a queue that has the label, or ask for no label.")
    .advise(format!(
        "Add {label} to accessible-node-labels for {queue} and each of its parents, and give them an \
             accessible-node-labels.{label}.capacity."
    ))
}
