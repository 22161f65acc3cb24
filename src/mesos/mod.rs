//! Apache Mesos: the master's log and HTTP API.

mod agents;
pub mod answers;
mod api;
mod causes;
mod demand;
mod framework;
pub mod log;
mod member;
pub mod metrics;
mod needs;
mod offers;
mod resources;
mod room;
mod state;

use jiff::Timestamp;

pub use api::Masters;
pub use needs::{Need, Settings};
pub use resources::scaled;
pub use state::Mesos;

/// The master gives times in seconds.
pub fn time(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds * 1000.0) as i64).ok()
}
