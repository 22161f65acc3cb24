//! The time at which a line was written, to the second. Logs name no zone, so the machine's is assumed.

use std::ops::Range;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// No prefix is longer than this.
const SEARCHED_BYTES: usize = 200;

/// Each letter stands for a digit of that field; `L` is glog's severity, `_` a space or `T`.
const LAYOUTS: [&[u8]; 3] = [b"Lmmdd HH:MM:SS", b"yyyy-mm-dd_HH:MM:SS", b"yy/mm/dd HH:MM:SS"];

pub struct Clock {
    zone: TimeZone,
    /// A stamp with no year is taken for the last such date before this.
    latest: DateTime,
    /// Neighbouring lines mostly share their stamp.
    last: (Vec<u8>, Option<Timestamp>),
    pub newest: Option<Timestamp>,
}

impl Clock {
    pub fn new(now: Timestamp) -> Self {
        let zone = TimeZone::system();
        // The writer may be in a zone ahead of this one.
        let latest = zone.to_datetime(now).saturating_add(SignedDuration::from_hours(48));
        Self { zone, latest, last: (Vec::new(), None), newest: None }
    }

    /// Takes the year from glog's `Log file created at: 2026/12/25 16:26:18`.
    pub fn file_created(&mut self, text: &[u8]) {
        if let Ok(created) = DateTime::strptime("%Y/%m/%d %H:%M:%S", text) {
            self.latest = created.saturating_add(SignedDuration::from_hours(364 * 24));
            self.last.0.clear();
        }
    }

    pub fn read(&mut self, line: &[u8]) -> Option<Timestamp> {
        if !self.last.0.is_empty() && line.starts_with(&self.last.0) {
            return self.last.1;
        }
        let (place, layout) = locate(line)?;
        let time = self.convert(&line[place.clone()], layout);
        self.last.0.clear();
        self.last.0.extend_from_slice(&line[..place.end]);
        self.last.1 = time;
        self.newest = self.newest.max(time);
        time
    }

    /// Notes a time that a line gives in some other form.
    pub fn note(&mut self, time: Timestamp) {
        self.newest = self.newest.max(Some(time));
    }

    fn convert(&self, stamp: &[u8], layout: &[u8]) -> Option<Timestamp> {
        let field = |letter: u8| {
            let digits = stamp.iter().zip(layout).filter(|pair| *pair.1 == letter);
            digits.fold(0i16, |value, (digit, _)| value * 10 + i16::from(digit - b'0'))
        };
        let [month, day, hour, minute, second] = b"mdHMS".map(|letter| field(letter) as i8);
        let in_year = |year| DateTime::new(year, month, day, hour, minute, second, 0).ok();
        let time = match field(b'y') {
            _ if layout[0] == b'L' => {
                (0..8).filter_map(|back| in_year(self.latest.year() - back)).find(|time| *time <= self.latest)
            }
            year @ ..100 => in_year(2000 + year),
            year => in_year(year),
        };
        self.zone.to_timestamp(time?).ok()
    }
}

/// Where the first stamp in the opening bytes of `line` is.
pub fn find_stamp(line: &[u8]) -> Option<Range<usize>> {
    locate(line).map(|found| found.0)
}

fn locate(line: &[u8]) -> Option<(Range<usize>, &'static [u8])> {
    let line = &line[..line.len().min(SEARCHED_BYTES)];
    let mut found = memchr::memchr_iter(b':', line).filter_map(|colon| {
        let end = colon + 6;
        LAYOUTS.into_iter().find_map(|layout| {
            let place = end.checked_sub(layout.len())?..end;
            let fits = line.get(place.clone())?.iter().zip(layout).all(|(byte, wanted)| match wanted {
                b'L' => b"IWEF".contains(byte),
                b'_' => b" T".contains(byte),
                letter if letter.is_ascii_alphabetic() => byte.is_ascii_digit(),
                _ => byte == wanted,
            });
            fits.then_some((place, layout))
        })
    });
    // A collector's own stamp, written with a `T`, may come before the program's.
    let first = found.next()?;
    let is_prefix = line.get(first.0.start + 10) == Some(&b'T');
    Some(is_prefix.then(|| found.next()).flatten().unwrap_or(first))
}
