//! Hadoop YARN: the ResourceManager's log, REST API and JMX, under the Capacity and Fair schedulers.

pub mod answers;
mod api;
mod causes;
pub mod diagnostics;
pub mod log;
mod logged;
pub mod metrics;
mod nodes;
mod progress;
mod queues;
mod scheduler;
mod state;
mod surplus;
mod terms;

pub use api::ResourceManagers;
pub use causes::no_nodes;
pub use state::Yarn;
