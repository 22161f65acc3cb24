//! Hadoop YARN: the ResourceManager's log, REST API and JMX, under the Capacity and Fair schedulers.

pub mod answers;
mod api;
mod causes;
pub mod diagnostics;
pub mod log;
pub mod metrics;
mod nodes;
mod queues;
mod state;
mod surplus;
mod terms;

pub use api::ResourceManagers;
pub use causes::no_nodes;
pub use state::Yarn;
