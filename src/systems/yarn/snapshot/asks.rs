//! An application's asks, each with its nodes, its caps and whatever else in its queue holds it.

use std::sync::Arc;

use super::borrowing::{self, Borrowing};
use super::context::{Context, Tables};
use super::gaps::{EXCLUSIVITY, JMX};
use super::{blockers, holdings};
use crate::fit::{caps, fits_in};
use crate::model::quantity::MIB;
use crate::model::{Ask, CapList, Cause, Demand, Name, Resource, Resources, Role, words};
use crate::systems::yarn::answers::Request;
use crate::systems::yarn::diagnostics::Diagnostics;
use crate::systems::yarn::nodes;
use crate::systems::yarn::profile::SYSTEM;
use crate::systems::yarn::queues::member::{Member, Stage};
use crate::systems::yarn::queues::raise::Queued;
use crate::systems::yarn::settings::{Container, ContainerSettings, Program, REDUCE_PRIORITY};
use crate::systems::yarn::size::only_memory;
use crate::systems::yarn::spark_memory::LoggedExecutor;

/// Entries for an ask's `unevaluated`: claims of other applications that may take the room which a fix makes.
/// Where one holds the ask back now, a blocker says so.
pub const OTHERS_CLAIMS: [&str; 2] = [
    "which nodes are reserved for other applications",
    "the large asks of other applications, which can hold it back",
];

/// One shape of container that is waited for.
struct Wanted<'a> {
    size: Resources,
    partition: Name,
    /// None where the size is known from elsewhere.
    request: Option<&'a Request>,
}

pub fn add(context: &Context, tables: &mut Tables, at: usize, demand: &mut Demand) {
    let (member, mut grants) = (&context.members[at], Vec::new());
    for wanted in wanted(context, member, demand) {
        let count = wanted.request.and_then(|request| request.num_containers.count());
        let times = count.map(|count| format!("{count} × ")).unwrap_or_default();
        demand.waiting.push(format!("{times}{}", words::amounts(SYSTEM, &wanted.size)).into());
        demand.pool.get_or_insert_with(|| nodes::pool(&wanted.partition));

        let (mut ask, settings) = ask(context, tables, at, &wanted);
        ask.count = count.unwrap_or(1);
        let is_hopeless = is_hopeless(context, tables, member, &wanted.partition, &ask);
        let may_borrow = wanted.partition.is_empty() && ask.role == Role::Worker;
        let borrowing = may_borrow.then(|| borrowing::of(context, tables, &ask, is_hopeless)).flatten();
        // What it borrows is booked under the label, though it asks for none.
        grants.push(context.last_grant(member, borrowing.is_none().then_some(&wanted.partition)));
        let is_elsewhere = borrowing.as_ref().is_some_and(|borrowing| borrowing.is_only_way);
        if let Some(borrowing) = borrowing {
            borrow(context, tables, &borrowing, &mut ask, demand);
        }
        if let (Some(queued), false) = (&settings.queued, is_elsewhere) {
            demand.may_clear |=
                context.limits.would_admit_after_repair(queued.leaf, &queued.partition, &queued.size);
            blockers::add(context, tables, (at, queued), is_hopeless, &mut ask, demand);
        }
        demand.asks.push(ask);
    }
    // It counts as served only if every partition that it waits on has made a grant, so the earliest is taken.
    let served = grants.into_iter().min().unwrap_or_else(|| context.last_grant(member, None));
    demand.last_grant = demand.last_grant.max(served);
}

fn wanted<'a>(context: &Context, member: &Member<'a>, demand: &mut Demand) -> Vec<Wanted<'a>> {
    let (app, rules) = (member.app, &context.limits.rules);
    if &*app.state == "ACCEPTED" && !app.awaits_master() {
        return Vec::new();
    } else if app.resource_requests.is_empty() {
        let diagnostics = Diagnostics(&app.diagnostics);
        let size = diagnostics.master_size().filter(|_| app.awaits_master());
        let size = size.or_else(|| average_in_queue(context, member, demand));
        let wanted = |size| Wanted {
            size: rules.counted(&size),
            partition: diagnostics.partition().into(),
            request: None,
        };
        return Vec::from_iter(size.map(wanted));
    }
    let wanted = |request: &'a Request| Wanted {
        size: rules.counted(&request.capability.0),
        partition: member.partition_of(request).clone(),
        request: Some(request),
    };
    app.resource_requests.iter().map(wanted).collect()
}

/// Before 2.7 only a queue's total is known, so a job with no worker is taken to want an average share of it.
fn average_in_queue(context: &Context, member: &Member, demand: &mut Demand) -> Option<Resources> {
    let mut beans = context.answers.beans.iter().flatten();
    let is_needed = member.app.workers() == Some(0) && context.answers.hides_asks();
    let bean = is_needed.then(|| beans.find(|bean| bean.queue.0 == member.path))??;
    let megabytes =
        bean.pending_mb.whole()?.checked_div(bean.pending_containers.whole()?).filter(|size| *size > 0)?;
    demand.rests_on.push(JMX);
    demand.doubt = Some("Before Hadoop 2.7 an application does not show its asks. This size is the average of what its queue has pending.".into());
    Some(only_memory(megabytes.saturating_mul(MIB)))
}

/// The ask as it stands in its own partition, before any borrowing of labelled nodes.
fn ask(context: &Context, tables: &mut Tables, at: usize, wanted: &Wanted) -> (Ask, Arc<ContainerSettings>) {
    let (member, rules, Wanted { size, partition, request }) =
        (&context.members[at], &context.limits.rules, wanted);
    let line = context.lines.get(partition);
    let standing = line.and_then(|line| line.standing(at));
    let is_contested = line
        .zip(member.leaf)
        .is_some_and(|(line, leaf)| line.is_contested_for(at, context.limits.tree.upwards(leaf)));
    let others_reserve =
        context.reservations.get(partition).is_some_and(|all| all.others(at).next().is_some());
    let queued = member.leaf.map(|leaf| Queued {
        limits: context.limits.clone(),
        leaf,
        partition: partition.clone(),
        user: member.app.user.0.clone(),
        size: size.clone(),
        stage: member.stage,
        ahead: standing.map(|standing| standing.ahead.clone()).unwrap_or_default(),
        counts: context.counts.get(&at).cloned().unwrap_or_default(),
        is_contested: is_contested || others_reserve,
        is_followed: standing.is_some_and(|standing| standing.is_followed),
        kept_for_others: line.map_or(0, |line| line.kept_from(at)),
    });
    let settings = Arc::new(ContainerSettings {
        container: container(context, member, wanted),
        minimum: rules.minimum,
        queued,
    });

    let mut caps = CapList::new();
    if !member.has_reserved(size) {
        caps.extend(tables.caps.on_containers(member, partition));
    }
    if member.stage == Stage::Inactive || is_never_admitted_master(context, member, size) {
        caps.extend(tables.caps.on_master(member, partition));
    }
    let is_outgrown =
        member.leaf.is_some_and(|leaf| context.limits.would_refuse_after_growth(leaf, partition, size));
    let unevaluated = [
        is_outgrown.then_some("its queue's absolute maximum, which does not grow with the nodes"),
        request.and_then(Request::constraint),
        others_reserve.then_some(OTHERS_CLAIMS[0]),
        is_contested.then_some(OTHERS_CLAIMS[1]),
    ];
    let eligibility = tables.eligibility(context.nodes, std::slice::from_ref(partition));
    let ask = Ask {
        role: if member.app.awaits_master() { Role::Coordinator } else { Role::Worker },
        step: rules.step(),
        caps,
        unevaluated: unevaluated.into_iter().flatten().collect(),
        ..Ask::new(size.clone(), eligibility, settings.clone())
    };
    (ask, settings)
}

fn container(context: &Context, member: &Member, wanted: &Wanted) -> Container {
    let (app, asked) = (member.app, wanted.size.get(&Resource::Memory) / MIB);
    let container = Container::new(Program::of(&app.application_type, &app.name), app.awaits_master());
    // A log that does not name its application is known by the size that it comes to.
    let is_its_own = |logged: &&LoggedExecutor| match &logged.application {
        Some(id) => *id == app.id.0,
        None => (0..1024).contains(&asked.saturating_sub(logged.total)),
    };
    let logged = context.yarn.executors.iter().find(is_its_own).filter(|_| !container.is_master);
    Container {
        is_reducer: wanted.request.and_then(Request::priority) == Some(REDUCE_PRIORITY),
        beside_heap: logged.map(|logged| logged.beside_heap).unwrap_or_default(),
        ..container
    }
}

/// Whether it waits for a master that Fair's share for masters would refuse even on an idle cluster.
fn is_never_admitted_master(context: &Context, member: &Member, size: &Resources) -> bool {
    member.app.awaits_master()
        && member.leaf.is_some_and(|leaf| context.limits.never_admits_master(leaf, size))
}

/// Whether its partition would refuse it even if every other application ended.
fn is_hopeless(context: &Context, tables: &Tables, member: &Member, partition: &Name, ask: &Ask) -> bool {
    let (master, its_node) = (holdings::master(context, member), context.node_of_master(member.app));
    let is_here = holdings::partitions(member).contains(partition);
    let own = if is_here { master.clone() } else { Resources::default() };
    let mut limits = tables.caps.over(&ask.caps).filter(|cap| cap.cause == Cause::Quota);
    let has_a_node = || {
        let large = context.sizes().fitting(&ask.resources, &tables.eligibilities[ask.eligibility].nodes);
        let beside_master = |node| fits_in(&ask.resources, &context.sizes().on(node).less(&master));
        large.ones().any(|node| Some(node) != its_node || beside_master(node))
    };
    is_never_admitted_master(context, member, &ask.resources)
        || limits.any(|cap| caps::refuses_ask(cap, ask, &own).is_some())
        || context.answers.nodes.is_some() && !has_a_node()
}

fn borrow(context: &Context, tables: &mut Tables, borrowing: &Borrowing, ask: &mut Ask, demand: &mut Demand) {
    let labels = words::list(&borrowing.labels, 3);
    if borrowing.is_only_way {
        // No limit of a queue applies to what is borrowed.
        let own = tables.caps.refusing(ask).next().is_none().then(Name::default);
        ask.eligibility = tables
            .eligibility(context.nodes, &Vec::from_iter(own.into_iter().chain(borrowing.labels.clone())));
        ask.caps.clear();
    } else if borrowing.is_certain && ask.caps.is_empty() {
        ask.eligibility =
            tables.eligibility(context.nodes, &[&[Name::default()], &borrowing.labels[..]].concat());
    } else if borrowing.is_certain {
        demand.doubt = Some(format!(
            "It may also start on the nodes labelled {labels}, which it can borrow when they have room."
        ));
    }
    if !borrowing.is_certain {
        demand.doubt = Some(format!(
            "It can borrow the nodes labelled {labels} if, and only if, that label is not exclusive."
        ));
        demand.may_clear = true;
        ask.unevaluated.push(EXCLUSIVITY);
    }
}
