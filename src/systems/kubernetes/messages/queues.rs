//! Why a batch queue has not admitted a job, in its own words.

use std::sync::LazyLock;

use regex::Regex;

use crate::logline::pattern;
use crate::systems::kubernetes::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueRefusal {
    /// Of any queue but Kueue's.
    Quota,
    /// It asks for more than the whole limit of its KAI queue.
    LimitTooLow,
    /// KAI lets only work that can be preempted go beyond a queue's quota.
    NotPreemptible,
    /// Some flavor has the quota, and it is in use.
    KueueQuotaInUse,
    /// No flavor has that much, or the resource is not covered.
    KueueQuotaTooSmall,
    /// Every flavor has a taint or label that rules it out.
    NoFlavorMatches,
    /// No node has the labels of the topology.
    NoTopologyDomain,
    /// The quota is there, but no domain of the topology has the room.
    TopologyFull,
    /// The queue is missing or stopped, or does not select its namespace.
    Unusable,
    /// Volcano admits no more than the whole cluster has, and a fifth.
    ClusterOverused,
}

impl QueueRefusal {
    /// Whose words they are, if that is a program whose objects can be read.
    pub fn program(self) -> Option<Program> {
        match self {
            Self::Quota | Self::LimitTooLow | Self::NotPreemptible => None,
            Self::ClusterOverused => Some(Program::Volcano),
            _ => Some(Program::Kueue),
        }
    }

    pub fn is_about_topology(self) -> bool {
        matches!(self, Self::NoTopologyDomain | Self::TopologyFull)
    }
}

/// What follows Kueue's "couldn't assign flavors". Each flavor adds its own reasons, so one that is too small does
/// not prove that all are.
pub fn of_flavors(reasons: &str) -> QueueRefusal {
    static SHORT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"insufficient (unused )?quota\s+for\s+\S+\s+in\s+flavor\s+([^\s,]+)"));
    let flavors = |in_use: bool| {
        let short = SHORT.captures_iter(reasons).filter(move |found| found.get(1).is_some() == in_use);
        short.filter_map(|found| Some(found.get(2)?.as_str()))
    };
    let says = |text| reasons.contains(text);
    match () {
        () if flavors(true).any(|flavor| flavors(false).all(|small| small != flavor)) => {
            QueueRefusal::KueueQuotaInUse
        }
        () if says("no topology domains") => QueueRefusal::NoTopologyDomain,
        () if says("topology") && says("to fit") => QueueRefusal::TopologyFull,
        () if says("maximum capacity") || says("unavailable in ClusterQueue") => {
            QueueRefusal::KueueQuotaTooSmall
        }
        () if says("untolerated taint") || says("match node affinity") || says("opology") => {
            QueueRefusal::NoFlavorMatches
        }
        () => QueueRefusal::KueueQuotaInUse,
    }
}

/// Whether Volcano says of every task of a gang that it has given it no verdict.
pub fn is_wholly_undetermined(message: &str) -> bool {
    static COUNTS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"/([0-9]+) tasks in gang unschedulable.*Pending: ([0-9]+) Undetermined"));
    COUNTS.captures(message).is_some_and(|counts| counts[1] == counts[2])
}
