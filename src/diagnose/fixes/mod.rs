//! The smallest changes that would start a job, the least harmful first.
//!
//! Each single change is tried on the snapshot, and kept only if the ask then fits.

mod holders;
mod nodes;
mod reservations;
mod shrink;

use super::deadlock::Scope;
use super::obstacle::Kind;
use super::wording::Subject;
use crate::model::{Ask, CapList, Fix, NodeDetail, Resource, Role};
use shrink::Cut;

pub fn of(subject: &Subject) -> Vec<Fix> {
    let (Some(ask), false) = (subject.ask(), matches!(subject.obstacle.kind, Kind::Stated(_))) else {
        let Kind::Stated(at) = subject.obstacle.kind else { return Vec::new() };
        return subject.demand.blockers[at].fixes.clone();
    };
    let resource = subject.obstacle.shortfall.as_ref().map(|short| &short.resource);
    match (subject.obstacle.kind, resource) {
        (Kind::NoNodes, _) => {
            vec![Fix::advice("Start the nodes, or find out why they cannot reach the master.")]
        }
        (Kind::NoneUsable, _) => {
            let advice = "Repair what the nodes report, or put them back in service. Do not schedule around \
                          a health check.";
            vec![nodes::restore(subject, ask).unwrap_or_else(|| Fix::advice(advice))]
        }
        (Kind::NoneEligible, _) => nodes::open_a_node(subject, ask),
        (Kind::MembersConflict, _) => {
            let others =
                [nodes::lift_one_domain_rule(subject, ask), nodes::relax_one_rule(subject, ask)].concat();
            in_order(
                nodes::restore(subject, ask),
                shrink::cuts(subject, ask),
                others,
                nodes::add(subject, ask),
            )
        }
        (Kind::ResourceAbsent, Some(resource)) => vec![Fix::advice(format!(
            "Add a node that advertises {}, check the driver or plugin that should, or drop it from the \
             request.",
            resource.name()
        ))],
        (Kind::TooLarge | Kind::NoRoom, Some(resource)) => for_room(subject, ask, resource),
        (Kind::Capped(cap), Some(resource)) if ask.awaits_admission => {
            let others = [
                reservations::stop_one(subject, ask, cap, resource),
                reservations::ask_for_less(subject, ask, resource),
            ];
            [raise_cap(subject, ask, cap, resource)].into_iter().chain(others.into_iter().flatten()).collect()
        }
        (Kind::Capped(cap), Some(resource)) => {
            let cuts = shrink::cuts(subject, ask).into_iter().map(|cut| cut.fix);
            let restore = ask.settings.restore_limits();
            restore.into_iter().chain([raise_cap(subject, ask, cap, resource)]).chain(cuts).collect()
        }
        (Kind::Deadlocked { scope, .. }, Some(resource)) => for_deadlock(subject, ask, scope, resource),
        _ => Vec::new(),
    }
}

fn for_room(subject: &Subject, ask: &Ask, resource: &Resource) -> Vec<Fix> {
    let is_too_large = subject.obstacle.kind == Kind::TooLarge;
    let mut cuts = shrink::cuts(subject, ask);
    if is_too_large && cuts.is_empty() {
        cuts.extend(shrink::to_fit_an_empty_node(subject, ask, resource));
    }
    if subject.analysis.snapshot().node_detail != NodeDetail::Full {
        return cuts.into_iter().map(|cut| cut.fix).collect();
    }
    // Holders are chosen node by node, which says nothing of where members may go together.
    let of_others = if is_too_large || !ask.domain_rules.is_empty() {
        Vec::new()
    } else {
        holders::make_room(subject, ask, resource)
    };
    let others = [
        of_others,
        nodes::relax_one_rule(subject, ask),
        Vec::from_iter(reservations::lower_minimum(subject, ask)),
    ]
    .concat();
    in_order(nodes::restore(subject, ask), cuts, others, nodes::add(subject, ask))
}

fn for_deadlock(subject: &Subject, ask: &Ask, scope: Scope, resource: &Resource) -> Vec<Fix> {
    let cuts = if ask.role == Role::Coordinator || !ask.is_for_nodes() {
        Vec::new()
    } else {
        shrink::cuts(subject, ask)
    };
    let (restore, grow) = match scope {
        Scope::Nodes => (nodes::restore(subject, ask), nodes::add(subject, ask)),
        Scope::Cap(cap) => (ask.settings.restore_limits(), Some(raise_cap(subject, ask, cap, resource))),
    };
    let last_resort = holders::break_deadlock(subject, ask, resource);
    // Whatever loses no work comes before ending a job.
    in_order(restore, cuts, grow.into_iter().chain(last_resort).collect(), None)
}

/// Restoring a node, small cuts, `others`, large cuts, adding a node, and last the drastic cuts. If there are no
/// `others`, adding a node takes their place.
fn in_order(restore: Option<Fix>, cuts: Vec<Cut>, mut others: Vec<Fix>, mut add: Option<Fix>) -> Vec<Fix> {
    if others.is_empty() {
        others.extend(add.take());
    }
    let (small, large): (Vec<_>, Vec<_>) = cuts.into_iter().partition(|cut| cut.is_small);
    let (drastic, large): (Vec<_>, Vec<_>) =
        large.into_iter().map(|cut| cut.fix).partition(|fix| fix.is_drastic);
    restore
        .into_iter()
        .chain(small.into_iter().map(|cut| cut.fix))
        .chain(others)
        .chain(large)
        .chain(add)
        .chain(drastic)
        .collect()
}

fn raise_cap(subject: &Subject, ask: &Ask, cap: usize, resource: &Resource) -> Fix {
    let capacity = &subject.analysis.capacity;
    let lacks_a_node =
        capacity.snapshot.node_detail == NodeDetail::Full && ask.is_for_nodes() && !capacity.fit(ask).fits;
    let (job, uncapped) = (&capacity.snapshot.jobs[subject.job], Ask { caps: CapList::new(), ..ask.clone() });
    let mut caveat = match lacks_a_node {
        true if capacity.copies_when_alone(job, &uncapped, 1) == 0 => {
            " No usable node could hold it either, so the size or number of nodes must also be raised."
        }
        true => " It will then still have to wait for room on a node.",
        false => "",
    };
    let fix = ask.settings.raise_limits().unwrap_or_else(|| {
        let (cap, charge) = (&capacity.snapshot.caps[cap], ask.charge());
        let rest =
            Ask { charge: Some(Box::new(charge.clone().into_owned().with(resource, 0))), ..ask.clone() };
        if capacity.refusing_caps(ask).len() > 1 || !capacity.refusing_caps(&rest).is_empty() {
            caveat = " Another limit refuses it too, and must also be raised.";
        }
        (cap.raise)(resource, cap.used.get(resource).saturating_add(charge.get(resource)))
    });
    Fix { text: fix.text + caveat, ..fix }
}
