//! Tells why a job on Mesos, YARN, Spark standalone or Kubernetes is not getting resources, and the smallest fix.
//!
//! schedwatch's interface is its command line, config file, metrics and JSON report. The library
//! exports only [`main`]. Its hidden modules are internal: they are public for the project's own
//! tests, and may change in any release.

mod agent;
mod allocator;
mod cli;
mod demo;
mod lenient;
mod prefetch;

#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod diagnose;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod fit;
#[doc(hidden)]
pub mod http;
#[doc(hidden)]
pub mod logline;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod systems;
#[doc(hidden)]
pub mod tail;

pub use cli::main;
