//! Feeds one log to its cluster, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::status::SystemStatus;
use crate::logline::{LineAge, Log};
use crate::model::SourceKind;
use crate::source::{Cluster, lock};
use crate::tail::{Event, Progress, Start, Tailer};

const BACKLOG_BYTES: u64 = 16 << 20;
/// File events cut this short.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A read that takes longer is stuck, as on a dead network mount.
const READ_DEADLINE: Duration = Duration::from_secs(30);

pub struct Follower<C> {
    tailer: Tailer,
    log: Log,
    /// Until then, lines are history and their stamps date them.
    caught_up: bool,
    failing: bool,
    cluster: Arc<Mutex<C>>,
    status: Arc<SystemStatus>,
}

impl<C: Cluster> Follower<C> {
    pub fn new(path: PathBuf, from_start: bool, cluster: Arc<Mutex<C>>, status: Arc<SystemStatus>) -> Self {
        let tailer =
            Tailer::new(path, if from_start { Start::Beginning } else { Start::Backlog(BACKLOG_BYTES) });
        status.overflow("line_bytes", 0.0);
        Self { tailer, log: Log::tailed(Timestamp::now()), caught_up: false, failing: false, cluster, status }
    }

    pub fn run(mut self) {
        loop {
            let outcome =
                catch_unwind(AssertUnwindSafe(|| self.read())).unwrap_or(Err("its reader panicked".into()));
            if outcome == Ok(Progress::More) && !self.caught_up {
                continue;
            }
            // A file that appears later has a history of its own.
            self.caught_up = outcome.is_ok();
            let newly_failing = !std::mem::replace(&mut self.failing, outcome.is_err()) && self.failing;
            self.status.update(SourceKind::Log, |health| {
                health.errors += u64::from(newly_failing);
                health.notes =
                    Vec::from_iter(self.log.skew_note(&format!("the {} log", C::SYSTEM), Timestamp::now()));
            });
            let more = outcome == Ok(Progress::More);
            let active = outcome.map(|_| lock(&self.cluster).log_is_active());
            self.status.conclude(SourceKind::Log, active, Instant::now() + READ_DEADLINE);
            if !more {
                self.tailer.wait(LONGEST_WAIT);
            }
        }
    }

    fn read(&mut self) -> Result<Progress, String> {
        let (mut blocks, mut too_long) = (0, 0);
        let progress = self.tailer.poll(&mut |event| match event {
            Event::Lines { bytes, backlog } => {
                self.log.age = match (backlog, self.caught_up) {
                    (true, _) => LineAge::Backlog,
                    (false, false) => LineAge::Past,
                    (false, true) => LineAge::Live(Timestamp::now()),
                };
                self.log.read_at = Some(Timestamp::now());
                // Caught here, or the tailer would offer the same block for ever.
                let read =
                    catch_unwind(AssertUnwindSafe(|| lock(&self.cluster).read_log(bytes, &mut self.log)));
                self.log.malformed += u64::from(read.is_err());
                blocks += 1;
            }
            Event::LineTooLong => too_long += 1,
        });
        if blocks + too_long > 0 {
            let cluster = lock(&self.cluster);
            self.status.set_counters(cluster.counters());
            self.status.overflow("line_bytes", too_long as f64);
            self.status.update(SourceKind::Log, |health| {
                health.lines += std::mem::take(&mut self.log.lines) + too_long;
                health.errors += std::mem::take(&mut self.log.malformed) + too_long;
            });
        }
        progress.map_err(|error| error.to_string())
    }
}
