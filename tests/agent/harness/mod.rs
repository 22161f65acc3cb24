//! The agent as a child process, and the servers that it is pointed at.

mod agent;
mod alertmanager;
mod api_server;
pub mod applications;
mod master;
pub mod objects;
mod seen;
mod server;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use agent::{Agent, command, run_to_end};
pub use alertmanager::Alertmanager;
pub use api_server::{ApiServer, DRIVER, pending_pod};
pub use master::{Master, mesos_lines};
pub use seen::Seen;
pub use server::{ERROR_BODY, Fault, Reply, Server};
use tempfile::TempDir;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Tries until `attempt` succeeds. Its last error explains a failure.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(why) => assert!(Instant::now() < deadline, "gave up waiting: {why}"),
        }
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Moved back by years, so that it lies in the past by any machine's clock.
pub fn recording(name: &str) -> String {
    let text = fs::read_to_string(fixture_path(name)).unwrap();
    let moves = [("17982", "15982"), ("2026-12-25", "2020-08-23"), ("2026/12/25", "2020/12/25")];
    moves.iter().fold(text, |text, (from, to)| text.replace(from, to))
}

pub fn recorded_json(name: &str) -> serde_json::Value {
    serde_json::from_str(&recording(name)).unwrap()
}

/// A file in a directory of its own.
pub struct File {
    pub path: PathBuf,
    _directory: TempDir,
}

impl File {
    pub fn absent() -> Self {
        let directory = TempDir::new().unwrap();
        Self { path: directory.path().join("file"), _directory: directory }
    }

    pub fn with(text: impl ToString) -> Self {
        let file = Self::absent();
        file.replace(text);
        file
    }

    /// At once, so that no reader sees half of it.
    pub fn replace(&self, text: impl ToString) {
        let draft = self.path.with_file_name("draft");
        fs::write(&draft, text.to_string()).unwrap();
        fs::rename(draft, &self.path).unwrap();
    }

    pub fn append(&self, text: &str) {
        OpenOptions::new().append(true).open(&self.path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn read(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.path).unwrap()).into()
    }
}
