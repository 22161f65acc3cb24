//! Agents as nodes, and the room that they have for a framework's roles.

use std::collections::BTreeSet;

use super::answers::{Agent, State};
use super::resources::gpus;
use crate::model::quantity::MIB;
use crate::model::{
    Blocker, Cause, Confidence, Eligibility, Exclusion, Fix, Name, Node, NodeState, Resource, Resources,
    Share, default_pool,
};
use crate::source::snapshot::{nodes_where, unusable_nodes};

/// With no more memory than this, or less CPU, an agent can start no task.
pub const NO_MEMORY: i64 = 32 * MIB;
const LEAST_CPU: i64 = 10;

/// The smallest task there is.
pub fn any_task() -> Resources {
    Resources::from_iter([(Resource::Cpu, LEAST_CPU), (Resource::Memory, NO_MEMORY + 1)])
}

/// What is on offer counts as free.
pub fn node(agent: &Agent) -> Node {
    let held = agent.used_resources.clone().unwrap_or_default().0;
    let shares = shares(agent, &held);
    let memory = |share: &&Share| share.allocatable.get(&Resource::Memory);
    let problem = match agent.active {
        _ if agent.deactivated => Some(NodeState::Cordoned.because("deactivated by an operator")),
        Some(false) => Some(NodeState::Lost.because("disconnected from the master")),
        _ => None,
    };
    Node {
        name: agent.hostname.clone(),
        pool: shares.iter().max_by_key(memory).map_or_else(default_pool, |share| share.pool.clone()),
        problem,
        allocatable: agent.resources.0.clone(),
        held,
        shares,
    }
}

/// One share for each reservation, and last the unreserved rest.
fn shares(agent: &Agent, held: &Resources) -> Vec<Share> {
    if agent.reserved_resources.is_empty() {
        return Vec::new();
    }
    let mut rest = Share { pool: default_pool(), allocatable: agent.resources.0.clone(), held: held.clone() };
    let mut shares = Vec::new();
    for (role, reserved) in &agent.reserved_resources {
        let held = match &agent.used_resources_full {
            Some(items) => items
                .iter()
                .filter(|item| item.role.as_ref() == Some(role))
                .map(|item| item.amount())
                .collect(),
            // Frameworks use their reservations first.
            None => reserved
                .0
                .iter()
                .map(|(resource, size)| (resource.clone(), size.min(rest.held.get(&resource))))
                .collect(),
        };
        rest.allocatable -= &reserved.0;
        rest.held -= &held;
        shares.push(Share { pool: role.clone(), allocatable: reserved.0.clone(), held });
    }
    shares.push(rest);
    shares
}

/// The node's reservations, without the unreserved rest.
pub fn reservations(node: &Node) -> &[Share] {
    node.shares.split_last().map_or(&[], |split| split.1)
}

/// Whether `role` is `ancestor` or lies below it.
pub fn is_within(role: &str, ancestor: &str) -> bool {
    role.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn has_gpus(node: &Node) -> bool {
    node.allocatable.get(&gpus()) > 0
}

pub fn hidden_by_gpus() -> Blocker {
    let summary = "Every agent has GPUs, and the master offers those only to frameworks with the GPU_RESOURCES capability.";
    Blocker::new(Cause::Placement, Confidence::Proven, summary)
        .impossible()
        .advise("Give the framework the GPU_RESOURCES capability.")
        .fix(Fix::setting(
            "Restart the master so that it offers GPU agents to every framework.",
            "--filter_gpu_resources=false",
        ))
}

/// What a framework in `roles` is kept from: GPU agents, unless it `sees_gpus`, and other roles' reservations.
pub fn eligibility(
    nodes: &[Node],
    roles: &[Name],
    sees_gpus: bool,
) -> (Eligibility, Vec<(usize, Resources)>) {
    let rule = "with GPUs, offered only to frameworks that have GPU_RESOURCES".into();
    let hidden = nodes_where(nodes, |node| !sees_gpus && has_gpus(node));
    let hidden = Exclusion { rule, nodes: hidden.into(), ..Exclusion::default() };
    let eligibility = Eligibility::new(&unusable_nodes(nodes), vec![hidden]);
    let reserved_for_others = |at: usize| {
        let others = reservations(&nodes[at])
            .iter()
            .filter(|share| !roles.iter().any(|role| is_within(role, &share.pool)));
        let unused: Vec<_> = others.map(|share| share.allocatable.less(&share.held)).collect();
        Some((at, unused.iter().sum::<Resources>())).filter(|entry| !entry.1.is_empty())
    };
    let withheld = eligibility.nodes.ones().filter_map(reserved_for_others).collect();
    (eligibility, withheld)
}

/// For each agent, whether any task lives on it. None where the answers do not show that.
pub fn busy(state: &State) -> Vec<Option<bool>> {
    let frameworks = state.frameworks.as_deref().unwrap_or_default();
    let listed = state.frameworks.is_some() && frameworks.iter().all(|listed| listed.tasks.is_some());
    let tasks = frameworks.iter().flat_map(|listed| listed.tasks.iter().flatten());
    let in_use: BTreeSet<_> = tasks.map(|task| &task.slave_id).collect();
    let of_agent = |agent: &Agent| {
        agent
            .live_tasks()
            .map(|tasks| tasks > 0)
            .or((listed && !frameworks.is_empty()).then(|| in_use.contains(&agent.id)))
    };
    state.slaves.iter().flatten().map(of_agent).collect()
}
