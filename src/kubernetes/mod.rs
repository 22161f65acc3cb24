//! Kubernetes: nodes, pods, events and quotas from the API, and kube-scheduler's log.

mod api;
mod causes;
mod connection;
mod cost;
mod credentials;
mod demand;
mod events;
mod group;
mod kind;
pub mod log;
pub mod messages;
pub mod metrics;
pub mod objects;
pub mod placement;
mod pod;
mod quota;
mod state;
mod told;

pub use api::ApiServer;
pub use events::Notice;
pub use kind::Unavailable;
pub use state::{Kubernetes, Settings};
