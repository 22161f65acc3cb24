//! A position in one open file, with enough remembered bytes to notice that the file was rewritten.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use memchr::{memchr, memrchr};

use super::event::{Event, MAX_LINE_BYTES, Start};

/// Long enough to take in a few timestamps, which is what tells one run of a log from the next.
const FINGERPRINT_BYTES: usize = 1024;

/// The scratch space that [`Cursor::step`] needs.
pub(super) const BUFFER_BYTES: usize = FINGERPRINT_BYTES + MAX_LINE_BYTES;

/// Device and inode. A local file system cannot reuse them while a cursor holds the file open; where another
/// does, the cursor's fingerprint tells the files apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FileId(u64, u64);

impl FileId {
    /// Follows symlinks, and refuses anything but a regular file: opening a pipe would block.
    pub(super) fn at(path: &Path) -> io::Result<Self> {
        Self::of(&fs::metadata(path)?)
    }

    fn of(metadata: &Metadata) -> io::Result<Self> {
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        Ok(Self(metadata.dev(), metadata.ino()))
    }
}

/// The outcome of one read.
#[derive(Debug)]
pub(super) enum Step {
    Advanced,
    /// Nothing is left, or only the start of a line.
    AtEnd,
    /// The bytes already read are no longer there.
    Rewritten,
}

/// What lies at the offset.
#[derive(Clone, Copy, Debug, Default)]
enum Expect {
    /// The first line, perhaps after NULs: a writer without `O_APPEND` leaves a hole when its file is truncated.
    #[default]
    FirstLine,
    Line,
    /// The rest of a line that is being skipped.
    Newline,
}

#[derive(Clone, Debug, Default)]
struct Position {
    /// An unfinished line is not buffered: the offset stays at its start, and it is read again.
    offset: u64,
    expect: Expect,
    /// Lines that end at or before this offset are backlog.
    backlog_end: u64,
    /// The file's first bytes.
    head: Vec<u8>,
    /// The bytes just before `offset`.
    recent: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Cursor {
    /// Where the file was when it was opened, with symlinks resolved.
    path: PathBuf,
    file: File,
    id: FileId,
    position: Position,
    quiet_since: Option<Instant>,
}

impl Cursor {
    pub(super) fn open(path: &Path, start: Start) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        FileId::at(&path)?;
        let file = File::open(&path)?;
        let metadata = file.metadata()?;

        let mut position = Position::default();
        if let Start::Backlog(bytes) = start {
            position.backlog_end = metadata.len();
            // One byte early, so that a line starting exactly at the limit is kept.
            if let Some(offset) = metadata.len().saturating_sub(bytes).checked_sub(1) {
                position.offset = offset;
                position.expect = Expect::Newline;
            }
        }
        position.head = read_at(&file, &mut [0; FINGERPRINT_BYTES], 0)?.to_vec();
        Ok(Self { path, file, id: FileId::of(&metadata)?, position, quiet_since: None })
    }

    pub(super) fn id(&self) -> FileId {
        self.id
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Takes a new handle on the same file.
    pub(super) fn reopen(&mut self) -> io::Result<()> {
        let reopened = Self::open(&self.path, Start::Beginning)?;
        if reopened.id != self.id {
            return Err(io::Error::other("replaced while being read"));
        }
        self.file = reopened.file;
        Ok(())
    }

    pub(super) fn rewind(&mut self) {
        self.position = Position::default();
    }

    /// Continues from this position in the file at `path`, if that holds the same bytes up to here.
    pub(super) fn resume_in(&self, path: &Path) -> Option<Self> {
        let mut copy = Self::open(path, Start::Beginning).ok()?;
        copy.position = self.position.clone();
        (copy.id != self.id && copy.is_intact().ok()?).then_some(copy)
    }

    /// Whether the bytes already read are still there.
    pub(super) fn is_intact(&self) -> io::Result<bool> {
        Ok(self.unread(&mut [0; FINGERPRINT_BYTES])?.is_some())
    }

    /// Counts from the first call since the cursor last advanced.
    pub(super) fn quiet_for(&mut self, now: Instant) -> Duration {
        now.saturating_duration_since(*self.quiet_since.get_or_insert(now))
    }

    /// Reads one block and delivers its whole lines.
    pub(super) fn step(&mut self, buffer: &mut [u8], sink: &mut impl FnMut(Event<'_>)) -> io::Result<Step> {
        let Some(unread) = self.unread(buffer)? else { return Ok(Step::Rewritten) };
        let block = &unread[..unread.len().min(MAX_LINE_BYTES)];
        let taken = self.position.take(block, sink);
        if taken == 0 {
            return Ok(Step::AtEnd);
        }
        self.position.advance(&block[..taken]);
        self.quiet_since = None;
        Ok(Step::Advanced)
    }

    /// The bytes from the offset on, or `None` if those before it have changed.
    ///
    /// One read covers both, so a truncation cannot slip in between the check and the data.
    fn unread<'a>(&self, buffer: &'a mut [u8]) -> io::Result<Option<&'a [u8]>> {
        let Position { offset, head, recent, .. } = &self.position;
        if read_at(&self.file, &mut buffer[..head.len()], 0)? != head {
            return Ok(None);
        }
        Ok(read_at(&self.file, buffer, offset - recent.len() as u64)?.strip_prefix(recent.as_slice()))
    }

    /// Makes every read fail until the file is reopened, as a stale NFS handle does.
    #[cfg(test)]
    pub(super) fn spoil_handle(&mut self) {
        self.file = File::options().write(true).open(&self.path).unwrap();
    }
}

impl Position {
    /// Delivers what it can from the start of `block`, and returns how many bytes are dealt with.
    fn take(&mut self, block: &[u8], sink: &mut impl FnMut(Event<'_>)) -> usize {
        match self.expect {
            Expect::FirstLine if block.first().is_none_or(|&byte| byte == 0) => {
                block.iter().position(|&byte| byte != 0).unwrap_or(block.len())
            }
            Expect::Newline => memchr(b'\n', block).map_or(block.len(), |newline| {
                self.expect = Expect::Line;
                newline + 1
            }),
            Expect::FirstLine | Expect::Line => {
                self.expect = Expect::Line;
                self.take_lines(block, sink)
            }
        }
    }

    fn take_lines(&mut self, block: &[u8], sink: &mut impl FnMut(Event<'_>)) -> usize {
        let old = self.backlog_end.saturating_sub(self.offset).min(block.len() as u64) as usize;
        for (candidates, backlog) in [(&block[..old], true), (block, false)] {
            if let Some(newline) = memrchr(b'\n', candidates) {
                sink(Event::Lines { bytes: &block[..=newline], backlog });
                return newline + 1;
            }
        }
        if block.len() < MAX_LINE_BYTES {
            return 0;
        }
        if old < block.len() {
            sink(Event::LineTooLong);
        }
        self.expect = Expect::Newline;
        block.len()
    }

    fn advance(&mut self, taken: &[u8]) {
        let known = (self.head.len() as u64).checked_sub(self.offset);
        if let Some(new) = known.and_then(|known| taken.get(known as usize..)) {
            self.head.extend(new.iter().take(FINGERPRINT_BYTES - self.head.len()));
        }
        self.recent.extend_from_slice(&taken[taken.len().saturating_sub(FINGERPRINT_BYTES)..]);
        self.recent.drain(..self.recent.len().saturating_sub(FINGERPRINT_BYTES));
        self.offset += taken.len() as u64;
    }
}

/// Fills `buffer`, or as much of it as the file allows.
fn read_at<'a>(file: &File, buffer: &'a mut [u8], offset: u64) -> io::Result<&'a [u8]> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(&buffer[..filled])
}
