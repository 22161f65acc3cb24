//! What the config says about direct alerts.

use std::collections::BTreeMap;

use url::Url;

use crate::http::ClientSettings;

/// Where alerts go, and what is added to them.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The base URL of every Alertmanager in the cluster.
    pub peers: Vec<Url>,
    pub client: ClientSettings,
    /// Added to every alert. `cluster` belongs here.
    pub labels: BTreeMap<String, String>,
    /// Where people reach the status page.
    pub external_url: Option<Url>,
    /// Where `docs/runbooks.md` is published.
    pub runbook_url: Option<Url>,
}
