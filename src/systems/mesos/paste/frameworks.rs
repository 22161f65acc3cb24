//! Marathon's and Chronos's own account of why an offer would not do, which a master never has.

use crate::systems::mesos::profile::SYSTEM;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::logline::pattern;
use crate::model::Confidence::Likely;
use crate::model::{
    Blocker, Cause, Demand, Evidence, Job, Name, Resource, Resources, SourceKind, bounded, words,
};
use crate::source::paste::{PasteContext, Record};
use crate::systems::mesos::resources::scaled;

const MAX_JOBS: usize = 1_000;

/// By the name of the app or job, which Marathon gives only on some lines.
#[derive(Default)]
pub struct Mismatches {
    jobs: BTreeMap<Name, Mismatch>,
}

#[derive(Default)]
struct Mismatch {
    /// For each resource that fell short: the need, and the most that an offer had.
    short: BTreeMap<Resource, (i64, i64)>,
    port: Option<String>,
    constrained: bool,
    first: Option<Evidence>,
}

pub fn read(record: &Record, mismatches: &mut Mismatches, context: &mut PasteContext) {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?<shortfalls>Not all basic resources satisfied: .*)",
            r"|Insufficient resources for \[(?<app>[^\]]+)\]",
            r"|Constraints for (?:app|run spec) \[(?<constrained>[^\]]+)\] not satisfied",
            r"|(?:Couldn't find|Cannot find range with) host port (?<port>\d+).*? for (?:app|run spec) \[(?<ported>[^\]]+)\]",
            r"|Insufficient resources remaining for task 'ct:\d+:\d+:(?<job>[^:']+)[^']*'.*?Needed: \[(?<needed>[^\]]*)\], Found: \[(?<found>.*)",
            r"|(?:Request Launch for task|Launching task from offer.*?task_id|Task launched, status.*?id)\W+(?:ct:\d+:\d+:)?(?<launched>[\w-]+)",
        ))
    });
    static SHORT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\w+) NOT SATISFIED \(([\d.E]+) > ([\d.E]+)\)"));
    let Some(found) = LINE.captures(&record.text) else { return };
    let part = |name| found.name(name).map(|part| part.as_str());
    let (quote, jobs) = (context.quote(&found[0], record.line, record.time), &mut mismatches.jobs);
    if let Some(launched) = part("launched") {
        // A task's id has its app's path with underscores for slashes.
        return jobs.retain(|name, _| {
            !name.is_empty() && name.trim_start_matches('/').replace('/', "_") != launched
        });
    }
    let name = ["app", "constrained", "ported", "job"].into_iter().find_map(part).unwrap_or_default();
    if jobs.len() >= MAX_JOBS && !jobs.contains_key(name) {
        return context.note(format!(
            "{} names more than {MAX_JOBS} waiting jobs. The rest are left out.",
            context.source
        ));
    }
    // Marathon gives the figures first, and the app on the next line.
    let unnamed = part("app").and_then(|_| jobs.remove("")).unwrap_or_default();
    let job = jobs.entry(bounded::name(name.as_bytes())).or_default();
    job.first = job.first.take().or(unnamed.first).or(Some(quote));
    job.constrained |= part("constrained").is_some();
    job.port = part("port").map(Into::into).or(job.port.take());

    let listed = SHORT.captures_iter(part("shortfalls").unwrap_or_default()).filter_map(|short| {
        let ((resource, need), (_, offered)) =
            (scaled(&short[1], short[2].parse().ok()?), scaled(&short[1], short[3].parse().ok()?));
        Some((resource, (need, offered)))
    });
    let (needed, offered) = (amounts(part("needed")), amounts(part("found")));
    let compared = needed.iter().map(|(resource, need)| (resource.clone(), (need, offered.get(&resource))));
    for (resource, (need, offered)) in
        listed.chain(compared.filter(|(_, (need, offered))| offered < need)).chain(unnamed.short)
    {
        let best = job.short.entry(resource).or_insert((need, offered));
        *best = (need, if best.0 == need { best.1.max(offered) } else { offered });
    }
    context.saw(SYSTEM, SourceKind::Api);
}

/// `cpus: 1.0 mem: 512.0`.
fn amounts(text: Option<&str>) -> Resources {
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(cpus|mem|disk|gpus): ([\d.E]+)"));
    AMOUNT
        .captures_iter(text.unwrap_or_default())
        .filter_map(|found| Some(scaled(&found[1], found[2].parse().ok()?)))
        .collect()
}

impl Mismatches {
    pub fn into_jobs(self) -> impl Iterator<Item = Job> {
        self.jobs.into_iter().map(|(name, mismatch)| {
            let since = mismatch.first.as_ref().and_then(|line| line.time);
            let demand = Demand {
                blockers: vec![mismatch.blocker()],
                since,
                evidence: Vec::from_iter(mismatch.first),
                ..Demand::default()
            };
            Job { id: name.clone(), name, demand: Some(Box::new(demand)), ..Job::default() }
        })
    }
}

impl Mismatch {
    /// Agents that fail a constraint were never meant for the job, so what fails on the others decides.
    fn blocker(&self) -> Blocker {
        if let Some((resource, (need, offered))) = self.short.iter().next() {
            let say = |amount| words::amount(SYSTEM, resource, amount);
            let summary = format!(
                "Its task needs {}, and the best offer that its scheduler refused for that held {}. That alone does not show whether the agents are too small, full or reserved.",
                say(*need),
                say(*offered)
            );
            Blocker::new(Cause::InsufficientResources, Likely, summary).short(resource, *need, *offered)
        } else if let Some(port) = &self.port {
            Blocker::new(
                Cause::ResourceAbsent,
                Likely,
                format!("It needs host port {port}, and no offer had it."),
            )
            .about(Resource::Ports)
            .advise("Let it use any port, or add this one to the ports in an agent's --resources.")
        } else if self.constrained {
            Blocker::new(Cause::Placement, Likely, "No offer satisfied its constraints.")
                .advise("Compare its constraints with the agents' attributes.")
        } else {
            Blocker::new(
                Cause::InsufficientResources,
                Likely,
                "Its scheduler found every offer too small for it.",
            )
        }
    }
}
