//! What each job waits for.

mod asks;
mod caps;
mod context;
mod jobs;
mod pending;
mod podless;
mod refused;
mod rollout;
mod running;
mod verdict;

pub use context::{Context, REPEATS_WITHIN};
pub use jobs::add_jobs;
