//! The `mesos` section of the config, and its flags.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::Deserializer;

use super::needs::{Need, is_usual_service};
use crate::http::ClientSettings;
use crate::model::typed::Pattern;
use crate::source::{Address, Settings};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub urls: Vec<Address>,
    pub log: Option<PathBuf>,
    pub http: ClientSettings,
    /// Frameworks that decline offers when all is well. Replaces the built-in list.
    #[serde(deserialize_with = "given")]
    pub services: Option<Vec<Pattern>>,
    pub needs: Vec<Need>,
}

#[derive(clap::Args, Clone)]
#[group(skip)]
pub struct Flags {
    /// A Mesos master; repeat for each
    #[arg(long, value_name = "URL", help_heading = "Sources")]
    pub mesos: Vec<String>,
    /// The Mesos master's log
    #[arg(long, value_name = "PATH", help_heading = "Sources")]
    pub mesos_log: Option<PathBuf>,
}

impl Settings for Config {
    fn has_api(&self) -> bool {
        !self.urls.is_empty()
    }

    fn log(&self) -> Option<&Path> {
        self.log.as_deref()
    }

    fn paths(&mut self) -> Vec<&mut Option<PathBuf>> {
        self.http.paths().into_iter().chain([&mut self.log]).collect()
    }

    fn validate(&self) -> Result<()> {
        for (at, need) in self.needs.iter().enumerate() {
            ensure!(!need.resources().is_empty(), "`mesos.needs[{at}]` names no resource");
        }
        Ok(())
    }
}

impl Config {
    pub(super) fn is_service(&self, name: &str) -> bool {
        self.services.as_ref().map_or_else(
            || is_usual_service(name),
            |services| services.iter().any(|service| service.matches(name)),
        )
    }

    pub(super) fn need_of(&self, name: &str) -> Option<&Need> {
        self.needs.iter().find(|need| need.framework.matches(name))
    }
}

/// A key that is present with no items is an empty list, which differs from an absent key.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<Vec<T>>, D::Error> {
    Vec::deserialize(value).map(Some)
}
