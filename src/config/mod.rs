//! The config file. Flags are laid over it by the command line.

mod address;
mod null_as_empty;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::SignedDuration;
use serde::{Deserialize, Deserializer};

use crate::diagnose::policy::Policy;
use crate::http::ClientSettings;
use crate::mesos::Need;
use crate::model::AlertKey;
use crate::model::typed::{Duration, Pattern};
pub use address::Address;
use null_as_empty::NullAsEmpty;

const MAX_FILE_BYTES: u64 = 1 << 20;
const SHORTEST_INTERVAL: SignedDuration = SignedDuration::from_millis(100);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub interval: Duration,
    pub stall_after: Option<Duration>,
    pub from_start: bool,
    /// Added to direct alerts.
    pub labels: BTreeMap<String, String>,
    /// Where people reach the status page, for links in direct alerts.
    pub external_url: Option<Address>,
    /// Where the runbooks are published, for the same.
    pub runbook_url: Option<Address>,
    pub web_config_file: Option<PathBuf>,
    pub mesos: Mesos,
    pub yarn: Yarn,
    pub kubernetes: Kubernetes,
    pub alertmanager: Alertmanager,
    pub policy: Policy,
    pub metrics: Metrics,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mesos {
    pub urls: Vec<Address>,
    pub log: Option<PathBuf>,
    pub http: ClientSettings,
    /// Frameworks that decline offers when all is well. Replaces the built-in list.
    #[serde(deserialize_with = "given")]
    pub services: Option<Vec<Pattern>>,
    pub needs: Vec<Need>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Yarn {
    pub urls: Vec<Address>,
    pub log: Option<PathBuf>,
    pub http: ClientSettings,
    /// Sent as `user.name`, for simple authentication.
    pub user: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kubernetes {
    /// Use `$KUBECONFIG`, `~/.kube/config` or the pod's service account, as kubectl would.
    pub enabled: bool,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub log: Option<PathBuf>,
    /// The node label whose value names the node's pool.
    pub pool_label: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alertmanager {
    pub urls: Vec<Address>,
    pub http: ClientSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    /// Export headroom for each node.
    pub node_headroom: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 19750).into(),
            interval: Duration(SignedDuration::from_secs(15)),
            stall_after: None,
            from_start: false,
            labels: BTreeMap::new(),
            external_url: None,
            runbook_url: None,
            web_config_file: None,
            mesos: Mesos::default(),
            yarn: Yarn::default(),
            kubernetes: Kubernetes::default(),
            alertmanager: Alertmanager::default(),
            policy: Policy::default(),
            metrics: Metrics::default(),
        }
    }
}

/// A key that is present with no items is an empty list, which differs from an absent key.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<Vec<T>>, D::Error> {
    Vec::deserialize(value).map(Some)
}

impl Kubernetes {
    pub fn uses_api(&self) -> bool {
        self.enabled || self.kubeconfig.is_some() || self.context.is_some()
    }
}

impl Config {
    /// Reads and checks a file. Relative paths in it are taken from its directory.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || {
            let mut text = String::new();
            let file = File::open(path)?.take(MAX_FILE_BYTES + 1);
            ensure!(file.get_ref().metadata()?.len() <= MAX_FILE_BYTES, "it is larger than 1 MiB");
            DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text)?;
            // Text copied from a web page has no-break spaces, which look like any other.
            Self::parse(&text.replace('\u{a0}', " "))
        };
        let mut config = read().with_context(|| format!("config file {}", path.display()))?;
        config.anchor_paths(path.parent().unwrap_or(Path::new("")));
        Ok(config)
    }

    pub fn parse(text: &str) -> Result<Self> {
        // Without snippets: a mistyped line may hold a password.
        let options = serde_saphyr::options! { with_snippet: false };
        let mut failed_at = String::new();
        let parsed = serde_saphyr::with_deserializer_from_str_with_options(text, options, |document| {
            serde_path_to_error::deserialize::<_, Self>(NullAsEmpty(document)).map_err(|error| {
                failed_at = error.path().to_string();
                error.into_inner()
            })
        });
        let config = match parsed {
            Ok(config) => config,
            Err(error) if matches!(failed_at.as_str(), "" | "." | "?") => bail!("{error}"),
            Err(error) => bail!("`{failed_at}`: {error}"),
        };
        config.validate()?;
        Ok(config)
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(self.interval.0 >= SHORTEST_INTERVAL, "`interval` must be at least 100ms");
        for name in self.labels.keys() {
            let mut letters = name.chars();
            let well_formed = letters.next().is_some_and(|first| first.is_ascii_alphabetic())
                && letters.all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            ensure!(well_formed, "`labels`: {name:?} is not a label name: use letters, digits and `_`");
            let taken = name == "alertname" || AlertKey::LABELS.contains(&name.as_str());
            ensure!(!taken, "`labels`: schedwatch sets `{name}` itself");
        }
        for (at, rule) in self.policy.ignore.iter().enumerate() {
            ensure!(!rule.reason.trim().is_empty(), "`policy.ignore[{at}].reason` is empty");
            ensure!(
                !rule.is_unbounded(),
                "`policy.ignore[{at}]` names nothing, so it would ignore every job"
            );
        }
        for (at, rule) in self.policy.budgets.iter().enumerate() {
            let sets_something = rule.after.is_some() || rule.severity.is_some();
            ensure!(sets_something, "`policy.budgets[{at}]` needs `after` or `severity`");
        }
        for (at, need) in self.mesos.needs.iter().enumerate() {
            ensure!(!need.resources().is_empty(), "`mesos.needs[{at}]` names no resource");
        }
        Ok(())
    }

    /// The policy, with `stall_after` laid over it.
    pub fn policy(&self) -> Policy {
        Policy { stall_after: self.stall_after.map(|after| after.0), ..self.policy.clone() }
    }

    pub fn has_source(&self) -> bool {
        let logs = [&self.mesos.log, &self.yarn.log, &self.kubernetes.log];
        !self.mesos.urls.is_empty()
            || !self.yarn.urls.is_empty()
            || self.kubernetes.uses_api()
            || logs.iter().any(|log| log.is_some())
    }

    fn anchor_paths(&mut self, directory: &Path) {
        let Self { mesos, yarn, kubernetes, alertmanager, web_config_file, .. } = self;
        let of_clients =
            [&mut mesos.http, &mut yarn.http, &mut alertmanager.http].into_iter().flat_map(|http| {
                let ClientSettings { ca_file, cert_file, key_file, password_file, bearer_token_file, .. } =
                    http;
                [ca_file, cert_file, key_file, password_file, bearer_token_file]
            });
        let others =
            [&mut mesos.log, &mut yarn.log, &mut kubernetes.log, &mut kubernetes.kubeconfig, web_config_file];
        for path in of_clients.chain(others).flatten() {
            *path = directory.join(&path);
        }
    }
}
