//! How long one job has gone without progress, and the state that follows from that.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::Blocked;
use crate::model::clock::is_future;
use crate::model::{Cause, Confidence, Finding, Outlook, Severity, State};

#[derive(Clone, Copy)]
pub struct Clock {
    since: Timestamp,
    /// The latest grant to the job itself, and to a job ahead of it.
    own_grant: Option<Timestamp>,
    grant_ahead: Option<Timestamp>,
    /// Its place in the queue. While it pages, a replaced pod does not move this back, or those that
    /// overtake it would come to count as ahead.
    place: Option<Timestamp>,
    under_half_since: Option<Timestamp>,
    /// When it was last seen to be held back on purpose. No budget runs until then.
    held_back: Option<Timestamp>,
    /// The cause, with its budgets for `stalled` and `impossible`.
    budgets: (Cause, SignedDuration, SignedDuration),
    /// It has paged, and has made no progress since. A new cause then gets no new budget.
    is_overdue: bool,
    /// This step brought a reason to stop paging that needs no confirming: a grant, or a longer budget.
    pub is_relieved: bool,
    /// The job was already waiting when the agent started, and the cluster does not say since when (a
    /// YARN executor's ask, for example). Its budget is counted from the agent's start.
    pub wait_start_unknown: bool,
}

impl Clock {
    pub fn start(blocked: &Blocked, agent_just_started: bool, now: Timestamp) -> Self {
        let is_undated = blocked.is_under_half() || blocked.workers == 0 && blocked.finding.since.is_none();
        let unstarted = Self {
            since: now,
            own_grant: None,
            grant_ahead: None,
            place: None,
            under_half_since: None,
            held_back: None,
            budgets: (blocked.finding.cause, blocked.budget, blocked.impossible_after),
            is_overdue: false,
            is_relieved: false,
            wait_start_unknown: agent_just_started && is_undated,
        };
        unstarted.advance(blocked, false, now)
    }

    pub fn advance(self, blocked: &Blocked, was_paging: bool, now: Timestamp) -> Self {
        let past = |time: Option<Timestamp>| time.filter(|time| !is_future(*time, now));
        let place = self.place.filter(|_| was_paging).or(blocked.place);
        let ahead = blocked.grant_ahead.filter(|grant| Some(grant.asked) <= place);
        let own_grant = self.own_grant.max(past(blocked.own_grant));
        let grant_ahead = self.grant_ahead.max(past(ahead.map(|grant| grant.granted)));

        let budgets = (blocked.finding.cause, blocked.budget, blocked.impossible_after);
        let is_relieved = own_grant > self.own_grant
            || budgets.0 == self.budgets.0
                && (grant_ahead > self.grant_ahead
                    || budgets.1 > self.budgets.1
                    || budgets.2 > self.budgets.2);
        let is_held_back = blocked.excused_until == Some(Timestamp::MAX);
        Self {
            since: blocked.finding.since.map_or(self.since, |since| since.min(self.since)),
            own_grant,
            grant_ahead,
            place,
            under_half_since: blocked.is_under_half().then(|| self.under_half_since.unwrap_or(now)),
            held_back: is_held_back.then_some(now).or(self.held_back),
            budgets,
            is_overdue: was_paging && !is_relieved,
            is_relieved,
            ..self
        }
    }

    pub fn judge(&self, blocked: Blocked, now: Timestamp) -> Finding {
        let state = state_whatever_the_wait(&blocked, now).unwrap_or_else(|| self.state(&blocked, now));
        Finding { since: Some(self.since), ..with_state(blocked, state) }
    }

    fn state(&self, blocked: &Blocked, now: Timestamp) -> State {
        let lasted = |from: Timestamp, budget: SignedDuration| now.duration_since(from) >= budget;
        let progress = self.own_grant.max(self.grant_ahead);
        let free_since = self.held_back.unwrap_or(self.since);
        let quiet_since = progress.map_or(free_since, |progress| progress.max(free_since));
        let is_overdue = self.is_overdue && progress.is_none_or(|progress| lasted(progress, blocked.budget));
        // What cannot be seen may be a node on its way.
        let impossible_after = if blocked.lacks_input {
            blocked.budget.max(blocked.impossible_after)
        } else {
            blocked.impossible_after
        };
        if blocked.workers > 0 {
            // A job with far more tasks than room is under half for all of a healthy run.
            let starved = self
                .under_half_since
                .is_some_and(|from| is_overdue || lasted(from.max(quiet_since), blocked.budget));
            if starved { State::Degraded } else { State::Waiting }
        } else if blocked.is_about_to_start(now) && !is_overdue {
            State::Waiting
        } else if blocked.outlook == Outlook::Never
            && (self.is_overdue || lasted(free_since, impossible_after))
        {
            State::Impossible
        } else if is_overdue || lasted(quiet_since, blocked.budget) {
            State::Stalled
        } else {
            State::Waiting
        }
    }
}

/// The verdict for someone who has already waited: no budget applies.
pub fn judge_once(blocked: Blocked, now: Timestamp) -> Finding {
    let state = state_whatever_the_wait(&blocked, now).unwrap_or(match blocked.outlook {
        _ if blocked.workers > 0 || blocked.is_about_to_start(now) => State::Waiting,
        Outlook::Never => State::Impossible,
        Outlook::MayClear => State::Stalled,
    });
    Finding { since: blocked.finding.since.or(blocked.started), ..with_state(blocked, state) }
}

fn state_whatever_the_wait(blocked: &Blocked, now: Timestamp) -> Option<State> {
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
