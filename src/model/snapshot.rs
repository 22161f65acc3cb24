//! One system at one moment: its nodes, its jobs, and the caps on them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoStaticStr};

use super::{Amounts, Cause, Fix, Input, Job, JobList, Name, Resource, Resources, Sample};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum System {
    Mesos,
    Yarn,
    Kubernetes,
}

pub struct Snapshot {
    pub system: System,
    pub sight: Sight,
    /// False where permanent residents cannot be told from work that will end.
    pub knows_residents: bool,
    pub nodes: Vec<Node>,
    pub jobs: Vec<Job>,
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

impl Snapshot {
    pub fn new(system: System, sight: Sight) -> Self {
        Self {
            system,
            sight,
            knows_residents: true,
            nodes: Vec::new(),
            jobs: Vec::new(),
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
pub enum Sight {
    NoNodes,
    /// Their sizes, but not what they hold.
    Sizes,
    Full,
}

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

/// A quota, queue maximum, user limit or share for application masters.
pub struct Cap {
    pub cause: Cause,
    /// As it reads in a sentence: "the maximum of queue root.etl".
    pub name: String,
    pub limit: Amounts,
    pub used: Resources,
    pub admission: Admission,
    /// Where its figures come from.
    pub input: Input,
    /// How to raise the limit on one resource to a given amount.
    pub raise: Raise,
}

type Raise = Box<dyn Fn(&Resource, i64) -> Fix + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Usage with the ask must stay within the limit.
    Within,
    /// The same, but an ask is always let in when nothing is in use.
    WithinOrFirst,
    /// Anything is let in until usage has passed the limit.
    UntilExceeded,
}

impl Cap {
    /// The first resource for which it refuses `ask` at that usage.
    pub fn refuses(&self, ask: &Resources, used: &Resources) -> Option<Resource> {
        let refused = |(resource, limit): &&(Resource, i64)| {
            let (asked, used) = (ask.get(resource), used.get(resource));
            asked > 0
                && match self.admission {
                    Admission::WithinOrFirst if used == 0 => false,
                    Admission::Within | Admission::WithinOrFirst => used.saturating_add(asked) > *limit,
                    Admission::UntilExceeded => used > *limit,
                }
        };
        self.limit.0.iter().find(refused).map(|entry| entry.0.clone())
    }
}
