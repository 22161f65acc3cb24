//! One system at one moment: its nodes, its jobs, and the caps on them.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Cap, CapList, Eligibilities, Input, Job, JobList, Name, Node, Place, Sample, System};

pub struct Snapshot {
    pub system: System,
    pub node_detail: NodeDetail,
    /// False where permanent residents cannot be told from work that will end.
    pub knows_residents: bool,
    /// False if jobs that joined the queue at about the same time are served in any order.
    pub keeps_queue_order: bool,
    pub nodes: Vec<Node>,
    pub eligibilities: Eligibilities,
    /// In no lasting order, so a tie between two is broken by their keys.
    pub jobs: Vec<Job>,
    /// Grants to work that has since finished. They show that a queue moves.
    pub past_grants: Vec<PastGrant>,
    /// Each time that a queue let a job in, or had its room back.
    pub queue_moves: Vec<QueueMove>,
    /// There will be no second look.
    pub once: bool,
    pub job_list: JobList,
    pub caps: Vec<Cap>,
    /// Parts of the API that are failing while the rest answers. They rule out the verdict `clear`.
    pub unreadable: Vec<Input>,
    /// Ids of jobs that are known to exist but may not be viewed.
    pub hidden: Vec<Name>,
    /// How many there are, counting those whose ids are hidden too.
    pub hidden_count: usize,
    /// Gaps that rule out the verdict `clear`.
    pub blind_spots: Vec<String>,
    /// Gaps that only make the diagnosis less sharp.
    pub caveats: Vec<String>,
    /// Remarks on the input, such as clock skew.
    pub notes: Vec<String>,
    /// When another master was seen to take over. Its picture is incomplete at first.
    pub failed_over: Option<Timestamp>,
    /// Gauges that only this system has.
    pub gauges: Vec<Sample>,
}

pub struct PastGrant {
    pub asked: Timestamp,
    pub granted: Timestamp,
    pub place: Place,
}

/// Progress under some caps. It says nothing of the nodes.
pub struct QueueMove {
    /// When the job that moved had joined the queue.
    pub joined: Timestamp,
    pub moved: Timestamp,
    pub caps: Arc<[usize]>,
}

impl Snapshot {
    /// `caps` and their ancestors, each once, the nearest first.
    pub fn caps_over(&self, caps: &[usize]) -> CapList {
        let mut all = CapList::new();
        for cap in caps {
            let mut next = Some(*cap);
            while let Some(cap) = next.filter(|cap| !all.contains(cap)) {
                all.push(cap);
                next = self.caps[cap].parent;
            }
        }
        all
    }

    pub fn new(system: System, node_detail: NodeDetail) -> Self {
        Self {
            system,
            node_detail,
            knows_residents: true,
            keeps_queue_order: true,
            nodes: Vec::new(),
            eligibilities: Eligibilities::default(),
            jobs: Vec::new(),
            past_grants: Vec::new(),
            queue_moves: Vec::new(),
            once: false,
            job_list: JobList::Absent,
            caps: Vec::new(),
            unreadable: Vec::new(),
            notes: Vec::new(),
            hidden: Vec::new(),
            hidden_count: 0,
            blind_spots: Vec::new(),
            caveats: Vec::new(),
            failed_over: None,
            gauges: Vec::new(),
        }
    }
}

/// How much the input shows of the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeDetail {
    NoNodes,
    /// Their sizes, but not what they hold.
    Sizes,
    Full,
}
