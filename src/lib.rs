//! Tells why a job on Mesos, YARN or Kubernetes is not getting resources.

#[doc(hidden)]
pub mod cluster;
#[doc(hidden)]
pub mod config;
#[doc(hidden)]
pub mod diagnose;
#[doc(hidden)]
pub mod http;
#[doc(hidden)]
pub mod logline;
#[doc(hidden)]
pub mod mesos;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod tail;
