//! Nothing that a release gave its users goes away. Additions are free.
//!
//! `0.1.0.yaml` lists what was released. Each module compares one part of it with the real binary or
//! the shipped files, and shows on a made-up entry that it would notice a loss.

#![cfg(test)]

mod commands;
mod config;
#[allow(dead_code, unused_imports, reason = "the agent's own tests use the rest")]
#[path = "../agent/harness/mod.rs"]
mod harness;
mod metrics;
mod report;
mod routes;
mod rules;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// One top-level entry of the released surface.
fn released<T: DeserializeOwned>(part: &str) -> T {
    let mut surface: Value = serde_saphyr::from_str(include_str!("0.1.0.yaml")).unwrap();
    serde_json::from_value(surface[part].take()).unwrap()
}

#[track_caller]
fn assert_none_lost(losses: impl IntoIterator<Item = String>) {
    let losses = Vec::from_iter(losses);
    assert!(losses.is_empty(), "released in 0.1.0, and now lost or changed:\n{}", losses.join("\n"));
}
