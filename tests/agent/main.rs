//! The real binary, against scripted masters on loopback.

#![cfg(test)]

mod certificates;
mod check;
mod counters;
mod demo;
mod faults;
mod golden;
mod harness;
mod kubeconfig;
mod kubernetes;
mod lifecycle;
mod limits;
mod logs;
mod masters;
mod memory;
mod secrets;
