//! What all schedulers have in common. No I/O, and nothing else of ours is imported.
//!
//! A system describes itself as a [`Snapshot`]; diagnosis turns snapshots into a [`Report`].

mod alert;
mod ask;
mod blocker;
pub mod bounded;
mod cap;
mod cause;
pub mod clock;
mod counter;
mod domain_rule;
mod eligibility;
mod evidence;
mod finding;
mod history;
mod input;
mod job;
mod name;
mod node;
mod node_set;
mod packed_time;
pub mod quantity;
mod report;
mod resources;
mod sample;
mod snapshot;
pub mod spark;
mod system;
mod trial;
pub mod typed;
pub mod words;

pub use alert::AlertKey;
pub use ask::{Ask, Preemption, Role, SettingWriter};
pub use blocker::{Blocker, Outlook};
pub use cap::{Admission, Cap, CapList};
pub use cause::{Cause, Confidence, Severity, State};
pub use counter::DualSourceCounter;
pub use domain_rule::{DomainLimit, DomainRule};
pub use eligibility::{Eligibilities, Eligibility, EligibilityId, Exclusion, NewNode, WithheldId};
pub use evidence::{Evidence, Fix};
pub use finding::{Explanation, Finding, Holder, JobRef, LazyExplanation, QueuePlace, Shortfall, Workers};
pub use history::{Outcome, Wait};
pub use input::{Input, Inputs, JobList, SourceKind};
pub use job::{Absence, Demand, Holding, Job, Place, Reservation, Scaling};
pub use name::{DEFAULT_POOL, Name, Names, OPT_OUT, default_pool};
pub use node::{Node, NodeProblem, NodeReport, NodeState, Share, ShareReport};
pub use node_set::{NodeSet, every_node, node_set};
pub use packed_time::PackedTime;
pub use report::{CapReport, FreeRoom, Headroom, PoolReport, Report, SourceReport, Verdict};
pub use resources::{Amounts, Resource, Resources};
pub use sample::{Family, Kind, OVERFLOW, Sample};
pub use snapshot::{NodeDetail, PastGrant, QueueMove, Snapshot};
#[cfg(test)]
pub use system::EXAMPLE;
pub use system::{Notation, Profile, System};
pub use trial::{Answer, TrialAsk, TrialReport};
