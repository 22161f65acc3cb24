//! Puts a cluster's timestamps on this machine's clock, on which every budget is measured.

use jiff::{SignedDuration, Timestamp};

use super::{Name, words};

/// Clocks this close count as the same. A `Date` header is only good to a second or two.
pub const TOLERANCE: SignedDuration = SignedDuration::from_secs(10);
/// A larger difference is reported.
const LARGE_SKEW: SignedDuration = SignedDuration::from_secs(30);

/// How one source's clock stands to ours.
#[derive(Clone, Debug, Default)]
pub struct SourceClock {
    /// How far the source is ahead. None for saved files, whose stamps are taken as written.
    skew: Option<SignedDuration>,
    /// The latest stamp that lay in the future even by the source's own clock, and what bore it.
    furthest_ahead: Option<(Timestamp, Name)>,
}

impl SourceClock {
    /// Notes a live reply, and the skew that its `Date` header shows, if it has one.
    pub fn observe(&mut self, skew: Option<SignedDuration>) {
        let known = self.skew.unwrap_or_default();
        // A skew that followed every reading would reorder stamps from the same second.
        self.skew = Some(match skew {
            Some(skew) if skew.abs() < TOLERANCE / 2 => SignedDuration::ZERO,
            Some(skew) if (skew - known).abs() >= TOLERANCE / 2 => SignedDuration::from_secs(skew.as_secs()),
            _ => known,
        });
    }

    /// When something happened by our clock. None if the stamp is in the future, since whoever wrote
    /// it has a wrong clock and the real time is unknown. `subject` names it for the report.
    pub fn past(&mut self, stamp: Option<Timestamp>, subject: &str, now: Timestamp) -> Option<Timestamp> {
        let Some(skew) = self.skew else { return stamp };
        let time = stamp?.checked_sub(skew).ok()?;
        if !is_future(time, now) {
            return Some(time);
        }
        if self.furthest_ahead.as_ref().is_none_or(|(furthest, _)| time > *furthest) {
            self.furthest_ahead = Some((time, subject.into()));
        }
        None
    }

    /// What an operator should know. `master` is what the source is called: "The API server".
    pub fn notes(&self, master: &str, now: Timestamp) -> Vec<String> {
        let of_master = self.skew.filter(|skew| skew.abs() >= LARGE_SKEW).map(|skew| {
            let direction = if skew.is_negative() { "behind" } else { "ahead of" };
            format!(
                "Clock skew: {master}'s clock is {} {direction} this machine's. Its timestamps are corrected for that; check NTP on both.",
                rounded(skew.abs())
            )
        });
        let of_stamp =
            self.furthest_ahead.as_ref().and_then(|(time, subject)| future_note(subject, *time, now));
        of_master.into_iter().chain(of_stamp).collect()
    }
}

pub fn is_future(time: Timestamp, now: Timestamp) -> bool {
    time.duration_since(now) > TOLERANCE
}

/// Says that `subject` is stamped `time`, if that is far ahead.
pub fn future_note(subject: &str, time: Timestamp, now: Timestamp) -> Option<String> {
    let ahead = Some(time.duration_since(now)).filter(|ahead| *ahead >= LARGE_SKEW)?;
    Some(format!(
        "Clock skew: {subject} has a timestamp {} in the future, so its writer's clock or time zone is wrong. Such timestamps never count as progress.",
        rounded(ahead)
    ))
}

/// Two hours, measured a moment late, should not read as 119 minutes.
fn rounded(span: SignedDuration) -> String {
    words::duration(span.saturating_add(span / 200))
}

/// A stamp that every poll repeats. It is judged once, so one that was in the future does not turn
/// into progress when its time comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepeatedStamp {
    written: Option<Timestamp>,
    pub time: Option<Timestamp>,
}

impl RepeatedStamp {
    /// `judge` gives the time by our clock, and is called only when the stamp has changed.
    pub fn update(&mut self, written: Option<Timestamp>, judge: impl FnOnce() -> Option<Timestamp>) {
        if std::mem::replace(&mut self.written, written) != written {
            self.time = written.and_then(|_| judge());
        }
    }
}
