//! What a job waits for.

use std::borrow::Cow;
use std::sync::Arc;

use super::{CapList, DomainRule, EligibilityId, Fix, JobRef, Node, Resource, Resources};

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
    /// On its way out, as a terminating pod is. It will give its room back unasked.
    Ending,
    /// Part of the node, as a DaemonSet's pod is.
    Resident,
}

/// One shape of pod, container or task that a job waits for.
#[derive(Clone)]
pub struct Ask {
    pub role: Role,
    /// As the scheduler counts it: rounded, and without resources that it ignores.
    pub resources: Resources,
    /// Grants are multiples of this; zero means any amount.
    pub step: Resources,
    /// How many are wanted.
    pub count: u32,
    /// The fewest that are of any use: 1, or all that a gang still lacks.
    pub least: u32,
    /// How many of its gang's members of this shape are placed already. An empty pool must hold those too.
    pub placed: u32,
    /// No two of them can share a node, as with a host port.
    pub one_per_node: bool,
    /// Only for a gang. With one rule the count that fits is exact; with more it is an upper bound.
    pub domain_rules: Vec<DomainRule>,
    pub priority: i32,
    pub preemption: Preemption,
    pub eligibility: EligibilityId,
    /// Their parents apply too.
    pub caps: CapList,
    /// What its caps are charged at once, where that is not `least` of these: the whole of a job that a queue
    /// admits in one piece.
    pub charge: Option<Box<Resources>>,
    /// A queue has yet to admit it. No scheduler or autoscaler has seen its pods, so the nodes decide nothing.
    pub awaits_admission: bool,
    /// Nobody has seen it made: a driver with no executor is presumed to want one of its own size. It can
    /// show a deadlock under a cap, and nothing else.
    pub is_presumed: bool,
    /// What it uses that was not evaluated. While there is any, no fit is promised.
    pub unevaluated: Vec<&'static str>,
    pub settings: Arc<dyn SettingWriter>,
}

/// Whether the scheduler would evict work of lower priority for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Preemption {
    Unknown,
    Allowed,
    Never,
}

impl Ask {
    /// For one worker, under no cap.
    pub fn new(resources: Resources, eligibility: EligibilityId, settings: Arc<dyn SettingWriter>) -> Self {
        Self {
            role: Role::Worker,
            resources,
            step: Resources::default(),
            count: 1,
            least: 1,
            placed: 0,
            one_per_node: false,
            domain_rules: Vec::new(),
            priority: 0,
            preemption: Preemption::Unknown,
            eligibility,
            caps: CapList::new(),
            charge: None,
            awaits_admission: false,
            is_presumed: false,
            unevaluated: Vec::new(),
            settings,
        }
    }

    /// How many an empty pool must hold: those that it lacks, and its gang's placed members of this shape.
    pub fn whole(&self) -> u32 {
        self.least.saturating_add(self.placed)
    }

    /// What its caps must let in at once.
    pub fn charge(&self) -> Cow<'_, Resources> {
        match (&self.charge, self.least) {
            (Some(charge), _) => Cow::Borrowed(charge),
            (None, 0 | 1) => Cow::Borrowed(&self.resources),
            (None, least) => Cow::Owned(self.resources.times(least)),
        }
    }

    /// Whether anything follows from comparing it with the nodes.
    pub fn is_for_nodes(&self) -> bool {
        !self.is_presumed && !self.awaits_admission
    }
}

/// Says a change in the words of whoever must make it.
pub trait SettingWriter: Send + Sync {
    /// What the person calls one of these: "driver", "executor", "pod".
    fn noun(&self) -> &'static str;

    /// What its coordinator is called, where that is not the system's usual word: "head".
    fn coordinator_noun(&self) -> Option<&'static str> {
        None
    }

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

    /// The command that puts an unusable node back in service, where one would.
    fn restore_node(&self, _node: &Node) -> Option<String> {
        None
    }

    /// The change to its queue that lets it in, where the limits bear on each other and must be raised together.
    fn raise_limits(&self) -> Option<Fix> {
        None
    }

    /// The repair of nodes that lets it in, where a limit is a share of the nodes that work.
    fn restore_limits(&self) -> Option<Fix> {
        None
    }

    /// What an administrator would look at next when others hold the room, such as its queue's guarantee.
    fn on_sharing(&self) -> Option<String> {
        None
    }

    /// The command that stops other jobs.
    fn stop_jobs(&self, _jobs: &[JobRef]) -> Option<String> {
        None
    }

    /// The change that keeps another job, whose workers hold `held`, from taking so much.
    fn limit_holder(&self, _holder: &JobRef, _resource: &Resource, _held: i64) -> Option<Fix> {
        None
    }

    /// The change that lets it evict work of priority `victims`. None where the scheduler would not.
    fn outrank(&self, _victims: i32) -> Option<Fix> {
        None
    }
}
