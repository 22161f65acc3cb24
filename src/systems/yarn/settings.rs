//! Container sizes in the settings of the program that asks for them.

use crate::model::quantity::MIB;
use crate::model::{Resource, SettingWriter, spark};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Spark,
    MapReduce,
    Tez,
    Flink,
    Other,
}

pub struct ContainerSettings {
    pub program: Program,
    pub is_master: bool,
    pub priority: Option<i64>,
    /// The scheduler raises any smaller ask to this.
    pub minimum: i64,
}

const REDUCE_PRIORITY: i64 = 10;

impl Program {
    pub fn of_type(application_type: &str) -> Self {
        match application_type.to_uppercase().as_str() {
            "SPARK" => Self::Spark,
            "MAPREDUCE" => Self::MapReduce,
            "TEZ" => Self::Tez,
            "APACHE FLINK" => Self::Flink,
            _ => Self::Other,
        }
    }
}

impl ContainerSettings {
    fn setting(&self, master: bool, resource: &Resource, amount: i64) -> Option<String> {
        let task = if self.priority == Some(REDUCE_PRIORITY) { "reduce" } else { "map" };
        let (megabytes, cores) = (amount / MIB, amount / 1000);
        Some(match (resource, self.program, master) {
            (Resource::Memory, ..) if amount < self.minimum => return None,
            (Resource::Memory, Program::Spark, _) => {
                let heap = spark::heap_within(megabytes, spark::JVM_PERCENT)?;
                let pair = |of: &str| {
                    format!("spark.{of}.memory={heap}m spark.{of}.memoryOverhead={}m", megabytes - heap)
                };
                // The master is the driver in cluster mode only, and YARN does not show the mode.
                if master { format!("{} {}", pair("driver"), pair("yarn.am")) } else { pair("executor") }
            }
            (Resource::Memory, Program::MapReduce, true) => {
                format!("yarn.app.mapreduce.am.resource.mb={megabytes}")
            }
            (Resource::Memory, Program::MapReduce, false) => {
                format!("mapreduce.{task}.memory.mb={megabytes}")
            }
            (Resource::Memory, Program::Tez, true) => format!("tez.am.resource.memory.mb={megabytes}"),
            (Resource::Memory, Program::Tez, false) => format!("tez.task.resource.memory.mb={megabytes}"),
            (Resource::Memory, Program::Flink, true) => {
                format!("jobmanager.memory.process.size={megabytes}m")
            }
            (Resource::Memory, Program::Flink, false) => {
                format!("taskmanager.memory.process.size={megabytes}m")
            }
            (Resource::Memory, Program::Other, _) => format!("memory-mb={megabytes}"),
            (Resource::Cpu, Program::Spark, true) => {
                format!("spark.driver.cores={cores} spark.yarn.am.cores={cores}")
            }
            (Resource::Cpu, Program::Spark, false) => format!("spark.executor.cores={cores}"),
            (Resource::Cpu, Program::MapReduce, true) => {
                format!("yarn.app.mapreduce.am.resource.cpu-vcores={cores}")
            }
            (Resource::Cpu, Program::MapReduce, false) => format!("mapreduce.{task}.cpu.vcores={cores}"),
            (Resource::Cpu, ..) => format!("vcores={cores}"),
            _ => format!("{}={amount}", resource.name()),
        })
    }
}

impl SettingWriter for ContainerSettings {
    fn noun(&self) -> &'static str {
        match self.program {
            _ if self.is_master => "application master",
            Program::Spark => "executor",
            _ => "container",
        }
    }

    fn lower(&self, resource: &Resource, amount: i64) -> Option<String> {
        self.setting(self.is_master, resource, amount)
    }

    fn lower_coordinator(&self, resource: &Resource, amount: i64) -> Option<String> {
        self.setting(true, resource, amount)
    }

    fn grow_node(&self, resource: &Resource, amount: i64) -> Option<String> {
        match resource {
            Resource::Memory => Some(format!("yarn.nodemanager.resource.memory-mb={}", amount / MIB)),
            Resource::Cpu => Some(format!("yarn.nodemanager.resource.cpu-vcores={}", amount / 1000)),
            _ => None,
        }
    }
}
