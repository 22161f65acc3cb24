//! The master's HTTP answers, narrowed to what is used. Commands and environments are never read.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::counts::{Count, Counts};
use super::resources::{Bundle, Item, Limits};
use crate::model::{Input, Name, bounded};

/// What one poll, or a set of saved files, gave.
#[derive(Default)]
pub struct Answers {
    pub metrics: Option<Metrics>,
    pub state: State,
    /// Endpoints that failed. `state` has what they said last.
    pub unreadable: Vec<Input>,
    /// Set for a live poll: how far the master's clock is ahead, if its reply was dated.
    pub live_skew: Option<Option<jiff::SignedDuration>>,
}

/// Quotas, and which framework is in which role.
pub const ROLES: Input = Input::api("/master/roles");
/// Whose reservation the resources in use belong to.
pub const SLAVES: Input = Input::api("/master/slaves");

/// `/state-summary`, `/state`, `/slaves`, `/frameworks` or `/roles`: each has some of these.
#[derive(Default, Deserialize)]
pub struct State {
    pub slaves: Option<Vec<Agent>>,
    pub frameworks: Option<Vec<Listed>>,
    pub roles: Option<Vec<Role>>,
    /// A standby before 1.0 answers for itself, and only these two tell.
    pub pid: Option<String>,
    pub leader: Option<String>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub id: Name,
    pub hostname: Name,
    pub active: Option<bool>,
    #[serde(default)]
    pub deactivated: bool,
    pub registered_time: Option<f64>,
    pub resources: Bundle,
    /// Absent before 0.22.
    pub used_resources: Option<Bundle>,
    #[serde(default)]
    pub offered_resources: Bundle,
    #[serde(default)]
    pub reserved_resources: BTreeMap<Name, Bundle>,
    pub used_resources_full: Option<Vec<Item>>,
    #[serde(rename = "TASK_STAGING")]
    staging: Option<u32>,
    #[serde(rename = "TASK_STARTING")]
    starting: Option<u32>,
    #[serde(rename = "TASK_RUNNING")]
    running: Option<u32>,
    #[serde(rename = "TASK_KILLING")]
    killing: Option<u32>,
}

/// A framework as the master lists it.
#[derive(Deserialize)]
pub struct Listed {
    pub id: Name,
    pub name: Name,
    pub active: Option<bool>,
    pub connected: Option<bool>,
    #[serde(default)]
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub used_resources: Bundle,
    #[serde(default)]
    pub offered_resources: Bundle,
    pub user: Option<Name>,
    pub registered_time: Option<f64>,
    pub roles: Option<Vec<Name>>,
    pub role: Option<Name>,
    pub tasks: Option<Vec<Task>>,
    #[serde(default)]
    completed_tasks: Vec<Task>,
    #[serde(rename = "TASK_STAGING", default)]
    staging: u32,
    #[serde(rename = "TASK_STARTING", default)]
    starting: u32,
    #[serde(rename = "TASK_RUNNING", default)]
    running: u32,
    #[serde(rename = "TASK_FINISHED", default)]
    finished: u32,
    #[serde(rename = "TASK_FAILED", default)]
    failed: u32,
    #[serde(rename = "TASK_KILLED", default)]
    killed: u32,
    #[serde(rename = "TASK_LOST", default)]
    lost: u32,
}

#[derive(Deserialize)]
pub struct Task {
    pub slave_id: Name,
    state: Name,
    #[serde(default)]
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    timestamp: f64,
}

/// The tasks that the master remembers of a framework.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tasks {
    pub starting: u32,
    pub running: u32,
    pub finished: u32,
    pub failed: u32,
    pub other: u32,
}

#[derive(Clone, Deserialize)]
pub struct Role {
    pub name: Name,
    #[serde(default)]
    pub frameworks: Vec<Name>,
    pub quota: Option<Quota>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub guarantee: Bundle,
    pub limit: Limits,
    pub consumed: Bundle,
}

/// `/metrics/snapshot`.
#[derive(Default)]
pub struct Metrics {
    /// A busy master leaves out the gauges that it cannot work out in time, these among them.
    pub elected: Option<bool>,
    pub uptime: Option<f64>,
    /// How many frameworks there are, whoever may view them.
    pub registered: Option<u32>,
    /// Whether it has any of the keys that only a master has.
    pub is_from_a_master: bool,
    /// By id. Empty before 1.7.
    pub frameworks: BTreeMap<Name, Measured>,
}

#[derive(Default)]
pub struct Measured {
    pub name: Name,
    pub counts: Counts,
    pub revives: u64,
    pub subscribed: bool,
    /// Each role, and whether its offers are suppressed.
    pub roles: Vec<(Name, bool)>,
}

impl Agent {
    /// None where the answer does not count tasks by agent.
    pub fn live_tasks(&self) -> Option<u32> {
        let others = [self.staging, self.starting, self.killing].into_iter().flatten();
        Some(others.fold(self.running?, u32::saturating_add))
    }
}

impl Listed {
    pub fn is_connected(&self) -> bool {
        self.active != Some(false) && self.connected != Some(false)
    }

    pub fn task_counts(&self) -> Tasks {
        let Some(live) = &self.tasks else {
            return Tasks {
                starting: self.staging.saturating_add(self.starting),
                running: self.running,
                finished: self.finished,
                failed: self.failed,
                other: self.killed.saturating_add(self.lost),
            };
        };
        let mut counts = Tasks::default();
        for task in live.iter().chain(&self.completed_tasks) {
            *match &*task.state {
                "TASK_STAGING" | "TASK_STARTING" => &mut counts.starting,
                "TASK_RUNNING" => &mut counts.running,
                "TASK_FINISHED" => &mut counts.finished,
                "TASK_FAILED" => &mut counts.failed,
                _ => &mut counts.other,
            } += 1;
        }
        counts
    }
}

impl Tasks {
    pub fn live(self) -> u32 {
        self.starting.saturating_add(self.running)
    }
}

impl State {
    /// Takes in another answer. Of two lists of the same things, the later wins but loses no detail.
    pub fn merge(&mut self, later: Self) {
        if let Some(mut agents) = later.slaves {
            let mut earlier: BTreeMap<_, _> =
                self.slaves.take().into_iter().flatten().map(|agent| (agent.id.clone(), agent)).collect();
            for agent in &mut agents {
                let Some(earlier) = earlier.remove(&agent.id) else { continue };
                agent.running = agent.running.or(earlier.live_tasks());
                agent.used_resources_full = agent.used_resources_full.take().or(earlier.used_resources_full);
            }
            self.slaves = Some(agents);
        }
        if let Some(mut frameworks) = later.frameworks {
            for earlier in self.frameworks.take().into_iter().flatten() {
                let Some(listed) = frameworks.iter_mut().find(|listed| listed.id == earlier.id) else {
                    continue;
                };
                listed.registered_time = listed.registered_time.or(earlier.registered_time);
                listed.user = listed.user.take().or(earlier.user);
                listed.roles = listed.roles.take().or(earlier.roles);
            }
            self.frameworks = Some(frameworks);
        }
        self.roles = later.roles.or(self.roles.take());
        (self.pid, self.leader) = (later.pid.or(self.pid.take()), later.leader.or(self.leader.take()));
    }

    pub fn is_standby(&self) -> bool {
        self.pid.is_some() && self.pid != self.leader
    }

    /// The latest time that it mentions, in seconds.
    pub fn newest(&self) -> Option<f64> {
        let frameworks = || self.frameworks.iter().flatten();
        let tasks =
            frameworks().flat_map(|listed| listed.tasks.iter().flatten().chain(&listed.completed_tasks));
        (self.slaves.iter().flatten().filter_map(|agent| agent.registered_time))
            .chain(frameworks().filter_map(|listed| listed.registered_time))
            .chain(tasks.flat_map(|task| &task.statuses).map(|status| status.timestamp))
            .reduce(f64::max)
    }
}

impl Metrics {
    pub fn note(&mut self, key: &str, value: f64) {
        self.is_from_a_master |= key.starts_with("master/");
        match key {
            "master/elected" => self.elected = Some(value == 1.0),
            "master/uptime_secs" => self.uptime = Some(value),
            "master/frameworks_active" | "master/frameworks_inactive" => {
                self.registered = Some(self.registered.unwrap_or(0).saturating_add(value as u32));
            }
            _ => drop(self.note_framework(key, value as u64)),
        }
    }

    /// `master/frameworks/NAME/ID/offers/sent`. The name is percent-encoded; a role is not.
    fn note_framework(&mut self, key: &str, value: u64) -> Option<()> {
        let (name, rest) = key.strip_prefix("master/frameworks/")?.split_once('/')?;
        let (id, what) = rest.split_once('/')?;
        let count = match what {
            "offers/sent" => Some(Count::Sent),
            "offers/declined" => Some(Count::Declined),
            "offers/accepted" => Some(Count::Accepted),
            "offers/rescinded" => Some(Count::Rescinded),
            "operations/launch" | "operations/launch_group" => Some(Count::Launches),
            "calls/revive" | "subscribed" => None,
            // Each task is in one state, and those that have ended stay counted.
            _ if what.starts_with("tasks/") && value > 0 => Some(Count::Tasks),
            _ if what.starts_with("roles/") => None,
            _ => return None,
        };
        let measured = self.frameworks.entry(id.into()).or_insert_with(|| Measured {
            name: bounded::name(&percent_decode_str(name).collect::<Vec<_>>()),
            ..Measured::default()
        });
        match (count, what) {
            (Some(count), _) => measured.counts[count] = measured.counts[count].saturating_add(value),
            (None, "calls/revive") => measured.revives = value,
            (None, "subscribed") => measured.subscribed = value == 1,
            (None, _) => {
                let role = what.strip_prefix("roles/")?.strip_suffix("/suppressed")?;
                measured.roles.push((role.into(), value == 1));
            }
        }
        Some(())
    }
}

impl<'de> Deserialize<'de> for Metrics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Metrics;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a map of numbers")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Metrics, A::Error> {
                let mut metrics = Metrics::default();
                while let Some((key, value)) = map.next_entry::<String, Option<f64>>()? {
                    value.into_iter().for_each(|value| metrics.note(&key, value));
                }
                Ok(metrics)
            }
        }

        deserializer.deserialize_map(Entries)
    }
}

/// The master gives times in seconds.
pub fn time(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds * 1000.0) as i64).ok()
}
