//! Tells why a job on Mesos, YARN or Kubernetes is not getting resources.
