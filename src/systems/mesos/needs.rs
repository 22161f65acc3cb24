//! What the operator knows and a master is never told: which frameworks want work, and how much.

use std::sync::Arc;

use serde::Deserialize;

use super::resources::gpus;
use crate::model::quantity::{self, MIB};
use crate::model::typed::Pattern;
use crate::model::{Ask, CapList, EligibilityId, Resource, Resources, SettingWriter};

/// Schedulers of long-running services, and dispatchers. Idle, they decline every offer for ever.
const SERVICES: [&str; 14] = [
    "marathon*",
    "chronos*",
    "metronome*",
    "aurora*",
    "twitterscheduler",
    "singularity*",
    "jenkins*",
    "cook*",
    "peloton*",
    "titus*",
    "storm*",
    "kubernetes*",
    "spark cluster",
    "*dispatcher",
];

pub fn is_usual_service(name: &str) -> bool {
    let name = name.to_lowercase();
    SERVICES.iter().any(|service| Pattern::from(service.to_string()).matches(&name))
}

/// What one task of a framework needs on one agent, its executor included.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Need {
    pub(super) framework: Pattern,
    #[serde(default, alias = "cpus")]
    cpu: Cores,
    #[serde(default, alias = "mem")]
    memory: Size,
    #[serde(default)]
    disk: Size,
    #[serde(default)]
    gpus: u16,
    #[serde(default)]
    ports: u16,
    /// How many tasks it should have running. It wants work for as long as it has fewer.
    pub(super) tasks: Option<u32>,
}

impl Need {
    pub fn resources(&self) -> Resources {
        Resources::from_iter([
            (Resource::Cpu, self.cpu.0),
            (Resource::Memory, self.memory.0),
            (Resource::Disk, self.disk.0),
            (Resource::Ports, self.ports.into()),
            (gpus(), self.gpus.into()),
        ])
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "f64")]
struct Cores(i64);

impl TryFrom<f64> for Cores {
    type Error = &'static str;

    fn try_from(cores: f64) -> Result<Self, Self::Error> {
        (0.0..1e6)
            .contains(&cores)
            .then(|| Self((cores * 1000.0).round() as i64))
            .ok_or("not a number of cores")
    }
}

/// `512MB` or `6GB`. As in Mesos and Spark, every unit is a power of 1024.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
struct Size(i64);

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let upper = text.replace(' ', "").to_uppercase();
        let short = upper.trim_end_matches('B').trim_end_matches('I');
        let bytes = short
            .ends_with(['M', 'G', 'T'])
            .then(|| quantity::parse(&Resource::Memory, &format!("{short}i")));
        bytes.flatten().map(Self).ok_or(format!("`{text}` is not a size with its unit, such as 512MB or 6GB"))
    }
}

/// A task's size is the framework's own setting, so fixes use Mesos's resource notation.
pub(super) struct TaskSettings;

impl SettingWriter for TaskSettings {
    fn noun(&self) -> &'static str {
        "task"
    }

    fn lower(&self, resource: &Resource, amount: i64) -> Option<String> {
        Some(match resource {
            Resource::Cpu => format!("cpus={}", resource.exported(amount)),
            Resource::Memory => format!("mem={}", amount / MIB),
            Resource::Disk => format!("disk={}", amount / MIB),
            _ => format!("{}={amount}", resource.name()),
        })
    }
}

/// For one task. Mesos counts memory and disk in whole megabytes.
pub(super) fn task_ask(size: Resources, eligibility: EligibilityId, caps: CapList) -> Ask {
    let step = Resources::from_iter([(Resource::Memory, MIB), (Resource::Disk, MIB)]);
    Ask { step, caps, ..Ask::new(size, eligibility, Arc::new(TaskSettings)) }
}
