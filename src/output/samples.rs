//! Reports for the tests of pages and alerts.

use crate::model::{
    Amounts, Cause, Confidence, Evidence, Finding, Fix, JobRef, NodeReport, Report, Resource, Severity,
    SourceKind, SourceReport, State, System, Verdict,
};

pub fn cpu(millicores: i64) -> Amounts {
    Amounts(vec![(Resource::Cpu, millicores)])
}

pub fn node(name: &str) -> NodeReport {
    NodeReport {
        system: System::Kubernetes,
        name: name.into(),
        pool: "default".into(),
        usable: true,
        problem: None,
        allocatable: cpu(940),
        free: Some(cpu(592)),
        shares: Vec::new(),
    }
}

/// A driver that asks for 1 CPU, 38 minutes before the time of [`report`].
pub fn finding(name: &str) -> Finding {
    Finding {
        id: format!("kubernetes-{name}"),
        former_ids: Vec::new(),
        former_alert: None,
        system: System::Kubernetes,
        cause: Cause::RequestTooLarge,
        state: State::Impossible,
        confidence: Confidence::Proven,
        severity: Some(Severity::Critical),
        stale: false,
        ignored: None,
        pool: "default".into(),
        team: None,
        job: Some(JobRef {
            id: format!("etl/{name}").into(),
            name: name.into(),
            group: "etl".into(),
            kind: None,
        }),
        workload: name.into(),
        waiting: vec![name.into()],
        since: "2026-01-01T10:00:00Z".parse().ok(),
        resource: Some(Resource::Cpu),
        summary: format!("{name} asks for 1 CPU."),
        asked: Some(cpu(1000)),
        shortfall: None,
        closest: vec![node("n1")],
        evidence: vec![Evidence::quoted("3 Insufficient cpu", &"api".into(), None)],
        holders: Vec::new(),
        fixes: vec![Fix::setting("Lower the request.", "request.cores=592m")],
        confirm: Some(format!("kubectl describe pod {name}")),
    }
}

pub fn report(findings: Vec<Finding>) -> Report {
    let time = "2026-01-01T10:38:00Z".parse().ok();
    Report {
        verdict: if findings.is_empty() { Verdict::Clear } else { Verdict::Stuck },
        time,
        findings,
        sources: vec![SourceReport {
            system: System::Kubernetes,
            source: SourceKind::Api,
            up: true,
            active: true,
            last_success: time,
            error: None,
        }],
        missing: Vec::new(),
        settled: [(System::Kubernetes, true)].into(),
        ..Report::default()
    }
}

/// No findings, because nothing can be read.
pub fn blind_report() -> Report {
    let mut report = Report { verdict: Verdict::CannotTell, ..report(Vec::new()) };
    report.sources[0].up = false;
    report.sources[0].error = Some("connection refused".into());
    report.settled.insert(System::Kubernetes, false);
    report
}
