//! One job's diagnosis, as the JSON API gives it.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use super::{
    AlertKey, Amounts, Cause, Confidence, Evidence, Fix, Name, NodeReport, Resource, Resources, Severity,
    State, System, words,
};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Stable while the job waits, equal on every agent, and safe in a URL.
    pub id: String,
    /// Other ids by which links may know it.
    #[serde(skip)]
    pub former_ids: Vec<String>,
    pub system: System,
    pub cause: Cause,
    pub state: State,
    pub confidence: Confidence,
    /// Set exactly while the finding should alert.
    pub severity: Option<Severity>,
    /// The alert that it had before its labels changed. Both fire for a while, so that there is no gap.
    #[serde(skip)]
    pub former_alert: Option<Box<AlertKey>>,
    /// An input that it rests on cannot be read; this is the last that was seen.
    pub stale: bool,
    /// The reason given by the ignore rule or annotation that keeps it from alerting.
    pub ignored: Option<String>,
    pub pool: Name,
    pub team: Option<Name>,
    pub job: Option<JobRef>,
    /// The job's name without its per-run suffix.
    pub workload: Name,
    pub since: Option<Timestamp>,
    pub resource: Option<Resource>,
    #[serde(skip)]
    pub shortfall: Option<Shortfall>,
    /// None where the system does not say how many it wants.
    pub workers: Option<Workers>,
    /// Set while it is only queued.
    pub queue: Option<Box<QueuePlace>>,
    /// Some of its waiting pods or asks, for searches.
    #[serde(skip)]
    pub waiting: SmallVec<[Name; 1]>,
    /// What it holds while it cannot work.
    #[serde(skip)]
    pub held_idle: Option<Box<Resources>>,
    /// Equal for findings of one report that have the same thing in their way.
    #[serde(skip)]
    pub obstacle: u64,
    #[serde(flatten)]
    pub explanation: LazyExplanation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Workers {
    pub running: u32,
    /// In all, counting those that run.
    pub wanted: u32,
    /// The fewest with which it can work.
    pub minimum: u32,
}

/// Where a job stands among those that wait for the same pool or queue.
#[derive(Clone, Debug, Serialize)]
pub struct QueuePlace {
    /// As it reads in a sentence: "queue root.etl".
    #[serde(skip)]
    pub line: Name,
    pub ahead: u32,
    /// The ids of the first few, the head first.
    pub ahead_jobs: Arc<[Name]>,
    /// An 80% interval. None where too little was seen, or the job is being overtaken.
    pub starts_between: Option<[Timestamp; 2]>,
    /// What the interval rests on, or why there is none.
    pub basis: Name,
}

impl QueuePlace {
    /// `now` is the time of the report.
    pub fn sentence(&self, now: Option<Timestamp>) -> String {
        let place = match self.ahead {
            0 => format!("It is first in {}.", self.line),
            ahead => {
                let names = words::some_of(self.ahead_jobs.iter(), ahead as usize);
                format!("It is number {} in {}, behind {names}.", ahead + 1, self.line)
            }
        };
        match self.starts_between.zip(now) {
            Some((between, now)) => {
                let [soonest, latest] = between.map(|time| words::duration(time.duration_since(now)));
                format!("{place} Four times in five, it will start in {soonest} to {latest}.")
            }
            None => place,
        }
    }
}

/// The part of a finding that only people read.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Explanation {
    pub waiting: Vec<Name>,
    pub summary: String,
    /// What one pod, container or task asks for, where that is known.
    pub asked: Option<Amounts>,
    /// How many of those could be placed now, up to the number wanted. None where no fit can be promised.
    pub fits: Option<u32>,
    /// The eligible nodes that come nearest to holding the ask, nearest first.
    pub closest: Vec<Arc<NodeReport>>,
    pub evidence: Vec<Evidence>,
    pub holders: Vec<Holder>,
    pub fixes: Vec<Fix>,
    /// A read-only command that shows the same thing.
    pub confirm: Option<String>,
}

/// With thousands of findings, few are ever read, so each is explained only when it is.
#[derive(Clone)]
pub enum LazyExplanation {
    Written(Arc<Explanation>),
    /// Keeps its whole snapshot alive.
    Deferred(Arc<dyn Fn() -> Explanation + Send + Sync>),
}

impl Explanation {
    /// The fixes to put before a person.
    pub fn sensible_fixes(&self) -> impl Iterator<Item = &Fix> {
        self.fixes.iter().filter(|fix| !fix.is_drastic)
    }
}

impl LazyExplanation {
    pub fn get(&self) -> Arc<Explanation> {
        match self {
            Self::Written(explanation) => explanation.clone(),
            Self::Deferred(write) => Arc::new(write()),
        }
    }

    /// None if reading it would mean writing it.
    pub fn if_written(&self) -> Option<&Explanation> {
        if let Self::Written(explanation) = self { Some(explanation) } else { None }
    }

    /// For a finding that will outlive its snapshot.
    pub fn written(&self) -> Self {
        Self::Written(self.get())
    }
}

impl From<Explanation> for LazyExplanation {
    fn from(explanation: Explanation) -> Self {
        Self::Written(Arc::new(explanation))
    }
}

impl Serialize for LazyExplanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl fmt::Debug for LazyExplanation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(formatter)
    }
}

impl Finding {
    /// The labels of its alert, while it should alert.
    pub fn alert(&self) -> Option<AlertKey> {
        Some(AlertKey {
            severity: self.severity?,
            system: self.system,
            pool: self.pool.clone(),
            group: self.job.as_ref().map(|job| job.group.clone()).unwrap_or_default(),
            team: self.team.clone().unwrap_or_default(),
            workload: self.workload.clone(),
            cause: self.cause,
        })
    }

    pub fn group(&self) -> &str {
        self.job.as_ref().map_or("", |job| &job.group)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct JobRef {
    pub id: Name,
    pub name: Name,
    pub group: Name,
    pub kind: Option<Name>,
}

impl JobRef {
    /// Its id if that includes its name, as `batch/reindex` does, and otherwise both.
    pub fn title(&self) -> String {
        if self.id.ends_with(&*self.name) {
            self.id.to_string()
        } else {
            format!("{} ({})", self.name, self.id)
        }
    }
}

/// The two numbers in an alert's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub resource: Resource,
    pub asked: i64,
    /// On the roomiest eligible node, or under the cap that refuses the ask.
    pub best_free: i64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Holder {
    /// The job's id.
    pub job: Name,
    pub name: Name,
    pub group: Name,
    pub user: Option<Name>,
    pub held: Amounts,
    /// When it was first granted any of that.
    pub since: Option<Timestamp>,
}

impl Holder {
    /// Whose it is and how old, so that an idle one stands out: `user alice, queue root.adhoc, for 3 days`.
    pub fn details(&self, system: System, now: Option<Timestamp>) -> Vec<String> {
        let age = now.zip(self.since).map(|(now, since)| now.duration_since(since));
        let details = [
            self.user.as_ref().map(|user| format!("user {user}")),
            (!self.group.is_empty() && self.user.as_ref() != Some(&self.group))
                .then(|| format!("{} {}", system.group_noun, self.group)),
            age.filter(|age| age.as_secs() > 0).map(|age| format!("for {}", words::duration(age))),
        ];
        details.into_iter().flatten().collect()
    }
}
