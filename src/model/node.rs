//! A node, as a system describes it and as a report shows it.

use serde::Serialize;

use super::{Amounts, Name, Resources, System};

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: Name,
    pub pool: Name,
    /// Why it takes no new work.
    pub problem: Option<Name>,
    pub allocatable: Resources,
    pub held: Resources,
    /// How a node that serves several pools is divided. Empty when it all belongs to `pool`.
    pub shares: Vec<Share>,
}

impl Node {
    pub fn free(&self) -> Resources {
        self.allocatable.less(&self.held)
    }
}

#[derive(Clone, Debug)]
pub struct Share {
    pub pool: Name,
    pub allocatable: Resources,
    pub held: Resources,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeReport {
    pub system: System,
    pub name: Name,
    pub pool: Name,
    pub usable: bool,
    /// Why it is not usable.
    pub problem: Option<Name>,
    pub allocatable: Amounts,
    /// None when the input does not show what the node holds.
    pub free: Option<Amounts>,
    /// How a node that serves several pools is divided. Empty when it all belongs to `pool`.
    #[serde(skip)]
    pub shares: Vec<ShareReport>,
}

/// The part of a node that belongs to one pool: a Mesos reservation, or the unreserved rest.
#[derive(Clone, Debug)]
pub struct ShareReport {
    pub pool: Name,
    pub allocatable: Amounts,
    /// None when the input does not show what the node holds.
    pub free: Option<Amounts>,
}
