//! Reads the config again on SIGHUP, or when its file changes.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use tokio::signal::unix::Signal;
use tokio::sync::watch;
use tokio::time::timeout;

use super::ConfigFile;
use super::board::Board;
use crate::config::Config;

/// Polling also sees a ConfigMap's swapped symlink, which file events on the path would miss.
const POLL: Duration = Duration::from_secs(1);

/// Any change after this call is noticed, however late the future first runs.
pub fn watch(
    file: Option<ConfigFile>,
    hangups: Signal,
    config: watch::Sender<Arc<Config>>,
    board: Arc<Board>,
) -> impl Future<Output = ()> {
    let loaded = file.as_ref().and_then(|file| version(&file.path));
    run(file, loaded, hangups, config, board)
}

async fn run(
    file: Option<ConfigFile>,
    mut loaded: Option<(SystemTime, u64)>,
    mut hangups: Signal,
    config: watch::Sender<Arc<Config>>,
    board: Arc<Board>,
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
        board.config_is_current.store(outcome.is_ok(), Ordering::Relaxed);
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
    let [old, new] = [old, new].map(|config| {
        let Config { mesos, yarn, kubernetes, alertmanager, .. } = config;
        (
            (config.listen, config.interval, &config.labels, &config.web_config_file),
            (&mesos.urls, &mesos.log, &mesos.http),
            (&yarn.urls, &yarn.log, &yarn.http, &yarn.user),
            (kubernetes.enabled, &kubernetes.kubeconfig, &kubernetes.context, &kubernetes.log),
            (&alertmanager.urls, &alertmanager.http, &config.external_url, &config.runbook_url),
        )
    });
    old != new
}
