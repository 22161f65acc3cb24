//! What is remembered of one framework: its counts, and whether it appears to want work.

use jiff::Timestamp;

use super::answers::{Listed, Measured, Tasks};
use super::counts::{COUNTS, Count, Counts};
use super::log::Action;
use super::resources;
use crate::logline::Line;
use crate::model::bounded::Tracked;
use crate::model::clock::SourceClock;
use crate::model::{DualSourceCounter, Evidence, Name, Resource, Resources};

#[derive(Default)]
pub struct Framework {
    pub name: Option<Name>,
    pub user: Option<Name>,
    pub registered: Option<Timestamp>,
    pub removed: bool,
    pub disconnected: bool,
    pub suppressed: bool,
    /// Set while it has launched nothing since it registered or revived.
    pub wanting: Option<Wanting>,
    /// It has revived at some time, and never refused an offer: no filter keeps offers from it.
    pub takes_every_offer: bool,
    pub last_offer: Option<Timestamp>,
    pub last_refusal: Option<Timestamp>,
    pub last_launch: Option<Timestamp>,
    pub last_failure: Option<Timestamp>,
    /// Since when it has held offers without answering any.
    pub holding_since: Option<Timestamp>,
    /// When the API first listed it.
    pub first_listed: Option<Timestamp>,
    /// Events from the log that have yet to be added to the counters.
    pub logged: Counts,
    /// Offers that a master before 0.22 has had a reply to, while it is open whether a launch follows.
    replied: u64,
    /// The log has shown it from its registration on.
    whole: bool,
    counters: [DualSourceCounter; COUNTS],
    revives: Option<u64>,
    tasks: Option<Tasks>,
}

#[derive(Default)]
pub struct Wanting {
    pub since: Option<Timestamp>,
    pub revived: bool,
    /// Its start was in the log, so every offer since was too.
    pub logged_from_start: bool,
    pub by_log: Offers,
    pub by_api: Option<Offers>,
    /// Offers in the backlog, which cannot raise a finding but do rule out starvation.
    pub earlier_offers: u64,
    pub first_offer: Option<Resources>,
    pub quotes: Vec<Evidence>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Offers {
    pub sent: u64,
    /// Declined, or accepted with nothing launched.
    pub refused: u64,
}

impl Tracked for Framework {
    fn is_over(&self) -> bool {
        self.removed && self.logged == Counts::default()
    }
}

impl Framework {
    pub fn read(&mut self, action: Action, line: &mut Line) {
        let counts = u64::from(line.counts());
        match action {
            Action::Offered(offers) => {
                self.settle_reply(Count::Declined);
                self.logged[Count::Sent] += offers.min(u32::MAX.into()) * counts;
                self.last_offer = line.time();
                self.holding_since = self.holding_since.or(self.last_offer);
                (self.suppressed, self.disconnected) = (false, false);
                if let Some(wanting) = &mut self.wanting {
                    let total =
                        if line.counts() { &mut wanting.by_log.sent } else { &mut wanting.earlier_offers };
                    *total = total.saturating_add(offers);
                }
            }
            Action::Declined(offers) | Action::Accepted(offers) | Action::Replied(offers) => {
                *match action {
                    Action::Declined(_) => &mut self.logged[Count::Declined],
                    Action::Accepted(_) => &mut self.logged[Count::Accepted],
                    _ => &mut self.replied,
                } += offers * counts;
                (self.last_refusal, self.holding_since) = (line.time(), None);
                if let Some(wanting) = self.wanting.as_mut().filter(|_| line.counts()) {
                    if wanting.by_log.refused == 0 && wanting.quotes.len() < 3 {
                        wanting.quotes.push(quote(line));
                    }
                    wanting.by_log.refused += offers;
                }
            }
            Action::Launched(tasks) => {
                self.settle_reply(Count::Accepted);
                self.logged[Count::Tasks] += tasks * counts;
                self.logged[Count::Launches] += counts;
                (self.wanting, self.last_refusal, self.last_launch) = (None, None, line.time());
            }
            Action::Returned(held) => {
                let first = |wanting: &&mut Wanting| !wanting.revived && wanting.first_offer.is_none();
                if let Some(wanting) = self.wanting.as_mut().filter(first) {
                    let held = resources::from_log(&String::from_utf8_lossy(held));
                    let worth_saying =
                        |entry: &(Resource, i64)| matches!(entry.0, Resource::Cpu | Resource::Memory);
                    wanting.first_offer = Some(held.iter().filter(worth_saying).collect());
                    wanting.quotes.push(quote(line));
                }
            }
            Action::Registered { suppressed } => {
                self.suppressed |= suppressed;
                if self.last_launch.is_none() && !self.wanting.as_ref().is_some_and(|w| w.logged_from_start) {
                    self.whole = line.counts() && self.counters[0].reading().is_none();
                    self.registered = self.registered.or(line.time());
                    let by_api = self.wanting.take().and_then(|wanting| wanting.by_api);
                    self.wanting = Some(Wanting { by_api, ..Wanting::logged(line, false) });
                }
            }
            Action::Revived => {
                self.suppressed = false;
                // A framework that revives on a timer has been waiting since the first time.
                if self.wanting.is_none() {
                    self.wanting = Some(Wanting::logged(line, true));
                }
            }
            Action::Suppressed => (self.suppressed, self.wanting) = (true, None),
            Action::Connected(connected) => self.disconnected = !connected,
            Action::Removed => (self.removed, self.wanting) = (true, None),
        }
    }

    pub fn settle_reply(&mut self, as_what: Count) {
        self.logged[as_what] += std::mem::take(&mut self.replied);
    }

    /// What the log has added to the exported counters since this was last called.
    pub fn count_log(&mut self, api_leads: bool) -> Counts {
        let logged = std::mem::take(&mut self.logged);
        Counts(std::array::from_fn(|at| self.counters[at].log(logged.0[at], api_leads && !self.whole)))
    }

    /// Takes in the master's own counters. Returns what they add to the exported ones.
    pub fn measure(&mut self, measured: &Measured, adopt: bool, now: Timestamp) -> Counts {
        let first_sight = self.revives.is_none();
        let grown = |count: Count| {
            measured.counts[count].saturating_sub(self.counters[count as usize].reading().unwrap_or(0))
        };
        let (sent, launches) = (grown(Count::Sent), grown(Count::Launches));
        let refused = grown(Count::Declined).saturating_add(grown(Count::Accepted));
        let rescinded = grown(Count::Rescinded);
        let revived = self.revives.replace(measured.revives).is_some_and(|before| measured.revives > before);

        self.name.get_or_insert_with(|| measured.name.clone());
        self.suppressed = !measured.roles.is_empty() && measured.roles.iter().all(|role| role.1);
        self.takes_every_offer = measured.revives > 0 && measured.counts[Count::Declined] == 0;
        // Counters say that something happened since the last poll, and the log says when.
        let happened =
            |time: &mut Option<Timestamp>| *time = if first_sight { time.or(Some(now)) } else { Some(now) };
        if sent > 0 {
            happened(&mut self.last_offer);
        }
        if !first_sight && (refused > 0 || rescinded > 0) {
            self.holding_since = None;
        }
        if launches > 0 {
            // Both happened since the last poll, and only the log can show which came last.
            let revived_later = (revived || first_sight)
                && self.wanting.as_ref().is_some_and(|w| w.revived && w.logged_from_start);
            if !first_sight {
                self.last_launch = if revived_later { self.last_launch } else { Some(now) };
            }
            self.wanting = self.wanting.take().filter(|_| revived_later);
        } else {
            if refused > 0 {
                happened(&mut self.last_refusal);
            }
            if revived || first_sight && measured.counts[Count::Tasks] == 0 {
                let since = revived.then_some(now);
                self.wanting.get_or_insert_with(|| Wanting { since, revived, ..Wanting::default() });
            }
            if let Some(wanting) = &mut self.wanting {
                let offers = wanting.by_api.get_or_insert_default();
                // Those of the same interval as a revive may have come before it.
                if !(wanting.revived && (revived || first_sight)) {
                    offers.sent = offers.sent.saturating_add(sent);
                    offers.refused = offers.refused.saturating_add(refused);
                }
            }
        }
        if self.suppressed {
            self.wanting = None;
        }
        Counts(std::array::from_fn(|at| self.counters[at].poll(measured.counts.0[at], adopt, self.whole)))
    }

    /// Takes in its entry in the master's list, which is all that the API offers before 1.7.
    pub fn list(&mut self, listed: &Listed, clock: &mut SourceClock, now: Timestamp) {
        let tasks = listed.task_counts();
        let before = self.tasks.replace(tasks);
        self.name = Some(crate::model::bounded::name(listed.name.as_bytes()));
        self.user = listed.user.clone().or(self.user.take());
        self.registered = clock
            .past(listed.registered_time.and_then(super::answers::time), &listed.name, now)
            .or(self.registered);
        self.disconnected = !listed.is_connected();
        self.first_listed.get_or_insert(now);
        if tasks.failed > before.map_or(0, |before| before.failed) {
            self.last_failure = Some(now);
        }
        if listed.offered_resources.0.is_empty() {
            self.holding_since = None;
        } else {
            self.holding_since.get_or_insert(now);
        }
        let has_worked = tasks != Tasks::default() || !listed.used_resources.0.is_empty();
        if has_worked {
            // A new master sees an old framework register, and counts its launches from zero.
            self.wanting = self.wanting.take().filter(|wanting| wanting.revived);
        } else if before.is_none() && self.revives.is_none() && self.last_launch.is_none() && !self.suppressed
        {
            self.wanting.get_or_insert_default();
        }
        if self.revives.is_none() && before.is_some_and(|before| tasks.live() > before.live()) {
            self.last_launch = Some(now);
        }
    }

    /// The log is now a standby's, and will not say what becomes of its offers.
    pub fn lose_log(&mut self) {
        if let Some(wanting) = &mut self.wanting {
            (wanting.by_log, wanting.logged_from_start) = (Offers::default(), false);
        }
    }

    /// Another master counts from zero, except that it learns of the tasks that still run.
    pub fn fail_over(&mut self) {
        self.counters.iter_mut().for_each(DualSourceCounter::restart);
        self.counters[Count::Tasks as usize].rebase(0);
        self.revives = self.revives.map(|_| 0);
        (self.whole, self.holding_since) = (false, None);
    }
}

impl Wanting {
    fn logged(line: &mut Line, revived: bool) -> Self {
        Self {
            since: line.time(),
            revived,
            logged_from_start: true,
            quotes: vec![quote(line)],
            ..Self::default()
        }
    }

    /// By the source that has seen more.
    pub fn offers(&self) -> Offers {
        let by_api = self.by_api.unwrap_or_default();
        let refused = self.by_log.refused.max(by_api.refused);
        Offers { sent: self.by_log.sent.max(by_api.sent).max(refused), refused }
    }
}

fn quote(line: &mut Line) -> Evidence {
    line.quote(line.head.len() + "] ".len())
}
