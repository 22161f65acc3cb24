//! Finds the few lines that matter in blocks of log text. Knows no scheduler.
//!
//! A block is searched for literals as a whole, so a line that holds none costs nothing more.

mod envelope;
mod fields;
mod markers;
mod pattern;
mod stamp;
#[cfg(test)]
mod tests;
mod wording;

use std::ops::Range;

use jiff::Timestamp;
use memchr::{memchr, memrchr};

use crate::model::clock::{future_note, is_future};
use crate::model::{Evidence, Name};
use envelope::Envelopes;
pub use fields::{after, number, split, word};
pub use markers::Markers;
pub use pattern::pattern;
pub use stamp::{Clock, find_stamp};
pub use wording::{Found, Wording, Wordings, wording};

/// When the lines being read were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineAge {
    /// Before the agent started. They update names and state, but add to no counter and raise no finding.
    Backlog,
    /// Earlier, as in a saved file. They count as live lines do, and are dated by their own stamps.
    Past,
    /// Just now. They are dated by when they were read, since a stamp names no time zone.
    Live(Timestamp),
}

/// One log as it is being read.
pub struct Log {
    source: Name,
    pub age: LineAge,
    pub clock: Clock,
    /// When the present block was read, for a log that is being followed. No line can be later than that.
    pub read_at: Option<Timestamp>,
    numbering: Numbering,
    /// How far into the present block lines have been counted, and how many there were.
    counted: (usize, u64),
    envelopes: Envelopes,
    /// Lines read, other than the backlog.
    pub lines: u64,
    /// Lines that a reader understood, the backlog included.
    pub recognised: u64,
    /// Lines that were cut short or garbled, other than the backlog.
    pub malformed: u64,
}

enum Numbering {
    /// Reading began somewhere in the file.
    Unknown,
    Counted,
    /// The file's number for each line, where lines have been joined or split.
    Given(Vec<u64>),
}

/// A line that holds a marker.
pub struct Line<'a> {
    /// What comes before the marker: any prefix, the stamp, and perhaps the start of the message.
    pub head: &'a [u8],
    /// What follows the marker.
    pub rest: &'a [u8],
    whole: &'a [u8],
    earlier: &'a [u8],
    log: &'a mut Log,
}

/// What a reader made of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    Understood,
    /// The marker was a coincidence.
    Unrelated,
    /// Cut short or garbled.
    Malformed,
}

impl Log {
    /// A log that is being followed.
    pub fn tailed(now: Timestamp) -> Self {
        Self {
            numbering: Numbering::Unknown,
            age: LineAge::Backlog,
            read_at: Some(now),
            ..Self::saved("log".into(), now)
        }
    }

    /// A file that is read from its first line to its last.
    pub fn saved(source: Name, now: Timestamp) -> Self {
        Self {
            source,
            age: LineAge::Past,
            clock: Clock::new(now),
            read_at: None,
            numbering: Numbering::Counted,
            counted: (0, 0),
            envelopes: Envelopes::default(),
            lines: 0,
            recognised: 0,
            malformed: 0,
        }
    }

    /// For text whose lines are not those of its file.
    pub fn renumbered(self, numbers: Vec<u64>) -> Self {
        Self { numbering: Numbering::Given(numbers), ..self }
    }

    /// Says so if its stamps are ahead of this machine's clock, as they are from a zone further east.
    pub fn skew_note(&self, subject: &str, now: Timestamp) -> Option<String> {
        future_note(subject, self.clock.newest?, now)
    }

    /// Hands `read` each line of `block` that holds a marker. The block must end with a whole line.
    pub fn scan<K: Copy>(
        &mut self,
        block: &[u8],
        markers: &Markers<K>,
        mut read: impl FnMut(K, &mut Line) -> Read,
    ) {
        let mut envelopes = std::mem::take(&mut self.envelopes);
        let (text, garbled) = envelopes.open(block);
        let (mut from, mut malformed) = (0, garbled);
        self.counted = (0, 0);
        while let Some((kind, Range { start: at, end: after })) = markers.find(text, from) {
            let start = memrchr(b'\n', &text[from..at]).map_or(from, |newline| from + newline + 1);
            let end = memchr(b'\n', &text[after..]).map_or(text.len(), |newline| after + newline);
            let mut line = Line {
                head: &text[start..at],
                rest: text[after..end].trim_ascii_end(),
                whole: &text[start..end],
                earlier: &text[..start],
                log: self,
            };
            match read(kind, &mut line) {
                Read::Understood => self.recognised += 1,
                Read::Malformed => malformed += 1,
                Read::Unrelated => {}
            }
            from = end;
        }
        if self.age != LineAge::Backlog {
            self.lines += bytecount::count(text, b'\n') as u64;
            self.malformed += malformed;
        }
        if self.age == LineAge::Past || self.read_at.is_some() {
            // Any line's stamp says how far the log has got.
            text.rsplit(|byte| *byte == b'\n').take(50).find_map(|line| self.clock.read(line));
        }
        self.envelopes = envelopes;
    }
}

impl Line<'_> {
    /// Whether it may add to a counter or raise a finding.
    pub fn counts(&self) -> bool {
        self.log.age != LineAge::Backlog
    }

    pub fn is_live(&self) -> bool {
        matches!(self.log.age, LineAge::Live(_))
    }

    pub fn time(&mut self) -> Option<Timestamp> {
        match self.log.age {
            LineAge::Live(now) => Some(now),
            LineAge::Backlog | LineAge::Past => {
                let stamp = self.log.clock.read(self.whole);
                self.unless_future(stamp)
            }
        }
    }

    /// A stamp from the future says nothing of when the line was written.
    pub fn unless_future(&self, stamp: Option<Timestamp>) -> Option<Timestamp> {
        stamp.filter(|stamp| self.log.read_at.is_none_or(|now| !is_future(*stamp, now)))
    }

    pub fn whole(&self) -> &[u8] {
        self.whole
    }

    pub fn clock(&mut self) -> &mut Clock {
        &mut self.log.clock
    }

    /// The line from `offset` on, as evidence.
    pub fn quote(&mut self, offset: usize) -> Evidence {
        let text = String::from_utf8_lossy(self.whole.get(offset..).unwrap_or_default());
        let mut before = || {
            let (offset, lines) = &mut self.log.counted;
            *lines += bytecount::count(&self.earlier[*offset..], b'\n') as u64;
            *offset = self.earlier.len();
            self.log.lines + *lines
        };
        let line = match &self.log.numbering {
            Numbering::Unknown => None,
            Numbering::Counted => Some(before() + 1),
            Numbering::Given(numbers) => numbers.get(before() as usize).copied(),
        };
        let time = self.time();
        Evidence { line, ..Evidence::quoted(text.trim(), &self.log.source, time) }
    }
}

/// klog's JSON lines carry their own time, in milliseconds or, in some releases, seconds.
pub fn json_time(line: &[u8]) -> Option<Timestamp> {
    let digits = after(line, r#"{"ts":"#)?.split(|byte| *byte == b',').next()?;
    let time: f64 = number(digits)?;
    Timestamp::from_millisecond(if time > 1e11 { time } else { time * 1000.0 } as i64).ok()
}
