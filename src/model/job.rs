//! A job: what it holds, what it asks for, and what its own system knows to be in the way.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use smallvec::SmallVec;

use super::{
    Amounts, Ask, Blocker, CapList, Evidence, Holder, Input, JobRef, Name, PackedTime, Resources, Role,
};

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
    /// Who submitted it, where the system says.
    pub user: Option<Name>,
    pub holdings: Vec<Holding>,
    /// Running workers. The coordinator is not one.
    pub workers: u32,
    /// Their parents apply too.
    pub caps: CapList,
    /// What a queue has set aside for it under those caps, whether or not that has been placed on nodes.
    pub reservation: Option<Box<Reservation>>,
    /// The cluster itself needs it, so no fix suggests stopping it.
    pub is_infrastructure: bool,
    /// None when it waits for nothing.
    pub demand: Option<Box<Demand>>,
}

impl Job {
    pub fn reference(&self) -> JobRef {
        JobRef {
            id: self.id.clone(),
            name: self.name.clone(),
            group: self.group.clone(),
            kind: (!self.kind.is_empty()).then(|| self.kind.clone()),
        }
    }

    /// For a sentence: its id if that includes its name, as `batch/reindex` does, and otherwise its name.
    pub fn label(&self) -> &Name {
        if self.id.ends_with(&*self.name) { &self.id } else { &self.name }
    }

    /// As one of those that hold some room, of which it has `held`.
    pub fn as_holder(&self, held: &Resources) -> Holder {
        Holder {
            job: self.id.clone(),
            name: self.name.clone(),
            group: self.group.clone(),
            user: self.user.clone(),
            held: Amounts::from(held),
            since: self.holdings.iter().filter_map(|holding| holding.granted.get()).min(),
        }
    }

    /// All that it holds on nodes.
    pub fn held(&self) -> Resources {
        self.holdings.iter().map(|holding| &*holding.resources).sum()
    }

    /// Known only while it waits.
    pub fn is_gang(&self) -> bool {
        self.demand.as_ref().is_some_and(|demand| demand.scaling.is_gang())
    }

    pub fn asks(&self) -> &[Ask] {
        self.demand.as_ref().map_or(&[], |demand| &demand.asks)
    }

    /// Whether it has the workers that it needs to do anything: one, or a gang's minimum.
    pub fn is_working(&self) -> bool {
        self.workers >= self.demand.as_ref().map_or(1, |demand| demand.scaling.minimum())
    }

    /// What tells it from every other job of its system.
    pub fn key(&self) -> &Name {
        self.qualified_id.as_ref().unwrap_or(&self.id)
    }
}

#[derive(Clone, Debug)]
pub struct Holding {
    pub place: Place,
    pub resources: Arc<Resources>,
    pub role: Role,
    pub priority: i32,
    /// When it joined the queue: what was asked for earlier is ahead.
    pub asked: PackedTime,
    pub granted: PackedTime,
}

#[derive(Clone, Debug, Default)]
pub struct Reservation {
    pub resources: Resources,
    /// In its queue, which may differ from that of its pods.
    pub priority: i32,
}

/// Where a holding is, as exactly as its system says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// An index into the snapshot's nodes.
    Node(usize),
    /// Somewhere in a pool, as the workers of a YARN application are in a partition. A second pointer is half the size
    /// of a name, and there is a place for every pod.
    Pool(Arc<Name>),
    Unknown,
}

impl Place {
    pub fn pool(name: Name) -> Self {
        Self::Pool(Arc::new(name))
    }

    pub fn node(&self) -> Option<usize> {
        match self {
            Self::Node(node) => Some(*node),
            _ => None,
        }
    }
}

/// What a job needs in order to work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scaling {
    /// One worker will do, as for Spark.
    #[default]
    Elastic,
    /// Nothing happens until this many are placed, as for a PyTorchJob.
    Gang { minimum: u32 },
    /// It serves with one, but every replica is expected, as for a Deployment.
    Replicated,
}

impl Scaling {
    pub fn is_gang(self) -> bool {
        matches!(self, Self::Gang { .. })
    }

    pub fn minimum(self) -> u32 {
        match self {
            Self::Gang { minimum } => minimum.max(1),
            Self::Elastic | Self::Replicated => 1,
        }
    }
}

#[derive(Default)]
pub struct Demand {
    pub scaling: Scaling,
    /// The setting that holds a gang's minimum, where its owner states one: `spec.minAvailable`.
    pub minimum_setting: Option<&'static str>,
    /// Its distinct unmet asks, the most telling first.
    pub asks: Vec<Ask>,
    pub blockers: Vec<Blocker>,
    /// Pods or asks, by name.
    pub waiting: SmallVec<[Name; 1]>,
    /// How many more workers it wants.
    pub wanted: u32,
    /// When the ask became unmet, if the cluster says.
    pub since: Option<Timestamp>,
    /// When the job began: the earliest that `since` can be.
    pub started: Option<Timestamp>,
    /// The batch queue that it stands in, as it reads in a sentence. Without one, its group or pool is taken to be that.
    pub queue: Option<Name>,
    /// Its place in the queue, where that differs from `since`.
    pub queued: Option<Timestamp>,
    pub last_grant: Option<Timestamp>,
    /// Why the wait is expected, and until when. No deadline means for as long as it lasts.
    pub excuse: Option<(String, Option<Timestamp>)>,
    /// The steps that it has passed, as a sentence that opens its summary: "Kueue has admitted it."
    pub preamble: Option<String>,
    /// Why no verdict on it can be more than `likely`.
    pub doubt: Option<String>,
    /// Something unseen may end the wait, so it is never `impossible`.
    pub may_clear: bool,
    /// Inputs that every verdict on it needs, beside those of each blocker.
    pub rests_on: Vec<Input>,
    /// It was judged without an input that is failing, so it must not weaken an earlier verdict.
    pub lacks_input: bool,
    pub absence: Absence,
    /// It asks for nothing at this moment, but will again, as a CronJob will. It gets a finding only if that can never start.
    pub only_if_impossible: bool,
    /// What it waits for is already on its way, so no change is suggested.
    pub needs_no_fix: bool,
    pub evidence: Vec<Evidence>,
    /// Where it would run, for a job whose asks do not show that.
    pub pool: Option<Name>,
    /// What its runs or retries have in common, where that is not its name less a suffix.
    pub workload: Option<Name>,
    /// Other names and keys by which ignore rules and links may know it, such as a ReplicaSet's.
    pub former_names: Vec<Name>,
    pub former_keys: Vec<Name>,
    pub labels: Arc<[(Name, Name)]>,
    /// Labels that differ between its members, such as a pod's index, as one of them has them.
    pub member_labels: Box<[(&'static str, Name)]>,
    /// Those of its namespace, which can name its team.
    pub group_labels: Arc<[(Name, Name)]>,
    /// The reason given by its owner for not alerting.
    pub opt_out: Option<Name>,
    pub confirm: Option<String>,
}

impl Demand {
    /// A list reserves room for four at its first entry, and most of these only ever have one.
    pub fn shrink_to_fit(&mut self) {
        self.asks.shrink_to_fit();
        self.blockers.shrink_to_fit();
        self.evidence.shrink_to_fit();
        self.waiting.shrink_to_fit();
        self.former_names.shrink_to_fit();
        self.former_keys.shrink_to_fit();
    }
}

/// What it would mean if a waiting job were missing from a later snapshot.
#[derive(Clone, Copy, Default)]
pub struct Absence {
    /// The API's list of jobs may not show it while it waits, as with a controller that has no pod.
    pub may_be_unlisted: bool,
    /// Set if it can vanish and come back under the same id, as when a pod is replaced. Its alert
    /// outlasts a gap of this length, or of the policy's hold if that is longer.
    pub returns_within: Option<SignedDuration>,
    /// It comes back only after a pause of minutes, as a task that is retried does.
    pub is_retried: bool,
    /// The input that would show what became of it, were its waiting pod replaced by none.
    pub successor_shown_by: Option<Input>,
}

impl Absence {
    /// Of a job that the API does not list while it waits.
    pub fn unlisted() -> Self {
        Self { may_be_unlisted: true, ..Self::default() }
    }
}
