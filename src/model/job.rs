//! A job: what it holds, what it asks for, and what its own system knows to be in the way.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Cause, Confidence, Evidence, Fix, Input, Name, Resource, Resources, Shortfall};

#[derive(Default)]
pub struct Job {
    /// Empty when the input names no job.
    pub id: Name,
    /// Set where jobs of two kinds can have the same id: `etl/nightly/StatefulSet`.
    pub qualified_id: Option<Name>,
    /// `Deployment`, `SPARK`, `Framework` and so on. Empty if unknown.
    pub kind: Name,
    pub name: Name,
    pub group: Name,
    pub holdings: Vec<Holding>,
    /// Running workers. The coordinator is not one.
    pub workers: u32,
    /// Indexes into the snapshot's caps.
    pub caps: Vec<usize>,
    /// None when it waits for nothing.
    pub demand: Option<Box<Demand>>,
}

impl Job {
    /// What tells it from every other job of its system.
    pub fn key(&self) -> &Name {
        self.qualified_id.as_ref().unwrap_or(&self.id)
    }
}

#[derive(Clone, Debug)]
pub struct Holding {
    pub place: Place,
    pub resources: Resources,
    pub role: Role,
    /// When it joined the queue: what was asked for earlier is ahead.
    pub asked: Option<Timestamp>,
    pub granted: Option<Timestamp>,
}

/// Where a holding is, as exactly as its system says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// An index into the snapshot's nodes.
    Node(usize),
    /// Somewhere in a pool, as the workers of a YARN application are in a partition.
    Pool(Name),
    Unknown,
}

impl Place {
    pub fn node(&self) -> Option<usize> {
        match self {
            Self::Node(node) => Some(*node),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// A driver or application master: it cannot finish without workers.
    Coordinator,
    /// Waits for other jobs that it has submitted, as Oozie's launchers do.
    Launcher,
    #[default]
    Worker,
    /// A worker that is not expected to finish.
    Service,
    /// Part of the node, as a DaemonSet's pod is.
    Resident,
}

#[derive(Default)]
pub struct Demand {
    /// Its distinct unmet asks, the most telling first.
    pub asks: Vec<Ask>,
    pub blockers: Vec<Blocker>,
    /// Pods or asks, by name.
    pub waiting: Vec<Name>,
    /// How many more workers it wants.
    pub wanted: u32,
    /// When the ask became unmet, if the cluster says.
    pub since: Option<Timestamp>,
    /// When the job began: the earliest that `since` can be.
    pub started: Option<Timestamp>,
    /// Its place in the queue, where that differs from `since`.
    pub queued: Option<Timestamp>,
    pub last_grant: Option<Timestamp>,
    /// Why the wait is expected, and until when. No deadline means for as long as it lasts.
    pub excuse: Option<(String, Option<Timestamp>)>,
    /// Why no verdict on it can be more than `likely`.
    pub doubt: Option<String>,
    /// Something unseen may end the wait, so it is never `impossible`.
    pub may_clear: bool,
    /// Inputs that every verdict on it needs, beside those of each blocker.
    pub rests_on: Vec<Input>,
    /// It was judged without an input that is failing, so it must not weaken an earlier verdict.
    pub lacks_input: bool,
    /// The API's list of jobs may not show it while it waits, as with a controller that has no pod.
    pub may_be_unlisted: bool,
    /// Set if it can vanish and come back under the same id, as when a pod is replaced. Its alert
    /// outlasts a gap of this length, or of the policy's hold if that is longer.
    pub returns_within: Option<SignedDuration>,
    pub evidence: Vec<Evidence>,
    /// Where it would run, for a job whose asks do not show that.
    pub pool: Option<Name>,
    pub user: Option<Name>,
    pub labels: Vec<(Name, Name)>,
    /// The reason given by its owner for not alerting.
    pub opt_out: Option<Name>,
    pub confirm: Option<String>,
}

/// One shape of pod, container or task that a job waits for.
pub struct Ask {
    pub role: Role,
    /// As the scheduler counts it: rounded, and without resources that it ignores.
    pub resources: Resources,
    /// Grants are multiples of this; zero means any amount.
    pub step: Resources,
    pub eligibility: Arc<Eligibility>,
    /// Indexes into the snapshot's caps.
    pub caps: Vec<usize>,
    /// What it uses that was not evaluated. While there is any, no fit is promised.
    pub unevaluated: Vec<&'static str>,
    pub terms: Arc<dyn Terms>,
}

/// Which nodes an ask may use.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Eligibility {
    pub nodes: Vec<usize>,
    /// Nodes that it could use if they were healthy.
    pub unusable: Vec<usize>,
    /// Why the rest are barred, and how many for each reason.
    pub barred: Vec<(String, usize)>,
    /// Some are barred only by what now runs on them, as with a host port in use.
    pub may_change: bool,
    /// Free room that is spoken for, by node: a nominated pod's, or another role's. Sorted.
    pub withheld: Vec<(usize, Resources)>,
}

/// Says a change in the words of whoever must make it.
pub trait Terms: Send + Sync {
    /// What the person calls one of these: "driver", "executor", "pod".
    fn noun(&self) -> &'static str;

    /// The setting that makes the effective request at most `amount`. None if nothing can.
    fn lower(&self, resource: &Resource, amount: i64) -> Option<String>;

    /// The same for the coordinator of the job that asks.
    fn lower_coordinator(&self, _resource: &Resource, _amount: i64) -> Option<String> {
        None
    }

    /// The setting that gives a node `amount`, where a node's size is a setting.
    fn grow_node(&self, _resource: &Resource, _amount: i64) -> Option<String> {
        None
    }
}

/// One thing in a job's way.
#[derive(Clone, Debug)]
pub struct Blocker {
    pub cause: Cause,
    pub confidence: Confidence,
    pub outlook: Outlook,
    /// The inputs without which it cannot be seen.
    pub rests_on: Vec<Input>,
    pub resource: Option<Resource>,
    pub shortfall: Option<Shortfall>,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    /// Indexes into the snapshot's jobs, each with what it holds of the room in question.
    pub holders: Vec<(usize, Resources)>,
    /// Nodes that show it, for a job whose ask is not known.
    pub nodes: Vec<usize>,
    pub fixes: Vec<Fix>,
}

impl Blocker {
    pub fn new(cause: Cause, confidence: Confidence, summary: impl Into<String>) -> Self {
        Self {
            cause,
            confidence,
            outlook: Outlook::MayClear,
            rests_on: vec![Input::API],
            resource: None,
            shortfall: None,
            summary: summary.into(),
            evidence: Vec::new(),
            holders: Vec::new(),
            nodes: Vec::new(),
            fixes: Vec::new(),
        }
    }

    pub fn impossible(self) -> Self {
        Self { outlook: Outlook::Never, ..self }
    }

    pub fn resting_on(self, inputs: impl IntoIterator<Item = Input>) -> Self {
        Self { rests_on: inputs.into_iter().collect(), ..self }
    }

    pub fn about(self, resource: Resource) -> Self {
        Self { resource: Some(resource), ..self }
    }

    pub fn short(self, resource: &Resource, asked: i64, best_free: i64) -> Self {
        let shortfall = Shortfall { resource: resource.clone(), asked, best_free: best_free.max(0) };
        Self { shortfall: Some(shortfall), ..self.about(resource.clone()) }
    }

    pub fn fix(mut self, fix: Fix) -> Self {
        self.fixes.push(fix);
        self
    }

    pub fn advise(self, text: impl Into<String>) -> Self {
        self.fix(Fix::advice(text))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    MayClear,
    /// Waiting cannot help.
    Never,
}
