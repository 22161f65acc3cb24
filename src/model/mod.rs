//! What three schedulers have in common. No I/O, and nothing else of ours is imported.
//!
//! A system describes itself as a [`Snapshot`]; diagnosis turns snapshots into a [`Report`].

mod cause;
mod finding;
mod job;
pub mod quantity;
mod report;
mod resources;
mod snapshot;
pub mod typed;
pub mod words;

pub use cause::{Cause, Confidence, Severity, State};
pub use finding::{Evidence, Finding, Fix, Holder, JobRef, Shortfall};
pub use job::{Ask, Blocker, Demand, Eligibility, Holding, Job, Outlook, Role, Terms};
pub use report::{AlertKey, NodeReport, Report, SourceKind, SourceReport, Verdict};
pub use resources::{Amounts, Resource, Resources};
pub use snapshot::{Admission, Cap, Node, Share, Sight, Snapshot, System};

/// A name that came from a cluster. Shared, because snapshots are rebuilt every interval.
pub type Name = std::sync::Arc<str>;

/// The pool of a node that has no partition, reservation or pool label.
pub const DEFAULT_POOL: &str = "default";
