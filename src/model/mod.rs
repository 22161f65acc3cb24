//! What three schedulers have in common. No I/O, and nothing else of ours is imported.
//!
//! A system describes itself as a [`Snapshot`]; diagnosis turns snapshots into a [`Report`].

pub mod bounded;
mod cause;
pub mod clock;
mod finding;
mod input;
mod job;
mod meter;
pub mod quantity;
mod report;
mod resources;
mod sample;
mod snapshot;
pub mod spark;
pub mod typed;
pub mod words;

pub use cause::{Cause, Confidence, Severity, State};
pub use finding::{Evidence, Finding, Fix, Holder, JobRef, Shortfall};
pub use input::{Input, JobList};
pub use job::{Ask, Blocker, Demand, Eligibility, Holding, Job, Outlook, Place, Role, Terms};
pub use meter::Meter;
pub use report::{
    AlertKey, FreeRoom, Headroom, NodeReport, PoolReport, Report, ShareReport, SourceKind, SourceReport,
    Verdict,
};
pub use resources::{Amounts, Resource, Resources};
pub use sample::{Family, Kind, OVERFLOW, Sample};
pub use snapshot::{Admission, Cap, Node, Share, Sight, Snapshot, System};

/// A name that came from a cluster. Shared, because snapshots are rebuilt every interval.
pub type Name = std::sync::Arc<str>;

/// The pool of a node that has no partition, reservation or pool label.
pub const DEFAULT_POOL: &str = "default";

/// The pod annotation, or YARN tag, by which a job's owner keeps it from alerting.
pub const OPT_OUT: &str = "schedwatch/ignore";
