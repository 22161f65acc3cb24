//! The clocks: how long each job has gone without progress, and so whether it should alert.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::Blocked;
use super::policy::Policy;
use crate::model::{Cause, Confidence, Finding, Name, Outlook, Severity, SourceKind, State};

/// One system's findings, and what must be remembered to make the next ones.
#[derive(Default)]
pub struct Clocks {
    entries: BTreeMap<String, Entry>,
    /// When every source was first readable.
    first_sight: Option<Timestamp>,
    settled: bool,
}

/// What could not be seen this time.
#[derive(Default)]
pub struct Visibility<'a> {
    pub down: Vec<SourceKind>,
    pub hidden: &'a [Name],
    pub failed_over: Option<Timestamp>,
}

#[derive(Clone)]
struct Entry {
    finding: Finding,
    origin: SourceKind,
    since: Timestamp,
    progress: Option<Timestamp>,
    under_half_since: Option<Timestamp>,
    /// When it was last seen to be held back on purpose. No clock runs until then.
    held_back: Option<Timestamp>,
    /// Since when the cause has been other than the one reported.
    disputed_since: Option<Timestamp>,
    /// Kept for a moment, unreported, so that replacing a pod does not restart the clock.
    gone_since: Option<Timestamp>,
    /// It has a clock that could run out, but that began only when the agent first looked.
    undated: bool,
}

impl Clocks {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.entries.values().filter(|entry| entry.gone_since.is_none()).map(|entry| &entry.finding)
    }

    /// Whether a missing alert means resolved, and not that this agent has yet to find it again.
    pub fn settled(&self) -> bool {
        self.settled
    }
}

pub fn track(
    previous: Clocks,
    blocked: Vec<Blocked>,
    view: &Visibility,
    policy: &Policy,
    now: Timestamp,
) -> Clocks {
    let hold = policy.hold();
    let held = |since: Timestamp| now.duration_since(since) < hold;
    let recovering = view.failed_over.is_some_and(held);
    let seeing = view.down.is_empty() && !recovering;
    let first_sight = previous.first_sight.or(seeing.then_some(now));
    let unseen = |entry: &Entry| {
        let hidden = entry.finding.job.as_ref().is_some_and(|job| view.hidden.contains(&job.id));
        entry.gone_since.is_none() && (recovering || hidden || view.down.contains(&entry.origin))
    };

    let (frozen, mut earlier): (BTreeMap<_, _>, BTreeMap<_, _>) =
        previous.entries.into_iter().partition(|(_, entry)| unseen(entry));
    let mut entries = frozen;
    entries.values_mut().for_each(|entry| entry.finding.stale = true);
    for blocked in blocked {
        let id = blocked.finding.id.clone();
        let just_started = first_sight.is_none_or(held);
        entries
            .entry(id)
            .or_insert_with_key(|id| advance(earlier.remove(id), blocked, policy, just_started, now));
    }
    for (id, mut entry) in earlier {
        if held(*entry.gone_since.get_or_insert(now)) {
            entries.insert(id, entry);
        }
    }

    let pending =
        |entry: &Entry| entry.undated && entry.gone_since.is_none() && entry.finding.state == State::Waiting;
    // A cluster that always has such jobs must not keep old alerts alive for ever.
    let catching_up =
        first_sight.is_some_and(|first| now.duration_since(first) < policy.longest_budget() + hold);
    let settled = seeing && !first_sight.is_some_and(held) && !(catching_up && entries.values().any(pending));
    Clocks { entries, first_sight, settled }
}

fn advance(
    earlier: Option<Entry>,
    blocked: Blocked,
    policy: &Policy,
    just_started: bool,
    now: Timestamp,
) -> Entry {
    let dated = blocked.finding.since.map(|since| since.min(now));
    let since = dated.into_iter().chain(earlier.as_ref().map(|entry| entry.since)).min().unwrap_or(now);
    let progress = blocked.progress.max(earlier.as_ref().and_then(|entry| entry.progress));
    let under_half = blocked.workers > 0 && blocked.workers < blocked.wanted;
    let under_half_since =
        under_half.then(|| earlier.as_ref().and_then(|entry| entry.under_half_since).unwrap_or(now));
    let lasted = |from: Timestamp, budget: SignedDuration| now.duration_since(from) >= budget;
    let is_held_back = blocked.excused_until == Some(Timestamp::MAX);
    let held_back = is_held_back.then_some(now).or(earlier.as_ref().and_then(|entry| entry.held_back));
    let free_since = held_back.unwrap_or(since);
    let quiet_since = progress.map_or(free_since, |progress| progress.max(free_since));

    let state = match unclocked_state(&blocked, now) {
        Some(state) => state,
        None if blocked.workers > 0 => {
            // A job with far more tasks than room is under half for all of a healthy run.
            let overdue = under_half_since.is_some_and(|from| lasted(from.max(quiet_since), blocked.budget));
            if overdue { State::Degraded } else { State::Waiting }
        }
        None if blocked.outlook == Outlook::Never && lasted(free_since, blocked.impossible_after) => {
            State::Impossible
        }
        None if lasted(quiet_since, blocked.budget) => State::Stalled,
        None => State::Waiting,
    };
    let undated = match &earlier {
        Some(entry) => entry.undated,
        None => just_started && (under_half || blocked.workers == 0 && dated.is_none()),
    };
    let origin = blocked.origin;
    let mut entry = Entry {
        finding: Finding { since: Some(since), ..with_state(blocked, state) },
        origin,
        since,
        progress,
        under_half_since,
        held_back,
        disputed_since: None,
        gone_since: None,
        undated,
    };
    // An alert is named for its cause, so a passing change of cause must not open or close one.
    if let Some(earlier) = earlier.filter(|earlier| earlier.gone_since.is_none())
        && earlier.finding.cause != entry.finding.cause
        && entry.finding.severity.is_some()
    {
        let disputed_since = earlier.disputed_since.unwrap_or(now);
        if !lasted(disputed_since, policy.hold()) {
            entry.finding = Finding { stale: false, ..earlier.finding };
            (entry.origin, entry.disputed_since) = (earlier.origin, Some(disputed_since));
        }
    }
    entry
}

/// The verdict for someone who has already waited: no budget applies.
pub fn judge_once(blocked: Blocked, now: Timestamp) -> Finding {
    let state = unclocked_state(&blocked, now).unwrap_or(match blocked.outlook {
        _ if blocked.workers > 0 => State::Waiting,
        Outlook::Never => State::Impossible,
        Outlook::MayClear => State::Stalled,
    });
    Finding { since: blocked.finding.since.or(blocked.started), ..with_state(blocked, state) }
}

fn unclocked_state(blocked: &Blocked, now: Timestamp) -> Option<State> {
    match blocked.finding.cause {
        Cause::OverAllocation => Some(State::Degraded),
        cause if !cause.can_alert() => Some(State::Waiting),
        _ => blocked.excused_until.filter(|until| now < *until).map(|_| State::Waiting),
    }
}

fn with_state(blocked: Blocked, state: State) -> Finding {
    let finding = blocked.finding;
    let severity = match (state, finding.confidence) {
        _ if finding.ignored.is_some() => None,
        (State::Waiting, _) => None,
        (State::Stalled | State::Impossible, Confidence::Proven) => {
            blocked.severity.or(Some(Severity::Critical))
        }
        _ => blocked.severity.or(Some(Severity::Warning)),
    };
    Finding { state, severity, ..finding }
}
