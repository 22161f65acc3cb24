//! Follows a log file through rotation and hands over blocks of whole lines.
//!
//! Each line is delivered once, whether the log is renamed, copied and truncated, deleted, or reached through a
//! symlink that moves. Polling establishes the truth; file events only shorten the wait for the next poll.
//!
//! One loss cannot be avoided: bytes truncated before they were read, unless a copy lies beside the log.

mod cursor;
mod event;
mod rotation;
#[cfg(test)]
mod tests;
mod wake;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cursor::{Cursor, FileId, Step};
pub use event::{Event, MAX_LINE_BYTES, Start};
use wake::Waker;

/// Bounds one poll to about 4 MiB, so that the caller can publish and shut down between polls.
const BLOCKS_PER_POLL: usize = 40;

/// How long a rotated file stays open after its last line, for a writer that has yet to reopen its log.
const ROTATION_GRACE: Duration = Duration::from_secs(60);

/// Bounds the descriptors held on rotated files that have been read to their end.
const MAX_ROTATED_FILES: usize = 32;

/// Whether to poll again at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The poll stopped at its limit.
    More,
    /// Every whole line has been delivered.
    CaughtUp,
}

/// The log is missing or unreadable for now. The next poll tries again.
#[derive(Debug, thiserror::Error)]
#[error("reading `{}`: {cause}", path.display())]
pub struct TailError {
    /// The path being followed.
    pub path: PathBuf,
    /// What the operating system said.
    pub cause: io::Error,
}

/// Follows one path. Its methods block.
#[derive(Debug)]
pub struct Tailer {
    path: PathBuf,
    /// Applies to the next file opened.
    start: Start,
    /// The file that the path last led to.
    current: Option<Cursor>,
    /// Files that it led to before, oldest first.
    rotated: Vec<Cursor>,
    buffer: Box<[u8]>,
    waker: Waker,
}

impl Tailer {
    /// Opens the file if it can, so that whatever is written from now on is live. [`Self::poll`] reports failures.
    pub fn new(path: PathBuf, start: Start) -> Self {
        let mut tailer = Self {
            path,
            start,
            current: None,
            rotated: Vec::new(),
            buffer: vec![0; cursor::BUFFER_BYTES].into(),
            waker: Waker::default(),
        };
        tailer.follow_path().ok();
        tailer
    }

    /// Delivers up to a few megabytes of new lines, those of rotated files first.
    ///
    /// Lines may have been delivered even if it fails: a deleted file is still read to its end.
    pub fn poll(&mut self, sink: &mut impl FnMut(Event<'_>)) -> Result<Progress, TailError> {
        let followed = self.follow_path();
        let progress = self.read(sink);
        match (progress, followed) {
            (Ok(Progress::More), _) => Ok(Progress::More),
            (Ok(Progress::CaughtUp), Ok(())) => {
                self.close_quiet_files(Instant::now());
                Ok(Progress::CaughtUp)
            }
            (_, Err(cause)) | (Err(cause), _) => Err(TailError { path: self.path.clone(), cause }),
        }
    }

    /// Sleeps until the log may have changed, and at most for `timeout`.
    pub fn wait(&mut self, timeout: Duration) {
        self.waker.wait(&self.path, self.current.as_ref().map(Cursor::path), timeout);
    }

    /// Makes `current` the file that the path leads to now.
    fn follow_path(&mut self) -> io::Result<()> {
        let id = FileId::at(&self.path).inspect_err(|error| {
            // An unreadable file keeps its backlog: its history must not count once permission is granted.
            if error.kind() == io::ErrorKind::NotFound {
                self.start = Start::Beginning;
            }
        })?;
        if self.current.as_ref().is_some_and(|current| current.id() == id) {
            return Ok(());
        }

        let opened = Cursor::open(&self.path, self.start)?;
        self.start = Start::Beginning;
        if let Some(mut previous) = self.current.take() {
            tracing::debug!(path = %self.path.display(), "log was rotated");
            // Only now can a rewrite mean new lines. Later it means that a copy was put over the old file.
            if previous.is_intact().is_ok_and(|intact| !intact) {
                previous.rewind();
            }
            let skipped = rotation::skipped(&previous, &opened);
            self.rotated.push(previous);
            for cursor in skipped {
                if self.rotated.iter().all(|known| known.id() != cursor.id()) {
                    self.rotated.push(cursor);
                }
            }
        }
        self.current = Some(match self.rotated.iter().position(|known| known.id() == opened.id()) {
            Some(returned) => self.rotated.remove(returned),
            None => opened,
        });
        Ok(())
    }

    fn read(&mut self, sink: &mut impl FnMut(Event<'_>)) -> io::Result<Progress> {
        let mut drained = 0;
        let mut blocks = 0;
        while blocks < BLOCKS_PER_POLL {
            if let Some(rotated) = self.rotated.get_mut(drained) {
                match rotated.step(&mut self.buffer, sink) {
                    Ok(Step::Advanced) => blocks += 1,
                    Ok(Step::AtEnd) => drained += 1,
                    Ok(Step::Rewritten) => drop(self.rotated.remove(drained)),
                    Err(error) => {
                        tracing::warn!(path = %rotated.path().display(), %error, "gave up on a rotated log");
                        self.rotated.remove(drained);
                    }
                }
                continue;
            }

            let Some(current) = &mut self.current else { return Ok(Progress::CaughtUp) };
            // NFS answers ESTALE for a handle that has gone bad, and only a new handle helps.
            let step = current.step(&mut self.buffer, sink).or_else(|_| {
                current.reopen()?;
                current.step(&mut self.buffer, sink)
            })?;
            match step {
                Step::Advanced => self.waker.note_activity(),
                Step::AtEnd => return Ok(Progress::CaughtUp),
                Step::Rewritten => {
                    tracing::debug!(path = %self.path.display(), "log was truncated");
                    self.rotated.extend(rotation::copy_of(current));
                    current.rewind();
                }
            }
            blocks += 1;
        }
        Ok(Progress::More)
    }

    /// Call only when caught up, or unread lines go with the files.
    fn close_quiet_files(&mut self, now: Instant) {
        self.rotated.retain_mut(|cursor| cursor.quiet_for(now) < ROTATION_GRACE);
        self.rotated.drain(..self.rotated.len().saturating_sub(MAX_ROTATED_FILES));
    }
}
