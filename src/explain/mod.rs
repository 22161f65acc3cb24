//! One diagnosis from whatever a person is holding: saved files, a paste, or live sources.
//!
//! This only recognises inputs and hands them to each system's own readers.

mod conclude;
mod describe;
mod events;
mod file;
mod frameworks;
mod gathered;
mod input;
mod json;
mod paste;
mod spark;
mod xml;
mod yaml;
mod yarn_reports;

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

pub use conclude::Explanation;
use gathered::Gathered;

use crate::config::Config;
use crate::sources;

/// Reads `paths` and every source in `config`.
pub async fn explain(paths: &[PathBuf], config: &Config) -> Result<Explanation> {
    let live = (sources::mesos(config)?, sources::yarn(config)?, sources::kubernetes(config)?);
    let logs = [&live.0.log, &live.1.log, &live.2.log].into_iter().flatten();
    let mut gathered = Gathered::new(Timestamp::now());
    input::read_all(paths.iter().chain(logs), &mut gathered)?;
    Ok(conclude::conclude(gathered, live, config).await)
}

/// Explains one input that is already in memory.
pub async fn explain_bytes(name: &str, bytes: &[u8]) -> Result<Explanation> {
    let (config, mut gathered) = (Config::default(), Gathered::new(Timestamp::now()));
    file::read(&name.into(), bytes, &mut gathered);
    let live = (sources::mesos(&config)?, sources::yarn(&config)?, sources::kubernetes(&config)?);
    Ok(conclude::conclude(gathered, live, &config).await)
}
