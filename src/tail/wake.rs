//! Ends the wait between polls early when the log's directory changes.
//!
//! Events are only a hint. NFS sends none, and inotify's limits may refuse the watch.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// The least time between polls. It batches writes, and lets a rotation finish before it is looked at.
const PACE: Duration = Duration::from_millis(40);

/// After this many fruitful polls in a row the watch is dropped: an event per write costs more than reading does.
const BUSY_POLLS: u32 = 10;

/// How long a watch lasts. Renewing it picks up directories that have appeared or been replaced.
const WATCH_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(super) struct Waker {
    watch: Option<Watch>,
    active: bool,
    busy_polls: u32,
}

#[derive(Debug)]
struct Watch {
    directories: Vec<PathBuf>,
    since: Instant,
    /// `None` if the watch was refused.
    events: Option<(RecommendedWatcher, Receiver<()>)>,
}

impl Waker {
    /// Records that the poll in progress found something.
    pub(super) fn note_activity(&mut self) {
        self.active = true;
    }

    /// `target` is the file that `path` resolves to, which a symlink may keep in another directory.
    pub(super) fn wait(&mut self, path: &Path, target: Option<&Path>, timeout: Duration) {
        let pace = PACE.min(timeout);
        self.busy_polls =
            if std::mem::take(&mut self.active) { self.busy_polls.saturating_add(1) } else { 0 };
        if self.busy_polls >= BUSY_POLLS {
            self.watch = None;
            return sleep(pace);
        }

        let directories: Vec<_> = [Some(path), target].into_iter().flatten().map(directory).collect();
        match &self.watch {
            Some(watch) if watch.directories == directories && watch.since.elapsed() < WATCH_LIFETIME => {
                watch.wait(timeout - pace);
            }
            // A write just before the watch began sent no event, so this round does not wait for one.
            _ => self.watch = Some(Watch::new(directories)),
        }
        sleep(pace);
        if let Some(watch) = &self.watch {
            // The poll that follows covers every event so far.
            watch.wait(Duration::ZERO);
        }
    }
}

impl Watch {
    fn new(directories: Vec<PathBuf>) -> Self {
        let events = subscribe(&directories)
            .inspect_err(|error| tracing::debug!(%error, "no file events; polling only"))
            .ok();
        Self { directories, since: Instant::now(), events }
    }

    fn wait(&self, timeout: Duration) {
        match &self.events {
            Some((_, events)) => events.recv_timeout(timeout).unwrap_or_default(),
            None => sleep(timeout),
        }
    }
}

fn subscribe(directories: &[PathBuf]) -> notify::Result<(RecommendedWatcher, Receiver<()>)> {
    // One slot makes the channel a flag. Without the mask, our own opens would raise it.
    let (flag, events) = sync_channel(1);
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(move |_| flag.try_send(()).unwrap_or_default(), config)?;
    for directory in directories {
        watcher.watch(directory, RecursiveMode::NonRecursive)?;
    }
    Ok((watcher, events))
}

fn directory(file: &Path) -> PathBuf {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned()
}
