//! Kubernetes: its objects from the API, and kube-scheduler's log.

mod api;
mod config;
mod connection;
mod cost;
mod credentials;
mod decoded;
mod demand;
mod events;
mod group;
mod identity;
mod intern;
mod kind;
pub mod log;
pub mod messages;
mod metrics;
mod node;
mod objects;
mod paste;
mod placement;
mod pod;
mod profile;
mod quota;
mod reported;
mod rules;
mod settings;
mod snapshot;
mod state;
mod store;
mod stored;
mod system;
mod workloads;

pub use config::Config;
pub use decoded::Decoded;
pub use kind::{Kind, Unavailable};
pub use state::Kubernetes;
