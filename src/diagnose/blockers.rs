//! The causes that follow from nodes, caps and one ask, on any system.

use super::deadlock::{Deadlock, Knot, Scope};
use super::fit::{self, Axis, Fit};
use super::fixes;
use super::ledger::Ledger;
use crate::model::Confidence::{self, Proven};
use crate::model::{Ask, Blocker, Cause, Evidence, Outlook, Resource, Resources, Role, Sight, words};

pub fn of_ask(ledger: &Ledger, deadlock: &Deadlock, job: usize, ask: &Ask) -> Vec<Blocker> {
    let mut found: Vec<_> = ask.caps.iter().filter_map(|cap| capped(ledger, ask, *cap)).collect();
    found.sort_by_key(|blocker| blocker.outlook != Outlook::Never);
    if ledger.snapshot.sight == Sight::NoNodes {
        return found;
    }
    if ask.eligibility.nodes.is_empty() {
        found.push(nowhere(ledger, ask));
        return found;
    }
    found.extend(no_room(ledger, ask));
    if !found.is_empty()
        && let Some((knot, scope, confidence)) = deadlock.holding_back(ledger, job, ask)
        && let Some(blocker) = deadlocked(ledger, job, ask, (knot, scope, confidence))
    {
        // Raising a cap that deadlocked coordinators fill would only let in more of them.
        found.retain(|other| other.outlook == Outlook::Never);
        found.push(blocker);
    }
    found
}

/// For an ask that nothing blocks: where it would go.
pub fn room_for(ledger: &Ledger, ask: &Ask) -> Option<Evidence> {
    if ledger.snapshot.sight != Sight::Full {
        return None;
    }
    let nodes: Vec<_> =
        ledger.fit(ask).fitting.iter().map(|node| &ledger.snapshot.nodes[*node].name).collect();
    let nodes = words::list(&nodes, 3);
    Some(Evidence::derived(match ask.unevaluated.as_slice() {
        [] => format!("Fits now on {nodes}."),
        open => {
            format!("There is room on {nodes}, but schedwatch did not evaluate {}.", words::list(open, 9))
        }
    }))
}

fn nowhere(ledger: &Ledger, ask: &Ask) -> Blocker {
    let (nodes, eligibility) = (&ledger.snapshot.nodes, &ask.eligibility);
    if nodes.is_empty() {
        return Blocker::new(Cause::NoUsableNodes, Proven, "No node is registered with the scheduler.")
            .advise("Start the nodes, or find out why they cannot reach the master.");
    }
    if !eligibility.unusable.is_empty() {
        let count = words::count(eligibility.unusable.len(), "node");
        let problem = |node: &usize| {
            let node = &nodes[*node];
            format!("{}: {}", node.name, node.problem.as_deref().unwrap_or("takes no new work"))
        };
        let problems: Vec<_> = eligibility.unusable.iter().take(5).map(problem).collect();
        let summary = format!("It could use {count}, and none is usable. {}", problems[0]);
        return Blocker { evidence: problems.iter().map(Evidence::derived).collect(), ..Blocker::new(Cause::NoUsableNodes, Proven, summary) }
            .advise("Repair what the nodes report, or put them back in service. Do not schedule around a health check.");
    }
    let reasons: Vec<_> = eligibility.barred.iter().map(|(why, count)| format!("{count} {why}")).collect();
    let summary = format!(
        "No node is eligible. Of {}: {}.",
        words::count(nodes.len(), "node"),
        words::list(&reasons, 4)
    );
    let blocker = Blocker::new(Cause::Placement, Proven, summary);
    let rule = eligibility.barred.first().map_or("", |entry| &entry.0);
    let blocker = blocker.advise(format!(
        "Change the job's placement rules, or give it a node to which this does not apply: {rule}."
    ));
    if eligibility.may_change { blocker } else { blocker.impossible() }
}

fn no_room(ledger: &Ledger, ask: &Ask) -> Option<Blocker> {
    let (snapshot, fit) = (ledger.snapshot, ledger.fit(ask));
    let (axis, best) = scarcest(ledger, ask, &fit)?;
    let (resource, noun) = (&axis.resource, ask.terms.noun());
    let say = |amount| words::amount(snapshot.system, resource, amount);
    let asks = format!("The {noun} asks for {}", say(axis.asked));
    let roomiest = format!("the roomiest eligible node has {} free", say(best));
    let has_any = |node: &usize| snapshot.nodes[*node].allocatable.get(resource) > 0;

    let blocker = if !ask.eligibility.nodes.iter().any(has_any) {
        let name = resource.name();
        let blocker = Blocker::new(Cause::ResourceAbsent, Proven, format!("{asks}, and no eligible node has any {name}."))
            .advise(format!("Add a node that advertises {name}, check the driver or plugin that should, or drop it from the request."));
        return Some(blocker.impossible().short(resource, axis.asked, 0));
    } else if !fit.fits_when_empty {
        let ever = if axis.most_when_empty < axis.asked {
            format!(
                "{asks}, but no eligible node could give more than {} even if it were empty",
                say(axis.most_when_empty)
            )
        } else {
            format!(
                "The {noun} asks for {}, and no one eligible node is that large",
                words::amounts(snapshot.system, &ask.resources)
            )
        };
        if snapshot.sight != Sight::Full {
            let blocker = Blocker::new(Cause::RequestTooLarge, Proven, format!("{ever}."))
                .impossible()
                .about(resource.clone());
            return Some(Blocker {
                fixes: fixes::at_most(ledger, ask, axis).into_iter().collect(),
                ..blocker
            });
        }
        Blocker::new(Cause::RequestTooLarge, Proven, format!("{ever}; {roomiest}. Waiting will not help."))
            .impossible()
    } else if snapshot.sight != Sight::Full {
        return None;
    } else {
        let (cause, summary) = if fit.axes.iter().all(|axis| axis.total_free >= axis.asked) {
            (Cause::Fragmented, format!("{asks}; {} is free in all, but {roomiest}.", say(axis.total_free)))
        } else {
            (Cause::ClusterFull, format!("{asks}; {roomiest}."))
        };
        let blocker = match snapshot.knows_residents {
            true => Blocker::new(cause, Proven, format!("{summary} It can start when other work ends.")),
            false => Blocker::new(
                cause,
                Confidence::Likely,
                format!(
                    "{summary} If DaemonSets hold the rest, which this input does not show, it never will start."
                ),
            ),
        };
        Blocker { holders: ledger.holders_on_nodes(ask, resource), ..blocker }
    };

    let mut blocker = blocker.short(resource, axis.asked, best);
    blocker.evidence.push(Evidence::derived(format!(
        "Short by {} on the best of {}; {} free across them.",
        say(axis.asked - best),
        words::count(ask.eligibility.nodes.len(), "eligible node"),
        say(axis.total_free)
    )));
    blocker.fixes = fixes::lower(ledger, ask);
    if blocker.fixes.is_empty() && !fit.fits_when_empty {
        blocker.fixes.extend(fixes::at_most(ledger, ask, axis));
    }
    blocker.fixes.extend(fixes::grow_node(ledger, ask));
    blocker.fixes.extend(fixes::stop_holder(ledger, &blocker.holders, resource));
    Some(blocker)
}

fn scarcest<'a>(ledger: &Ledger, ask: &Ask, fit: &'a Fit) -> Option<(&'a Axis, i64)> {
    fit.scarcest(&fit::room(&ledger.free, &ask.eligibility, *fit.closest.first()?))
}

fn capped(ledger: &Ledger, ask: &Ask, at: usize) -> Option<Blocker> {
    let (system, cap) = (ledger.snapshot.system, &ledger.snapshot.caps[at]);
    let never = cap.refuses(&ask.resources, &Resources::default());
    let resource = never.clone().or_else(|| cap.refuses(&ask.resources, &cap.used))?;
    let (asked, used, limit) =
        (ask.resources.get(&resource), cap.used.get(&resource), cap.limit.get(&resource)?);
    let say = |amount| words::amount(system, &resource, amount);
    let asks =
        format!("The {} asks for {}, but {} is {}", ask.terms.noun(), say(asked), cap.name, say(limit));
    let mut blocker = match never {
        Some(_) => Blocker::new(cap.cause, Proven, format!("{asks}. Waiting will not help.")).impossible(),
        None => Blocker::new(cap.cause, Proven, format!("{asks}, with {} in use.", say(used))),
    };
    blocker.rests_on = vec![cap.input];
    blocker.holders = ledger.holders_under_cap(at, &resource);
    blocker.fixes.push((cap.raise)(&resource, used.saturating_add(asked)));
    blocker.fixes.extend(fixes::lower(ledger, ask));
    Some(blocker.short(&resource, asked, limit.saturating_sub(used)))
}

fn deadlocked(ledger: &Ledger, job: usize, ask: &Ask, found: (&Knot, Scope, Confidence)) -> Option<Blocker> {
    let ((knot, scope, confidence), snapshot, fit) = (found, ledger.snapshot, ledger.fit(ask));
    let (resource, best, place): (Resource, i64, String) = match scope {
        Scope::Nodes => {
            let (axis, best) = scarcest(ledger, ask, &fit)?;
            (axis.resource.clone(), best, "the roomiest eligible node".into())
        }
        Scope::Cap(at) => {
            let cap = &snapshot.caps[at];
            let resource = cap.refuses(&ask.resources, &knot.cap_use[at])?;
            let left = cap.limit.get(&resource)?.saturating_sub(cap.used.get(&resource)).max(0);
            (resource, left, cap.name.clone())
        }
    };
    let mut holders = knot.holders(ledger, ask, scope);
    let (asked, noun) = (ask.resources.get(&resource), ask.terms.noun());
    let say = |amount| words::amount(snapshot.system, &resource, amount);
    let held = say(holders.iter().map(|entry| &entry.1).sum::<Resources>().get(&resource));
    let coordinator = fixes::coordinator_noun(snapshot.system);
    let alone = matches!(holders.as_slice(), [(only, _)] if *only == job);
    let who = if alone {
        format!("Its own {coordinator} holds {held} and cannot finish without a worker")
    } else {
        let have = if holders.len() == 1 { "holds" } else { "hold" };
        format!(
            "{} {have} {held} and cannot finish for want of the same room",
            words::count(holders.len(), coordinator)
        )
    };
    let summary = format!("The {noun} asks for {}; {place} has {} free. {who}.", say(asked), say(best));
    let mut blocker = match scope {
        // One job that does not fit under its cap is no knot of jobs: the cap is too small for it.
        Scope::Cap(at) if alone => Blocker::new(snapshot.caps[at].cause, confidence, summary).impossible(),
        _ => Blocker::new(Cause::CoordinatorDeadlock, confidence, summary),
    }
    .short(&resource, asked, best);
    if ask.role != Role::Coordinator {
        blocker.fixes = fixes::lower(ledger, ask);
    }
    match scope {
        Scope::Nodes => blocker.fixes.extend(fixes::grow_node(ledger, ask)),
        Scope::Cap(at) => {
            let cap = &snapshot.caps[at];
            blocker.fixes.push((cap.raise)(&resource, cap.used.get(&resource).saturating_add(asked)));
        }
    }
    blocker.fixes.extend(match holders.first() {
        Some(_) if alone => fixes::shrink_coordinator(ledger, &snapshot.jobs[job], ask, &resource),
        newest => newest.map(|(at, _)| fixes::stop_coordinator(ledger, &snapshot.jobs[*at])),
    });
    holders.truncate(10);
    Some(Blocker { holders, ..blocker })
}
