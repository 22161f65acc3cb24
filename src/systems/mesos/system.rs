//! Joins the parts of Mesos to the traits that the rest of the program uses.

use anyhow::{Context, Result};

use super::api::Masters;
use super::config::{Config, Flags};
use super::paste::Pastes;
use super::state::Mesos;
use super::{metrics, profile, snapshot};
use crate::http::Client;
use crate::logline::Log;
use crate::model::{Sample, Snapshot, System};
use crate::source::{Address, Cluster, Section, Settings, View};

impl Section for Config {
    type Cluster = Mesos;
    type Api = Masters;
    type Pastes = Pastes;
    type Flags = Flags;

    fn apply(&mut self, flags: &Flags) -> Result<()> {
        self.log = flags.mesos_log.clone().or(self.log.take());
        Address::replace(&mut self.urls, &flags.mesos, "--mesos")
    }

    fn connect(&self) -> Result<Option<Masters>> {
        let client = self.has_api().then(|| Client::new(&self.http)).transpose().context("`mesos.http`")?;
        Ok(client.map(|client| Masters::new(client, Address::urls(&self.urls))))
    }

    fn has_same_sources(&self, other: &Self) -> bool {
        (&self.urls, &self.log, &self.http) == (&other.urls, &other.log, &other.http)
    }
}

impl Cluster for Mesos {
    const SYSTEM: System = profile::SYSTEM;
    type Config = Config;

    fn read_log(&mut self, block: &[u8], log: &mut Log) {
        self.read_log(block, log);
    }

    fn log_is_active(&self) -> bool {
        self.log_is_active()
    }

    fn tick(&mut self, view: &View) {
        self.tick(view);
    }

    fn snapshot(&self, config: &Config, view: &View) -> Snapshot {
        snapshot::snapshot(self, config, view)
    }

    fn counters(&self) -> Vec<Sample> {
        metrics::counters(self)
    }
}
