//! The master's `/json/`. Memory is in MB, and times in milliseconds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::lenient::{Number, Text};
use crate::model::quantity::MIB;
use crate::model::{Node, NodeState, Resource, Resources, bounded, default_pool};

#[derive(Deserialize)]
pub struct Answer {
    /// `spark://host:7077`.
    #[serde(default)]
    pub url: Text,
    pub status: Text,
    pub workers: Vec<Worker>,
    pub activeapps: Vec<App>,
    #[serde(default)]
    pub completedapps: Vec<App>,
    #[serde(default)]
    pub activedrivers: Vec<Driver>,
}

#[derive(Deserialize)]
pub struct Worker {
    pub id: Text,
    host: Text,
    port: Text,
    state: Text,
    cores: i32,
    coresused: i32,
    memory: i32,
    memoryused: i32,
    #[serde(default)]
    resources: Devices,
    #[serde(default)]
    resourcesused: Devices,
    #[serde(default)]
    lastheartbeat: Number,
}

#[derive(Deserialize)]
pub struct App {
    pub id: Text,
    pub name: Text,
    #[serde(default)]
    pub user: Text,
    /// WAITING until its first executor, and then RUNNING even when it has none.
    pub state: Text,
    /// Granted, not asked for.
    pub cores: u32,
    /// Its name since 3.1. Later releases write both.
    memoryperexecutor: Option<i32>,
    memoryperslave: Option<i32>,
    resourcesperexecutor: Option<Vec<Requirement>>,
    resourcesperslave: Option<Vec<Requirement>>,
    starttime: Number,
    #[serde(default)]
    duration: Number,
}

/// A driver in cluster mode. Nothing says which application is its own.
#[derive(Deserialize)]
pub struct Driver {
    pub id: Text,
    state: Text,
    cores: i32,
    memory: i32,
    /// Those that it was given, so none while it waits.
    #[serde(default)]
    resources: Devices,
    /// When it was submitted.
    starttime: Number,
    #[serde(default)]
    pub worker: Text,
    #[serde(default)]
    pub mainclass: Text,
}

/// `{"gpu": {"name": "gpu", "addresses": ["0", "1"]}}`.
type Devices = BTreeMap<String, Addresses>;

#[derive(Deserialize)]
struct Addresses {
    addresses: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Requirement {
    name: Text,
    amount: u32,
}

pub fn size(cores: i64, megabytes: i64) -> Resources {
    let amounts =
        [(Resource::Cpu, cores.saturating_mul(1000)), (Resource::Memory, megabytes.saturating_mul(MIB))];
    amounts.into_iter().map(|(resource, amount)| (resource, amount.max(0))).collect()
}

fn with_devices(cores: i32, megabytes: i32, devices: &Devices) -> Resources {
    devices.iter().fold(size(cores.into(), megabytes.into()), |total, (name, held)| {
        total.with(&device(name), held.addresses.len() as i64)
    })
}

fn device(name: &str) -> Resource {
    Resource::Extended(bounded::name(name.as_bytes()))
}

impl Answer {
    /// A standby answers with empty lists, and a master that is recovering with partial ones.
    pub fn leads(&self) -> bool {
        &*self.status == "ALIVE"
    }

    /// About when it was written.
    pub fn newest(&self) -> Option<Timestamp> {
        let of_apps =
            self.activeapps.iter().map(|app| Number(Some(app.starttime.0? + app.duration.0?)).time());
        of_apps.chain(self.workers.iter().map(|worker| worker.lastheartbeat.time())).max().flatten()
    }
}

impl Worker {
    pub fn node(&self) -> Node {
        Node {
            name: bounded::name(format!("{}:{}", &*self.host, &*self.port).as_bytes()),
            pool: default_pool(),
            problem: match &*self.state {
                "ALIVE" => None,
                "DECOMMISSIONED" => Some(NodeState::Decommissioned),
                // A recovering master has yet to hear from it.
                "UNKNOWN" => Some(NodeState::Starting),
                _ => Some(NodeState::Lost),
            }
            .map(|state| state.because(bounded::name(self.state.as_bytes()))),
            allocatable: with_devices(self.cores, self.memory, &self.resources),
            held: with_devices(self.coresused, self.memoryused, &self.resourcesused),
            ..Node::default()
        }
    }
}

impl App {
    pub fn registered(&self) -> Option<Timestamp> {
        self.starttime.time()
    }

    /// One executor's memory and devices. Spark adds no overhead here.
    pub fn executor_without_cores(&self) -> Resources {
        let memory = size(0, self.memoryperexecutor.or(self.memoryperslave).unwrap_or(0).into());
        let devices = self.resourcesperexecutor.iter().chain(&self.resourcesperslave).flatten();
        devices.fold(memory, |total, each| total.with(&device(&each.name), each.amount.into()))
    }
}

impl Driver {
    /// A supervised driver is RELAUNCHING while it waits for another worker.
    pub fn waits(&self) -> bool {
        matches!(&*self.state, "SUBMITTED" | "RELAUNCHING")
    }

    pub fn submitted(&self) -> Option<Timestamp> {
        self.starttime.time()
    }

    pub fn size(&self) -> Resources {
        with_devices(self.cores, self.memory, &self.resources)
    }
}
