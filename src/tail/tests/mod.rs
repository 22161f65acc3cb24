mod lines;
mod model;
mod rotation;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Event, Progress, Start, TailError, Tailer};

/// A scratch directory and a tailer on the path `log` in it.
struct Bench {
    directory: TempDir,
    tailer: Tailer,
}

/// Everything that some polls delivered.
#[derive(Debug, Default)]
struct Seen {
    live: Vec<u8>,
    backlog: Vec<u8>,
    too_long: usize,
    error: Option<TailError>,
}

impl Bench {
    /// The log does not exist yet.
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let tailer = Tailer::new(directory.path().join("log"), Start::Backlog(0));
        Self { directory, tailer }
    }

    /// The log holds `text`, which has been read.
    fn after_reading(text: &str) -> Self {
        let mut bench = Self::new();
        bench.append("log", text);
        assert_eq!(bench.live(), text);
        bench
    }

    fn restart(&mut self, start: Start) {
        self.tailer = Tailer::new(self.path("log"), start);
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        appender(&self.path(name)).write_all(bytes.as_ref()).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Points `log` at `target`, atomically.
    fn link(&self, target: &str) {
        symlink(target, self.path("link")).unwrap();
        self.rename("link", "log");
    }

    fn drain(&mut self) -> Seen {
        let mut seen = Seen::default();
        loop {
            let polled = self.tailer.poll(&mut |event| match event {
                Event::Lines { bytes, backlog } => {
                    assert_eq!(bytes.last(), Some(&b'\n'));
                    if backlog { &mut seen.backlog } else { &mut seen.live }.extend(bytes);
                }
                Event::LineTooLong => seen.too_long += 1,
            });
            if !matches!(polled, Ok(Progress::More)) {
                seen.error = polled.err();
                return seen;
            }
        }
    }

    /// Drains, expecting live text and nothing else.
    fn live(&mut self) -> String {
        let seen = self.drain();
        assert!(seen.backlog.is_empty() && seen.too_long == 0 && seen.error.is_none(), "{seen:?}");
        String::from_utf8(seen.live).unwrap()
    }
}

fn appender(path: &Path) -> File {
    File::options().create(true).append(true).open(path).unwrap()
}

fn glog_name(second: u32) -> String {
    format!("master.host.user.log.INFO.20261225-{second:06}.42")
}
