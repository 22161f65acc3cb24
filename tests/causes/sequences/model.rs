//! What the agent must and must not say, given what is really so.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::world::{Fault, Obstacle, TICK, World};

pub const CONFIG: &str = "policy: {budgets: [{after: 5m}]}";
const BUDGET: SignedDuration = SignedDuration::from_mins(5);
/// The budget of a job that can never start, which is the shortest.
const SHORTEST_BUDGET: SignedDuration = SignedDuration::from_mins(2);
/// A new master is not believed for this long.
const AFTER_FAILOVER: SignedDuration = SignedDuration::from_mins(1);
/// Of unbroken sight, from the end of a stall: one hold for a last change of cause, one for the job's
/// absence, and a tick.
const RESOLVES_WITHIN: SignedDuration = SignedDuration::from_secs(135);

/// What the agent says at one moment.
pub struct Said {
    pub is_clear: bool,
    /// The jobs that have an alert.
    pub paging: BTreeSet<String>,
}

#[derive(Default)]
pub struct Model {
    /// The waiting job, and since when the agent can know that it waits.
    known_wait: Option<(String, Timestamp)>,
    /// The job that has paged in its present stall.
    paged: Option<String>,
    /// When each job was last stalled.
    last_stalled: BTreeMap<String, Timestamp>,
    last_blind: Option<Timestamp>,
    paging: BTreeSet<String>,
    /// Ticks at which a stall was past its budget, and at which an alert ended.
    pub overdue: u32,
    pub resolved: u32,
}

impl Model {
    pub fn check(&mut self, world: &World, said: Said) -> Result<(), String> {
        let now = world.now;
        let is_blind = world.faults.iter().any(|fault| *fault != Fault::Log)
            || world.failed_over.is_some_and(|at| now < at + AFTER_FAILOVER);
        self.last_blind = is_blind.then_some(now).or(self.last_blind);
        self.follow_wait(world);
        let stalled = world.stalled().map(|job| &job.name);
        self.last_stalled.extend(stalled.map(|name| (name.clone(), now)));
        self.paged.take_if(|paged| Some(&*paged) != stalled);

        if let Some(name) = stalled {
            let is_paging = said.paging.contains(name);
            if self.paged.is_some() && !is_paging {
                return Err(format!("the alert for {name} ended while it was stalled"));
            }
            if self.is_overdue(world) {
                self.overdue += 1;
                if said.is_clear || !is_blind && !is_paging {
                    return Err(format!("{name} is past its budget, and nothing says so"));
                }
            }
            // An alert that is left from an earlier stall may still end.
            if is_paging && (!self.paging.contains(name) || self.is_overdue(world) && !is_blind) {
                self.paged = Some(name.clone());
            }
        }
        for name in said.paging.difference(&self.paging) {
            if Some(name) != stalled
                || world.stalled().is_some_and(|job| now < job.submitted + SHORTEST_BUDGET)
            {
                return Err(format!("{name} paged, though it is healthy"));
            }
        }
        let has_seen_since =
            |time: Timestamp| now >= self.last_blind.unwrap_or(time).max(time) + RESOLVES_WITHIN;
        if let Some(name) = said.paging.iter().find(|name| has_seen_since(self.last_stalled[*name])) {
            return Err(format!("{name} still pages {RESOLVES_WITHIN:#} after its stall"));
        }
        let is_calm =
            world.faults.is_empty() && !is_blind && self.last_stalled.values().all(|at| has_seen_since(*at));
        if is_calm && !said.is_clear {
            return Err("all is well and readable, but the verdict is not clear".into());
        }
        self.resolved += self.paging.difference(&said.paging).count() as u32;
        self.paging = said.paging;
        Ok(())
    }

    /// The agent cannot know of a pod that came and went while it was not looking.
    fn follow_wait(&mut self, world: &World) {
        let Some(job) = world.waiting() else { return self.known_wait = None };
        let by_quota = world.obstacle == Some(Obstacle::Quota);
        let shown_since = job.refused.filter(|_| by_quota).map_or(job.pod_created, |refused| refused.0);
        let is_shown =
            !world.has(Fault::Api) && if by_quota { !world.has(Fault::Events) } else { world.has_pod() };
        self.known_wait.take_if(|known| known.0 != job.name);
        if is_shown {
            self.known_wait.get_or_insert((job.name.clone(), shown_since));
        }
    }

    /// Between two pods, a job that has yet to page does not wait for anything.
    fn is_overdue(&self, world: &World) -> bool {
        let is_between_pods = !world.has_pod() && world.obstacle != Some(Obstacle::Quota);
        let quiet_since = self.known_wait.as_ref().map(|known| known.1.max(world.last_turn));
        !is_between_pods && quiet_since.is_some_and(|since| world.now >= since + BUDGET + TICK)
    }
}
