//! Names that come from a cluster.

/// Shared, because snapshots are rebuilt every interval.
pub type Name = std::sync::Arc<str>;

/// The pool of a node that has no partition, reservation or pool label.
pub const DEFAULT_POOL: &str = "default";

/// The pod annotation, or YARN tag, by which a job's owner keeps it from alerting.
pub const OPT_OUT: &str = "schedwatch/ignore";
