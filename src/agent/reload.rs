//! Reads the config again on SIGHUP, or when its file changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tokio::signal::unix::Signal;
use tokio::sync::watch;
use tokio::time::timeout;

use super::publisher::ReportPublisher;
use crate::config::Config;

/// Polling also sees a ConfigMap's swapped symlink, which file events on the path would miss.
const POLL: Duration = Duration::from_secs(1);

/// The config file, and how to read it again with the flags laid over it.
pub struct ConfigFile {
    pub path: PathBuf,
    pub load: Box<dyn Fn() -> Result<Config> + Send>,
}

/// Any change after this call is noticed, however late the future first runs.
pub fn watch(
    file: Option<ConfigFile>,
    hangups: Signal,
    config: watch::Sender<Arc<Config>>,
    publisher: Arc<ReportPublisher>,
) -> impl Future<Output = ()> {
    let loaded = file.as_ref().and_then(|file| version(&file.path));
    run(file, loaded, hangups, config, publisher)
}

async fn run(
    file: Option<ConfigFile>,
    mut loaded: Option<(SystemTime, u64)>,
    mut hangups: Signal,
    config: watch::Sender<Arc<Config>>,
    publisher: Arc<ReportPublisher>,
) {
    let Some(file) = file else {
        while hangups.recv().await.is_some() {
            tracing::info!("there is no config file to reload");
        }
        return;
    };
    let mut seen = loaded;
    loop {
        let signalled = timeout(POLL, hangups.recv()).await.is_ok();
        // A file that is still changing may be half written, and half a policy is often valid.
        let at_rest = std::mem::replace(&mut seen, version(&file.path)) == seen;
        if !(signalled || at_rest && seen != loaded) {
            continue;
        }
        loaded = seen;
        let outcome = (file.load)();
        publisher.config_is_current.store(outcome.is_ok(), Ordering::Relaxed);
        match outcome {
            Ok(new) => {
                if needs_restart(&config.borrow(), &new) {
                    tracing::warn!(
                        "changes to sources, addresses, credentials, labels or `interval` take a restart"
                    );
                }
                config.send_replace(Arc::new(new));
                tracing::info!("reloaded the config");
            }
            Err(error) => tracing::error!(error = format!("{error:#}"), "keeping the old config"),
        }
    }
}

fn version(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = std::fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Whether a setting that is read only at start has changed.
fn needs_restart(old: &Config, new: &Config) -> bool {
    let [old_settings, new_settings] = [old, new].map(|config| {
        let Config {
            listen, interval, labels, web_config_file, alertmanager, external_url, runbook_url, ..
        } = config;
        (
            listen,
            interval,
            labels,
            web_config_file,
            &alertmanager.urls,
            &alertmanager.http,
            external_url,
            runbook_url,
        )
    });
    old_settings != new_settings || !old.has_same_sources(new)
}
