//! Joins what was found on each system into one report, with its verdict.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::model::{
    Amounts, Finding, Node, NodeReport, Report, Sight, Snapshot, SourceReport, State, Verdict,
};

pub struct SystemReport<'a> {
    pub snapshot: &'a Snapshot,
    pub findings: Vec<Finding>,
    pub sources: Vec<SourceReport>,
    pub settled: bool,
}

pub fn assemble(systems: Vec<SystemReport>, time: Option<Timestamp>) -> Report {
    let mut report = Report { time, ..Report::default() };
    let mut blind = systems.is_empty();
    for SystemReport { snapshot, findings, sources, settled } in systems {
        blind |= !snapshot.blind_spots.is_empty() || sources.iter().any(|source| !source.up);
        blind |= findings.iter().any(|finding| finding.stale);
        report.findings.extend(findings);
        report.nodes.extend(snapshot.nodes.iter().map(|each| node(snapshot, each)));
        report.sources.extend(sources);
        report.missing.extend(snapshot.blind_spots.iter().chain(&snapshot.caveats).cloned());
        report.settled.insert(snapshot.system, settled);
    }
    report.findings.sort_by_cached_key(|finding| {
        let stuck = finding.state.min(State::Stalled);
        (finding.ignored.is_some(), Reverse((stuck, finding.confidence)), finding.since, finding.id.clone())
    });
    let counted = report.findings.iter().filter(|finding| finding.ignored.is_none());
    report.verdict = match counted.map(|finding| finding.state).max() {
        Some(State::Stalled | State::Impossible) => Verdict::Stuck,
        Some(State::Degraded) => Verdict::Degraded,
        _ if blind => Verdict::CannotTell,
        _ => Verdict::Clear,
    };
    report
}

pub fn node(snapshot: &Snapshot, node: &Node) -> NodeReport {
    NodeReport {
        system: snapshot.system,
        name: node.name.clone(),
        pool: node.pool.clone(),
        usable: node.problem.is_none(),
        problem: node.problem.clone(),
        allocatable: Amounts::from(&node.allocatable),
        free: (snapshot.sight == Sight::Full).then(|| node.free().shaped_like(&node.allocatable)),
    }
}
