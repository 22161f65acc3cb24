//! Tells why a job on Mesos, YARN or Kubernetes is not getting resources.

#[doc(hidden)]
pub mod diagnose;
#[doc(hidden)]
pub mod http;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod tail;
