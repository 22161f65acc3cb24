//! Joins the parts of YARN to the traits that the rest of the program uses.

use anyhow::{Context, Result};

use super::api::ResourceManagers;
use super::config::{Config, Flags};
use super::paste::Pastes;
use super::state::Yarn;
use super::{metrics, profile, snapshot};
use crate::http::Client;
use crate::logline::Log;
use crate::model::{Sample, Snapshot, System};
use crate::source::{Address, Cluster, Section, Settings, View};

impl Section for Config {
    type Cluster = Yarn;
    type Api = ResourceManagers;
    type Pastes = Pastes;
    type Flags = Flags;

    fn apply(&mut self, flags: &Flags) -> Result<()> {
        self.log = flags.yarn_log.clone().or(self.log.take());
        Address::replace(&mut self.urls, &flags.yarn, "--yarn")
    }

    fn connect(&self) -> Result<Option<ResourceManagers>> {
        let client = self.has_api().then(|| Client::new(&self.http)).transpose().context("`yarn.http`")?;
        Ok(client.map(|client| ResourceManagers::new(client, Address::urls(&self.urls), self.user.clone())))
    }

    fn has_same_sources(&self, other: &Self) -> bool {
        (&self.urls, &self.log, &self.http, &self.user) == (&other.urls, &other.log, &other.http, &other.user)
    }
}

impl Cluster for Yarn {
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

    fn snapshot(&self, _: &Config, view: &View) -> Snapshot {
        snapshot::snapshot(self, view)
    }

    fn counters(&self) -> Vec<Sample> {
        metrics::counters(self)
    }
}
