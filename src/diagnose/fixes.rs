//! The smallest changes that would start a job. Every number comes from the snapshot.

use super::deadlock::coordinators;
use super::fit::{self, Axis};
use super::ledger::Ledger;
use crate::model::{Admission, Amounts, Ask, Fix, Job, Resource, Resources, Role, Sight, System, words};

pub fn coordinator_noun(system: System) -> &'static str {
    if system == System::Yarn { "application master" } else { "driver" }
}

/// One fix for each resource whose lowering alone would do; failing that, one that lowers several.
pub fn lower(ledger: &Ledger, ask: &Ask) -> Vec<Fix> {
    if ledger.snapshot.sight != Sight::Full {
        return Vec::new();
    }
    let fit = ledger.fit(ask);
    let alone = fit.axes.iter().filter_map(|axis| {
        let (free, node) = axis.most_alone?;
        let lowered = ask.resources.clone().with(&axis.resource, largest(ledger, ask, axis, free));
        lowered_to(ledger, ask, &lowered, node)
    });
    let fixes: Vec<_> = alone.collect();
    if !fixes.is_empty() {
        return fixes;
    }
    let together = fit.closest.iter().find_map(|node| {
        let room = fit::room(&ledger.free, &ask.eligibility, *node);
        let amounts = fit
            .axes
            .iter()
            .map(|axis| (axis.resource.clone(), largest(ledger, ask, axis, room.get(&axis.resource))));
        lowered_to(ledger, ask, &amounts.collect(), *node)
    });
    together.into_iter().collect()
}

/// The most of one resource that `free` and every cap allow, as the scheduler would round it.
fn largest(ledger: &Ledger, ask: &Ask, axis: &Axis, free: i64) -> i64 {
    let caps = ask.caps.iter().map(|cap| &ledger.snapshot.caps[*cap]);
    let left = caps.filter_map(|cap| {
        let used = cap.used.get(&axis.resource);
        let binds =
            cap.admission == Admission::Within || cap.admission == Admission::WithinOrFirst && used > 0;
        cap.limit.get(&axis.resource).filter(|_| binds).map(|limit| limit.saturating_sub(used))
    });
    round_down(ask, &axis.resource, left.fold(free.min(axis.asked), i64::min))
}

fn round_down(ask: &Ask, resource: &Resource, amount: i64) -> i64 {
    let amount = amount.max(0);
    amount - amount.checked_rem(ask.step.get(resource)).unwrap_or(0)
}

fn lowered_to(ledger: &Ledger, ask: &Ask, lowered: &Resources, node: usize) -> Option<Fix> {
    let snapshot = ledger.snapshot;
    let changed = ask.resources.iter().filter(|(resource, asked)| lowered.get(resource) < *asked);
    let changed: Vec<_> = changed.map(|(resource, _)| (resource.clone(), lowered.get(&resource))).collect();
    let refused = |cap: &usize| snapshot.caps[*cap].refuses(lowered, &snapshot.caps[*cap].used).is_some();
    if changed.is_empty() || changed.iter().any(|(_, amount)| *amount == 0) || ask.caps.iter().any(refused) {
        return None;
    }
    let settings: Option<Vec<_>> =
        changed.iter().map(|(resource, amount)| ask.terms.lower(resource, *amount)).collect();
    let (size, name) =
        (words::amounts(snapshot.system, &changed.iter().cloned().collect()), &snapshot.nodes[node].name);
    let mut text = format!("Lower the {}'s request to {size}", ask.terms.noun());
    text += &match ask.unevaluated.as_slice() {
        [] => format!(", which fits on {name} now."),
        open => {
            format!(": {name} has room for that, but schedwatch did not evaluate {}.", words::list(open, 9))
        }
    };
    if changed.iter().any(|(resource, amount)| *amount < ask.resources.get(resource) / 10) {
        text += " That is under a tenth of what it asks for, and probably too little to work with.";
    }
    if ask.role == Role::Coordinator {
        text += &next_step(ledger, ask, lowered, node, &changed);
    }
    let lower_to = ask.unevaluated.is_empty().then_some(Amounts(changed));
    Some(Fix { text, setting: Some(settings?.join(" ")), lower_to })
}

/// Starting a coordinator only moves the stall if its workers then have no room.
fn next_step(
    ledger: &Ledger,
    ask: &Ask,
    placed: &Resources,
    node: usize,
    changed: &[(Resource, i64)],
) -> String {
    let left = |resource: &Resource| {
        let free = |other: &usize| {
            let taken = if *other == node { placed.get(resource) } else { 0 };
            fit::room(&ledger.free, &ask.eligibility, *other).get(resource).saturating_sub(taken)
        };
        round_down(ask, resource, ask.eligibility.nodes.iter().map(free).max().unwrap_or(0))
    };
    let system = ledger.snapshot.system;
    let left: Vec<_> = changed.iter().map(|(resource, _)| (resource, left(resource))).collect();
    if let Some((resource, _)) = left.iter().find(|(_, amount)| *amount == 0) {
        return format!(" That leaves no {} for its executors, which would wait in turn.", resource.name());
    }
    let left: Vec<_> =
        left.iter().map(|(resource, amount)| words::amount(system, resource, *amount)).collect();
    format!(" Its executors can then have at most {} each.", words::list(&left, 9))
}

/// For an ask too large for any node, when no smaller one is known to fit right now.
pub fn at_most(ledger: &Ledger, ask: &Ask, axis: &Axis) -> Option<Fix> {
    let most = round_down(ask, &axis.resource, axis.most_when_empty);
    let size = words::amount(ledger.snapshot.system, &axis.resource, most);
    let text = format!(
        "Lower the {}'s request to {size} or less. It may then still have to wait for room.",
        ask.terms.noun()
    );
    (0 < most && most < axis.asked)
        .then(|| Some(Fix::setting(text, ask.terms.lower(&axis.resource, most)?)))?
}

pub fn grow_node(ledger: &Ledger, ask: &Ask) -> Option<Fix> {
    let at = *ledger.fit(ask).closest.first()?;
    let (system, node) = (ledger.snapshot.system, &ledger.snapshot.nodes[at]);
    let room = fit::room(&ledger.free, &ask.eligibility, at);
    let short = ask.resources.less(&room);
    let grown: Resources = short
        .iter()
        .filter(|(resource, short)| *short > 0 && ask.resources.get(resource) > 0)
        .map(|(resource, short)| (resource.clone(), node.allocatable.get(&resource).saturating_add(short)))
        .collect();
    let settings: Option<Vec<_>> =
        grown.iter().map(|(resource, size)| ask.terms.grow_node(&resource, size)).collect();
    Some(match settings {
        Some(settings) => {
            let size = words::amounts(system, &grown);
            let text = format!(
                "Give node {} {size}, if its machine has that. Restarting the node ends the work on it, unless recovery is on.",
                node.name
            );
            Fix::setting(text, settings.join(" "))
        }
        None => Fix::advice(format!(
            "Add an eligible node with at least {} free.",
            words::amounts(system, &ask.resources)
        )),
    })
}

pub fn stop_holder(ledger: &Ledger, holders: &[(usize, Resources)], resource: &Resource) -> Option<Fix> {
    let (at, held) = holders.iter().find(|(at, _)| &*ledger.snapshot.jobs[*at].group != "kube-system")?;
    let held = words::amount(ledger.snapshot.system, resource, held.get(resource));
    let name = &ledger.snapshot.jobs[*at].name;
    Some(Fix::advice(format!(
        "Ask whether {name}, which holds {held}, still needs it. Stopping it ends its work."
    )))
}

pub fn stop_coordinator(ledger: &Ledger, newest: &Job) -> Fix {
    let noun = coordinator_noun(ledger.snapshot.system);
    Fix::advice(format!(
        "Stop the newest {noun}, that of {} ({}), and admit fewer jobs at once. This ends that job's work: submit it again later.",
        newest.name, newest.id
    ))
}

/// The largest coordinator that leaves room for one worker beside it.
pub fn shrink_coordinator(ledger: &Ledger, job: &Job, ask: &Ask, resource: &Resource) -> Option<Fix> {
    let holding = coordinators(job).next()?;
    let mut room = fit::room(&ledger.free, &ask.eligibility, holding.place.node()?).into_owned();
    let short = ask.resources.get(resource).saturating_sub(room.get(resource));
    let size = round_down(ask, resource, holding.resources.get(resource).saturating_sub(short));
    room.set(resource, ask.resources.get(resource));
    if short <= 0 || size == 0 || !ask.resources.fits_in(&room) {
        return None;
    }
    let system = ledger.snapshot.system;
    let text = format!(
        "Submit it again with its {} at {} or less. This ends the present run.",
        coordinator_noun(system),
        words::amount(system, resource, size)
    );
    Some(Fix::setting(text, ask.terms.lower_coordinator(resource, size)?))
}
