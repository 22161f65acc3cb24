//! What is really so in a simulated cluster, and the changes that can befall it.

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;

use crate::watch::at;

pub const TICK: SignedDuration = SignedDuration::from_secs(15);
/// How often a draining queue starts a job.
const TURN: SignedDuration = SignedDuration::from_mins(2);
/// A new master lists nothing for this long.
const EMPTY_AFTER_FAILOVER: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Full,
    Fragmented,
    SmallNodes,
    /// On Kubernetes the job then has no pod, and only events show it.
    Quota,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Api,
    Events,
    Quotas,
    Log,
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// Submits a job if none waits. Otherwise its queue stops, or its cause changes.
    Stall(Obstacle),
    /// Submits a job if none waits. The jobs ahead of it then start in turn.
    Drain,
    Start,
    Delete,
    /// The job's pod is deleted, and another is created so many ticks later.
    ReplacePod(i32),
    Fail(Fault),
    Recover(Fault),
    RecoverAll,
    FailOver,
    /// Something that already runs shows a start so many minutes from now.
    FutureStamp(i64),
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    pub submitted: Timestamp,
    pub pod_created: Timestamp,
    /// When a quota first and last refused it.
    pub refused: Option<(Timestamp, Timestamp)>,
    pub started: Option<Timestamp>,
}

#[derive(Debug)]
pub struct World {
    pub now: Timestamp,
    /// How far the master's clock is ahead of the agent's.
    pub skew: SignedDuration,
    pub job: Option<Job>,
    /// None while the queue drains.
    pub obstacle: Option<Obstacle>,
    /// When a job ahead in the queue last started.
    pub last_turn: Timestamp,
    pub future_stamp: Option<Timestamp>,
    pub faults: Vec<Fault>,
    pub failed_over: Option<Timestamp>,
    submissions: u32,
}

impl World {
    pub fn new(skew: SignedDuration) -> Self {
        Self {
            now: at(0),
            skew,
            job: None,
            obstacle: None,
            last_turn: at(0),
            future_stamp: None,
            faults: Vec::new(),
            failed_over: None,
            submissions: 0,
        }
    }

    pub fn waiting(&self) -> Option<&Job> {
        self.job.as_ref().filter(|job| job.started.is_none())
    }

    pub fn stalled(&self) -> Option<&Job> {
        self.waiting().filter(|_| self.obstacle.is_some())
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    pub fn has_pod(&self) -> bool {
        self.obstacle != Some(Obstacle::Quota)
            && self.job.as_ref().is_some_and(|job| job.pod_created <= self.now)
    }

    pub fn master_is_empty(&self) -> bool {
        self.failed_over.is_some_and(|at| self.now < at + EMPTY_AFTER_FAILOVER)
    }

    /// A time as the master writes it.
    pub fn stamp(&self, time: Timestamp) -> Timestamp {
        time + self.skew
    }

    pub fn tick(&mut self) {
        self.now += TICK;
        self.take_turn();
        if let (Some(job), Some(Obstacle::Quota)) = (&mut self.job, self.obstacle) {
            job.refused = job.refused.map(|(first, _)| (first, self.now));
        }
    }

    pub fn apply(&mut self, change: Change) {
        let now = self.now;
        match change {
            Change::Stall(obstacle) => self.wait_behind(Some(obstacle)),
            Change::Drain => self.wait_behind(None),
            Change::Start if self.waiting().is_some() => {
                self.wait_behind(None);
                let job = self.job.as_mut().unwrap();
                (job.pod_created, job.started) = (job.pod_created.min(now), Some(now));
            }
            Change::Delete => (self.job, self.obstacle) = (None, None),
            // Only a pod that has been there for a while is replaced, or the job would have none for minutes.
            Change::ReplacePod(ticks) if self.waiting().is_some_and(|job| job.pod_created < now) => {
                self.job.as_mut().unwrap().pod_created = now + TICK * ticks;
            }
            Change::Fail(fault) => self.faults.push(fault),
            Change::Recover(fault) => self.faults.retain(|each| *each != fault),
            Change::RecoverAll => self.faults.clear(),
            Change::FailOver => self.failed_over = Some(now),
            // A stamp that is first seen after its time has come cannot be told from a true one.
            Change::FutureStamp(minutes) if !self.has(Fault::Api) && !self.master_is_empty() => {
                self.future_stamp = Some(now + SignedDuration::from_mins(minutes));
            }
            Change::Start | Change::ReplacePod(_) | Change::FutureStamp(_) => {}
        }
        self.take_turn();
    }

    fn take_turn(&mut self) {
        if self.obstacle.is_none() && self.now >= self.last_turn + TURN {
            self.last_turn = self.now;
        }
    }

    fn wait_behind(&mut self, obstacle: Option<Obstacle>) {
        let now = self.now;
        if self.waiting().is_none() {
            self.submissions += 1;
            let name = format!("job{}", self.submissions);
            self.job = Some(Job { name, submitted: now, pod_created: now, refused: None, started: None });
        }
        let (job, before) = (self.job.as_mut().unwrap(), std::mem::replace(&mut self.obstacle, obstacle));
        match (before == Some(Obstacle::Quota), obstacle == Some(Obstacle::Quota)) {
            (false, true) => job.refused = Some((now, now)),
            (true, false) => job.pod_created = now,
            _ => {}
        }
        if obstacle.is_none() {
            self.last_turn = now;
        }
    }
}

/// Changes, each with the number of ticks until the next. Short waits make causes flap.
pub fn sequences(obstacles: &'static [Obstacle]) -> impl Strategy<Value = Vec<(Change, u32)>> {
    let fault = || prop::sample::select(&[Fault::Api, Fault::Events, Fault::Quotas, Fault::Log][..]);
    let stall = match obstacles {
        [] => Just(Change::Drain).boxed(),
        _ => prop::sample::select(obstacles).prop_map(Change::Stall).boxed(),
    };
    let change = prop_oneof![
        8 => stall,
        1 => Just(Change::Drain),
        1 => Just(Change::Start),
        1 => Just(Change::Delete),
        3 => (0..3).prop_map(Change::ReplacePod),
        4 => fault().prop_map(Change::Fail),
        2 => fault().prop_map(Change::Recover),
        3 => Just(Change::RecoverAll),
        1 => Just(Change::FailOver),
        2 => prop_oneof![1..5i64, Just(120)].prop_map(Change::FutureStamp),
    ];
    prop::collection::vec((change, prop_oneof![1..4u32, 1..30u32]), 1..25)
}
