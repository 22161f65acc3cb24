//! The `yarn` section of the config, and its flags.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::http::ClientSettings;
use crate::source::{Address, Settings};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub urls: Vec<Address>,
    pub log: Option<PathBuf>,
    pub http: ClientSettings,
    /// Sent as `user.name`, for simple authentication.
    pub user: Option<String>,
}

#[derive(clap::Args, Clone)]
#[group(skip)]
pub struct Flags {
    /// A YARN ResourceManager; repeat for each
    #[arg(long, value_name = "URL", help_heading = "Sources")]
    pub yarn: Vec<String>,
    /// The ResourceManager's log
    #[arg(long, value_name = "PATH", help_heading = "Sources")]
    pub yarn_log: Option<PathBuf>,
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
}
