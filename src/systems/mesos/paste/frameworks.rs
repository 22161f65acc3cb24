//! Marathon's and Chronos's own account of why an offer would not do, which a master never has.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::offers::{PortsLacking, Refusal};
use crate::logline::{Wording, Wordings, pattern, wording};
use crate::model::Confidence::Likely;
use crate::model::{Blocker, Cause, Demand, Evidence, Job, Name, Resource, SourceKind, bounded, words};
use crate::source::paste::{MessagePart, PasteContext, Record};
use crate::systems::mesos::profile::SYSTEM;

const MAX_JOBS: usize = 1_000;
/// Of each job, the latest that are weighed.
const MAX_OFFERS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    /// A verdict on each resource follows. The app is named on a later line, or not at all.
    Verdicts,
    /// The need follows, and then the offer.
    Offer,
    Constraints,
    Ports,
    Lists,
    Launched,
}

#[rustfmt::skip]
const ROWS: &[Wording<Line>] = &[
    wording("Marathon 0.11 and later", Line::Verdicts,
        r"Not all basic resources satisfied: ",
        "Not all basic resources satisfied: cpus SATISFIED (0.5 <= 0.5), mem NOT SATISFIED (4096.0 > 1024.0)"),
    wording("Marathon 0.11 and later, quoted without its opening", Line::Verdicts,
        r"(?:cpus|mem|disk|gpus) NOT SATISFIED \(",
        "mem NOT SATISFIED (4096.0 > 1024.0)"),
    wording("Marathon 0.11 to 1.4", Line::Offer,
        r"Insufficient resources for \[(?<app>[^\]]+)\]",
        r#"Insufficient resources for [/shop/api] (need cpus=0.5, mem=64.0, disk=0.0, ports=(1 dynamic), available in offer: [resources { name: "cpus" type: SCALAR scalar { value: 4.0 } role: "*" }]"#),
    wording("Marathon 0.7 to 0.10", Line::Offer,
        r"No matching offer for (?<app>/[^ ]+) \(need",
        r#"No matching offer for /shop/api (need cpus=0.5, mem=64.0, disk=0.0, ports=List(80)) : id { value: "4f0c-O1" }"#),
    wording("Marathon 0.11 and later", Line::Constraints,
        r"Constraints for (?:app|run spec) \[(?<app>[^\]]+)\] not satisfied\.?(?:\s*The conflicting constraints are: \[(?<rules>[^\]]*))?",
        r#"Constraints for run spec [/shop/cache] not satisfied. The conflicting constraints are: [field: "hostname" operator: UNIQUE ]"#),
    wording("Marathon 0.8 to 0.10", Line::Constraints,
        r"Conflicting constraints are: \[(?<rules>[^\]]*)",
        r#"Offer did not satisfy constraints for app [/shop/cache]. Conflicting constraints are: [field: "rack" operator: CLUSTER value: "r1" ]"#),
    wording("Marathon 0.8 to 0.10", Line::Ports,
        r"App ports are not available in the offer",
        "WARN App ports are not available in the offer."),
    wording("Marathon 0.11 and later", Line::Ports,
        r"(?:Couldn't find|Cannot find range with) host port (?<port>\d+)[^\[]*? for (?:app|run spec) \[?(?<app>[^\]\s<]+)?",
        "Couldn't find host port 80 (of 80, 443) in any offered range for run spec [/shop/proxy]"),
    wording("Marathon 0.11 and later", Line::Ports,
        r"(?:Insufficient ports in offer|Couldn't find \d+ ports in (?:the )?offer) for (?:app|run spec) \[(?<app>[^\]]+)\]",
        "Insufficient ports in offer for app [/shop/proxy]"),
    wording("Chronos 2.3 to 3.0", Line::Lists,
        r"Insufficient resources remaining for task 'ct:\d+:\d+:(?<app>[^:']+)[^']*'[^\[]*Needed: \[(?<needed>[^\]]*)\], Found: \[",
        "Insufficient resources remaining for task 'ct:1493690400000:0:export:', will append to queue. (Needed: [cpus: 6.0 mem: 512.0], Found: [cpus: 3.5,mem: 14000.0])"),
    wording("Marathon 0.11 and later; Chronos 2.3 to 3.0", Line::Launched,
        r"(?:Request Launch for task|Launching task from offer.*?task_id|Task launched, status.*?id)[^A-Za-z0-9_]+(?:ct:\d+:\d+:)?(?<app>[A-Za-z0-9_-]+)",
        "Request Launch for task 'shop_api.5b0c1d2e-0000-11e7-8000-000000000001', version '2017-05-02T10:00:00.000Z'"),
];

static WORDINGS: LazyLock<Wordings<Line>> = LazyLock::new(|| Wordings::new(ROWS));

/// By the name of the app or job, which Marathon gives only on some lines.
#[derive(Default)]
pub struct Mismatches {
    jobs: BTreeMap<Name, Mismatch>,
    /// The last to be launched after a refusal.
    last_launched: Option<Name>,
}

#[derive(Default)]
struct Mismatch {
    /// Each with its id, where the line has one.
    offers: Vec<(String, Refusal)>,
    first: Option<Evidence>,
}

/// What `text` has of a message, if anything.
pub fn part_in(text: &str) -> Option<MessagePart> {
    let is_detail = WORDINGS.find(text)?.text().contains("NOT SATISFIED");
    Some(if is_detail { MessagePart::Detail } else { MessagePart::Opening })
}

pub fn read(record: &Record, mismatches: &mut Mismatches, context: &mut PasteContext) {
    static OFFER: LazyLock<Regex> = LazyLock::new(|| pattern(r"Offer (?:ID: )?\[([^\]]+)\]"));
    let Some(found) = WORDINGS.find(&record.text) else { return };
    let (name, rest, jobs) =
        (found.part("app").unwrap_or_default(), &record.text[found.end..], &mut mismatches.jobs);
    if *found.meaning == Line::Launched {
        // A task's id has its app's path with underscores for slashes.
        jobs.remove("");
        let launched =
            jobs.extract_if(.., |app, _| app.trim_start_matches('/').replace('/', "_") == name).next();
        mismatches.last_launched = launched.map(|(app, _)| app).or(mismatches.last_launched.take());
        return;
    } else if jobs.len() >= MAX_JOBS && !jobs.contains_key(name) {
        return context.note(format!(
            "{} names more than {MAX_JOBS} waiting jobs. The rest are left out.",
            context.source
        ));
    }
    // Marathon gives the reason first, and the app on the next line.
    let mut unnamed = (*found.meaning == Line::Offer).then(|| jobs.remove("")).flatten().unwrap_or_default();
    let job = jobs.entry(bounded::name(name.as_bytes())).or_default();
    let quote = context.quote(&record.text[found.start..], record.line, record.time);
    job.first = job.first.take().or(unnamed.first).or(Some(quote));

    let id = OFFER.captures(&record.text).map(|id| id[1].to_owned()).unwrap_or_default();
    let same_offer = job.offers.pop_if(|last| !id.is_empty() && last.0 == id);
    let mut refusal = same_offer.map(|last| last.1).unwrap_or_default();
    if let Some((_, Refusal { short, ports, constraints, .. })) = unnamed.offers.pop() {
        refusal.short.extend(short);
        (refusal.ports, refusal.constraints) = (refusal.ports.or(ports), refusal.constraints.or(constraints));
    }
    match found.meaning {
        Line::Verdicts => refusal.read_verdicts(&record.text[found.start..]),
        Line::Offer => refusal.compare_with_offer(rest),
        Line::Constraints => {
            refusal.constraints = Some(found.part("rules").unwrap_or_default().trim().into())
        }
        Line::Ports => {
            refusal.ports =
                Some(found.part("port").map_or(PortsLacking::TooFew, |port| PortsLacking::Fixed(port.into())))
        }
        Line::Lists => refusal.compare_lists(found.part("needed").unwrap_or_default(), rest),
        Line::Launched => {}
    }
    job.offers.drain(..job.offers.len().saturating_sub(MAX_OFFERS));
    job.offers.push((id, refusal));
    context.saw(SYSTEM, SourceKind::Api);
}

impl Mismatches {
    /// Says why refusals have led to no finding.
    pub fn note(&self) -> Option<String> {
        let app = self.last_launched.as_ref().filter(|_| self.jobs.is_empty())?;
        Some(format!("An offer was refused for {app}, and its task was then launched on another."))
    }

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
    /// The offer that came nearest decides. Agents that fail a constraint were never meant for the job.
    fn blocker(&self) -> Blocker {
        let all = || self.offers.iter().rev().map(|offer| &offer.1);
        let meant = || all().filter(|offer| offer.constraints.is_none());
        if let Some(ports) =
            meant().filter(|offer| offer.short.is_empty()).find_map(|offer| offer.ports.as_ref())
        {
            lacking_ports(ports)
        } else if let Some(offer) = meant().find(|offer| offer.is_ample) {
            refused_though_ample(offer)
        } else if let Some(blocker) = too_small(meant()) {
            blocker
        } else if let Some(rules) = all().find_map(|offer| offer.constraints.as_ref()) {
            let rules =
                if rules.is_empty() { String::new() } else { format!(": {}", words::clipped(rules, 300)) };
            Blocker::new(Cause::Placement, Likely, format!("No offer satisfied its constraints{rules}."))
                .advise(COMPARE_CONSTRAINTS)
        } else {
            Blocker::new(
                Cause::OffersDeclined,
                Likely,
                "Its scheduler refuses its offers, and these lines do not show what they lack.",
            )
            .advise("Give the whole of each line, and those just above it, which have the reason.")
        }
    }
}

const COMPARE_CONSTRAINTS: &str = "Compare its constraints with the agents' attributes.";

fn lacking_ports(ports: &PortsLacking) -> Blocker {
    let (summary, advice) = match ports {
        PortsLacking::Fixed(port) => (
            format!("It needs host port {port}, and no offer had it."),
            "Let it use any port, or add this one to the ports in an agent's --resources. If its own old task \
             holds the port during a restart, set its upgradeStrategy's minimumHealthCapacity to 0.",
        ),
        PortsLacking::TooFew => (
            "It needs host ports, and the offers that were large enough had too few or none of them.".into(),
            "Add ports to the agents' --resources, for a role that it may use.",
        ),
    };
    Blocker::new(Cause::ResourceAbsent, Likely, summary).about(Resource::Ports).advise(advice)
}

fn refused_though_ample(offer: &Refusal) -> Blocker {
    let opening =
        "Its scheduler refused an offer that held all that its task needs, so size is not the cause.";
    if offer.roles.is_empty() {
        let summary = format!("{opening} That leaves its constraints, or the roles that it accepts.");
        return Blocker::new(Cause::Placement, Likely, summary)
            .advise(COMPARE_CONSTRAINTS)
            .advise("Check that its acceptedResourceRoles has `*`.");
    }
    let roles = words::list(&offer.roles, 3);
    Blocker::new(Cause::Placement, Likely, format!("{opening} Some of that offer is reserved for {roles}."))
        .advise(format!("Add {roles} to its acceptedResourceRoles, if it is meant to run there."))
        .advise(COMPARE_CONSTRAINTS)
}

/// By the resource that most offers lacked.
fn too_small<'a>(offers: impl Iterator<Item = &'a Refusal>) -> Option<Blocker> {
    let mut short = BTreeMap::<&Resource, (usize, i64, i64)>::new();
    for (resource, (need, offered)) in offers.flat_map(|offer| &offer.short) {
        // The latest come first, and a need that has since been changed is history.
        let (count, latest, best) = short.entry(resource).or_insert((0, *need, 0));
        if latest == need {
            (*count, *best) = (*count + 1, *offered.max(best));
        }
    }
    let (resource, (_, need, offered)) = short.into_iter().rev().max_by_key(|entry| entry.1.0)?;
    let say = |amount| words::amount(SYSTEM, resource, amount);
    let summary = format!(
        "Its task needs {}, and the best offer that its scheduler refused for that held {}. That alone does not show \
         whether the agents are too small, full or reserved.",
        say(need),
        say(offered)
    );
    Some(Blocker::new(Cause::InsufficientResources, Likely, summary).short(resource, need, offered))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_row_reads_its_sample() {
        super::WORDINGS.assert_samples_match();
    }
}
