//! A cluster as plain numbers. It knows where everything is, even where its snapshot will not.

use schedwatch::model::{Admission, Role};

/// CPU, memory and GPUs.
pub type Size = [i64; 3];

#[derive(Clone, Debug)]
pub struct Cluster {
    pub nodes: Vec<Node>,
    pub caps: Vec<Cap>,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub size: Size,
    pub is_healthy: bool,
    /// From 0 to 3. It is also the node's pool.
    pub zone: usize,
}

#[derive(Clone, Debug)]
pub struct Cap {
    pub parent: Option<usize>,
    pub limit: [Option<i64>; 3],
    pub admission: Admission,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub cap: Option<usize>,
    pub priority: i32,
    pub is_gang: bool,
    pub holdings: Vec<Holding>,
    pub ask: Option<Ask>,
}

#[derive(Clone, Debug)]
pub struct Holding {
    pub node: usize,
    pub shown: Shown,
    pub size: Size,
    pub role: Role,
}

/// What the snapshot says of a holding's place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Node,
    Pool,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Ask {
    pub role: Role,
    pub size: Size,
    /// Memory is granted in multiples of this.
    pub step: i64,
    pub count: u32,
    pub least: u32,
    pub one_per_node: bool,
    pub barred_zones: Vec<usize>,
}

impl Cluster {
    /// The job's cap and its ancestors, the nearest first.
    pub fn caps_over(&self, job: &Job) -> Vec<usize> {
        std::iter::successors(job.cap, |cap| self.caps[*cap].parent).collect()
    }

    /// The members of its gang that take room which the rest could have used.
    pub fn placed(&self, job: &Job, ask: &Ask) -> u32 {
        let competes =
            |held: &&Holding| job.is_gang && !ask.one_per_node && ask.may_use(&self.nodes[held.node]);
        job.holdings.iter().filter(competes).count() as u32
    }

    pub fn waiting(&self) -> impl Iterator<Item = (usize, &Job, &Ask)> {
        self.jobs.iter().enumerate().filter_map(|(at, job)| Some((at, job, job.ask.as_ref()?)))
    }
}

impl Job {
    pub fn workers(&self) -> u32 {
        self.holdings.iter().filter(|held| held.role == Role::Worker).count() as u32
    }
}

impl Ask {
    pub fn may_use(&self, node: &Node) -> bool {
        node.is_healthy && !self.barred_zones.contains(&node.zone)
    }
}
