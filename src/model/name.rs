//! Names that come from a cluster.

use std::sync::{Arc, LazyLock};

/// Shared, because snapshots are rebuilt every interval.
pub type Name = Arc<str>;

/// The pool of a node that has no partition, reservation or pool label.
pub const DEFAULT_POOL: &str = "default";

/// One copy of [`DEFAULT_POOL`], since most nodes and jobs name it.
pub fn default_pool() -> Name {
    static NAME: LazyLock<Name> = LazyLock::new(|| DEFAULT_POOL.into());
    NAME.clone()
}

/// The pod annotation, or YARN tag, by which a job's owner keeps it from alerting.
pub const OPT_OUT: &str = "schedwatch/ignore";

/// One copy of each name.
#[derive(Default)]
pub struct Names(foldhash::HashSet<Name>);

impl Names {
    pub fn share(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        })
    }

    /// Forgets those that nothing else holds.
    pub fn sweep(&mut self) {
        self.0.retain(|name| Arc::strong_count(name) > 1);
    }
}
